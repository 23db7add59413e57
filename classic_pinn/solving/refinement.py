"""What happens between rounds of Gauss–Newton: judge the residuals on fresh points, correct the scales, add points
where they lag, and estimate the error when that may be small enough."""

from dataclasses import dataclass

import numpy as np

from classic_pinn.checking.estimate import Estimate, estimate_error
from classic_pinn.problem.conditions import Place
from classic_pinn.training.objective import Collocation
from classic_pinn.training.rescaling import rescale
from classic_pinn.training.training import Batches, Training
from fpinn.core.arrays import Array
from fpinn.core.status import Status
from fpinn.core.training.networks import assign, flatten

FRESH_COUNTS = {Place.INTERIOR: 6000, Place.BOUNDARY: 1500, Place.INITIAL: 1000, Place.FIXED: 1}
"""Points for judging the residuals. They are many more than training has, so they find what it has missed."""
FRESH_ON_A_LINE = 1000
FIRST_CHECK, EARLIEST_CHECK, CHEAP_RESIDUAL = 3.0, 100.0, 3e-4
"""The error is mostly smaller than the residual. It is first estimated at a residual of between so many tolerances:
the more, the further that is below this one, because rounds then grow dear."""
MARGIN = 0.7
"""Of the tolerance. Training goes on until the estimate is below this, because the estimate is no bound."""
SLOW_ROUNDS, SLOW_CHECK_ABOVE = 5, 0.5
"""It is also estimated when so many rounds leave more than this share of the residual. Near a singularity the
residual stays large although the error is small."""
NEVER_CHECKED_ABOVE = 1000
"""In tolerances. No singularity hides a small error behind a larger residual."""
PATIENCE, STALLED_ABOVE = 10, 0.8
"""Training has stalled when so many rounds leave more than this share of the residual."""
DATA_SETTLED_ABOVE = 0.98
"""The fit to the data has settled when a round leaves more than this share of its misfit."""
SLOW_ABOVE, DISTRUST = 0.7, 30
"""If a round then leaves more than this share of the residual, the data's weight is divided by so much."""
LEAST_PULL = 0.3
"""That ends when the weight times the misfit is below this share of the residual, and so cannot be its cause."""
LAGGING_GAP, LAGGING_SHARE = 1.5, 0.3
"""A term gets more points if it is this many times worse on fresh points than in training, and matters: if it has
this share of the worst residual."""
GROWTH, WIDE_GAP, FAST_GROWTH = 0.1, 4, 0.3
"""The share of its points that it gains: little, to end near the fewest that will do, unless the gap is wide."""
MEMORY_MARGIN = 1.5
"""Points are added only while this multiple of an iteration's memory is within the budget."""
MOST_RESCALINGS = 8
"""Each starts the count of a stall anew, so they must end."""
QUADRATURE_SHARE, MOST_FINENESS = 0.3, 16
"""Quadratures get twice the places when that changes the residual by more than this share, up to so many times."""


@dataclass(frozen=True)
class Goal:
    tolerance: float
    local: bool = False
    """Whether it leaves out the error that a window took over."""
    patient: bool = True
    """Whether slow progress is better than giving up."""
    trend_rounds: int = 6
    hope_rounds: int = 30
    """If it is not: give up when the rate of the last `trend_rounds` would need more than so many more."""


