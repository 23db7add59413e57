"""A trained network, what is known of its quality, and its run folder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classic_pinn.geometry.coordinates import Role
from classic_pinn.geometry.domains import SLACK, PlainDomain, domain_from
from classic_pinn.geometry.region import Region
from classic_pinn.network.derivatives import by_tapes
from classic_pinn.network.file import load_network, save_network
from classic_pinn.network.model import window_name
from classic_pinn.problem.operators import Operator, Request, Stencil
from classic_pinn.problem.state import NeedsGraph, State
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, tf
from fpinn.core.display.figures import Figure, colour_map, dispensable, finish, loss_figure, panels, save_figures
from fpinn.core.display.page import Section, aligned, render, write_page
from fpinn.core.errors import InputError, require_choice
from fpinn.core.runs.publishing import whole_run
from fpinn.core.runs.summary import Summary, read_summary
from fpinn.core.status import Status
from fpinn.core.tables.writing import write_table
from fpinn.core.training.records import StageRecord

CHUNK = 20_000
GAP = 10.0
"""A residual this many times larger on fresh points than in training is flagged."""


class ResidualPair(TypedDict):
    """A term's scaled RMS residual."""

    training: float
    fresh: float


class SolutionRecord(TypedDict, total=False):
    """What summary.json holds of the training. It is empty until that has ended."""

    status: str
    tolerance: float
    estimated_error: dict[str, float]
    cause: str
    mending: list[str]
    residuals: dict[str, ResidualPair]
    unknowns: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    misfits: dict[str, float]
    noise_error: dict[str, float]
    scales: dict[str, float]
    window_ends: list[float]
    stages: list[StageRecord]
    settings: dict[str, object]
    seed: int
    error: dict[str, float]
    """Only if `solve` was given `errors`."""
    seconds: float


class ProblemSummary(Summary):
    """What `load` needs of summary.json besides."""

    domain: PlainDomain
    time: Sequence[float] | None
    parameters: NotRequired[Mapping[str, Sequence[float]]]
    fields: Sequence[str]


