"""What to try when training stalls, and in which order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classic_pinn.problem.conditions import Equation
from classic_pinn.solving.attempt import Attempt, train_whole
from classic_pinn.solving.refinement import Goal
from classic_pinn.solving.windows import March, can_march
from classic_pinn.training.balance import own_shapes
from classic_pinn.training.plan import Plan, built_in_periods
from classic_pinn.training.rescaling import thin_directions
from classic_pinn.training.settings import Settings
from classic_pinn.training.spectrum import LINES, Waves, waves_in
from classic_pinn.training.training import Errors, Training
from fpinn.core.status import Status
from fpinn.core.training.trainer import Trainer

WIDENING, WIDENINGS = 1.5, 2
"""A network is made so much wider, at most so many times. Each about doubles the cost of an iteration."""
STUCK = 0.05
"""A residual that stalls above this is no matter of the network's size."""
NEW_STARTS_ON_A_LINE = 4
"""With one coordinate each costs about two seconds. With more there is only one."""
CLOSE = 30
"""Within so many tolerances, a wider network is a surer remedy than starting again in windows."""
HALF_AN_ANSWER = 0.3
"""The error beyond which an answer is no use."""
MOST_STRICTNESS = 1000
"""Windows cannot be made much more exact than this."""


class Mender:
    """Makes attempts until one meets the tolerance. `notes` say what it changed, and why."""

    def __init__(self, training: Training, trainer: Trainer, errors: Errors | None) -> None:
        self.training, self.trainer, self.errors = training, trainer, errors
        self.statement, self.settings, self.tolerance = (
            training.statement,
            training.settings,
            training.settings.tolerance,
        )
        self.notes: list[str] = []

    def best_attempt(self) -> Attempt:
        may_mend = self.training.can_mend and self.settings.gauss_newton > 0
        self._last = best = train_whole(
            self.training, self.trainer, Goal(self.tolerance, patient=not may_mend), self.errors
        )
        remedies = self._remedies()
        while may_mend and self._needs_remedy(best) and (attempt := next(remedies, None)):
            self._last, best = attempt, min(attempt, best, key=self._rank)
        return best

    def _needs_remedy(self, best: Attempt) -> bool:
        """An iteration limit that the user has lowered is their wish to stop."""
        is_lowered = self.settings.gauss_newton < Settings.gauss_newton
        is_cut_short = is_lowered and self._last.reason == Status.ITERATION_LIMIT
        is_done = self._rank(best) <= self.tolerance or self._last.reason == Status.CONVERGED
        return not (is_done or is_cut_short or self.trainer.control.stopped())

    def _rank(self, attempt: Attempt) -> float:
        """Its error. Windows that stop short, or a conflict with the readings, come between rough and wrong."""
        region = self.statement.problem.region
        if attempt.window_ends and (end := attempt.window_ends[-1]) < region.bounds[1, region.clock]:
            return HALF_AN_ANSWER if end > region.bounds[0, region.clock] else np.inf
        return HALF_AN_ANSWER if attempt.reason == Status.DATA_CONFLICT else min(attempt.error, 1e3)

    def _remedies(self) -> Iterator[Attempt]:
        if lengths := thin_directions(self.training):
            self.notes.append(f"The domain is thin along {', '.join(lengths)}, which got a longer scale.")
            self.training = self._new(replace(self.training.plan, scales=self.training.plan.scales | lengths))
            yield self._whole("new scales")
        marches = can_march(self.statement)
        plan, shapes = self.training.plan, own_shapes(self.statement, self.training.network.frame.offsets)
        is_on_a_line = len(self.statement.problem.region.axes) == 1
        is_initial_value_problem = marches and is_on_a_line
        if (shapes.layers or shapes.waves) and not is_initial_value_problem:
            found = ["boundary layers"] * bool(shapes.layers) + ["waves"] * bool(shapes.waves)
            self.notes.append(f"The equations make {' and '.join(found)}, so the network got inputs of that form.")
            self.training = self._new(
                replace(plan, waves=plan.waves + shapes.waves, spots=(*plan.spots, *shapes.layers))
            )
            yield self._whole("new inputs")
        if marches and (self._last.error > CLOSE * self.tolerance or is_initial_value_problem):
            marches = False
            yield from self._in_windows()
        if self._may_be_in_a_local_minimum():
            self.notes.append("In case of a local minimum, training began again from smoother fields.")
        for _ in range(NEW_STARTS_ON_A_LINE if is_on_a_line else 1):
            if self._may_be_in_a_local_minimum():
                self.training = self._new(replace(self.training.plan, smooth_start=True))
                yield self._whole("new start")
        for widening in range(WIDENINGS):
            if self._last.reason in (Status.UNDETERMINED, Status.DATA_CONFLICT):
                break
            self._widen()
            yield self._whole("wider network", patient=widening == WIDENINGS - 1)
        if marches:
            yield from self._in_windows()

    def _may_be_in_a_local_minimum(self) -> bool:
        last = self._last
        residuals = [pair["fresh"] for name, pair in last.residuals.items() if name not in self.training.data_terms]
        return last.reason == Status.DATA_CONFLICT or (max(residuals) > STUCK and not last.window_ends)

    def _new(self, plan: Plan) -> Training:
        return Training(self.statement, self.settings, self.training.seed + 1, plan)

    def _whole(self, remedy: str, patient: bool = False) -> Attempt:
        return train_whole(self.training, self.trainer, Goal(self.tolerance, patient=patient), self.errors, remedy)

    def _in_windows(self) -> Iterator[Attempt]:
        plan = replace(self.training.plan, sizes=self.settings.sizes(len(self.statement.problem.region.axes)))
        march = March(self.statement, self.settings, self.training.seed + 1, plan, self.trainer)
        self.notes.append("One network could not follow the whole span of time, so it was cut into windows.")
        yield (attempt := march.run())
        if self._rank(attempt) == attempt.error < np.inf:
            self.notes.append("The windows' errors grew with time, so they were solved again more exactly.")
            yield march.run(min(3 * attempt.error / self.tolerance, MOST_STRICTNESS))

    def _widen(self) -> None:
        """The wider network starts as what the old one is, with its scales and its points."""
        old, plan = self.training, self.training.plan
        plan = replace(plan, sizes=plan.sizes._replace(width=round(WIDENING * plan.sizes.width)), waves=self._waves())
        self.training = new = self._new(plan)
        new.take_over(old)
        waves = " and got Fourier features" * (len(plan.waves) > len(old.plan.waves))
        self.notes.append(f"Training stalled, so the network was widened to {plan.sizes.width}{waves}.")

    def _waves(self) -> Waves:
        """Those of the plan, and those that are left in the equations' residuals."""
        training, problem, waves = self.training, self.training.problem, self.training.plan.waves
        periodic = built_in_periods(problem, self.settings).values()
        for name in problem.named(Equation):
            term, drawn = training.terms[name], problem.draw(name, LINES, np.random.default_rng(0))
            waves = waves_in(term.at, drawn, problem.region, periodic, waves)
        return waves
