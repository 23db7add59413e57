"""The figures of a drying run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import colormaps

from fpinn.case.case import Case
from fpinn.core.arrays import Array
from fpinn.core.display.figures import Figure, colour_map, finish, label_logs_plainly, loss_figure, panels
from fpinn.physics.discretised import MOISTURE, TEMPERATURE
from fpinn.readers.measurements import Measurements
from fpinn.results.shown_units import PERCENT, POINTS, Unit, shown_units
from fpinn.results.text import rounded
from fpinn.solvers.pinn.loss import LOSSES
from fpinn.solvers.timeline import Timeline

if TYPE_CHECKING:
    from fpinn.results.result import Result

PLACE_COLOURS = {"surface": "C1", "core": "C0", "mean": "k", "inside": "C2"}
MOST_HOURS = 240
"""A longer time is given in days."""
MOST_PROFILES = 10
"""Enough for every step of a usual kiln schedule. More colours could not be told apart."""
FEW_STEPS, EXTRA_PROFILES = 3, (0.002, 0.02, 0.1, 0.25, 0.5)
"""The ends of so few steps show too little, so profiles at these shares of the run join them. Most are early, when the
board heats up and the profiles change fastest."""
DISTINCT_SHARE = 0.2
"""An extra profile within this share of a step's end time would only repeat that one."""


class Quantity(NamedTuple):
    field: int
    name: str
    unit: Unit
    error_unit: Unit
    colours: str


def _quantities(case: Case) -> tuple[Quantity, Quantity]:
    units = shown_units(case)
    return (
        Quantity(MOISTURE, "moisture", PERCENT, POINTS, "YlGnBu"),
        Quantity(TEMPERATURE, "temperature", units.temperature, units.temperature_difference, "inferno"),
    )


def _time_unit(hours: float) -> Unit:
    """From seconds."""
    return Unit("days", 1 / 86400) if hours > MOST_HOURS else Unit("h", 1 / 3600)


def _moment(seconds: float) -> str:
    unit = _time_unit(seconds / 3600)
    return f"{rounded(unit.of(seconds), 3)} {unit.symbol}"


def _draw_readings(axes: Any, readings: Measurements, quantity: Quantity, clock: Unit) -> None:
    """Readings of the mean, the core and the surface have their curve's colour."""
    x, on_middle = readings.positions[:, 0], (readings.positions[:, 1:] == 0).all(axis=1)
    places = np.select(
        [readings.is_mean, on_middle & (x == 0), on_middle & (x == 1)], ["mean", "core", "surface"], "inside"
    )
    for place, colour in PLACE_COLOURS.items():
        rows = (readings.fields == quantity.field) & (places == place)
        if rows.any():
            times, values = clock.of(readings.times[rows]), quantity.unit.of(readings.values[rows])
            axes.plot(times, values, "o", color=colour, ms=4, mfc="none", label=f"{place}, measured")


def curve_figure(result: Result) -> Figure:
    curve, clock, degrees = result.curve, _time_unit(result.hours), shown_units(result.case).temperature
    time = clock.of(3600 * curve["time_h"])
    canvas, (left, right) = panels(1, 2)
    left.plot(time, curve["equilibrium_moisture_pct"], color="0.6", lw=1, label="equilibrium")
    right.plot(time, degrees.of(curve["dry_bulb_c"]), color="0.6", lw=1, label="dry bulb")
    if curve["wet_bulb_c"].notna().any():
        right.plot(time, degrees.of(curve["wet_bulb_c"]), "C9", lw=1, label="wet bulb")
    for place, prefix in (("surface", "surface_"), ("core", "core_"), ("mean", "")):
        style = {"color": PLACE_COLOURS[place], "lw": 1.3, "label": place}
        left.plot(time, curve[prefix + "moisture_pct"], **style)
        right.plot(time, degrees.of(curve[prefix + "temperature_c"]), **style)
    if result.readings:
        for axes, quantity in zip((left, right), _quantities(result.case)):
            _draw_readings(axes, result.readings, quantity, clock)
    if (hours := result.headline["time_to_target_h"]) > 0:
        left.plot(clock.of(3600 * hours), result.target_pct, "C3o", label=f"target, {result.target_pct:.5g} %")
    finish(left, f"time ({clock.symbol})", "moisture (% of dry mass)")
    finish(right, f"time ({clock.symbol})", f"temperature ({degrees.symbol})")
    return canvas