class Refinement:
    """The `Rounds` of a `Training`, from its present weights."""

    def __init__(self, training: Training, goal: Goal, memory_budget: int) -> None:
        self.training, self.settings, self.goal, self.memory_budget = training, training.settings, goal, memory_budget
        self.rounds = 0
        self._best = self._latest = flatten(training.variables)
        self._estimate: Estimate | None = None
        """Of the best weights."""
        on_a_line = {Place.INTERIOR: FRESH_ON_A_LINE} if len(training.problem.region.axes) == 1 else {}
        self._fresh_counts = FRESH_COUNTS | on_a_line
        self.fresh: Batches = training.draw(self._fresh_counts)
        self._scores, self._misfit, self._rescalings = [np.inf], np.inf, 0
        self._check_at = float(np.clip(CHEAP_RESIDUAL, FIRST_CHECK * goal.tolerance, EARLIEST_CHECK * goal.tolerance))
        self._checked_round, self._checked_score = 0, np.inf

    def next_round(self) -> tuple[Collocation, Array]:
        return self.training.objective(), self._latest

    def review(self, weights: Array) -> None:
        training, self._latest = self.training, weights
        self.rounds += 1
        assign(training.variables, weights)
        if training.can_mend and self._rescalings < MOST_RESCALINGS and rescale(training):
            self._latest, self._rescalings = flatten(training.variables), self._rescalings + 1
            self._forget()
        self._in_training = training.rms(training.batches)
        if self._quadratures_are_coarse():
            training.refine_quadratures()
            self.fresh, self._in_training = training.draw(self._fresh_counts), training.rms(training.batches)
            self._forget()
        self._on_fresh = training.rms(self.fresh)
        before, self._misfit = self._misfit, sum(self._on_fresh[name] for name in training.data_terms)
        self._data_settled = self._misfit <= self.goal.tolerance or self._misfit > DATA_SETTLED_ABOVE * before
        # While the fit to the data still improves, earlier weights are no better for having a smaller residual.
        if not self._data_settled:
            self._forget()
        score = training.worst(self._on_fresh)
        if score < min(self._scores) or len(self._scores) == 1:
            self._best, self._estimate = self._latest, None
        self._scores.append(score)

    def _forget(self) -> None:
        """Earlier scores cannot be compared with those to come."""
        self._scores, self._checked_score = [np.inf], np.inf

    def advance(self) -> Status | None:
        score = self._scores[-1]
        if self._data_settled and self._estimate is None and self._check_is_due():
            error = self.error()
            if (readings := self.estimate().readings) and readings.conflicts:
                return Status.DATA_CONFLICT
            if error <= MARGIN * self.goal.tolerance:
                return Status.CONVERGED
            if self.estimate().loose and min(self._scores) < self.goal.tolerance / 10:
                return Status.UNDETERMINED
            self._checked_round, self._checked_score = self.rounds, min(self._scores)
            self._check_at = self._checked_score * np.clip(MARGIN**2 * self.goal.tolerance / error, 1e-3, 0.6)
            assign(self.training.variables, self._latest)
        if self._has_stalled():
            return Status.STALLED
        if self._follows_noise(score):
            for name in self.training.data_terms:
                self.training.loss_weights[name] /= DISTRUST
        if self.settings.refine:
            limits = {name: max(LAGGING_GAP * rms, LAGGING_SHARE * score) for name, rms in self._in_training.items()}
            lagging = [name for name, rms in self._on_fresh.items() if rms > limits[name]]
            if lagging and MEMORY_MARGIN * self.training.objective().linearisation_bytes() <= self.memory_budget:
                for name in lagging:
                    self._add_points(name)
        return None

    def keep_best(self) -> None:
        assign(self.training.variables, self._best)

    def estimate(self) -> Estimate:
        """Of the best weights, which it leaves in the network."""
        self.keep_best()
        self._estimate = self._estimate or estimate_error(self.training)
        return self._estimate

    @property
    def residual(self) -> float:
        """The worst term's, for the best weights."""
        return min(self._scores)

    def error(self) -> float:
        """The worst that the goal asks about. A field that could be moved by any constant never gets there."""
        held = ~np.isin(self.training.problem.fields, self.training.statement.floating)
        return self.estimate().worst(held, self.goal.local)

    def _share_left_by(self, rounds: int) -> float:
        """Of the best residual, by the last so many rounds. Zero if there have not been as many."""
        return min(self._scores) / min(self._scores[:-rounds]) if len(self._scores) > rounds else 0.0

    def _check_is_due(self) -> bool:
        best = min(self._scores)
        is_slow = (
            self._share_left_by(SLOW_ROUNDS) > SLOW_CHECK_ABOVE and best < NEVER_CHECKED_ABOVE * self.goal.tolerance
        )
        has_moved = best < SLOW_ABOVE * self._checked_score and self.rounds >= self._checked_round + SLOW_ROUNDS
        return best <= self._check_at or (is_slow and has_moved)

    def _has_stalled(self) -> bool:
        if self._share_left_by(PATIENCE) > STALLED_ABOVE:
            return True
        goal = self.goal
        reach = min(self._scores) * self._share_left_by(goal.trend_rounds) ** (goal.hope_rounds / goal.trend_rounds)
        return not goal.patient and reach > self._check_at

    def _quadratures_are_coarse(self) -> bool:
        training = self.training
        for name, term in training.terms.items() if training.fineness < MOST_FINENESS else ():
            if any(operator.is_quadrature for operator in term.formula.operators):
                batch = training.batches[name]
                change = term.values(term.batch(batch, 2 * training.fineness)) - term.values(batch)
                if np.sqrt(np.mean(change**2)) > QUADRATURE_SHARE * training.worst(self._in_training):
                    return True
        return False

    def _follows_noise(self, score: float) -> bool:
        """Whether the fields are bending to the data at the cost of the equations."""
        training, is_slow = self.training, score > SLOW_ABOVE * self._scores[-2]
        weights = {name: training.loss_weights[name] for name in training.data_terms}
        pull = max((weight * self._on_fresh[name] for name, weight in weights.items()), default=0)
        residual = training.worst(self._in_training)
        # Under a heavy weight, a network can chase noise until the residual is larger than the misfit.
        leads = self._misfit * np.sqrt(max([1, *weights.values()])) > residual
        return self._data_settled and is_slow and leads and pull > LEAST_PULL * residual

    def _add_points(self, name: str) -> None:
        """They are drawn with a chance that grows with the residual (Wu et al. 2023)."""
        training, batch = self.training, self.training.batches[name]
        place = training.problem.terms[name].place
        count, pool = len(batch["points"]), self._fresh_counts[place]
        most = self.settings.most_points * FRESH_COUNTS[place] // FRESH_COUNTS[Place.INTERIOR]
        if count >= most or count >= len(self.fresh[name]["points"]):
            return
        candidates = training.terms[name].batch(training.points_of(name, pool, training.rng), training.fineness)
        chance = np.nan_to_num(training.squares(name, candidates), posinf=0) + 1e-300
        growth = FAST_GROWTH if self._on_fresh[name] > WIDE_GAP * self._in_training[name] else GROWTH
        added = min(int(np.ceil(growth * count)), most - count, len(chance))
        rows = training.rng.choice(len(chance), added, replace=False, p=chance / chance.sum())
        training.batches[name] = {key: np.concatenate([value, candidates[key][rows]]) for key, value in batch.items()}
