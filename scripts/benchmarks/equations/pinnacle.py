"""Thirteen tasks of PINNacle (Hao et al., NeurIPS 2024). All readings are synthetic.

Each source term is derived from the exact solution. KS is made periodic, which the benchmark's own code leaves out.
"""

from functools import partial
from math import pi

import numpy as np

import classic_pinn as cp
from equations import references, tuned_on
from equations.answers import Known

SQUARE, WIDE_SQUARE = cp.Box(x=(0, 1), y=(0, 1)), cp.Box(x=(-1, 1), y=(-1, 1))


def with_holes(box, discs, equation, outside, on_discs):
    domain = box
    for x, y, radius in discs:
        domain -= cp.Disc((x, y), radius, name="disc")
    conditions = [cp.Dirichlet("u", outside, on=list(box.sides())), cp.Dirichlet("u", on_discs, on="disc")]
    return cp.Problem(domain, "u", equation, conditions)


def poisson_c():
    discs = [(x, y, 0.1) for x in (-0.3, 0.3) for y in (-0.3, 0.3)]
    problem = with_holes(cp.Box(x=(-0.5, 0.5), y=(-0.5, 0.5)), discs, lambda s: s.laplacian("u"), 1, 0)
    return Known(problem, partial(references.around_discs, 0.5, discs, 0, lambda x, y: 0 * x, 1, 0))


def poisson_cg():
    def source(x, y):
        return 10 * (17 + x**2 + y**2) * cp.sin(pi * x) * cp.sin(4 * pi * y)

    discs = [(0.5, 0.5, 0.2), (0.4, -0.4, 0.4), (-0.2, -0.7, 0.1), (-0.6, 0.5, 0.3)]
    problem = with_holes(WIDE_SQUARE, discs, lambda s: 64 * s.u - s.laplacian("u") - source(s.x, s.y), 0.2, 1)
    return Known(problem, partial(references.around_discs, 1, discs, 8, source, 0.2, 1))


def heat_lt():
    def source(u, x, y, t):
        return 5 * cp.sin(u**2) * (1 + 2 * cp.sin(pi * t / 4)) * cp.sin(4 * pi * x) * cp.sin(2 * pi * y)

    def start(x, y):
        return cp.sin(4 * pi * x) * cp.sin(3 * pi * y)

    def equation(s):
        return s.u_t - 0.001 * s.laplacian("u") - source(s.u, s.x, s.y, s.t)

    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: start(s.x, s.y))]
    problem = cp.Problem(SQUARE, "u", equation, conditions, time=(0, 100))
    return Known(problem, partial(references.heated_square, 0.001, source, start, 100))


def navier_stokes(s):
    return [
        s.u_x + s.v_y,
        s.u * s.u_x + s.v * s.u_y + s.p_x - 0.01 * s.laplacian("u"),
        s.u * s.v_x + s.v * s.v_y + s.p_y - 0.01 * s.laplacian("v"),
    ]


def cavity():
    conditions = [
        cp.Dirichlet("u", lambda s: 4 * s.x * (1 - s.x), on="top"),
        cp.Dirichlet("u", 0, on=["left", "right", "bottom"]),
        cp.Dirichlet("v", 0),
        cp.Data("p", {"x": 0, "y": 0, "p": [0]}),
    ]
    return Known(cp.Problem(SQUARE, list("uvp"), navier_stokes, conditions), references.cavity)


def step():
    """A pressure alone does not decide the flow at the outlet, so ours has no traction there.

    The benchmark's own data hold back the flow that returns through the outlet, and differ from ours by 3 % in u.
    """
    corners = [[0, 0], [4, 0], [4, 2], [2, 2], [2, 1], [0, 1]]
    channel = cp.Polygon(corners, ["wall", "outlet", "wall", "wall", "wall", "inlet"])
    conditions = [
        cp.Dirichlet("u", lambda s: 4 * s.y * (1 - s.y), on="inlet"),
        cp.Dirichlet("u", 0, on="wall"),
        cp.Dirichlet("v", 0, on=["inlet", "wall"]),
        cp.Boundary(lambda s: [0.01 * s.u_x - s.p, s.v_x], on="outlet"),
    ]
    return Known(cp.Problem(channel, list("uvp"), navier_stokes, conditions), references.step)