def _profile_labels(timeline: Timeline) -> dict[float, str]:
    """By the time of each profile, in order: the ends of the steps that ran, thinned or added to."""
    steps = np.unique(timeline.steps)
    ends = timeline.step_ends(steps[-1] + 1)[steps]
    kept = np.linspace(0, len(steps) - 1, min(len(steps), MOST_PROFILES)).round().astype(int)
    labels = {}
    for step, end in zip(steps[kept], ends[kept]):
        labels[end] = f"step {step + 1}, " * (len(steps) > 1) + _moment(end)
    if len(steps) <= FEW_STEPS:
        for time in timeline.end * np.array(EXTRA_PROFILES):
            if (np.abs(time - ends) > DISTINCT_SHARE * ends).all():
                labels[time] = _moment(time)
    return dict(sorted(labels.items()))


def profile_figure(result: Result) -> Figure:
    fields, x = result.solution.fields, np.sin(np.linspace(0, np.pi / 2, 61))
    labels, length = _profile_labels(fields.timeline), shown_units(result.case).length
    values = fields.on_grid(np.array(list(labels)), [x, np.zeros(1)][: len(fields.grids)]).reshape(len(labels), 2, -1)
    distance, colours = length.of(result.case.board.halves[0] * x), colormaps["turbo"](np.linspace(0, 1, len(labels)))
    canvas, axes = panels(1, 2)
    for panel, quantity in zip(axes, _quantities(result.case)):
        for label, colour, profile in zip(labels.values(), colours, values[:, quantity.field]):
            panel.plot(distance, quantity.unit.of(profile), color=colour, label=label)
        finish(panel, f"distance from the centre ({length.symbol})", f"{quantity.name} ({quantity.unit.symbol})")
    return canvas


def _maps(result: Result, values_at: Callable[[Array, list[Array]], Array], error: bool) -> Figure:
    """Over time and thickness for a slab; over the section at three times for a board with a width."""
    length, clock, end = shown_units(result.case).length, _time_unit(result.hours), result.solution.fields.timeline.end
    halves, x = length.of(np.array(result.case.board.halves)), np.sin(np.linspace(0, np.pi / 2, 31))
    slab = len(halves) == 1
    times = end * (np.geomspace(1e-3, 1, 120) if slab else np.array([0.02, 0.25, 1]))
    values = values_at(times, [x] * len(halves))
    canvas, axes = panels(1, 2) if slab else panels(3, 2, size=(5, 2.3))
    for column, quantity in enumerate(_quantities(result.case)):
        unit, colours = (quantity.error_unit, "magma_r") if error else (quantity.unit, quantity.colours)
        label, shown = f"{quantity.name}{' error' * error} ({unit.symbol})", unit.of(values[:, quantity.field])
        if slab:
            colour_map(axes[column], clock.of(times), halves[0] * x, shown, label, cmap=colours)
            axes[column].set(
                xscale="log", xlabel=f"time ({clock.symbol})", ylabel=f"distance from the centre ({length.symbol})"
            )
            label_logs_plainly(axes[column])
            axes[column].minorticks_off()
            continue
        whole = np.r_[-x[:0:-1], x]
        for panel, time, quarter in zip(axes[column::2], times, shown):
            section = np.pad(quarter, ((len(x) - 1, 0), (len(x) - 1, 0)), mode="reflect")
            colour_map(panel, halves[1] * whole, halves[0] * whole, section.T, label.replace(" (", "\n("), cmap=colours)
            panel.set(xlabel=f"y ({length.symbol})", ylabel=f"x ({length.symbol})")
            panel.set_title(_moment(time), fontsize=10)
    return canvas


def map_figure(result: Result) -> Figure:
    return _maps(result, result.solution.fields.on_grid, error=False)


def error_figure(result: Result) -> Figure:
    fields, reference = result.solution.fields, result.solution.reference
    assert reference
    return _maps(result, lambda times, x: np.abs(fields.on_grid(times, x) - reference.on_grid(times, x)), error=True)


def history_figure(result: Result) -> Figure:
    return loss_figure(result.history, LOSSES)


def figures_of(result: Result) -> dict[str, Callable[[Result], Figure]]:
    """The figures that this run can draw, by name."""
    found: dict[str, Callable[[Result], Figure]] = {
        "curve": curve_figure,
        "profiles": profile_figure,
        "maps": map_figure,
    }
    if result.solution.reference:
        found["errors"] = error_figure
    if result.method == "pinn" and result.solution.history:
        found["loss"] = history_figure
    return found
