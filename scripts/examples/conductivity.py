"""The conductivity of a steel bar, recovered from synthetic thermocouple readings. Everything is in SI units."""

from math import pi

import numpy as np
import pandas as pd

import classic_pinn as cp

LENGTH, HEAT_CAPACITY, TRUE_CONDUCTIVITY = 0.05, 7800 * 480, 45.0  # m, J/(m³ K), W/(m K)


def cooling(x, t):
    return 300 + 80 * np.sin(pi * x / LENGTH) * np.exp(-TRUE_CONDUCTIVITY / HEAT_CAPACITY * (pi / LENGTH) ** 2 * t)


readings = pd.DataFrame(
    [(x, t, cooling(x, t)) for x in (0.01, 0.025) for t in range(5, 61, 5)], columns=["x", "t", "T"]
)


def conduction(s):
    return HEAT_CAPACITY * s.T_t - s.k * s.T_xx


problem = cp.Problem(
    cp.Interval(0, LENGTH),
    "T",
    conduction,
    [cp.Dirichlet("T", 300), cp.Initial("T", lambda s: 300 + 80 * cp.sin(pi * s.x / LENGTH)), cp.Data("T", readings)],
    time=(0, 60),
    unknowns={"k": 5.0},
)


def error(solution):
    return abs(solution.unknowns["k"] / TRUE_CONDUCTIVITY - 1)


if __name__ == "__main__":
    solution = cp.solve(problem)
    print(solution, f"relative error {error(solution):.1e}", sep="\n")