def wave():
    def answer(x, t):
        return cp.sin(pi * x) * cp.cos(2 * pi * t) + 0.5 * cp.sin(4 * pi * x) * cp.cos(8 * pi * t)

    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: answer(s.x, 0.0)), cp.Initial("u_t", 0)]
    return Known(cp.Problem(cp.Interval(0, 1), "u", lambda s: s.u_tt - 4 * s.u_xx, conditions, time=(0, 1)), answer)


def kuramoto_sivashinsky():
    def start(x):
        return cp.cos(x) * (1 + cp.sin(x))

    def equation(s):
        return s.u_t + 100 / 16 * s.u * s.u_x + 100 / 16**2 * s.u_xx + 100 / 16**4 * s.u_xxxx

    conditions = [cp.Periodic("x"), cp.Initial("u", lambda s: start(s.x))]
    problem = cp.Problem(cp.Interval(0, 2 * pi), "u", equation, conditions, time=(0, 1))
    return Known(problem, partial(references.kuramoto_sivashinsky, start))


def heat_nd():
    def squared(s):
        return sum(s[name] ** 2 for name in "abcde")

    def exact(s):
        return cp.exp(squared(s) / 2 + s.t)

    problem = cp.Problem(
        cp.Disc([0] * 5, 1, coordinates="abcde"),
        "u",
        lambda s: s.u_t - s.laplacian("u") / 5 + squared(s) / 5 * exact(s),
        [cp.Neumann("u", exact), cp.Initial("u", exact)],
        time=(0, 1),
    )
    return Known(problem, lambda *x: np.exp(sum(each**2 for each in x[:5]) / 2 + x[5]))


def poisson_inverse():
    def answer(x, y):
        return [cp.sin(pi * x) * cp.sin(pi * y), 1 / (1 + x**2 + y**2 + (x - 1) ** 2 + (y - 1) ** 2)]

    def equation(s):
        u, a = answer(s.x, s.y)
        return s.div(s.a * s.grad("u")) - s.div(a * s.grad(u))

    x, y = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0, 1, 50)] * 2))
    readings = {"x": x, "y": y, "u": answer(x, y)[0] + 0.1 * np.random.default_rng(0).standard_normal(len(x))}
    conditions = [cp.Dirichlet("a", lambda s: answer(s.x, s.y)[1]), cp.Data("u", readings)]
    return Known(cp.Problem(SQUARE, ["u", "a"], equation, conditions), answer)


def heat_inverse():
    def answer(x, y, t):
        bump = cp.sin(pi * x) * cp.sin(pi * y)
        return [cp.exp(-t) * bump, 2 + bump]

    def equation(s):
        u, a = answer(s.x, s.y, s.t)
        return s.u_t - s.div(s.a * s.grad("u")) + u + s.div(a * s.grad(u))

    rng = np.random.default_rng(0)
    x, y, t = rng.uniform([-1, -1, 0], 1, (2500, 3)).T
    readings = {"x": x, "y": y, "t": t, "u": answer(x, y, t)[0] + 0.1 * rng.standard_normal(len(x))}
    conditions = [cp.Dirichlet("a", 2), cp.Data("u", readings)]
    problem = cp.Problem(WIDE_SQUARE, ["u", "a"], equation, conditions, time=(0, 1), depends_on={"a": ["x", "y"]})
    return Known(problem, answer)


PROBLEMS = {
    "Burgers1d": tuned_on.burgers,
    "Poisson2d-C": poisson_c,
    "Poisson2d-CG": poisson_cg,
    "Heat2d-MS": tuned_on.heat2d_ms,
    "Heat2d-LT": heat_lt,
    "NS2d-C": cavity,
    "NS2d-CG": step,
    "Wave1d": wave,
    "KS": kuramoto_sivashinsky,
    "PNd": tuned_on.five_coordinates,
    "HNd": heat_nd,
    "PInv": poisson_inverse,
    "HInv": heat_inverse,
}

LIMITS = {
    **dict.fromkeys(PROBLEMS, (1e-4, 300)),
    **dict.fromkeys(("Burgers1d", "Wave1d", "HNd"), (2e-5, 300)),
    **dict.fromkeys(("Poisson2d-CG", "NS2d-C"), (4e-4, 300)),
    **dict.fromkeys(("NS2d-CG", "PInv", "HInv"), (5e-3, 300)),
    **dict.fromkeys(("Heat2d-LT", "KS"), (1e-2, 900)),
}
"""Each task's tolerance, which is below half of the best error quoted for it, and its seconds."""
