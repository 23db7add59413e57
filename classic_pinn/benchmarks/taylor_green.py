"""The decaying Taylor–Green vortex: Navier–Stokes on a periodic square, from its initial velocity alone."""

from math import pi
from operator import itemgetter

import numpy as np

import classic_pinn as cp
from classic_pinn.benchmarks.base import Benchmark, fresh_points, relative_error
from fpinn.core.arrays import Array, Tensor
from fpinn.core.display.figures import Figure, colour_map, panels

VISCOSITY, DENSITY = 0.1, 1.0


def navier_stokes(s: cp.State) -> list[Tensor]:
    return [
        s.u_x + s.v_y,
        s.u_t + s.u * s.u_x + s.v * s.u_y + s.p_x / DENSITY - VISCOSITY * s.laplacian("u"),
        s.v_t + s.u * s.v_x + s.v * s.v_y + s.p_y / DENSITY - VISCOSITY * s.laplacian("v"),
    ]


PROBLEM = cp.Problem(
    cp.Box(x=(0, 2 * pi), y=(0, 2 * pi)),
    ["u", "v", "p"],
    navier_stokes,
    [
        cp.Periodic("x"),
        cp.Periodic("y"),
        cp.Initial("u", lambda s: cp.cos(s.x) * cp.sin(s.y)),
        cp.Initial("v", lambda s: -cp.sin(s.x) * cp.cos(s.y)),
        cp.Mean("p", 0),
    ],
    time=(0, 5),
)
RECIPES = {
    "fast": cp.Settings(
        depth=5, width=30, interior=300, initial=100, input_range=0.3, condition_weight=5, tolerance=2.5e-5
    ),
    "paper": cp.Settings.paper(5, 30, 3000, interior=2000, boundary=600, initial=300),
}
POINTS = fresh_points(PROBLEM)


def exact(x: Array, y: Array, t: Array) -> Array:
    decay = np.exp(-2 * VISCOSITY * t)
    pressure = -DENSITY / 4 * (np.cos(2 * x) + np.cos(2 * y)) * decay**2
    return np.stack([np.cos(x) * np.sin(y) * decay, -np.sin(x) * np.cos(y) * decay, pressure], axis=-1)


def errors(solution: cp.Solution) -> dict[str, float]:
    values, truth = solution.model(POINTS).numpy(), exact(*POINTS.T)
    return {
        "velocity": relative_error(values[:, :2], truth[:, :2]),
        "pressure": relative_error(values[:, 2], truth[:, 2]),
    }


def stream_function(vorticity: Array) -> Array:
    """ψ with ∇²ψ = −ω, so that u = ψ_y and v = −ψ_x, from ω on a periodic grid that includes both ends."""
    waves = np.fft.fftfreq(len(vorticity) - 1, 1 / (len(vorticity) - 1))
    squares = waves[:, None] ** 2 + waves**2
    squares[0, 0] = np.inf
    return np.pad(np.fft.ifft2(np.fft.fft2(vorticity[:-1, :-1]) / squares).real, (0, 1), mode="wrap")


def figures(solution: cp.Solution) -> dict[str, Figure]:
    canvas, axes = panels(3, 5, size=(2.9, 2.3), sharex=True, sharey=True)
    levels: dict[str, Array] = {}
    for row, time in zip(axes.reshape(3, 5), (1, 3, 5)):
        grid, vorticity = solution.section(lambda s: s.v_x - s.u_y, 49, t=time)
        shown = {name: solution.section(itemgetter(name), 49, t=time)[1] for name in "uvp"}
        shown |= {"stream function": stream_function(vorticity), "vorticity": vorticity}
        for panel, (name, values) in zip(row, shown.items()):
            scale = levels.setdefault(name, np.linspace(-1.02, 1.02, 17) * np.abs(values).max())
            colour_map(panel, grid["x"], grid["y"], values, "", cmap="RdBu_r", levels=scale)
            panel.set(title=f"{name}, t = {time}", xlabel="x", ylabel="y")
            panel.label_outer()
    return {"fields": canvas}


BENCHMARK = Benchmark("Taylor–Green vortex", PROBLEM, RECIPES, errors, figures)
