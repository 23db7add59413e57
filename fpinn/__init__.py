"""Fractional heat and moisture transfer in drying wood. Names are imported on first use."""

from typing import TYPE_CHECKING

from fpinn.core.lazy import lazy_names

if TYPE_CHECKING:
    from fpinn.api import load as load
    from fpinn.api import solve as solve
    from fpinn.core.contest import compare_optimizers as compare_optimizers
    from fpinn.core.errors import InputError as InputError
    from fpinn.fit_api import fit as fit
    from fpinn.gallery import example_text as example_text
    from fpinn.gallery import examples as examples
    from fpinn.inputs.case import Case as Case
    from fpinn.inputs.case_file import example as example
    from fpinn.inputs.case_file import load_case as load_case
    from fpinn.inputs.measurement_table import Reading as Reading
    from fpinn.inputs.measurement_table import read_measurements as read_measurements
    from fpinn.inputs.measurements import Measurements as Measurements
    from fpinn.reporting.fit_result import FitResult as FitResult
    from fpinn.reporting.result import Result as Result
    from fpinn.solvers.pinn.problem import DryingProblem as DryingProblem
    from fpinn.solvers.pinn.settings import Training as Training
    from fpinn.sweeping.api import SweepResult as SweepResult
    from fpinn.sweeping.api import sweep as sweep

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "api": "load solve",
        "core.contest": "compare_optimizers",
        "core.errors": "InputError",
        "fit_api": "fit",
        "gallery": "example_text examples",
        "inputs.case": "Case",
        "inputs.case_file": "example load_case",
        "inputs.measurement_table": "Reading read_measurements",
        "inputs.measurements": "Measurements",
        "reporting.fit_result": "FitResult",
        "reporting.result": "Result",
        "solvers.pinn.problem": "DryingProblem",
        "solvers.pinn.settings": "Training",
        "sweeping.api": "SweepResult sweep",
    },
)
