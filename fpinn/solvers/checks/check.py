"""Comparing a solution with a better one, in everything that users read from it. See docs/model.md#what-is-checked."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpinn.case.case import Case
from fpinn.core.arrays import Array
from fpinn.physics.discretised import MOISTURE
from fpinn.solvers.checks.error import check_positions, relative_error, typical_change
from fpinn.solvers.checks.headline import headline
from fpinn.solvers.fields import MEAN, Fields
from fpinn.solvers.scales import UNREAD_SECONDS, Scales

FIGURE_FACTOR = 5.0
"""Single steps and figures may be this many tolerances off. Unlike the fields' norm, they average nothing out."""
REFERENCE_SHARE = 0.1
"""The part of that which is kept for the reference's own error."""
SMALLEST_SIZES = {
    "final_moisture_pct": 1.0,
    "largest_difference_pct": 0.5,
    "largest_daily_loss_pct": 1.0,  # As for the mean moisture, of which it is a difference.
    "highest_core_temperature_c": 10.0,
    "heat_mj_per_kg_water": 1.0,
    "heat_kwh_per_m3": 10.0,  # About what warms green wood by 15 K.
    "water_balance": 1.0,
}
"""A figure's error is relative to its value, or to this if that is larger: these figures can be near zero."""
SMALLEST_LOSS_PCT = 0.1
"""The same for the drying rate, as points lost in the whole run."""
MANY_STEPS = 100
"""A longer schedule is a climate rather than a kiln's."""
EVEN_TIMES = 121
"""The mean moisture is also compared on the run's clock, as often as the report's table of days can show it."""
LEGS_AT_ONCE = 2000
"""Keeps the check of a long climate within about 100 MB."""


@dataclass(frozen=True)
class Check:
    """How far a solution is from its reference."""

    fields: Array
    """The relative error of temperature and of moisture over the whole run."""
    relative: dict[str, float]
    """That of each headline figure, of the worst step's fields ("steps"), and of the worst end time ("step_ends")."""
    absolute: dict[str, float]
    """The headline figures' errors in their own units, and the mean moisture's largest ("mean_moisture_pct")."""

    @classmethod
    def missing(cls) -> "Check":
        """For a run that ended before its check."""
        return cls(np.full(2, np.nan), {}, {})

    def without(self, figure: str) -> "Check":
        return replace(self, relative={name: gap for name, gap in self.relative.items() if name != figure})

    @cached_property
    def worst(self) -> str:
        """The name of the entry of `relative`, or "fields", that takes most of what it is allowed."""
        return max(self._weighted, key=self._weighted.__getitem__)

    @property
    def error(self) -> float:
        """The least tolerance that the solution meets; NaN if it was not checked."""
        return self._weighted[self.worst]

    @property
    def _weighted(self) -> dict[str, float]:
        allowed = FIGURE_FACTOR * (1 - REFERENCE_SHARE)
        return {"fields": float(self.fields.max())} | {name: gap / allowed for name, gap in self.relative.items()}


def check(case: Case, fields: Fields, reference: Fields) -> Check:
    found, true = headline(case, fields), headline(case, reference)
    smallest = SMALLEST_SIZES | {"mean_rate_pct_per_day": SMALLEST_LOSS_PCT * 24 / true["duration_h"]}
    absolute = {name: _gap(found[name], true[name]) for name in true}
    relative = {
        name: gap / np.fmax(abs(true[name]), smallest.get(name, 1e-300)) if math.isfinite(gap) else gap
        for name, gap in absolute.items()
    }
    relative["steps"], mean_gap = _worst_step(case, fields, reference)
    ends, true_ends = (solution.timeline.step_ends(len(case.schedule)) for solution in (fields, reference))
    relative["step_ends"] = np.max(np.abs(ends - true_ends) / np.maximum(true_ends, 1e-300))
    even = np.linspace(0, min(ends[-1], true_ends[-1]), EVEN_TIMES)
    absolute["mean_moisture_pct"] = 100 * max(
        mean_gap, np.abs(fields.mean(even) - reference.mean(even))[:, MOISTURE].max()
    )
    return Check(relative_error(case, fields, reference), {k: float(gap) for k, gap in relative.items()}, absolute)


def _gap(value: float, true: float) -> float:
    """NaN stands for "never", which only NaN agrees with."""
    if math.isnan(value) or math.isnan(true):
        return 0.0 if math.isnan(value) and math.isnan(true) else math.inf
    return abs(value - true)


def _leg_times(case: Case, lengths: Array) -> Array:
    """Times since each leg began (legs, times): even ones, and log-spaced ones back to when the board first reacts."""
    earliest = Scales.of(case).first_check(lengths)
    # In a long climate each leg is a small part of the run, and the check must not cost more than the solve.
    count = 8 if len(lengths) <= MANY_STEPS else 2
    even = np.linspace(0, 1, count + 1)[1:] * lengths[:, None]
    return np.hstack([np.geomspace(earliest, lengths, count, endpoint=False).T, even])


def _worst_step(case: Case, fields: Fields, reference: Fields) -> tuple[float, float]:
    """The largest relative error of a field at one place in one leg, and the largest error of the mean moisture.

    Steps that end on a moisture begin at slightly different times, so each leg is compared on its own clock.
    """
    timelines = fields.timeline, reference.timeline
    _, *shared = np.intersect1d(*(2 * line.steps + line.ramps for line in timelines), return_indices=True)
    # A log opens with an instant in its first row's air, which only gives the first ramp its start.
    is_read = (reference.timeline.starts + reference.timeline.lengths)[shared[1]] > UNREAD_SECONDS
    shared = [legs[is_read] for legs in shared] if is_read.any() else shared
    # A leg that a fit adds after the schedule has the number of the last step, and is checked with the whole run.
    starts, true_starts = (line.starts[legs, None] for line, legs in zip(timelines, shared))
    lengths = np.minimum(*(line.lengths[legs] for line, legs in zip(timelines, shared)))
    elapsed = _leg_times(case, np.maximum(lengths, 1e-300))
    positions, typical = check_positions(len(fields.grids)), typical_change(case, reference)
    initial = np.array([case.initial.temperature, case.initial.moisture])[:, None]
    worst, mean_gap = 0.0, 0.0
    for first in range(0, len(lengths), LEGS_AT_ONCE):
        legs = slice(first, first + LEGS_AT_ONCE)
        times, true_times = (starts[legs] + elapsed[legs]).ravel(), (true_starts[legs] + elapsed[legs]).ravel()
        shape = (*elapsed[legs].shape, 2, -1)  # Legs, times, fields, places.
        true = reference.on_grid(true_times, positions).reshape(shape)
        gaps = np.sqrt(np.mean((fields.on_grid(times, positions).reshape(shape) - true) ** 2, axis=1)).max(axis=-1)
        sizes = np.maximum(np.sqrt(np.mean((true - initial) ** 2, axis=1)).max(axis=-1), typical)
        worst = max(worst, np.nan_to_num(gaps / sizes, nan=np.inf, posinf=np.inf).max())
        means = (solution.traces(t)[:, MOISTURE, MEAN] for solution, t in ((fields, times), (reference, true_times)))
        mean_gap = max(mean_gap, np.abs(np.subtract(*means)).max())
    return float(worst), float(mean_gap)
