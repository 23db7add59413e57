"""How large a problem's fields and residuals are.

Users write equations in their own units. From the conditions' values and each residual's sensitivity to each
derivative come an offset and a size for every field, and a size for every residual. Training corrects all three.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from classic_pinn.problem.conditions import Points
from classic_pinn.problem.formula import Formula, Slopes
from classic_pinn.problem.operators import VALUE, Request, Rule
from classic_pinn.problem.problem import Problem
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError

SAMPLE_POINTS = 400
"""On which sizes are measured. They find a source that covers a hundredth of the domain."""


@dataclass(frozen=True)
class Scaling:
    """A field is its offset plus its scale times the network's output."""

    offsets: Array
    scales: Array
    sizes: dict[str, Array]
    """For each term, the natural size of each of its residuals."""
    stated: Array
    """Half the range of the values that conditions give each field outright. Its scale is never less."""

    @classmethod
    def guess(
        cls, problem: Problem, formulas: Mapping[str, Formula], lengths: Array, given: Mapping[str, float]
    ) -> "Scaling":
        """Before there are any fields. They vary over these `lengths`, and `given` holds the scales that are known."""
        rng = np.random.default_rng(0)
        trials = {
            name: _Trial(formulas[name], problem, problem.draw(name, SAMPLE_POINTS, rng), lengths)
            for name in problem.terms
        }
        offsets, stated = _stated_ranges(problem, trials)
        scales = np.array([given.get(field, scale) for field, scale in zip(problem.fields, stated)])
        scales = _balanced(trials, offsets, scales)
        sizes = {name: _residual_sizes(trial, offsets, scales) for name, trial in trials.items()}
        return cls(offsets, scales, sizes, stated)

    def unscaled(self) -> "Scaling":
        ones = {name: np.ones_like(size) for name, size in self.sizes.items()}
        return Scaling(0 * self.offsets, np.ones_like(self.scales), ones, self.stated)


def natural_size(request: Request, lengths: Array) -> float:
    """Of a derivative of a field of size 1 that varies over these lengths."""
    return float(np.linalg.norm([np.prod(1 / lengths[list(part)]) for part in request.derivative]))


def sensitivities(formula: Formula, slopes: Slopes, lengths: Array, field_count: int) -> Array:
    """(equations, fields): the RMS change of each residual when a field varies by 1 over these lengths."""
    squares = np.zeros((len(formula.asks), field_count))
    for request, slope in zip(formula.requests, slopes.in_requests):
        typical = [finite_rms(row) for row in request.operator.gain(slope)]
        squares[:, request.field] += np.square(np.multiply(typical, natural_size(request, lengths)))
    return np.sqrt(squares)


class _Trial:
    """One term on made-up fields."""

    def __init__(self, formula: Formula, problem: Problem, drawn: Points, lengths: Array) -> None:
        self.formula, self._lengths = formula, lengths
        self._batch = formula.with_stencils(drawn, problem.region, Rule())

    def uniform(self, levels: Array | float) -> Array:
        return self.formula.slopes(self._batch, self.formula.uniform_values(self._batch, levels)).residuals

    def sizes(self, offsets: Array, scales: Array) -> tuple[Array, Array]:
        """The RMS of the residuals for uniform fields, and their sensitivities for fields that vary."""
        formula, rng = self.formula, np.random.default_rng(0)
        values = [
            level + scales[request.field] * natural_size(request, self._lengths) * rng.uniform(-1, 1, (len(level), 1))
            for request, level in zip(formula.requests, formula.uniform_values(self._batch, offsets))
        ]
        uniform, varying = self.uniform(offsets), formula.slopes(self._batch, values)
        usable = np.isfinite(uniform).any(axis=1) | np.isfinite(varying.residuals).any(axis=1)
        forcing = np.where(usable, [finite_rms(row) for row in uniform], np.nan)
        return forcing, sensitivities(formula, varying, self._lengths, len(scales))


def _stated_ranges(problem: Problem, trials: Mapping[str, _Trial]) -> tuple[Array, Array]:
    """The middle and half the range of the values that conditions give each field outright. Zero if there are none."""
    offsets, scales = np.zeros((2, len(problem.fields)))
    for index, field in enumerate(problem.fields):
        stated = [-trials[name].uniform(0.0)[0] for name, term in problem.terms.items() if term.fixes() == field]
        values = np.concatenate([*stated, []])
        if len(values := values[np.isfinite(values)]):
            offsets[index], scales[index] = (values.min() + values.max()) / 2, np.ptp(values) / 2
    scales[scales < 1e-12 * np.abs(offsets)] = 0
    return offsets, scales


def _balanced(trials: Mapping[str, _Trial], offsets: Array, stated: Array) -> Array:
    """A field that no condition sizes must be large enough to balance whatever else is in its equations."""
    scales = stated.copy()
    # One field's size can decide another's, so go round as often as there are fields.
    for _ in range(len(scales)):
        if scales.all():
            break
        rows = [row for trial in trials.values() for row in zip(trial.formula.asks, *trial.sizes(offsets, scales))]
        for field in np.flatnonzero(scales == 0):
            # An equation that differentiates a field says how far it moves. Another may hardly feel it.
            own = [row for row in rows if any(each.field == field and each.derivative != VALUE for each in row[0])]
            needs = [
                np.hypot(forcing, np.linalg.norm(slopes * scales)) / slopes[field]
                for _, forcing, slopes in own or rows
                if slopes[field] > 0
            ]
            scales[field] = max(filter(np.isfinite, needs), default=0.0)
    return np.where(scales > 0, scales, np.where(offsets == 0, 1, np.abs(offsets)))


def _residual_sizes(trial: _Trial, offsets: Array, scales: Array) -> Array:
    """What fields of their natural size make of each residual, or else its forcing."""
    forcing, slopes = trial.sizes(offsets, scales)
    if not np.isfinite(forcing).all():
        raise InputError(
            f"'{trial.formula.name}': the residual is not finite. Look for a division by zero or a root of a negative."
        )
    natural = np.linalg.norm(slopes * scales, axis=1)
    return np.where(natural > 0, natural, np.where(forcing > 0, forcing, 1))


def finite_rms(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(finite**2))) if len(finite) else 0.0
