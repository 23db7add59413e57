"""A drying run's data files. Nothing in them is executed on loading. The format is in docs/run-folder.md."""

import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields as members
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fpinn.core.arrays import Array
from fpinn.core.csv_out import write_table
from fpinn.core.errors import InputError
from fpinn.core.folder import read_summary
from fpinn.core.training import StageReport
from fpinn.inputs.case_file import load_case
from fpinn.operators.polynomials import Stretch
from fpinn.operators.space import Grid
from fpinn.operators.time import L1Panel, Panel
from fpinn.solvers.fields import Fields, PanelFields, Timeline
from fpinn.solvers.pinn.windows import Window, WindowFields
from fpinn.solvers.run import Run
from fpinn.solvers.solution import Solution

DATA_FILES = ("case.toml", ".npz", ".keras")
"""What must be intact for a run to open. Users may edit or delete the rest."""


def write_data(run: Run, folder: Path) -> None:
    (folder / "case.toml").write_text(run.case.filled().to_toml(), encoding="utf-8")
    np.savez(folder / "solution.npz", allow_pickle=False, **_arrays(run.solution.fields))
    write_table(run.curve, folder / "curve.csv")
    write_table(run.field_table(), folder / "fields.csv")
    if run.solution.history:
        write_table(run.history, folder / "history.csv")
    for number, network in enumerate(networks(run.solution.fields, reuse=True), 1):
        network.save(folder / f"networks-{number:03}.keras")


def networks(fields: Fields, reuse: bool = False) -> Iterator[Any]:
    """Each window's Keras model. With `reuse` it is one model whose weights change, which is quicker."""
    network = None
    for window in fields.windows if isinstance(fields, WindowFields) else ():
        from fpinn.core.networks import assign
        from fpinn.solvers.pinn.twin import twin_network, twin_variables

        network = network if reuse and network else twin_network(window.sizes)
        assign(twin_variables(network), window.weights)
        yield network


def _stretch_row(stretch: Stretch | None) -> tuple[float, float]:
    return (stretch.power, stretch.pull) if stretch else (0.0, 0.0)


def _stretch(power: float, pull: float) -> Stretch | None:
    return Stretch(power, pull) if power else None


def _arrays(fields: Fields) -> dict[str, Array]:
    arrays = {f"timeline_{name}": np.asarray(value) for name, value in vars(fields.timeline).items()}
    arrays["grids"] = np.array([(grid.count, *_stretch_row(grid.stretch)) for grid in fields.grids])
    if isinstance(fields, PanelFields):
        return arrays | {"edges": fields.edges, "values": fields.values}
    assert isinstance(fields, WindowFields)
    windows = fields.windows
    rows = [(w.began, w.length, w.panel.degree, *_stretch_row(w.panel.stretch), *w.panel.span) for w in windows]
    stacked = {name: np.array([getattr(w, name) for w in windows]) for name in ("start", "scale", "weights")}
    return arrays | stacked | {"windows": np.array(rows), "sizes": np.array(windows[0].sizes)}


def _fields(arrays: Mapping[str, Array]) -> Fields:
    parts = {member.name: arrays[f"timeline_{member.name}"] for member in members(Timeline)}
    timeline = Timeline(**{**parts, "end": float(parts["end"])})  # type: ignore[arg-type]
    grids = [Grid(int(count), _stretch(power, pull)) for count, power, pull in arrays["grids"]]
    if "edges" in arrays:
        return PanelFields(grids, arrays["edges"], arrays["values"], timeline)
    windows, sizes = [], tuple(arrays["sizes"].tolist())
    for row, start, scale, weights in zip(*(arrays[name] for name in ("windows", "start", "scale", "weights"))):
        began, length, degree, power, pull, low, high = row
        panel = (Panel if power else L1Panel)(int(degree), _stretch(power, pull), (low, high))
        windows.append(Window(began, length, panel, start, scale, sizes, weights))
    return WindowFields(grids, windows, timeline)


def read_run(folder: Path) -> Run:
    summary = read_summary(folder, DATA_FILES)
    if summary["kind"] not in ("drying", "fit"):
        raise InputError(f"{folder} holds a {summary['kind']} run, not a drying run.")
    case, record = load_case(folder / "case.toml"), folder / "history.csv"

    def pair(values: dict[str, float | None]) -> Array:
        return np.array([values["temperature"], values["moisture"]], dtype=float)

    try:
        with np.load(folder / "solution.npz", allow_pickle=False) as arrays:
            fields = _fields(arrays)
        history = pd.read_csv(record).to_dict("records") if record.exists() else []
        stages = [StageReport(**stage) for stage in summary["stages"]]
        distance = summary.get("data", {}).get("distance_from_physics")
        solution = Solution(
            fields, pair(summary["error"]), summary["status"], None, history, stages, distance and pair(distance)
        )
        details: dict[str, Any] = {name: summary[name] for name in ("training", "data") if name in summary}
        return Run(
            case, solution, summary["method"], summary["tolerance"], summary["seed"], summary["seconds"], details
        )
    except (KeyError, ValueError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the run folder is damaged. Run again with --overwrite.") from error
