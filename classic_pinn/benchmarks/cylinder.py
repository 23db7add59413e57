"""Potential flow past a cylinder. The exact potential is given on the rectangle, and nowhere inside."""

from operator import itemgetter

import numpy as np

import classic_pinn as cp
from classic_pinn.benchmarks.base import Benchmark, fresh_points, relative_error
from fpinn.core.arrays import Array, Tensor
from fpinn.core.display.figures import Figure, colour_map, finish, panels

RADIUS, SPEED = 0.5, 1.0


def exact(x: Tensor, y: Tensor) -> Tensor:
    return SPEED * x * (1 + RADIUS**2 / (x * x + y * y))


def laplace(s: cp.State) -> Tensor:
    return s.laplacian("phi")


PROBLEM = cp.Problem(
    cp.Box(x=(-1.5, 1.5), y=(-1, 1)) - cp.Disc((0, 0), RADIUS, name="cylinder"),
    "phi",
    laplace,
    [
        cp.Dirichlet("phi", lambda s: exact(s.x, s.y), on=["left", "right", "bottom", "top"], name="rectangle"),
        cp.Neumann("phi", 0, on="cylinder", name="cylinder"),
    ],
)
RECIPES = {
    "fast": cp.Settings(depth=5, width=50, tolerance=5e-7),
    "paper": cp.Settings.paper(5, 50, 30_000, interior=2000, boundary=400),
}
POINTS = fresh_points(PROBLEM, 800)
ANGLES = np.linspace(0, 2 * np.pi, 181)


def pressure_coefficient(solution: cp.Solution) -> Array:
    """On the cylinder, by Bernoulli's equation. The density cancels."""
    x, y = RADIUS * np.cos(ANGLES), RADIUS * np.sin(ANGLES)
    return solution.evaluate(lambda s: 1 - (s.phi_x**2 + s.phi_y**2) / SPEED**2, x=x, y=y)


def errors(solution: cp.Solution) -> dict[str, float]:
    found = {"phi": relative_error(solution.model(POINTS)[:, 0], exact(*POINTS.T))}
    if solution.record:
        found["cp"] = float(np.abs(pressure_coefficient(solution) - (1 - 4 * np.sin(ANGLES) ** 2)).max())
    return found


def figures(solution: cp.Solution) -> dict[str, Figure]:
    (grid, phi), (_, u), (_, v) = (solution.section(itemgetter(name)) for name in ("phi", "phi_x", "phi_y"))
    x, y = grid.values()
    flow, (samples, potential, streamlines, velocity) = panels(2, 2, size=(5, 3.1))
    for name, points in solution.points.items():
        samples.plot(*points.T, ".", ms=2, label=name)
    samples.legend(fontsize=7, loc="center")
    colour_map(potential, x, y, phi, "φ")
    starts = np.column_stack([np.full(20, -1.49), np.linspace(-0.95, 0.95, 20)])
    streamlines.streamplot(x, y, u.T, v.T, start_points=starts, density=3, linewidth=0.8, arrowsize=0.7)
    colour_map(velocity, x, y, np.hypot(u, v), "speed", cmap="coolwarm")
    velocity.quiver(x[2::6], y[2::8], u[2::6, 2::8].T, v[2::6, 2::8].T)
    for axes, title in zip(flow.axes, ("training points", "potential", "streamlines", "velocity")):
        axes.fill(RADIUS * np.cos(ANGLES), RADIUS * np.sin(ANGLES), color="0.85", zorder=0 if axes is samples else 3)
        axes.set(xlabel="x", ylabel="y", aspect="equal", title=title)
    surface, (axes,) = panels()
    axes.plot(np.degrees(ANGLES), 1 - 4 * np.sin(ANGLES) ** 2, "k", label="1 − 4 sin²θ")
    axes.plot(np.degrees(ANGLES[::4]), pressure_coefficient(solution)[::4], "o", ms=4, label="network")
    finish(axes, "θ (degrees)", "pressure coefficient")
    return {"flow": flow, "surface pressure": surface}


BENCHMARK = Benchmark("Potential flow past a cylinder", PROBLEM, RECIPES, errors, figures)
