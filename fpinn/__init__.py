"""Fractional heat and moisture transfer in drying wood. Names are imported on first use, so that start-up is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fpinn.api import load, solve
    from fpinn.core.errors import InputError
    from fpinn.gallery import example_text, examples
    from fpinn.fit_api import fit
    from fpinn.inputs.case import Case
    from fpinn.inputs.case_file import example, load_case
    from fpinn.inputs.measurement_table import Reading, read_measurements
    from fpinn.inputs.measurements import Measurements
    from fpinn.reporting.fit_result import FitResult
    from fpinn.reporting.result import Result
    from fpinn.solvers.pinn.problem import DryingProblem
    from fpinn.solvers.pinn.settings import Training
    from fpinn.sweeping.api import SweepResult, sweep

_HOMES = {
    "api": ("load", "solve"),
    "core.errors": ("InputError",),
    "fit_api": ("fit",),
    "gallery": ("example_text", "examples"),
    "inputs.case": ("Case",),
    "inputs.case_file": ("example", "load_case"),
    "inputs.measurement_table": ("Reading", "read_measurements"),
    "inputs.measurements": ("Measurements",),
    "reporting.fit_result": ("FitResult",),
    "reporting.result": ("Result",),
    "solvers.pinn.problem": ("DryingProblem",),
    "solvers.pinn.settings": ("Training",),
    "sweeping.api": ("SweepResult", "sweep"),
}
__all__ = [
    "Case", "DryingProblem", "FitResult", "InputError", "Measurements", "Reading", "Result", "SweepResult", "Training",
    "example", "example_text", "examples", "fit", "load", "load_case", "read_measurements", "solve", "sweep",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fpinn.{home}"), name)
    raise AttributeError(f"module 'fpinn' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
