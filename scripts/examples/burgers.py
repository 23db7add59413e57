"""Viscous Burgers at ν = 0.01/π, against the Cole–Hopf integral. A shock forms at x = 0."""

from math import pi

import numpy as np

import classic_pinn as cp

NU = 0.01 / pi


def burgers(s):
    return s.u_t + s.u * s.u_x - NU * s.u_xx


problem = cp.Problem(
    cp.Interval(-1, 1), "u", burgers, [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: -cp.sin(pi * s.x))], time=(0, 1)
)


def error(solution):
    x, t = np.random.default_rng(1).uniform((-1, 0), (1, 1), (10_000, 2)).T
    nodes, weights = np.polynomial.hermite.hermgauss(150)
    feet = x[:, None] - np.sqrt(4 * NU * t)[:, None] * nodes
    kernel = weights * np.exp(-np.cos(pi * feet) / (2 * pi * NU))
    exact = -np.sum(kernel * np.sin(pi * feet), axis=1) / kernel.sum(axis=1)
    return np.linalg.norm(solution.predict(x=x, t=t)["u"] - exact) / np.linalg.norm(exact)


if __name__ == "__main__":
    solution = cp.solve(problem)
    print(solution, f"relative error {error(solution):.1e}", sep="\n")