@dataclass(repr=False)
class Solution:
    """`model` is a Keras model from coordinates to fields."""

    model: Any
    region: Region
    fields: tuple[str, ...]
    record: SolutionRecord = field(default_factory=lambda: SolutionRecord())
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    points: dict[str, Array] = field(default_factory=dict)
    """Each term's training points."""

    @property
    def status(self) -> Status:
        """Converged if every field's estimated error is within the tolerance, or else why training ended."""
        return Status(self.record["status"])

    @property
    def remedy(self) -> str:
        return self.record.get("cause") or self.status.remedy

    @property
    def error(self) -> dict[str, float]:
        """Each field's estimated relative L2 error. It is infinite where none could be confirmed."""
        found = self.record.get("estimated_error", {})
        return {name: np.inf if found.get(name) is None else found[name] for name in self.fields}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each unknown's 95 % interval. It is NaN if the readings are too few to show their noise."""
        found = self.record.get("intervals", {})
        return {name: tuple(np.array(found.get(name, [None] * 2), float).tolist()) for name in self.unknowns}

    @property
    def scales(self) -> dict[str, float]:
        """How much each field varies, and over what length of each coordinate, as `Settings` takes them."""
        return self.record.get("scales", {})

    @property
    def coordinates(self) -> tuple[str, ...]:
        return self.region.coordinates

    @property
    def unknowns(self) -> dict[str, float]:
        return self.record["unknowns"]

    @property
    def residuals(self) -> pd.DataFrame:
        """Each term's scaled RMS residual in training and on fresh points, and whether the gap is flagged."""
        table = pd.DataFrame(self.record["residuals"], dtype=float).T
        return table.assign(gap=table["fresh"] > GAP * table["training"])

    @property
    def stages(self) -> pd.DataFrame:
        return pd.DataFrame(self.record["stages"])

    def _pieces(self, points: Array) -> Iterator[tuple[Array, Any]]:
        """Rows of the points, and the model to use for them. Beyond the last window in time there is none."""
        models, index = [self.model], np.zeros(len(points), int)
        if ends := self.record.get("window_ends"):
            axis = self.region.axes[cast(int, self.region.clock)]
            models = [self.model.get_layer(window_name(k)) for k in range(len(ends)) if ends[k] > axis.low]
            index = np.searchsorted([*ends[:-1], ends[-1] + 2 * SLACK * axis.length], points[:, self.region.clock])
        for number, model in enumerate(models):
            rows = np.flatnonzero(index == number)
            for first in range(0, len(rows), CHUNK):
                yield rows[first : first + CHUNK], model

    def predict(self, **coordinates: ArrayLike) -> pd.DataFrame:
        """The fields at points, like `predict(x=xs, y=0.5)`. Arguments broadcast."""
        points = self.region.table(coordinates)
        values = np.full((len(points), len(self.fields)), np.nan)
        for rows, model in self._pieces(points):
            values[rows] = model(points[rows]).numpy()
        return pd.DataFrame(np.hstack([points, values]), columns=[*self.region.coordinates, *self.fields])

    def evaluate(self, function: Callable[[State], Tensor], /, **coordinates: ArrayLike) -> Array:
        """Any function of the state, like `lambda s: s.v_x - s.u_y`, in the broadcast shape of the coordinates."""
        table = self.region.table(coordinates)
        values = np.full(len(table), np.nan)
        for rows, model in self._pieces(table):

            def at(points: Tensor, model: Any = model) -> Tensor:
                given = dict(zip(self.coordinates, tf.unstack(points, axis=1))) | self.record.get("unknowns", {})
                return function(State(self.region, self.fields, given, _ByTapes(model, points)))

            try:
                values[rows] = at(tf.constant(table[rows], DTYPE))
            except NeedsGraph:
                values[rows] = tf.function(at, autograph=False)(tf.constant(table[rows], DTYPE))
        return values.reshape(np.broadcast_shapes(*map(np.shape, coordinates.values())))

    def section(
        self, function: Callable[[State], Tensor], count: int = 101, **fixed: float
    ) -> tuple[dict[str, Array], Array]:
        """A function on an even grid of the coordinates that are not fixed, with NaN outside the domain."""
        names = self.region.coordinates
        axes = {
            axis.name: np.linspace(axis.low, axis.high, count) for axis in self.region.axes if axis.name not in fixed
        }
        grid = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij")))
        points = np.stack(np.broadcast_arrays(*((grid | fixed)[name] for name in names)), axis=-1)
        inside = self.region.contains(points.reshape(-1, len(names))).reshape(points.shape[:-1])
        values = np.full(inside.shape, np.nan)
        values[inside] = self.evaluate(function, **dict(zip(names, points[inside].T)))
        return axes, values

    def plot(self, **fixed: float) -> Figure:
        """Each field over at most two coordinates. By default time is at its end and a third axis at its middle."""
        for name in fixed:
            require_choice("coordinate", name, self.region.coordinates)
        for axis in reversed(self.region.axes):
            if len(self.region.coordinates) - len(fixed) > 2:
                fixed.setdefault(axis.name, axis.high if axis.role is Role.TIME else (axis.low + axis.high) / 2)
        title = ", ".join(f"{name} = {value:g}" for name, value in fixed.items())
        canvas, all_axes = panels(1, len(self.fields), size=(4.6, 3.5))
        for axes, name in zip(all_axes, self.fields):
            grid, values = self.section(itemgetter(name), 101, **fixed)
            x, *y = grid
            if y:
                colour_map(axes, grid[x], grid[y[0]], values, name)
                axes.set(xlabel=x, ylabel=y[0], title=title)
            else:
                axes.plot(grid[x], values)
                finish(axes, x, name, title)
        return canvas

    def plot_history(self) -> Figure:
        return loss_figure(self.history, list(self.record["residuals"]))

    def verdict(self) -> str:
        tolerance, worst = self.record["tolerance"], max(self.error.values())
        if "estimated_error" not in self.record:
            return f"This run was saved without an estimate of its error. Its residuals ended as '{self.status}'."
        if self.status == Status.CONVERGED:
            return f"The estimated error is {worst:.1e}, within the tolerance of {tolerance:.2g}."
        if self.status == Status.DATA_CONFLICT:
            return f"NOT a fit to the readings ({self.status}). {self.remedy}"
        size = f"The estimated error is {worst:.1e}. " if worst < 1 else ""
        if (ends := self.record.get("window_ends")) and ends[-1] < self.region.bounds[1, self.region.clock]:
            size = f"There are no values beyond {self.coordinates[cast(int, self.region.clock)]} = {ends[-1]:.6g}. "
        gaps = ", ".join(self.residuals.query("gap").index)
        advice = f" Far larger on fresh points than in training: {gaps}. Add points." if gaps else ""
        return f"NOT confirmed within the tolerance of {tolerance:.2g} ({self.status}). {size}{self.remedy}{advice}"

    def _lines(self) -> list[tuple[str, str]]:
        record = self.record
        lines = [(f"{row['name']}", f"{row['iterations']} iterations, {row['reason']}") for row in record["stages"]]
        lines += [("mended", note) for note in record.get("mending", [])]
        if ends := record.get("window_ends"):
            lines.append(("windows", f"{len(ends)}, up to {ends[-1]:.6g}"))
        if self.scales:
            lines.append(("scales", ", ".join(f"{name} {scale:.2g}" for name, scale in self.scales.items())))
        lines += [
            (f"residual of {name}", f"{row.fresh:.1e} on fresh points, {row.training:.1e} in training")
            for name, row in self.residuals.iterrows()
        ]
        lines += [(f"misfit of {name}", f"{value:.3g} (RMS)") for name, value in record.get("misfits", {}).items()]
        for name, (low, high) in self.intervals.items():
            interval = f"± {(high - low) / 2:.2g} (95 %)" if np.isfinite(high - low) else "(no interval)"
            lines.append((name, f"{self.unknowns[name]:.8g} {interval}"))
        for name, error in self.error.items():
            noise = record.get("noise_error", {}).get(name) or 0
            more = f", and {noise:.1e} from the readings' noise" if noise > error else ""
            lines.append((f"estimated error of {name}", f"{error:.1e}{more}" if error < 1 else "not confirmed"))
        return lines + [(f"true error of {name}", f"{value:.1e}") for name, value in record.get("error", {}).items()]

    def __repr__(self) -> str:
        return f"{aligned(self._lines())}\n{self.verdict()}"

    def _repr_html_(self) -> str:
        section = Section("Fields", lines=self._lines(), image=self.plot()._repr_png_())
        return render("", self.verdict(), self.status == Status.CONVERGED, [section], whole=False)

    def write_data(self, folder: Path) -> None:
        save_network(self.model, folder)
        if len(self.history):
            write_table(self.history, folder / "history.csv")

    def write_report(self, folder: Path, title: str, figures: Callable[["Solution"], Mapping[str, Figure]]) -> None:
        drawings: dict[str, Callable[..., Figure]] = {}
        with dispensable("the figures"):
            drawings |= {str(name): lambda drawn=figure: drawn for name, figure in figures(self).items()}
        if len(self.history):
            drawings["loss"] = self.plot_history
        sections = [Section("Results", lines=self._lines())]
        sections += [Section(name.capitalize(), image=image) for name, image in save_figures(folder, drawings).items()]
        write_page(folder, title, self.verdict(), self.status == Status.CONVERGED, sections)

    def summary(self) -> ProblemSummary:
        place = {"domain": self.region.domain.plain(), "time": self.region.time, "parameters": self.region.parameters}
        return cast(ProblemSummary, {"kind": "classic", **self.record, **place, "fields": self.fields})


@dataclass
class _ByTapes:
    """The `Source` of a state outside training."""

    model: Any
    points: Tensor

    def values(self, request: Request) -> Tensor:
        return by_tapes(lambda x: self.model(x)[:, request.field], tf.identity(self.points), request.derivative)

    def stencil(self, operator: Operator) -> Stencil:
        raise InputError("evaluate gives ordinary derivatives only.")


def load(folder: str | Path) -> Solution:
    """Open a run folder. The network loads in Keras's safe mode, so nothing from the folder is executed."""
    folder = whole_run(folder)
    summary = cast(ProblemSummary, read_summary(folder, (".keras",)))
    if summary["kind"] != "classic":
        raise InputError(f"{folder} holds a {summary['kind']} run. Open it with fpinn.")
    try:
        time = summary["time"]
        span, parameters = (time[0], time[1]) if time else None, summary.get("parameters", {})
        region = Region(domain_from(summary["domain"]), span, parameters)
        model = load_network(folder)
        history = pd.read_csv(folder / "history.csv") if (folder / "history.csv").exists() else pd.DataFrame()
        return Solution(model, region, tuple(summary["fields"]), cast(SolutionRecord, summary), history)
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"{folder}: the run folder is damaged, or its network has layers that are not registered."
        ) from error
