"""The one driver of training: it runs optimiser stages in turn, keeps the best weights, and makes the whole resumable.

Callers may train many times in one run (a window at a time, say). Each training has its own checkpoint. On resuming,
the caller's code runs again from the start with the same random stream, finished trainings return their saved
outcome at once, and the unfinished one continues from its saved optimiser state.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.runs.control import Control, Progress
from fpinn.core.status import Status
from fpinn.core.training.checkpoints import load_checkpoint, save_checkpoint
from fpinn.core.training.gauss_newton import GaussNewton, memory_budget
from fpinn.core.training.lbfgs import LBFGS
from fpinn.core.training.records import Figures, HistoryRow, Monitor, Outcome, StageReport
from fpinn.core.training.stage import Objective, Stage, StageState, losses

CHECKPOINT_SECONDS = 3.0
"""A kill loses at most about this much training, and saving seldom keeps it waiting."""
LBFGS_PER_GAUSS_NEWTON = 20
"""Where Gauss–Newton does not fit into memory, L-BFGS gets this many of its cheaper iterations for each one."""


class Rounds(Protocol):
    """A loss that changes between short rounds of Gauss–Newton, as when it gains points."""

    def next_round(self) -> tuple[Objective, Array]:
        """Its loss, and the weights to start from."""

    def review(self, weights: Array) -> None:
        """Judge the weights that a round ended with."""

    def advance(self) -> Status | None:
        """Prepare the next round, or say why there is none."""


class Trainer:
    """`history` and `stages` are the record of all its trainings."""

    def __init__(self, control: Control | None = None) -> None:
        self.control = control or Control()
        self.history: list[HistoryRow] = []
        self.stages: list[StageReport] = []
        self.memory_budget = memory_budget()
        self._trainings = self._iterations_in_rounds = 0
        self._earlier_seconds = 0.0
        """What the run had taken before it was resumed."""

    def train(
        self, objective: Objective, weights: Array, stages: Sequence[Stage], monitor: Monitor | None = None
    ) -> Outcome:
        """Run the stages one after another, from these flat weights."""
        outcome = self._train(objective, weights, stages, monitor or Monitor())
        self.stages += outcome.stages
        return outcome

    def train_in_rounds(self, rounds: Rounds, stage: GaussNewton, length: int, monitor: Monitor) -> Status:
        """Run one stage, and let `rounds` review it every `length` iterations. Return why it ended.

        The iterations of all such stages are counted on, and successive ones of one name are reported as one.
        """
        reports, ending = list[StageReport](), None
        for allotted in range(0, stage.iterations, length):
            piece = replace(stage, iterations=min(length, stage.iterations - allotted))
            outcome = self._train(*rounds.next_round(), [piece], monitor, self._iterations_in_rounds)
            stage = replace(stage, damping=outcome.damping or stage.damping)
            reports += outcome.stages
            self._iterations_in_rounds += sum(report.iterations for report in outcome.stages)
            rounds.review(outcome.weights)
            failure = outcome.reason if outcome.reason == Status.NON_FINITE else None
            if ending := self.control.stopped() or failure or rounds.advance():
                break
        ending = ending or Status.ITERATION_LIMIT
        if reports:
            if self.stages and self.stages[-1].name == reports[-1].name:
                reports.insert(0, self.stages.pop())
            iterations, seconds = sum(part.iterations for part in reports), sum(part.seconds for part in reports)
            self.stages.append(StageReport(reports[-1].name, iterations, ending, seconds))
        return ending

    def _train(
        self, objective: Objective, weights: Array, stages: Sequence[Stage], monitor: Monitor, counted_from: int = 0
    ) -> Outcome:
        """One training, with one checkpoint. Its reports count their iterations on from `counted_from`."""
        self._trainings += 1
        folder = self.control.checkpoints
        path = folder / f"{self._trainings:04}.npz" if folder else None
        outcome, state = self._resume(path) if path and path.exists() else _begin(objective, weights, monitor)
        outcome.memory_budget = self.memory_budget
        stages = [self._affordable(stage, objective) for stage in stages if stage.iterations]

        while not outcome.reason and (left := stages[len(outcome.stages) :]):
            if stop := self.control.stopped(left[0].start_seconds):
                self._record(outcome, state, path if outcome.history else None)
                # Only after saving, because in the checkpoint this training and its stage are still under way.
                return _marked_as_stopped(outcome, left[0], state, stop)
            run = _StageRun(left[0], state, outcome, monitor, self.control, path, self._earlier_seconds, counted_from)
            if run.runs_to_its_end(objective):
                state = _fresh_state(state["weights"])
                if len(left) > 1 and left[1].keeps_loss_weights:
                    state["term_weights"] = objective.model.term_weights.numpy()
        outcome.reason = outcome.reason or (outcome.stages[-1].reason if outcome.stages else Status.ITERATION_LIMIT)
        self._record(outcome, {}, path)
        return outcome

    def _record(self, outcome: Outcome, state: StageState, checkpoint: Path | None) -> None:
        if checkpoint:
            save_checkpoint(checkpoint, outcome, state)
        self.history += [{"training": self._trainings, **row} for row in outcome.history]

    def _resume(self, path: Path) -> tuple[Outcome, StageState]:
        outcome, state = load_checkpoint(path)
        self.memory_budget = outcome.memory_budget or self.memory_budget
        self._earlier_seconds = max([self._earlier_seconds, *(float(row["seconds"]) for row in outcome.history)])
        return outcome, state

    def _affordable(self, stage: Stage, objective: Objective) -> Stage:
        if isinstance(stage, GaussNewton) and objective.linearisation_bytes() > self.memory_budget:
            return LBFGS(LBFGS_PER_GAUSS_NEWTON * stage.iterations, name="lbfgs (too large for gauss-newton)")
        return stage


def _fresh_state(weights: Array) -> StageState:
    return {"weights": weights, "iteration": np.array(0)}


def _marked_as_stopped(outcome: Outcome, stage: Stage, state: StageState, stop: Status) -> Outcome:
    outcome.reason = stop
    if state["iteration"]:
        outcome.stages.append(StageReport(stage.name, int(state["iteration"]), stop, float(state["seconds"])))
    return outcome


def _begin(objective: Objective, weights: Array, monitor: Monitor) -> tuple[Outcome, StageState]:
    score = monitor.figures(weights, losses(objective, weights))[monitor.score]
    return Outcome(weights, score if math.isfinite(score) else math.inf), _fresh_state(weights)


@dataclass
class _StageRun:
    """Follows one stage: records each report in the `outcome`, saves checkpoints, and tells the stage when to end."""

    stage: Stage
    state: StageState
    outcome: Outcome
    monitor: Monitor
    control: Control
    checkpoint: Path | None
    earlier_seconds: float
    counted_from: int

    def __post_init__(self) -> None:
        self._began = time.monotonic() - float(self.state.get("seconds", 0))
        self._saved_at, self._reported_at = time.monotonic(), math.inf
        self._ending: Status | None = None

    def runs_to_its_end(self, objective: Objective) -> bool:
        """Run the stage. False if it was stopped from outside, and so can go on from its state."""
        stage, state, outcome = self.stage, self.state, self.outcome
        reason = stage.run(objective, state, self._report)
        has_more = reason == Status.ITERATION_LIMIT and state["iteration"] < stage.iterations
        if has_more and not self._ending and self.control.stopped():
            return False
        reason = self._ending or reason
        outcome.stages.append(StageReport(stage.name, int(state["iteration"]), reason, time.monotonic() - self._began))
        if reason in (Status.CONVERGED, Status.NON_FINITE):
            outcome.reason = reason
        outcome.waited, outcome.damping = 0, float(state["damping"]) if "damping" in state else None
        return True

    def _report(self, named_losses: Figures) -> bool:
        state, outcome, monitor = self.state, self.outcome, self.monitor
        now = time.monotonic()
        state["seconds"] = np.array(now - self._began)
        figures = monitor.figures(state["weights"], named_losses)
        is_finite = math.isfinite(figures["loss"])
        is_done = is_finite and monitor.done(figures)
        outcome.waited += 1
        if is_done or (is_finite and figures[monitor.score] < outcome.score):
            outcome.weights, outcome.score, outcome.waited = state["weights"], figures[monitor.score], 0
        self._announce(figures, named_losses)

        if not is_finite:
            self._ending = Status.NON_FINITE
        elif is_done:
            self._ending = Status.CONVERGED
        elif outcome.waited >= monitor.patience:
            self._ending = Status.EARLY_STOPPING
        elif self.checkpoint and now - self._saved_at > CHECKPOINT_SECONDS:
            save_checkpoint(self.checkpoint, outcome, state)
            self._saved_at = time.monotonic()
        # The first report includes tracing, which the next piece of work does not repeat.
        needed, self._reported_at = max(now - self._reported_at, 0.0), now
        return bool(self._ending or self.control.stopped(needed))

    def _announce(self, figures: Figures, named_losses: Figures) -> None:
        name, seconds = self.stage.name, self.earlier_seconds + self.control.seconds
        iteration, fraction = (
            self.counted_from + int(self.state["iteration"]),
            self.state["iteration"] / self.stage.iterations,
        )
        self.outcome.history.append({"stage": name, "iteration": iteration, "seconds": seconds, **figures})
        self.control.report(
            Progress(name, iteration, seconds, figures["loss"], figures["error"], float(fraction), named_losses)
        )
