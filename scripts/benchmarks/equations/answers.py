"""What a problem of the suite consists of, and classical solvers for those without a closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import RegularGridInterpolator

import classic_pinn as cp


@dataclass
class Known:
    """`answer` takes an array for each coordinate, and gives one for each field, or for the only field."""

    problem: cp.Problem
    answer: object
    unknowns: dict | None = None
    """Their true values, if the readings are noisy."""

    def errors(self, solution):
        """Relative L2 errors, on independent random points."""
        region = self.problem.region
        points = np.random.default_rng(7).uniform(*region.bounds, (8000, len(region.axes)))
        named = dict(zip(region.coordinates, points[region.contains(points)].T))
        truth, found = np.atleast_2d(self.answer(*named.values())), solution.predict(**named)
        return {
            field: float(np.linalg.norm(found[field] - values) / np.linalg.norm(values))
            for field, values in zip(self.problem.fields, truth)
        }


def integrated(rates, start, end):
    """A system in time alone, by SciPy's Radau method."""
    return lambda t: solve_ivp(
        lambda t, y: rates(t, *y), (0, end), start, "Radau", dense_output=True, rtol=1e-11, atol=1e-14
    ).sol(t)


def by_fourier(rate, start, length, end, low=0.0, count=512):
    """A periodic field u(x, t). `rate(u, d)` is its time derivative, where d(values, n) is the nth one in x."""

    def answer(x, t):
        grid, waves = low + length * np.arange(count) / count, 2j * np.pi / length * np.arange(count // 2 + 1)

        def d(values, order):
            return np.fft.irfft(waves**order * np.fft.rfft(values))

        times = np.linspace(0, end, 401)
        u = solve_ivp(lambda t, u: rate(u, d), (0, end), start(grid), "LSODA", times, rtol=1e-10, atol=1e-11).y
        fine = np.fft.irfft(np.fft.rfft(u, axis=0), 16 * count, axis=0) * 16
        axes = np.linspace(low, low + length, 16 * count + 1), times
        return RegularGridInterpolator(axes, np.vstack([fine, fine[:1]]))((x, t))

    return answer
