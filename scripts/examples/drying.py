"""The drying paper's coupled system, stated like any other equation. It is `fpinn example slab`, in hours and cm."""

import numpy as np

import classic_pinn as cp
import fpinn

ALPHA, BETA = 0.9, 1.8
RHO, C, R, EPSILON, DELTA = 460, 2500, 2.4e6, 0.3, 0.003
# With t* = 1 h and l* = 1 cm as the units, no other scale enters the fractional derivatives.
LAMBDA, A = 0.2 * 3600 / 0.01**2, 1.4e-9 * 3600 / 0.01**2
H, S = 25 * 3600 / 0.01, 3e-7 * 3600 / 0.01


def inside(s):
    rate_T, rate_U = s.caputo("T", ALPHA), s.caputo("U", ALPHA)
    bend_T, bend_U = s.caputo("T", BETA, "x"), s.caputo("U", BETA, "x")
    return [RHO * C * rate_T - LAMBDA * bend_T - EPSILON * RHO * R * rate_U, rate_U - A * (bend_U + DELTA * bend_T)]


def face(s):
    grad_T, grad_U, j = s.caputo("T", BETA - 1, "x"), s.caputo("U", BETA - 1, "x"), RHO * S * (s.U - 0.08)
    return [LAMBDA * grad_T - H * (70 - s.T) + (1 - EPSILON) * R * j, RHO * A * (grad_U + DELTA * grad_T) + j]


centre = [cp.Neumann("T", 0, on="left"), cp.Neumann("U", 0, on="left")]
conditions = [*centre, cp.Boundary(face, on="right"), cp.Initial("T", 20), cp.Initial("U", 0.5)]
problem = cp.Problem(cp.Interval(0, 1), ["T", "U"], inside, conditions, time=(0, 60))


def error(solution):
    """The worse field's, relative to its change, against the spectral method."""
    hours, x = np.meshgrid(np.r_[np.geomspace(0.06, 6, 5)[:-1], 6:61:6], np.linspace(0, 1, 11))
    exact = fpinn.solve(fpinn.example("slab"), method="spectral", tolerance=1e-5).predict(hours, 10 * x)
    found = solution.predict(x=x, t=hours)
    pairs = (found["T"], exact["temperature_c"], 20), (100 * found["U"], exact["moisture_pct"], 50)
    return max(np.linalg.norm(ours - true) / np.linalg.norm(true - start) for ours, true, start in pairs)


if __name__ == "__main__":
    solution = cp.solve(problem, cp.Settings(tolerance=2e-3))
    print(solution, f"\ntrue error {error(solution):.1e}")
