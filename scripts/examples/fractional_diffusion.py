"""Time-fractional diffusion of order 1/2, against the Mittag-Leffler solution, whose slope is infinite at t = 0."""

from math import pi

import numpy as np
from scipy.special import erfcx

import classic_pinn as cp

DIFFUSIVITY = 0.2


def subdiffusion(s):
    return s.caputo("u", 0.5) - DIFFUSIVITY * s.u_xx


problem = cp.Problem(
    cp.Interval(0, 1),
    "u",
    subdiffusion,
    [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: cp.sin(pi * s.x))],
    time=(0, 1),
)


def error(solution):
    x, t = np.random.default_rng(1).random((2, 5000))
    exact = erfcx(DIFFUSIVITY * pi**2 * np.sqrt(t)) * np.sin(pi * x)  # E_½(−z) = erfcx(z)
    return np.linalg.norm(solution.predict(x=x, t=t)["u"] - exact) / np.linalg.norm(exact)


if __name__ == "__main__":
    solution = cp.solve(problem)
    print(solution, f"relative error {error(solution):.1e}", sep="\n")
