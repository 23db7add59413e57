"""The network method from case to checked solution."""

from dataclasses import replace

import numpy as np

from fpinn.core.errors import InputError
from fpinn.core.training import Trainer
from fpinn.inputs.case import Case
from fpinn.solvers.classical import reference_solution
from fpinn.solvers.fields import is_balanced, relative_error, typical_change
from fpinn.solvers.past import Past
from fpinn.solvers.pinn.block import Block
from fpinn.solvers.pinn.data import Splits, data_problem
from fpinn.solvers.pinn.joint import retrained, settle
from fpinn.solvers.pinn.march import NetworkMarch, Resolution
from fpinn.solvers.pinn.settings import Training
from fpinn.solvers.solution import Solution

MAX_STEPS = {1: 100, 2: 30}
PASSES = 3


def require_few_steps(case: Case) -> None:
    limit = MAX_STEPS[len(case.board.halves)]
    if len(case.schedule) > limit:
        raise InputError(
            f"schedule: {len(case.schedule):,} steps are beyond the networks, which take {limit}. "
            "Use --method spectral."
        )


def solve_networks(
    case: Case,
    tolerance: float,
    training: Training,
    seed: int,
    trainer: Trainer,
    splits: Splits | None = None,
    horizon: float | None = None,
) -> Solution:
    """Train until the check passes. A pass that misses is followed by one with finer grids and a tighter goal."""
    control, rng = trainer.control, np.random.default_rng(seed)
    reference = reference_solution(case, tolerance, control, horizon)
    if splits:
        for data in vars(splits).values():
            data.require_within(reference.timeline.end)
    physics = replace(training, l2=0.0) if splits else training
    aim, passes = tolerance, []
    resolution = Resolution.for_tolerance(case, training, aim, reference, control)
    for _ in range(PASSES if training.filled().gauss_newton and not physics.l2 else 1):
        march = NetworkMarch(case, physics, resolution, rng, trainer, reference, horizon)
        fields = march.run()
        error = relative_error(case, fields, reference)
        passes.append((error, march, fields))
        if (error.max() <= tolerance and is_balanced(case, fields, tolerance)) or control.stopped():
            break
        aim *= 0.4
        finer = Resolution.for_tolerance(case, training, aim, reference, control)
        resolution = replace(finer, change=typical_change(case, fields))
    # Any pass within the tolerance will do, and the last has the best water balance.
    error, march, fields = min(reversed(passes), key=lambda done: max(done[0].max(), tolerance))
    status = "converged" if error.max() <= tolerance else control.stopped() or march.shortfall
    physics_only = fields
    if splits:
        if not control.stopped():
            block = Block(Past(march.equations), march.placed, march.resolution.change)
            objective, watch = data_problem(block, splits, training)
            outcome = trainer.train(objective, objective.start, training.stages(False, damping=1e-5), watch)
            fields = retrained(fields, *settle(objective, outcome.weights, [march.equations])[0])
        status = control.stopped() or status
    distance = relative_error(case, fields, physics_only) if splits else None
    return Solution(fields, error, status, reference, trainer.history, trainer.stages, distance)
