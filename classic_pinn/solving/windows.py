"""Marching in time: a network for each of successive windows, with its own scales.

A window starts from the values at which the last one ended. It also takes over their estimated error, so that the
estimate of the whole includes whatever the equations make of early errors.
"""

from dataclasses import dataclass, replace

import numpy as np

from classic_pinn.checking.correction import INHERITED, LOCAL
from classic_pinn.checking.estimate import Estimate
from classic_pinn.network.envelope import exact_conditions
from classic_pinn.network.model import joined
from classic_pinn.problem.conditions import Data, Equation, Initial, OnSides, Values
from classic_pinn.problem.fractional import Caputo
from classic_pinn.problem.jumps import Interface
from classic_pinn.problem.operators import Integral
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.statement import Statement
from classic_pinn.solving.attempt import Attempt, gauss_newton
from classic_pinn.solving.refinement import Goal, Refinement
from classic_pinn.training.plan import Plan
from classic_pinn.training.rescaling import rescale
from classic_pinn.training.scaling import Scaling
from classic_pinn.training.settings import Settings
from classic_pinn.training.training import Training
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError
from fpinn.core.status import Status
from fpinn.core.training.records import Monitor
from fpinn.core.training.trainer import Trainer

HANDED_POINTS = 3000
"""At which one window's end is kept for the next, which trains and is checked on some of them."""
SHRINKING, GROWING = 4.0, 2.0
"""A window that fails is tried again so much shorter. After an easy one, the next is so much longer."""
SHORTEST_SHARE = 1e-8
"""Of the time so far. Windows that shrink beyond this are closing in on a singularity."""
HOPELESS = 0.03
"""A window with a larger residual is not worth an estimate of its error."""
START = "start"
MAGNIFIED = "Every window was solved, but the equations magnify early errors, as chaotic ones do. Solve a shorter span."
BLOCKED = "No window beyond that could be solved, however short. The solution may blow up or form a shock there."
TOO_MANY = "The span would need too many windows. Solve a shorter one, or loosen the tolerance."


@dataclass(frozen=True)
class Pace:
    share: float
    """Of the tolerance, for the error that one window adds."""
    easy_rounds: int
    """A window that takes no more is followed by a longer one."""
    trend_rounds: int
    hope_rounds: int
    """As in `Goal`."""
    most_iterations: int
    shortest: float
    """Of the whole span."""
    most_windows: int


IN_TIME_ALONE, IN_SPACE = Pace(0.1, 3, 2, 6, 100, 1e-12, 200), Pace(0.3, 8, 5, 25, 300, 1 / 70, 60)
"""Without space a window costs a fraction of a second, so many short and exact ones are best."""


def can_march(statement: Statement) -> bool:
    """Whether all is known at the start, and nothing reaches back or ahead in time."""
    problem, clock = statement.problem, statement.problem.region.clock
    if clock is None or problem.unknowns or problem.named(Data) or exact_conditions(problem):
        return False
    if any(
        isinstance(each.operator, Caputo | Integral) and each.operator.column == clock for each in statement.requests
    ):
        return False
    if len(set(problem.depends_on.values())) > 1 or statement.orders([clock]).max() < 1:
        return False
    conditions = [name for name, term in problem.terms.items() if not isinstance(term, Equation | Interface)]
    low, rng = problem.region.axes[clock].low, np.random.default_rng(0)
    return bool(problem.region.time) or all(
        isinstance(problem.terms[name], OnSides | Initial)
        and (problem.draw(name, 50, rng)["points"][:, 0] == low).all()
        for name in conditions
    )


