"""The classical answers by which the benchmarks judge the networks."""

from math import pi

import numpy as np
from equations import references


def test_the_answer_around_discs_meets_its_equation_and_its_boundary_values():
    def u(x, y):
        return references.around_discs(1, [(0.4, -0.3, 0.2)], 3, lambda x, y: np.sin(pi * x) * y, 0.2, 1, x, y, 60)

    angle, h = np.linspace(0.1, 6, 5), 1e-3
    np.testing.assert_allclose(u(0.4 + 0.2 * np.cos(angle), -0.3 + 0.2 * np.sin(angle)), 1, atol=1e-6)
    np.testing.assert_allclose(u(np.cos(angle), np.ones(5)), 0.2, atol=1e-6)
    middle, *around = u(-0.5 + h * np.array([0, 1, -1, 0, 0]), 0.4 + h * np.array([0, 0, 0, 1, -1]))
    np.testing.assert_allclose(9 * middle - (sum(around) - 4 * middle) / h**2, -0.4, atol=1e-4)


def test_the_heated_square_follows_a_mode_that_grows():
    def mode(x, y):
        return np.sin(pi * x) * np.sin(2 * pi * y)

    x, y, t = np.random.default_rng(0).random((3, 20))
    found = references.heated_square(0.01, lambda u, x, y, t: 2 * t * u, mode, 1, x, y, t, cells=48, steps=200)
    np.testing.assert_allclose(found, mode(x, y) * np.exp(t**2 - 0.05 * pi**2 * t), atol=1e-4)
