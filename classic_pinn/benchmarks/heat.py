"""Heat conduction with a conductivity that grows with temperature, against implicit finite differences."""

from functools import cache

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import RectBivariateSpline
from scipy.sparse import diags_array

import classic_pinn as cp
from classic_pinn.benchmarks.base import Benchmark, fresh_points, relative_error
from fpinn.core.arrays import Array, Tensor
from fpinn.core.display.figures import Figure, colour_map, finish, panels

KAPPA, CHI, END = 0.1, 0.5, 5.0


def conduction(s: cp.State) -> Tensor:
    return s.T_t - KAPPA * cp.exp(CHI * s.T) * (s.T_xx + CHI * s.T_x**2)


def start(x: Tensor) -> Tensor:
    return 2 - (x - 1) / 2 + (x - 3) * (x - 1)


PROBLEM = cp.Problem(
    cp.Interval(1, 3),
    "T",
    conduction,
    [
        cp.Dirichlet("T", 2, on="left", name="left"),
        cp.Dirichlet("T", 1, on="right", name="right"),
        cp.Initial("T", lambda s: start(s.x)),
    ],
    time=(0, END),
)
RECIPES = {
    "fast": cp.Settings(depth=5, width=40, tolerance=4e-6),
    "paper": cp.Settings.paper(5, 40, 10_000, interior=2000, boundary=400, initial=200),
}
POINTS = fresh_points(PROBLEM)


@cache
def finite_differences(cells: int = 1000) -> RectBivariateSpline:
    """Central differences with implicit steps (BDF), as a function of x and t. The default is good to about 2e-7."""
    x, times = np.linspace(1, 3, cells + 1), END * np.linspace(0, 1, 200) ** 3

    def rate(_: float, inner: Array) -> Array:
        return np.diff(KAPPA / CHI * np.exp(CHI * np.r_[2, inner, 1]), 2) * (cells / 2) ** 2

    bands = diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(cells - 1, cells - 1))
    found = solve_ivp(rate, (0, END), start(x[1:-1]), "BDF", times, jac_sparsity=bands, rtol=1e-9, atol=1e-10)
    return RectBivariateSpline(x, times, np.pad(found.y, ((1, 1), (0, 0)), constant_values=((2, 1), (0, 0))))


def exact(x: Array, t: Array) -> Array:
    return finite_differences().ev(x, t)


def errors(solution: cp.Solution) -> dict[str, float]:
    return {"T": relative_error(solution.model(POINTS)[:, 0], exact(*POINTS.T))}


def figures(solution: cp.Solution) -> dict[str, Figure]:
    grid, values = solution.section(lambda s: s.T)
    x, t = grid.values()
    truth = finite_differences()(x, t)
    canvas, (profiles, gaps) = panels(1, 2)
    for index in (0, 10, 20, 50, 100):
        profiles.plot(x, values[:, index], label=f"network, t = {t[index]:g}")
    profiles.plot(
        np.repeat(x[::5], 5), truth[::5, [0, 10, 20, 50, 100]].ravel(), "k.", ms=3, label="finite differences"
    )
    finish(profiles, "x", "T")
    colour_map(gaps, x, t, np.abs(values - truth), "absolute difference", cmap="magma_r")
    gaps.set(xlabel="x", ylabel="t")
    return {"temperature": canvas}


BENCHMARK = Benchmark("Nonlinear heat conduction", PROBLEM, RECIPES, errors, figures)
