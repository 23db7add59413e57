"""The fractional derivatives, as sums over places."""

from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil, gamma, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import eval_jacobi, gammaln, roots_legendre

from classic_pinn.geometry.domains import Box, Disc
from classic_pinn.geometry.region import Region
from classic_pinn.problem.operators import LINE_POINTS, Operator, Rule, Stencil
from fpinn.core.arrays import Array
from fpinn.operators.caputo import caputo_rule

CHORD_POINTS, DIRECTIONS = 9, 6
"""At first, in a plane or in space. They are exact for a polynomial of degree 8 times the edge's power."""
LEAST_POWER = 0.05
"""A rule for a steeper start would put places where their distance from it underflows."""


@dataclass(frozen=True)
class Fractional(Operator):
    order: float
    unknown: str | None = field(default=None, kw_only=True)
    """The name of the order, if it is to be found. `order` is then its guess."""
    shift: float = field(default=0.0, kw_only=True)
    """The weights are those of an order that is so much higher, at the same places."""
    is_quadrature = True

    @property
    def limits(self) -> tuple[float, float]:
        """Of the orders that this operator can stand for."""
        return 0, 2


@dataclass(frozen=True)
class Caputo(Fractional):
    """1/Γ(n − order) ∫ (x − ξ)^(n − 1 − order) u⁽ⁿ⁾(ξ) dξ, from the low end of a coordinate. It sums u⁽ⁿ⁾."""

    column: int

    @property
    def limits(self) -> tuple[int, int]:
        """n − 1 and n."""
        return ceil(self.order) - 1, ceil(self.order)

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        axis, onset, whole = region.axes[self.column], rule.onsets.get(self.column), self.limits[0]
        # In s = distance^power, the derivative of the onset's own power is a constant.
        power = float(np.clip(onset.power - whole, LEAST_POWER, 1)) if onset else 1.0

        unit = onset.knee if onset and onset.knee else 1.0
        bend, unbend = (np.log1p, np.expm1) if onset and onset.knee else (np.positive, np.positive)

        def coordinate(distances: Array) -> Array:
            return bend((distances / unit) ** power)

        def distance(s: Array) -> Array:
            return unit * unbend(s) ** (1 / power)

        def slope(s: Array) -> Array:
            return unit * unbend(s) ** (1 / power - 1) / power * (np.exp(s) if onset and onset.knee else 1)

        spans = np.maximum(points[:, self.column] - axis.low, 1e-12 * axis.length)
        grading = 2 if onset and (onset.has_ramp or not onset.is_known) else 1
        count = LINE_POINTS * rule.fineness
        s, weights = caputo_rule(self.order - whole, coordinate(spans), distance, slope, count, grading)
        places = np.repeat(points[:, None], s.shape[1], axis=1)
        # At the start itself the network's derivative is infinite.
        places[..., self.column] = np.maximum(axis.low + distance(s), np.nextafter(axis.low, np.inf))
        weights = weights * slope(coordinate(np.maximum(places[..., self.column] - axis.low, 1e-300)))
        return Stencil(places, self._shifted(weights, distance(s), spans[:, None]) if self.shift else weights)

    def _shifted(self, weights: Array, distances: Array, spans: Array) -> Array:
        """Multiply by the ratio of the kernels. What that misses of a constant lies at the last place's singularity."""
        rest = self.limits[1] - self.order
        shifted = weights * (1 - distances / spans) ** -self.shift
        shifted[:, -1] += weights.sum(axis=1) * rest / (rest - self.shift) - shifted.sum(axis=1)
        return shifted * spans**-self.shift * gamma(rest) / gamma(rest - self.shift)


@dataclass(frozen=True)
class FractionalLaplacian(Fractional):
    """(−Δ)^(order/2) of a field that is zero outside a box or a ball. It sums the field's values.

    Its symbol |k|^order is a mean of |k · direction|^order, so it is a mean of the same operator on each chord through
    the point. On a chord −1 ≤ z ≤ 1, that takes (1 − z²)^(order/2) Pₙ to Γ(order + n + 1)/n! · Pₙ, where Pₙ is the
    Jacobi polynomial with both parameters order/2.
    """

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        domain, space, order = region.domain, region.dimensions, self.order + self.shift
        assert isinstance(domain, Box | Disc)
        growth = rule.fineness ** (1 / space)
        directions, shares = _directions(space, ceil(DIRECTIONS * growth))
        chord = _chord_rule(order, ceil((LINE_POINTS if space == 1 else CHORD_POINTS) * growth))
        starts = points[:, None, :space]
        ahead, behind = (np.maximum(domain.reach(starts, sign * directions), 1e-150) for sign in (1, -1))
        half = (ahead + behind) / 2
        on_nodes, on_point = chord.weights((behind - ahead) / (2 * half), ahead * behind / half**2)

        mean_of_power = gamma(space / 2) * gamma((order + 1) / 2) / (sqrt(pi) * gamma((space + order) / 2))
        factors = shares * half**-order / mean_of_power
        steps = half[..., None] * (chord.nodes + 1) - behind[..., None]
        places = np.repeat(points[:, None], steps[0].size + 1, axis=1)
        places[:, 1:, :space] += (steps[..., None] * directions[:, None]).reshape(len(points), -1, space)
        weights = [np.sum(factors * on_point, axis=1), (factors[..., None] * on_nodes).reshape(len(points), -1)]
        return Stencil(places, np.column_stack(weights))

    def gain(self, slopes: Array) -> Array:
        """Its weights are large, and mostly cancel."""
        return np.abs(slopes.sum(axis=-1))


class _ChordRule(NamedTuple):
    order: float
    nodes: Array
    to_coefficients: Array
    """From a polynomial's values at the nodes to its coefficients of the Pₙ."""
    eigenvalues: Array
    """Of those, and of the next."""

    def weights(self, z: Array, gap: Array) -> tuple[Array, Array]:
        """For the operator at z, where 1 − z² is `gap`: of the values at the nodes, and of that at z itself.

        What the polynomial misses at z counts as the next Pₙ. Otherwise nothing would hold a network between the nodes.
        """
        half, (*known, following) = self.order / 2, self.eigenvalues
        modes = eval_jacobi(np.arange(len(self.nodes)), half, half, z[..., None])
        on_nodes = (modes * (np.array(known) - following)) @ self.to_coefficients
        return on_nodes / (1 - self.nodes**2) ** half, following / np.maximum(gap, 1e-13) ** half


@lru_cache(maxsize=32)
def _chord_rule(order: float, count: int) -> _ChordRule:
    nodes, n = roots_legendre(count)[0], np.arange(count + 1)
    modes = eval_jacobi(n[:-1], order / 2, order / 2, nodes[:, None])
    return _ChordRule(order, nodes, np.linalg.inv(modes), np.exp(gammaln(order + n + 1) - gammaln(n + 1)))


def _directions(dimensions: int, count: int) -> tuple[Array, Array]:
    """One of each opposite pair, and their shares of the mean. None lies along an axis, unless there is only one."""
    if dimensions == 1:
        return np.ones((1, 1)), np.ones(1)
    angles = pi * (np.arange(count) + 0.25) / count
    flat = np.column_stack([np.cos(angles), np.sin(angles)])
    if dimensions == 2:
        return flat, np.full(count, 1 / count)
    heights, shares = roots_legendre(2 * ceil(count / 2))
    rings = [np.column_stack([flat * sqrt(1 - height**2), np.full(count, height)]) for height in heights]
    return np.vstack(rings), np.repeat(shares / (2 * count), count)
