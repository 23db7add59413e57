"""One attempt at a problem: its training, and what came of it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from classic_pinn.checking.estimate import Estimate
from classic_pinn.solution import ResidualPair
from classic_pinn.solving.diagnosis import cause_of
from classic_pinn.solving.refinement import Goal, Refinement
from classic_pinn.training.training import Errors, Training
from fpinn.core.arrays import Array
from fpinn.core.status import Status
from fpinn.core.training.gauss_newton import GaussNewton
from fpinn.core.training.networks import assign
from fpinn.core.training.records import Monitor, Outcome
from fpinn.core.training.trainer import Trainer

ROUND_LENGTH = 10
"""Gauss–Newton iterations between looks at fresh points. A look costs about as much as one or two."""
FIRST_DAMPING = 1e-5
"""Bold, but a step that fails is soon made shorter."""
POOL_FACTOR = 50
"""Mini-batches are drawn from a pool this many times their size, so a point seldom comes twice in succession."""


@dataclass
class Attempt:
    model: Any
    reason: Status
    """Why its training ended."""
    estimate: Estimate
    residuals: dict[str, ResidualPair]
    points: dict[str, Array]
    scales: dict[str, float]
    cause: str
    """Of its falling short, if it does."""
    unknowns: dict[str, float] = field(default_factory=dict)
    window_ends: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, refinement: Refinement, reason: Status, check: bool = True) -> "Attempt":
        """Without `check`, the error is unknown."""
        training, problem = refinement.training, refinement.training.problem
        refinement.keep_best()
        estimate = refinement.estimate() if check else Estimate.unknown(len(problem.fields))
        trained, fresh = training.rms(training.batches), training.rms(refinement.fresh)
        scales = zip(
            (*problem.fields, *problem.region.coordinates), (*training.network.frame.scales, *training.lengths())
        )
        return cls(
            training.model(),
            reason,
            replace(estimate, correction=None),
            {name: {"training": trained[name], "fresh": fresh[name]} for name in fresh},
            {name: batch["points"] for name, batch in training.batches.items()},
            {name: float(scale) for name, scale in scales},
            cause_of(training, refinement.fresh, estimate),
            training.unknowns.by_name(),
        )

    @property
    def error(self) -> float:
        """The worst relative error among the fields that have one."""
        known = np.isfinite(self.estimate.errors)
        return self.estimate.worst(known) if known.any() else np.inf


def gauss_newton(refinement: Refinement, trainer: Trainer, monitor: Monitor, name: str, iterations: int) -> Status:
    return trainer.train_in_rounds(refinement, GaussNewton(iterations, FIRST_DAMPING, name=name), ROUND_LENGTH, monitor)


def train_whole(training: Training, trainer: Trainer, goal: Goal, errors: Errors | None, remedy: str = "") -> Attempt:
    """On the whole region. The first attempt has a Keras stage and L-BFGS before Gauss–Newton, and a remedy has not."""
    _, weights, monitor = training.entry(errors)
    reason = Status.ITERATION_LIMIT
    if not remedy:
        outcome = _gradient_stages(training, trainer, weights, monitor)
        reason = outcome.reason or reason
        assign(training.variables, outcome.weights)
    refinement = Refinement(training, goal, trainer.memory_budget)
    if training.settings.gauss_newton and reason != Status.NON_FINITE and not trainer.control.stopped():
        name = f"gauss-newton, {remedy}" if remedy else "gauss-newton"
        reason = gauss_newton(refinement, trainer, monitor, name, training.settings.gauss_newton)
    return Attempt.of(refinement, reason, check=bool(trainer.history))


def _gradient_stages(training: Training, trainer: Trainer, weights: Array, monitor: Monitor) -> Outcome:
    settings, sizes = training.settings, training.plan.sizes
    calls_python = any(term.formula.calls_python for term in training.terms.values())
    descent, *later = settings.gradient_stages(may_compile=not calls_python)
    if not settings.batch_size:
        return trainer.train(training.objective(), weights, [descent, *later], monitor)
    size = POOL_FACTOR * settings.batch_size
    pool = training.draw({place: size * count // sizes.interior + 1 for place, count in sizes.point_counts().items()})
    outcome = trainer.train(training.objective(pool, settings.batch_size), weights, [descent], monitor)
    if any(stage.iterations for stage in later) and outcome.reason != Status.NON_FINITE:
        return trainer.train(training.objective(), outcome.weights, later, monitor)
    return outcome
