"""Problems that were written after the tuning, and had no part in it. All readings are synthetic.

A problem that leads to a change of the defaults moves to `tuned_on.py`.
"""

from math import gamma, pi

import numpy as np
from scipy.integrate import solve_bvp
from scipy.optimize import brentq
from scipy.special import airy, erfc, j0, jn_zeros

import classic_pinn as cp
from equations.answers import Known, by_fourier, integrated


def in_time(fields, rates, start, end):
    def equations(s):
        return [s.d(field, "t") - rate for field, rate in zip(fields, rates(s.t, *(s[name] for name in fields)))]

    conditions = [cp.Initial(field, value) for field, value in zip(fields, start)]
    return Known(cp.Problem(None, list(fields), equations, conditions, time=(0, end)), integrated(rates, start, end))


def predator_and_prey():
    return in_time(["hare", "lynx"], lambda t, u, v: [0.55 * u - 0.028 * u * v, 0.026 * u * v - 0.84 * v], [30, 4], 50)


def enzyme():
    """Michaelis–Menten kinetics, whose complex forms a thousand times sooner than the substrate goes."""

    def rates(t, substrate, bound):
        binding = 1e6 * substrate * (1e-6 - bound) - 50 * bound
        return [-binding, binding - 100 * bound]

    return in_time(["S", "C"], rates, [5e-4, 0], 15)


def pendulum():
    """Let go 10° short of the top."""
    angle = np.radians(170)
    conditions = [cp.Initial("a", angle), cp.Initial("a_t", 0)]
    problem = cp.Problem(None, "a", lambda s: s.a_tt + 9.81 * cp.sin(s.a), conditions, time=(0, 10))
    return Known(problem, lambda t: integrated(lambda t, a, w: [w, -9.81 * np.sin(a)], [angle, 0], 10)(t)[0])


def bratu():
    """The lower of its two solutions."""
    theta = brentq(lambda theta: theta - np.sqrt(6) * np.cosh(theta / 4), 0, 4.7)
    problem = cp.Problem(cp.Interval(0, 1), "u", lambda s: s.u_xx + 3 * cp.exp(s.u), [cp.Dirichlet("u", 0)])
    return Known(problem, lambda x: -2 * np.log(np.cosh((x - 0.5) * theta / 2) / np.cosh(theta / 4)))


def airy_function():
    """Waves on one side of a turning point, and decay on the other."""
    conditions = [cp.Dirichlet("u", airy(-12)[0], on="left"), cp.Dirichlet("u", airy(4)[0], on="right")]
    return Known(cp.Problem(cp.Interval(-12, 4), "u", lambda s: s.u_xx - s.x * s.u, conditions), lambda x: airy(x)[0])


def radiating_fin():
    """In kelvin and metres, against SciPy's collocation."""
    factor = 0.85 * 5.67e-8 * 2 / (160 * 0.002)

    def answer(x):
        grid = np.linspace(0, 0.3, 200)
        found = solve_bvp(
            lambda x, y: [y[1], factor * y[0] ** 4],
            lambda root, tip: [root[0] - 600, tip[1]],
            grid,
            np.stack([np.full(200, 500.0), np.zeros(200)]),
            tol=1e-9,
            max_nodes=100_000,
        )
        return found.sol(x)[0]

    conditions = [cp.Dirichlet("T", 600, on="left"), cp.Neumann("T", 0, on="right")]
    return Known(cp.Problem(cp.Interval(0, 0.3), "T", lambda s: s.T_xx - factor * s.T**4, conditions), answer)


def fisher_front():
    def answer(x, t):
        return (1 + cp.exp(x / np.sqrt(6) - 5 * t / 6)) ** -2

    conditions = [cp.Dirichlet("u", lambda s: answer(s.x, s.t)), cp.Initial("u", lambda s: answer(s.x, 0))]
    equation = cp.Equation(lambda s: s.u_t - s.u_xx - s.u * (1 - s.u))
    return Known(cp.Problem(cp.Interval(-20, 40), "u", [equation], conditions, time=(0, 12)), answer)


def korteweg_de_vries():
    conditions = [cp.Periodic("x"), cp.Initial("u", lambda s: cp.cos(pi * s.x))]
    problem = cp.Problem(
        cp.Interval(0, 2), "u", lambda s: s.u_t + s.u * s.u_x + 0.0025 * s.u_xxx, conditions, time=(0, 0.5)
    )
    return Known(
        problem, by_fourier(lambda u, d: -u * d(u, 1) - 0.0025 * d(u, 3), lambda x: np.cos(pi * x), 2, 0.5, count=192)
    )


