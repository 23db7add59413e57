"""One entry to the three methods."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fpinn.core.control import Control
from fpinn.core.errors import InputError, require_choice, require_range
from fpinn.core.training import Trainer
from fpinn.inputs.case import Case
from fpinn.inputs.measurements import Measurements
from fpinn.solvers.classical import solve_differences, solve_spectral
from fpinn.solvers.fields import Fields, sample
from fpinn.solvers.pinn.data import Splits
from fpinn.solvers.pinn.settings import Training
from fpinn.solvers.pinn.solve import require_few_steps, solve_networks
from fpinn.solvers.run import Run, by_field

METHODS = ("pinn", "spectral", "fdm")


def check_request(case: Case, method: str, tolerance: float, seed: int, training: Training) -> None:
    """Refuse what cannot run, before anything is computed or written."""
    require_choice("method", method, METHODS)
    require_range("tolerance", tolerance, 1e-7, 0.5)
    require_range("seed", seed, 0, 2**32)
    if method == "pinn":
        require_few_steps(case)
    elif training != Training():
        raise InputError(f"The recipe and network settings apply to --method pinn, not to {method}.")


def threads_for(case: Case | None) -> Any:
    """The matrices of a 1-D case are too small to share between cores."""
    return threadpool_limits(1 if case and case.board.width is None else None, user_api="blas")


def run_method(
    case: Case,
    method: str,
    tolerance: float,
    seed: int,
    training: Training,
    data: Measurements | None,
    control: Control,
) -> Run:
    details: dict[str, Any] = {}
    splits = Splits.draw(data, seed) if data is not None and method == "pinn" else None
    with threads_for(case):
        if method == "pinn":
            solution = solve_networks(case, tolerance, training, seed, Trainer(control), splits)
            details["training"] = asdict(training.filled())
        else:
            solution = (solve_spectral if method == "spectral" else solve_differences)(case, tolerance, control)
    if data is not None and (solution.status == "converged" or data.times.max() <= solution.fields.timeline.end):
        data.require_within(solution.fields.timeline.end * (1 + 10 * tolerance))
        sets = vars(splits) if splits else {"all": data}
        misfits = {name: _misfit(case, solution.fields, part) for name, part in sets.items()}
        details["data"] = {"source": data.source, "understood": list(data.understood), "misfit": misfits}
        if solution.distance is not None:
            details["data"]["distance_from_physics"] = by_field(solution.distance)
    return Run(case, solution, method, tolerance, seed, control.seconds, details)


def _misfit(case: Case, fields: Fields, data: Measurements) -> dict[str, float]:
    """Root-mean-square misfit in points of moisture and in K."""
    gaps = (sample(case, fields, data) - data.values) / data.conversion(case)[1]
    own = [gaps[data.fields == field] for field in range(2)]
    temperature, moisture = (float(np.sqrt(np.mean(part**2))) if len(part) else math.nan for part in own)
    return {"readings": len(data), "moisture_pct": 100 * moisture, "temperature_k": temperature}
