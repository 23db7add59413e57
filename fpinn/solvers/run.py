"""A solved case, and the quantities that users read from it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fpinn.core.arrays import Array
from fpinn.core.control import REMEDIES
from fpinn.core.errors import InputError
from fpinn.inputs.case import Case
from fpinn.solvers.fields import water_balance
from fpinn.solvers.solution import Solution

DEFAULT_TARGET = 0.12


@dataclass(frozen=True, repr=False)
class Run:
    case: Case
    solution: Solution
    method: str
    tolerance: float
    seed: int
    seconds: float
    details: dict[str, Any] = field(default_factory=dict)
    """The training's settings, and how the solution compares with any data."""

    @property
    def status(self) -> str:
        """ "converged", or the reason for stopping short of the tolerance."""
        return self.solution.status

    @property
    def remedy(self) -> str:
        return REMEDIES.get(self.status, REMEDIES["stalled"])

    @property
    def error(self) -> dict[str, float]:
        """The estimated relative error of each field."""
        return by_field(self.solution.error)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each report of the training, or each refinement of a classical method."""
        return pd.DataFrame(self.solution.history)

    @property
    def hours(self) -> float:
        return self.solution.fields.timeline.end / 3600

    @property
    def coordinates(self) -> list[str]:
        return ["time_h", "x_mm", "y_mm"][: 1 + len(self.case.board.halves)]

    def predict(self, time_h: ArrayLike, x_mm: ArrayLike, y_mm: ArrayLike | None = None) -> pd.DataFrame:
        """Moisture and temperature at points. Arguments broadcast, and positions count from the centre either way."""
        if (y_mm is None) != (self.case.board.width is None):
            raise InputError("y_mm is needed for a board with a width, and only for one.")
        given = np.broadcast_arrays(*(np.asarray(part, float) for part in (time_h, x_mm, y_mm) if part is not None))
        columns = dict(zip(self.coordinates, (part.ravel() for part in given)))
        shares = []
        for (name, values), end in zip(
            columns.items(), [self.hours, *(1000 * half for half in self.case.board.halves)]
        ):
            low = 0 if name == "time_h" else -end
            # The slack admits an end point that was printed with fewer digits.
            for index in np.flatnonzero(~((values >= low * (1 + 1e-6)) & (values <= end * (1 + 1e-6))))[:1]:
                raise InputError(
                    f"point {index + 1}: {name} = {values[index]:g} is outside the solved {low:g} to {end:.9g}."
                )
            shares.append(np.minimum(np.abs(values) / end, 1))
        fields = self.solution.fields
        temperature, moisture = fields.at(shares[0] * fields.timeline.end, shares[1:]).T
        return pd.DataFrame({**columns, "moisture_pct": 100 * moisture, "temperature_c": temperature})

    def field_table(self, times: int = 41) -> pd.DataFrame:
        """Both fields on an even grid."""
        places = (
            np.linspace(0, 1000 * half, 21 if self.case.board.width is None else 11) for half in self.case.board.halves
        )
        return self.predict(*np.ix_(np.linspace(0, self.hours, times), *places))

    def _curve_at(self, times: Array) -> pd.DataFrame:
        fields, timeline = self.solution.fields, self.solution.fields.timeline
        places = [np.array([0.0, 1.0]), np.zeros(1)][: len(fields.grids)]
        core, surface = np.moveaxis(fields.on_grid(times, places).reshape(-1, 2, 2), -1, 0)
        mean = fields.mean(times)
        leg = np.maximum(np.searchsorted(timeline.starts, times) - 1, 0)
        share = (times - timeline.starts[leg]) / np.maximum(np.diff(np.r_[timeline.starts, timeline.end]), 1e-300)[leg]
        air = timeline.air[leg, 0] + share[:, None] * (timeline.air[leg, 1] - timeline.air[leg, 0])
        columns = {"time_h": times / 3600}
        for index, name, factor in ((1, "moisture_pct", 100), (0, "temperature_c", 1)):
            columns |= {
                prefix + name: factor * v[:, index]
                for prefix, v in (("", mean), ("core_", core), ("surface_", surface))
            }
        extra = {"dry_bulb_c": air[:, 0], "equilibrium_moisture_pct": 100 * air[:, 2], "step": timeline.steps[leg] + 1}
        return pd.DataFrame(columns | extra)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """Mean, core and surface values and the air over time. The surface is the middle of the wide face."""
        timeline = self.solution.fields.timeline
        lengths = np.diff(np.r_[timeline.starts, timeline.end])
        early = np.geomspace(1e-4, 0.3, max(0, min(30, 1000 // len(lengths))))
        after_changes = timeline.starts[:, None] + lengths[:, None] * np.r_[0, early]
        times = np.unique(np.r_[np.linspace(0, timeline.end, 241), after_changes.ravel()])
        return self._curve_at(times[np.diff(times, append=np.inf) > 1e-9 * timeline.end])

    def _zoom(self, low: int, high: int) -> pd.DataFrame:
        hours = self.curve["time_h"].to_numpy()
        return self._curve_at(3600 * np.linspace(hours[max(low, 0)], hours[min(high, len(hours) - 1)], 65))

    @property
    def target_pct(self) -> float:
        """The case's `target_moisture`, or else its last `until_moisture`, or else 12 %."""
        stated = [self.case.target_moisture, *(step.until_moisture for step in reversed(self.case.schedule))]
        return 100 * next((target for target in stated if target is not None), DEFAULT_TARGET)

    def hours_to(self, moisture_pct: float) -> float:
        """When the mean moisture first comes to this value; NaN if it does not."""
        sign = 1 if 100 * self.case.initial.moisture >= moisture_pct else -1
        reached = np.flatnonzero(sign * (self.curve["moisture_pct"] - moisture_pct) <= 1e-6)
        if not len(reached):
            return math.nan
        near = self._zoom(reached[0] - 1, reached[0])
        return float(np.interp(0, -sign * (near["moisture_pct"] - moisture_pct), near["time_h"]))

    def daily(self) -> pd.DataFrame:
        """Mean moisture at the end of each day, and the points lost per day. Long runs are in longer periods."""
        period = 24 * math.ceil(self.hours / 24 / 120)
        edges = np.r_[np.arange(0, self.hours * (1 - 1e-9), period), self.hours]
        mean = 100 * self.solution.fields.mean(3600 * edges)[:, 1]
        rate = -24 * np.diff(mean) / np.diff(edges)
        return pd.DataFrame({"day": edges[1:] / 24, "moisture_pct": mean[1:], "rate_pct_per_day": rate})

    @cached_property
    def headline(self) -> dict[str, float]:
        """The figures that a kiln engineer asks for first."""

        def difference(curve: pd.DataFrame) -> pd.Series:
            """In the direction of the run, so that early condensation does not pass for a drying gradient."""
            return math.copysign(1, lost) * (curve["core_moisture_pct"] - curve["surface_moisture_pct"]).fillna(0)

        lost = 100 * self.case.initial.moisture - self.curve["moisture_pct"].iloc[-1]
        widest = int(difference(self.curve).argmax())
        near = self._zoom(widest - 1, widest + 1)
        heat = self.solution.fields.timeline.exchanged[0]
        figures = {
            "duration_h": self.hours,
            "final_moisture_pct": self.curve["moisture_pct"].iloc[-1],
            "target_moisture_pct": self.target_pct,
            "time_to_target_h": self.hours_to(self.target_pct),
            "largest_difference_pct": difference(near).max(),
            "largest_difference_at_h": near["time_h"].iloc[difference(near).argmax()],
            "mean_rate_pct_per_day": 24 * lost / self.hours,
            "highest_core_temperature_c": self.curve["core_temperature_c"].max(),
            "heat_mj_per_kg_water": heat / (1e4 * lost) if lost > 0.01 else math.nan,
            "water_balance": water_balance(self.case, self.solution.fields),
        }
        return {name: float(value) for name, value in figures.items()}

    def summary(self) -> dict[str, Any]:
        own = {
            name: getattr(self, name)
            for name in ("status", "remedy", "method", "tolerance", "error", "seconds", "seed")
        }
        stages = [asdict(stage) for stage in self.solution.stages]
        return {"kind": "drying", **own, "results": self.headline, **self.details, "stages": stages}


def by_field(values: Sequence[float] | Array) -> dict[str, float]:
    return {"moisture": float(values[1]), "temperature": float(values[0])}
