"""∇²φ = sin πx sin πy on the unit square, with φ = 0 on its boundary."""

from math import pi

import numpy as np

import classic_pinn as cp
from classic_pinn.benchmarks.base import Benchmark, fresh_points, relative_error
from fpinn.core.arrays import Array, Tensor
from fpinn.core.display.figures import Figure, colour_map, panels


def poisson(s: cp.State) -> Tensor:
    return s.laplacian("phi") - cp.sin(pi * s.x) * cp.sin(pi * s.y)


PROBLEM = cp.Problem(cp.Box(x=(0, 1), y=(0, 1)), "phi", poisson, [cp.Dirichlet("phi", 0)])
RECIPES = {
    "fast": cp.Settings(depth=5, width=40, tolerance=5e-8),
    "paper": cp.Settings.paper(5, 40, 5000, interior=2000, boundary=400),
}
POINTS = fresh_points(PROBLEM)


def exact(x: Array, y: Array) -> Array:
    return -np.sin(pi * x) * np.sin(pi * y) / (2 * pi**2)


def errors(solution: cp.Solution) -> dict[str, float]:
    return {"phi": relative_error(solution.model(POINTS)[:, 0], exact(*POINTS.T))}


def figures(solution: cp.Solution) -> dict[str, Figure]:
    grid, phi = solution.section(lambda s: s.phi)
    truth = exact(grid["x"][:, None], grid["y"])
    canvas, axes = panels(1, 3, size=(4, 3.2))
    for panel, (label, values) in zip(
        axes, {"φ, network": phi, "φ, exact": truth, "absolute error": abs(phi - truth)}.items()
    ):
        colour_map(panel, grid["x"], grid["y"], values, label, cmap="magma_r" if "error" in label else "viridis")
        panel.set(xlabel="x", ylabel="y", aspect="equal")
    return {"solution and error": canvas}


BENCHMARK = Benchmark("Poisson's equation", PROBLEM, RECIPES, errors, figures)
