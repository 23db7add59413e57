"""The Caputo derivative in time: a matrix on each panel, and a memory of the panels before it."""

from functools import cache, cached_property, lru_cache, partial

import numpy as np
from scipy.special import gamma, roots_jacobi

from fpinn.core.arrays import Array
from fpinn.operators.caputo import NEARLY_ONE
from fpinn.operators.polynomials import Basis, Stretch, gauss


@cache
def radau_basis(degree: int) -> Basis:
    """The panel's start, then Radau points. They include its end, which damps stiff modes. Degree 1 gives L1."""
    inner = (roots_jacobi(degree - 1, 1, 0)[0] + 1) / 2 if degree > 1 else []
    return Basis(np.r_[0, inner, 1])


class Panel:
    """Polynomials in a coordinate s on a time interval of unit length.

    Time is s itself, or the part of `stretch` between the coordinates `span`.
    """

    def __init__(self, degree: int, stretch: Stretch | None = None, span: tuple[float, float] = (0, 1)) -> None:
        self.degree, self.stretch, self.span = degree, stretch, span
        self._ends = stretch.position(np.array(span, dtype=float)) if stretch else np.array([0.0, 1.0])
        self._last_caputo: tuple[float, Array] | None = None

    @cached_property
    def coordinates(self) -> Array:
        return radau_basis(self.degree).nodes

    @cached_property
    def times(self) -> Array:
        return self.time(self.coordinates)

    def time(self, s: Array) -> Array:
        if not self.stretch:
            return s
        low, high = self.span
        return (self.stretch.position(low + (high - low) * s) - self._ends[0]) / np.ptp(self._ends)

    def coordinate(self, time: Array) -> Array:
        if not self.stretch:
            return time
        low, high = self.span
        return (self.stretch.coordinate(self._ends[0] + np.ptp(self._ends) * time) - low) / (high - low)

    def _slope(self, s: Array) -> Array:
        if not self.stretch:
            return np.ones_like(s)
        low, high = self.span
        return self.stretch.slope(low + (high - low) * s) * (high - low) / np.ptp(self._ends)

    def interpolation(self, s: Array) -> Array:
        return radau_basis(self.degree).values(s)

    def _slopes(self, s: Array) -> Array:
        return radau_basis(self.degree).slopes(s)

    def caputo(self, order: float) -> Array:
        """From values at all nodes to the derivative at all but the first, as if time began with the panel."""
        if self._last_caputo is None or self._last_caputo[0] != order:
            self._last_caputo = order, self._caputo(order)
        return self._last_caputo[1]

    def _caputo(self, order: float) -> Array:
        return radau_basis(self.degree).caputo(order, self.coordinates[1:], self.time, self._slope, grading=2)

    def _breaks(self) -> Array:
        return np.linspace(0, 1, 3 + self.degree)

    @cached_property
    def increments(self) -> tuple[Array, Array]:
        """Quadrature of du over the panel: each point's time before the end, and its weights on the nodal values."""
        toward_end = 1 - 3.0 ** -np.arange(2, 29)
        toward_start = 4.0 ** -np.arange(2, 8 if self.stretch else 2)
        s, weights = (part.ravel() for part in gauss(np.unique(np.r_[self._breaks(), toward_end, toward_start]), 7))
        lags = np.where(s > 1 - 1e-6, (1 - s) * self._slope((1 + s) / 2), 1 - self.time(s))
        return lags, weights[:, None] * self._slopes(s)


class L1Panel(Panel):
    """Straight lines between evenly spaced nodes: the L1 scheme."""

    @cached_property
    def coordinates(self) -> Array:
        return np.linspace(0, 1, self.degree + 1)

    def interpolation(self, s: Array) -> Array:
        return np.maximum(0, 1 - np.abs(s[:, None] - self.coordinates) * self.degree)

    def _slopes(self, s: Array) -> Array:
        cell = np.minimum((s * self.degree).astype(int), self.degree - 1)
        return self.degree * np.diff(np.eye(self.degree + 1), axis=0)[cell]

    def _breaks(self) -> Array:
        return self.coordinates

    def _caputo(self, order: float) -> Array:
        lags = self.coordinates[1:, None] - self.coordinates
        powers = np.where(lags > 0, np.abs(lags) ** (1 - order), 0)
        return -np.diff(powers, axis=1) / gamma(2 - order) @ self._slopes(self.coordinates[1:] - 0.5 / self.degree)


class Memory:
    """What earlier panels add to the derivative, at a cost that does not grow with their number.

    The kernel t^(−α)/Γ(1 − α) is sin(πα)/π ∫ exp(−r t) r^(α−1) dr. The trapezoidal rule in log r makes it a sum of
    exponentials, good to about 1e-8 from 30 ns to 100 years, and each exponential needs only a running total.
    """

    SPACING = 0.5

    def __init__(self, order: float, size: int) -> None:
        rates = np.exp(np.arange(np.log(1e-15), np.log(1e9), self.SPACING))
        weights = np.sin(np.pi * order) / np.pi * self.SPACING * rates**order
        # Slower rates than these never decay within a run, so their geometric series is one constant term.
        self.rates = np.r_[0, rates]
        self.weights = np.r_[weights[0] / np.expm1(order * self.SPACING), weights]
        self.ordinary = order >= NEARLY_ONE
        self.totals = np.zeros((len(self.rates), size))
        # Where the air changes by the hour, the same few lengths come again and again.
        self._gains = lru_cache(maxsize=16)(partial(_gains, self.rates))

    def recall(self, lags: Array) -> Array:
        """The derivative due to the past, at these times after its end."""
        if self.ordinary:
            return np.zeros((len(lags), self.totals.shape[1]))
        return (self.weights * _decay(lags, self.rates)) @ self.totals

    def absorb(self, panel: Panel, length: float, values: Array) -> None:
        """Add a panel, given its values with one row per node."""
        if self.ordinary:
            return
        kept, gained = self._gains(panel, length)
        self.totals = kept * self.totals + gained @ (values - values[0])


def _gains(rates: Array, panel: Panel, length: float) -> tuple[Array, Array]:
    """The share of each running total that outlasts a panel, and what each gains from the panel's nodal values."""
    lags, weights = panel.increments
    return _decay(rates, np.array([length])), _decay(rates, length * lags) @ weights


def _decay(rows: Array, columns: Array) -> Array:
    # Underflow is slow, and exp(−60) is already nothing.
    return np.exp(np.maximum(-rows[:, None] * columns, -60))