def tracer_column():
    """A tracer enters a column of soil, in metres and seconds (Ogata and Banks)."""
    speed, dispersion = 1e-5, 2e-7

    def answer(x, t):
        spread = 2 * np.sqrt(dispersion * t)
        return 25 * (erfc((x - speed * t) / spread) + np.exp(speed * x / dispersion) * erfc((x + speed * t) / spread))

    conditions = [cp.Dirichlet("c", 50, on="left"), cp.Neumann("c", 0, on="right"), cp.Initial("c", 0)]
    problem = cp.Problem(
        cp.Interval(0, 1), "c", lambda s: s.c_t + speed * s.c_x - dispersion * s.c_xx, conditions, time=(0, 4e4)
    )
    return Known(problem, answer)


def drumhead():
    root = jn_zeros(0, 2)[1]

    def shape(s):
        return cp.from_numpy(j0)(root * cp.sqrt(s.x**2 + s.y**2))

    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", shape), cp.Initial("u_t", 0)]
    problem = cp.Problem(cp.Disc((0, 0), 1), "u", lambda s: s.u_tt - s.laplacian("u"), conditions, time=(0, 1))
    return Known(problem, lambda x, y, t: j0(root * np.hypot(x, y)) * np.cos(root * t))


def hot_pipe():
    """Its lagging conducts better where it is hot. Kirchhoff's transform gives the answer."""

    def answer(x, y):
        inner, outer = (T + 0.002 * T**2 for T in (400, 30))
        potential = inner + (outer - inner) * np.log(np.hypot(x, y) / 0.03) / np.log(0.12 / 0.03)
        return (np.sqrt(1 + 0.008 * potential) - 1) / 0.004

    ring = cp.Disc((0, 0), 0.12, name="skin") - cp.Disc((0, 0), 0.03, name="pipe")
    conditions = [cp.Dirichlet("T", 400, on="pipe"), cp.Dirichlet("T", 30, on="skin")]
    return Known(cp.Problem(ring, "T", lambda s: s.div(0.04 * (1 + 0.004 * s.T) * s.grad("T")), conditions), answer)


def twisted_triangle():
    """Prandtl's stress function in a bar of equilateral section."""
    corners = [[2, 0], [-1, np.sqrt(3)], [-1, -np.sqrt(3)]]
    problem = cp.Problem(cp.Polygon(corners), "u", lambda s: s.laplacian("u") + 2, [cp.Dirichlet("u", 0)])
    return Known(problem, lambda x, y: (x + 1) * ((x - 2) ** 2 - 3 * y**2) / 6)


def subdiffusion():
    """The answer has a Mittag-Leffler function, summed as its series."""

    def answer(x, t):
        return np.cos(x) * sum((-(t**0.35)) ** k / gamma(0.35 * k + 1) for k in range(200))

    conditions = [cp.Neumann("u", 0), cp.Initial("u", lambda s: cp.cos(s.x))]
    problem = cp.Problem(cp.Interval(0, pi), "u", lambda s: s.caputo("u", 0.35) - s.u_xx, conditions, time=(0, 2))
    return Known(problem, answer)


def fitted_diffusivity():
    """From one thermocouple in a brick wall, with a first guess that is twenty times too small."""

    def answer(x, t):
        return 20 + 15 * np.sin(pi * x / 0.2) * np.exp(-5e-7 * (pi / 0.2) ** 2 * t)

    t = np.linspace(1000, 20_000, 12)
    conditions = [
        cp.Dirichlet("T", 20),
        cp.Initial("T", lambda s: 20 + 15 * cp.sin(pi * s.x / 0.2)),
        cp.Data("T", {"x": 0.07, "t": t, "T": answer(0.07, t)}),
    ]
    problem = cp.Problem(
        cp.Interval(0, 0.2), "T", lambda s: s.T_t - s.a * s.T_xx, conditions, time=(0, 20_000), unknowns={"a": 2.5e-8}
    )
    return Known(problem, answer)


PROBLEMS = [
    *(predator_and_prey, enzyme, pendulum, bratu, airy_function, radiating_fin, fisher_front, korteweg_de_vries),
    *(tracer_column, drumhead, hot_pipe, twisted_triangle, subdiffusion, fitted_diffusivity),
]
