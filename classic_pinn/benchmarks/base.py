"""What a benchmark consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from classic_pinn.api import solve
from classic_pinn.problem.problem import Problem
from classic_pinn.solution import Solution
from classic_pinn.training.settings import Settings
from fpinn.core.arrays import Array
from fpinn.core.display.figures import Figure
from fpinn.core.errors import require_choice


@dataclass(frozen=True)
class Benchmark:
    """`errors` and `figures` use the known solution. Training never sees it."""

    title: str
    problem: Problem
    recipes: Mapping[str, Settings]
    errors: Callable[[Solution], dict[str, float]]
    figures: Callable[[Solution], Mapping[str, Figure]]

    def run(
        self,
        recipe: str | Settings = "fast",
        out: str | Path | None = None,
        tolerance: float | None = None,
        **options: Any,
    ) -> Solution:
        """`tolerance` replaces the recipe's. The other options are those of `classic_pinn.solve`."""
        if isinstance(recipe, str):
            require_choice("recipe", recipe, self.recipes)
            recipe = self.recipes[recipe]
        if tolerance is not None:
            recipe = replace(recipe, tolerance=tolerance)
        return solve(self.problem, recipe, out, errors=self.errors, figures=self.figures, title=self.title, **options)


def fresh_points(problem: Problem, count: int = 4000) -> Array:
    """Independent random points, unlike the evenly spread ones of training."""
    region = problem.region
    points = np.random.default_rng(2021).uniform(
        region.bounds[0], region.bounds[1], (2 * count, len(region.coordinates))
    )
    return points[region.contains(points)][:count]


def relative_error(values: Any, exact: Array) -> float:
    return float(np.linalg.norm(np.asarray(values) - exact) / np.linalg.norm(exact))
