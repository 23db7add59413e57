"""Levenberg–Marquardt with geodesic acceleration (Transtrum and Sethna), in the smaller of the two spaces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dgemv, dsyrk

from fpinn.core.arrays import Array
from fpinn.core.differences import difference_slope, second_difference
from fpinn.core.errors import require_range
from fpinn.core.status import Status
from fpinn.core.training.memory import usable_memory
from fpinn.core.training.stage import Linearisation, Objective, Report, StageState

MEMORY_LIMIT = 3 * 2**30
"""An iteration that needs more than this is also too slow on a CPU."""
LEAST_DAMPING = 1e-18
"""Relative to the Gram matrix's diagonal. Below about 1e-17 of that, the damping is lost in rounding."""
ATTEMPTS = 10
"""Trial steps in one iteration, each more damped. Together they raise the damping by ten orders of magnitude."""
STRAIGHT = 0.15
"""A step that bends less than this could have been longer."""
RELIEF_IF_STRAIGHT, RELIEF_IF_BENT = 5, 1.5
"""What the damping is divided by after a step that succeeds at once."""
BEND_PROBE = 0.1
"""The share of a step over which its bend is measured, as Transtrum and Sethna advise."""
SHRINK_PROBE = 1e-6
"""The share of L2's shrinkage over which its effect is measured: about the cube root of the rounding error."""


def memory_budget() -> int:
    """Bytes that one iteration may take: the stated limit, or half of the machine's or container's memory."""
    return min(MEMORY_LIMIT, usable_memory() // 2)


@dataclass(frozen=True)
class Gram:
    """A Jacobian known by a Gram matrix: the step is after((matrix + λI)⁻¹ before(r)). Only its lower half is read."""

    matrix: Array
    after: Callable[[Array], Array] = np.asarray
    before: Callable[[Array], Array] = np.asarray

    @classmethod
    def of(cls, jacobian: Array) -> "Gram":
        # NumPy has its own copy of BLAS, whose idle threads would fight those of SciPy's factorisation.
        is_wide, transposed_times = len(jacobian) <= jacobian.shape[1], partial(dgemv, 1.0, jacobian.T)
        matrix = dsyrk(1.0, jacobian.T, trans=is_wide).T
        return cls(matrix, after=transposed_times) if is_wide else cls(matrix, before=transposed_times)

    @property
    def scale(self) -> float:
        return float(self.matrix.diagonal().max())

    def solver(self, damping: float) -> Callable[[Array], Array]:
        damped = self.matrix.copy()
        damped.flat[:: len(damped) + 1] += damping
        # The transpose is in the column order that LAPACK factorises in place.
        factor = cho_factor(damped.T, lower=False, overwrite_a=True, check_finite=False)
        return lambda r: self.after(cho_solve(factor, self.before(r), check_finite=False))


@dataclass(frozen=True)
class GaussNewton:
    """Ends as stalled when the loss falls by less than `progress` over `patience` iterations.

    `damping` is the first λ, relative to the largest diagonal entry of the Gram matrix.
    """

    iterations: int = 300
    damping: float = 1e-3
    patience: int = 30
    progress: float = 0.1
    name: str = "gauss-newton"
    start_seconds: ClassVar[float] = 0.0
    keeps_loss_weights: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_range("iterations", self.iterations, 0, 1e7)

    def run(self, objective: Objective, state: StageState, report: Report) -> Status:
        search = _Search(objective)
        residual, loss, _ = search.measure(state["weights"])
        if not np.isfinite(loss):
            return Status.NON_FINITE
        while state["iteration"] < self.iterations:
            system = objective.linearise(state["weights"])
            if not np.isfinite(scale := system.scale):
                return Status.NON_FINITE
            damping = scale * max(float(state.get("damping", self.damping)), LEAST_DAMPING)
            for attempt in range(1, ATTEMPTS + 1):
                weights = search.step(system, state["weights"], residual, damping)
                trial, trial_loss, terms = search.measure(weights)
                if trial_loss < loss:
                    break
                damping *= 2 * attempt + 1
            else:
                return Status.STALLED
            del system
            relief = 1 if attempt > 1 else RELIEF_IF_STRAIGHT if search.curvature < STRAIGHT else RELIEF_IF_BENT
            residual, loss = trial, trial_loss
            recent = np.append(state.get("recent", np.empty(0)), loss)[-self.patience - 1 :]
            state.update(weights=weights, recent=recent, iteration=state["iteration"] + 1)
            state["damping"] = np.array(damping / scale / relief)
            if report(terms):
                break
            if len(recent) > self.patience and loss > (1 - self.progress) * recent[0]:
                return Status.STALLED
        return Status.ITERATION_LIMIT


class _Search:
    """Trial steps and their losses."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.curvature = 0.0
        """The last step's second-order correction, relative to the step."""

    def measure(self, weights: Array) -> tuple[Array, float, dict[str, float]]:
        """The residual vector, the whole loss, and the named losses."""
        with np.errstate(all="ignore"):
            parts = self.objective.residuals(weights)
            terms = {name: float(np.sum(part**2)) for name, part in parts.items()}
        loss = sum(terms.values()) + self.objective.l2 * float(weights @ weights)
        return np.concatenate([part.ravel() for part in parts.values()]), loss, terms

    def _residual(self, weights: Array) -> Array:
        return self.measure(weights)[0]

    def step(self, system: Linearisation, weights: Array, residual: Array, damping: float) -> Array:
        """The trial weights, or the same weights if this damping gives no usable step."""
        l2 = self.objective.l2
        try:
            solve = system.solver(damping + l2)
        except np.linalg.LinAlgError:
            return weights
        if l2:
            # With L2 the step is a shrinkage plus a plain damped step on the residual that the shrinkage leaves.
            shrink = -l2 / (damping + l2) * weights
            slope = difference_slope(self._residual, weights, residual, shrink, (SHRINK_PROBE, -SHRINK_PROBE))
            velocity = shrink - solve(residual + slope)
        else:
            velocity = -solve(residual)
        with np.errstate(all="ignore"):
            correction = -solve(second_difference(self._residual, weights, residual, velocity, BEND_PROBE)) / 2
            self.curvature = float(np.linalg.norm(correction) / np.linalg.norm(velocity))
        return weights + velocity + correction if self.curvature < 1 else weights
