"""A small, accurate library of physics-informed networks for Keras. Names are imported on first use."""

from typing import TYPE_CHECKING

from fpinn.core.lazy import lazy_names

if TYPE_CHECKING:
    from classic_pinn.api import solve as solve
    from classic_pinn.benchmarks import benchmark as benchmark
    from classic_pinn.conditions import Boundary as Boundary
    from classic_pinn.conditions import Data as Data
    from classic_pinn.conditions import Dirichlet as Dirichlet
    from classic_pinn.conditions import Equation as Equation
    from classic_pinn.conditions import Initial as Initial
    from classic_pinn.conditions import Mean as Mean
    from classic_pinn.conditions import Neumann as Neumann
    from classic_pinn.conditions import Periodic as Periodic
    from classic_pinn.conditions import Robin as Robin
    from classic_pinn.domains import Box as Box
    from classic_pinn.domains import Disc as Disc
    from classic_pinn.domains import Interval as Interval
    from classic_pinn.domains import Polygon as Polygon
    from classic_pinn.problem import Problem as Problem
    from classic_pinn.settings import Settings as Settings
    from classic_pinn.solution import Solution as Solution
    from classic_pinn.solution import load as load
    from classic_pinn.state import State as State
    from classic_pinn.training import Training as Training

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "api": "solve",
        "benchmarks": "benchmark",
        "conditions": "Boundary Data Dirichlet Equation Initial Mean Neumann Periodic Robin",
        "domains": "Box Disc Interval Polygon",
        "functions": "cos cosh exp log sin sinh sqrt tan tanh",
        "problem": "Problem",
        "settings": "Settings",
        "solution": "Solution load",
        "state": "State",
        "training": "Training",
    },
)
