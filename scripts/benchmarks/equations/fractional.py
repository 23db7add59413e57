"""Fractional equations with exact solutions. All readings are synthetic."""

from functools import partial
from math import gamma, pi

import numpy as np
from scipy.special import gammaln, hyp2f1

import classic_pinn as cp
from equations.answers import Known

LINE, DISC = cp.Interval(-1, 1), cp.Disc((0, 0), 1)


def mittag_leffler(order, z):
    """By its series, which suits z down to about −10^order."""
    k = np.arange(150)[:, None]
    return np.sum(z**k * np.exp(-gammaln(order * k + 1)), axis=0)


def of_bubble(power, order, dimensions, squared):
    """The fractional Laplacian of (1 − r²)^power, inside the unit ball."""
    half, middle = order / 2, dimensions / 2
    height = 2**order * gamma(middle + half) * gamma(power + 1) / (gamma(middle) * gamma(power + 1 - half))
    return height * hyp2f1(middle + half, half - power, middle, squared)


def fractional_poisson(domain, order):
    """Its solution has the edge's singularity, and is no multiple of that alone."""
    dimensions, heights = len(domain.coordinates), {0: 1, 1: -4, 3: 5}

    def answer(*x):
        return sum(height * (1 - sum(each**2 for each in x)) ** (k + order / 2) for k, height in heights.items())

    @cp.from_numpy
    def source(squared):
        return sum(height * of_bubble(k + order / 2, order, dimensions, squared) for k, height in heights.items())

    def equation(s):
        return s.fractional_laplacian("u", order) - source(sum(s[name] ** 2 for name in domain.coordinates))

    return Known(cp.Problem(domain, "u", equation, [cp.Dirichlet("u", 0)]), answer)


def diffusion_wave():
    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: cp.sin(pi * s.x)), cp.Initial("u_t", 0)]
    problem = cp.Problem(cp.Interval(0, 1), "u", lambda s: s.caputo("u", 1.5) - s.u_xx, conditions, time=(0, 1))
    return Known(problem, lambda x, t: np.sin(pi * x) * mittag_leffler(1.5, -(pi**2) * t**1.5))


def fractional_in_space():
    """The drying paper's flux law, with a Caputo derivative in the condition at the face too."""

    def answer(x):
        return mittag_leffler(1.6, 4 * x**1.6)

    flux = sum(4**k / gamma(1.6 * k + 0.4) for k in range(1, 60))
    conditions = [cp.Neumann("u", 0, on="left"), cp.Boundary(lambda s: s.caputo("u", 0.6, "x") - flux, on="right")]
    return Known(cp.Problem(cp.Interval(0, 1), "u", lambda s: s.caputo("u", 1.6, "x") - 4 * s.u, conditions), answer)


def noisy(values, seed):
    return values + 0.01 * np.sqrt(np.mean(values**2)) * np.random.default_rng(seed).standard_normal(len(values))


def unknown_caputo_order(seed=0):
    """The order is 0.6 and the coefficient 0.25, and the readings have 1 % noise."""

    def answer(x, t):
        return np.sin(pi * x) * mittag_leffler(0.6, -0.25 * pi**2 * t**0.6)

    x, t = np.random.default_rng(1).random((2, 100))
    conditions = [
        cp.Dirichlet("u", 0),
        cp.Initial("u", lambda s: cp.sin(pi * s.x)),
        cp.Data("u", {"x": x, "t": t, "u": noisy(answer(x, t), seed)}),
    ]
    problem = cp.Problem(
        cp.Interval(0, 1),
        "u",
        lambda s: s.caputo("u", s.alpha) - s.k * s.u_xx,
        conditions,
        time=(0, 1),
        unknowns={"alpha": 0.9, "k": 1},
    )
    return Known(problem, answer, {"alpha": 0.6, "k": 0.25})


def unknown_laplacian_order(seed=0):
    """The order is 1.4 and the coefficient 2, and the readings have 1 % noise."""

    def answer(x):
        return (1 - x**2) ** 0.7 / (2 * gamma(2.4))

    x = np.linspace(-0.98, 0.98, 50)
    readings = cp.Data("u", {"x": x, "u": noisy(answer(x), seed)})
    problem = cp.Problem(
        LINE, "u", lambda s: s.k * s.fractional_laplacian("u", s.alpha) - 1, [readings], unknowns={"alpha": 0.7, "k": 1}
    )
    return Known(problem, answer, {"alpha": 1.4, "k": 2})


PROBLEMS = {
    **{
        f"fractional_poisson_{name}_{order}": partial(fractional_poisson, domain, order)
        for name, domain in (("line", LINE), ("disc", DISC))
        for order in (0.5, 1, 1.7)
    },
    **{
        problem.__name__: problem
        for problem in (diffusion_wave, fractional_in_space, unknown_caputo_order, unknown_laplacian_order)
    },
}