class March:
    def __init__(self, statement: Statement, settings: Settings, seed: int, plan: Plan, trainer: Trainer) -> None:
        problem, clock = statement.problem, statement.problem.region.clock
        assert clock is not None
        self.clock, self.axis, self.trainer = clock, problem.region.axes[clock], trainer
        self.pace = IN_TIME_ALONE if len(problem.region.axes) == 1 else IN_SPACE
        # Windows end where an equation jumps in time, and so need no kink there.
        switches = [surface for surface in statement.surfaces if surface.columns == [clock]]
        sample = problem.region.inside(50, np.random.default_rng(0))
        times = {round(time, 13) for surface in switches for time in surface.nearest(sample)[:, clock].tolist()}
        self.stops = sorted({time for time in times if self.axis.low < time < self.axis.high} | {self.axis.high})
        dropped = [name for name, term in problem.terms.items() if getattr(term, "surface", None) in switches]
        self.problem = problem.changed(without=dropped)
        statement = replace(
            statement, problem=self.problem, surfaces=[s for s in statement.surfaces if s not in switches]
        )
        self.training = Training(statement, settings, seed, plan)
        orders = statement.orders([clock]).max(axis=0)
        self.handed = [
            [field, *[self.axis.name] * order] for field, top in zip(problem.fields, orders) for order in range(top)
        ]

    def run(self, strictness: float = 1.0) -> Attempt:
        """`strictness` divides the error that each window may add."""
        training, pace = self.training, self.pace
        goal = Goal(
            pace.share * training.settings.tolerance / strictness, True, False, pace.trend_rounds, pace.hope_rounds
        )
        windows, ends, start = list[Attempt](), list[float](), None
        time, length, failure = self.axis.low, self.axis.length / SHRINKING, None
        while time < self.axis.high:
            stop = next(stop for stop in self.stops if stop > time + 1e-12 * self.axis.length)
            end = stop if time + 1.3 * length >= stop else time + length
            self._prepare(time, end, start, warm=bool(windows) and failure is None)
            refinement = Refinement(training, goal, self.trainer.memory_budget)
            name, most = "gauss-newton, windows in time", min(pace.most_iterations, training.settings.gauss_newton)
            reason = gauss_newton(refinement, self.trainer, Monitor(), name, most)
            if self.trainer.control.stopped():
                failure = Attempt.of(refinement, reason, check=False)
                break
            if refinement.residual > HOPELESS or refinement.error() > goal.tolerance / pace.share:
                failure, length = Attempt.of(refinement, reason, check=False), (end - time) / SHRINKING
                if length < max(pace.shortest * self.axis.length, SHORTEST_SHARE * (time - self.axis.low)):
                    break
                continue
            start = self._handover(end, refinement.estimate())
            windows.append(replace(Attempt.of(refinement, reason), model=training.model(training.network.copy())))
            ends.append(end)
            is_easy = refinement.rounds <= pace.easy_rounds
            change = GROWING if is_easy else 1.0 if reason == Status.CONVERGED else 1 / GROWING
            time, length, failure = end, max(end - time, length if end == stop else 0) * change, None
            if len(windows) >= pace.most_windows:
                break
        return self._together(windows, ends, failure)

    def _prepare(self, time: float, end: float, start: Values | None, warm: bool) -> None:
        """A warm window begins as a copy of the last, moved to where that ended."""
        training, region = self.training, self.problem.region.between(time, end)
        if start is None:
            training.move_to(_with_points(self.problem.changed(region)))
        else:
            starting = self.problem.named(Initial) + ([] if region.time else self.problem.named(OnSides))
            problem = _with_points(self.problem.changed(region, without=starting, more=[start]))
            training.move_to(problem, self._scaling_after(start))
        if warm:
            frame, points = training.network.frame, region.at_time(time, 100, training.rng)
            shift = self._ended_at - training.fields(points).mean(axis=1)
            training.network.reframe(replace(frame, offsets=frame.offsets + shift))
        else:
            training.randomise()
        if start is not None:
            rescale(training, sizes_only=True)

    def _scaling_after(self, start: Values) -> Scaling:
        stated = np.zeros(len(self.problem.fields))
        for index, (field, *derivative) in enumerate(self.handed):
            if not derivative:
                stated[self.problem.fields.index(field)] = np.ptp(start.table[f"value {index}"]) / 2
        return Scaling(self._ended_at, np.maximum(self._ended_scales, stated), {}, stated)

    def _handover(self, end: float, estimate: Estimate) -> Values:
        training = self.training
        points = training.problem.region.at_time(end, HANDED_POINTS, training.rng)
        blank = Values.at(self.handed, points, START)
        jacobian = training.jacobian(self._start_name, blank)
        batch = jacobian.term.batch(blank.table)
        assert estimate.correction
        errors = estimate.correction.of(jacobian, batch)
        values = jacobian.term.values(batch) * jacobian.term.sizes[:, None]
        self._ended_at, self._ended_scales = training.fields(points).mean(axis=1), training.network.frame.scales
        return Values.at(
            self.handed, points, self._start_name, value=values, error=errors[..., LOCAL] + errors[..., INHERITED]
        )

    @property
    def _start_name(self) -> str:
        return START if START not in self.problem.terms else f"{START} of a window"

    def _together(self, windows: list[Attempt], ends: list[float], failure: Attempt | None) -> Attempt:
        axis, reached = self.axis, ends[-1] if ends else self.axis.low
        if not windows:
            assert failure
            return replace(failure, estimate=Estimate.unknown(len(self.problem.fields)), window_ends=[axis.low])
        shares = np.diff([axis.low, *ends]) / (reached - axis.low)

        def rms(values: list[Array]) -> Array:
            return np.sqrt(shares @ np.square(values))

        estimates = [window.estimate for window in windows]
        errors, sizes = rms([each.errors for each in estimates]), rms([each.sizes for each in estimates])
        names = dict.fromkeys(name for window in windows for name in window.residuals)
        having = {name: [window for window in windows if name in window.residuals] for name in names}
        worst = max(windows, key=lambda window: window.estimate.worst(np.isfinite(window.estimate.local), local=True))
        is_solved = worst.error <= self.training.settings.tolerance or worst.reason == Status.CONVERGED
        cause = MAGNIFIED if is_solved and not self.training.statement.floating else worst.cause
        if reached < axis.high:
            cause = BLOCKED if failure else TOO_MANY
        return Attempt(
            joined([window.model for window in windows], self.clock, ends),
            self.trainer.control.stopped() or Status.STALLED,
            Estimate(errors, errors, sizes),
            {
                name: max((w.residuals[name] for w in some), key=lambda pair: pair["fresh"])
                for name, some in having.items()
            },
            {name: np.vstack([window.points[name] for window in some]) for name, some in having.items()},
            {name: max(window.scales[name] for window in windows) for name in windows[0].scales},
            cause,
            window_ends=ends,
        )


def _with_points(problem: Problem) -> Problem:
    """Without the conditions that hold only at other times."""

    def is_empty(name: str) -> bool:
        try:
            problem.draw(name, 16, np.random.default_rng(0))
        except InputError:
            return True
        return False

    return problem.changed(without=[name for name in problem.terms if is_empty(name)])
