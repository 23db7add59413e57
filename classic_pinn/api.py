"""Solving a problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from classic_pinn.network.file import require_saveable
from classic_pinn.problem.mistakes import refuse_mistakes
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.statement import Statement
from classic_pinn.solution import Solution, SolutionRecord, load
from classic_pinn.solving.attempt import Attempt
from classic_pinn.solving.mending import Mender
from classic_pinn.solving.orders import stray_order, with_near_guesses
from classic_pinn.training.settings import Settings
from classic_pinn.training.training import Errors, Training
from fpinn.core.display.figures import Figure
from fpinn.core.runs.control import Callback, Control, require_seed
from fpinn.core.status import Status
from fpinn.core.training.trainer import Trainer

CHECKING_SECONDS, SAVING_SECONDS = 5.0, 5.0
"""The parts of `max_seconds` that are kept for estimating the error, and for drawing and saving."""


def solve(
    problem: Problem,
    settings: Settings | None = None,
    out: str | Path | None = None,
    *,
    seed: int = 0,
    errors: Errors | None = None,
    figures: Callable[[Solution], Mapping[str, Figure]] = lambda solution: {"fields": solution.plot()},
    title: str = "Solution",
    max_seconds: float | None = None,
    callbacks: Sequence[Callback] = (),
    resume: bool = False,
    overwrite: bool = False,
) -> Solution:
    """Train until the estimated error is within the tolerance. A miss does not raise: look at the result's `status`.

    Args:
        out: a run folder for the results and checkpoints. Without it nothing is written.
        errors: named errors against a known solution. They are recorded, the first during training too, and never used.
        figures, title: for the report in `out`. A figure that fails is left out, with a warning.
        max_seconds: a limit on the whole call. The best result so far is returned.
        callbacks: each is given every `Progress`, and stops the run by returning True.
        resume, overwrite: continue or replace the run in `out`. If that one converged and this one does not, it
            stays, and this one is saved in `out`/unconverged.
    """
    control = Control(max_seconds, callbacks, reserve=SAVING_SECONDS if out else 0.0)
    control.reserve(min(CHECKING_SECONDS, (max_seconds or 0) / 4))
    require_seed(seed)
    statement = Statement.of(problem)
    training, trainer = Training(statement, settings, seed), Trainer(control)
    refuse_mistakes(statement)
    settings = training.settings
    if out and settings.network:
        require_saveable(training.network.model)
    # Equations are code, so what identifies a job is what they compute for its first weights and points.
    first = {name: f"{value:.8e}" for name, value in training.rms(training.batches).items()} if out else None
    plain_settings = asdict(replace(settings, network=None))
    job = [first, training.loss_weights, plain_settings, seed]
    with control.running(out, job, overwrite, resume) as folder:
        if folder and folder.finished:
            return load(folder.earlier[0])
        mender = Mender(with_near_guesses(training, trainer), trainer, errors)
        attempt = mender.best_attempt()
        solution = Solution(attempt.model, problem.region, problem.fields, points=attempt.points)
        solution.record = {
            **_findings(attempt, statement, settings.tolerance, control.stopped()),
            "mending": mender.notes,
            "stages": [stage.record() for stage in trainer.stages],
            "settings": plain_settings,
            "seed": seed,
        }
        if errors:
            solution.record["error"] = errors(solution)
        solution.record["seconds"] = control.seconds
        solution.history = pd.DataFrame(trainer.history)
        if folder:
            write_report = partial(solution.write_report, title=title, figures=figures)
            folder.save(solution.summary(), solution.write_data, write_report)
    return solution


def _findings(attempt: Attempt, statement: Statement, tolerance: float, stop: Status | None) -> SolutionRecord:
    problem = statement.problem
    estimate, readings, region = attempt.estimate, attempt.estimate.readings, problem.region
    is_whole = not attempt.window_ends or attempt.window_ends[-1] == region.bounds[1, region.clock]
    errors = estimate.errors / estimate.sizes if is_whole else np.full(len(problem.fields), np.inf)
    status, cause = attempt.reason, attempt.cause
    if (errors <= tolerance).all() and status != Status.NON_FINITE:
        status = Status.CONVERGED
    elif stop:
        status = stop
    elif status == Status.CONVERGED or (is_whole and attempt.error <= tolerance):
        status = Status.UNDETERMINED
    if readings and readings.conflicts and (status == Status.CONVERGED or attempt.reason == Status.DATA_CONFLICT):
        name = readings.conflicts[0]
        status = Status.DATA_CONFLICT
        cause = (
            f"The equations cannot meet '{name}': they miss it by {readings.misfits[name]:.3g} (RMS), and not as noise "
            "would. Check the equations, the conditions and the first guesses, or state the readings' noise=."
        )
    if not stop and (stray := stray_order(statement, readings.intervals if readings else {}, attempt.unknowns)):
        status, cause = Status.DATA_CONFLICT, stray
    record: SolutionRecord = {
        "status": status,
        "tolerance": tolerance,
        "estimated_error": dict(zip(problem.fields, errors.tolist())),
        "cause": cause if status in (Status.STALLED, Status.UNDETERMINED, Status.DATA_CONFLICT) else "",
        "residuals": attempt.residuals,
        "unknowns": attempt.unknowns,
        "scales": attempt.scales,
        "window_ends": attempt.window_ends,
    }
    if readings and estimate.from_noise is not None:
        record["intervals"], record["misfits"] = readings.intervals, readings.misfits
        record["noise_error"] = (
            dict(zip(problem.fields, (estimate.from_noise / estimate.sizes).tolist())) if readings.misfits else {}
        )
    return record
