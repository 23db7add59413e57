"""Places where a solution is singular or very steep, and whose form is known in advance.

A smooth network cannot follow it there. So each spot gives the network inputs of that form, draws points to itself,
and lowers the weight of residuals that could not be small.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb, copysign, factorial, pi, sqrt
from typing import Any

import numpy as np
from scipy.special import erf, eval_hermite

from classic_pinn.network.encoding import Feature, Logarithm
from classic_pinn.problem.operators import Partial
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import keras

DECADES = 2.0
"""Points are drawn towards a singularity by up to so many powers of ten."""
REACH = 0.25
"""Of the domain's size. Within it, a residual's weight falls towards a singularity."""
QUENCH_POWERS = (0.75, 0.25, 1.5)
"""Of the squared distance from a quench, in a residual's weight. The first two offset the residual's growth. Where only
the rate jumps, the residual there hardly moves the field, and so gets little weight and no more points."""
EARLIEST, THINNEST, SETTLED = 1e-4, 0.02, 0.02
"""A sudden start is followed from this share of the time, and this share of the length. Before the last share of the
time, its residuals weigh less."""
TINY = 1e-150
"""Keeps a square root or a quotient finite at the singularity itself."""


class Spot:
    def features(self) -> list[Feature]:
        return []

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        """Evenly spread points, moved towards it. Some may leave the region."""
        return points

    def emphasis(self, points: Array) -> Array:
        """A factor for the equations' residuals."""
        return np.ones(len(points))


@dataclass(frozen=True)
class Layer(Spot, Feature):
    """A boundary layer, exp((x − edge)/thickness). The thickness is negative at a coordinate's low end."""

    column: int
    edge: float
    thickness: float

    @property
    def columns(self) -> list[int]:
        return [self.column]

    def features(self) -> list[Feature]:
        return [self]

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        return keras.ops.exp((coordinates[self.column] - self.edge) / self.thickness)

    def partial(self, points: Array, part: Partial) -> Array:
        return np.exp((points[:, self.column] - self.edge) / self.thickness) / self.thickness ** len(part)

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        moved = points.copy()
        moved[:, self.column] = self.edge - 3 * self.thickness * rng.exponential(size=len(points))
        return moved


@dataclass(frozen=True)
class Axis(Spot):
    """A side where an equation is singular, like a cylinder's axis. A source could hide between it and the points."""

    column: int
    edge: float

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        moved, share = points.copy(), 10 ** rng.uniform(-2 * DECADES, 0, len(points))
        moved[:, self.column] = self.edge + share * (points[:, self.column] - self.edge)
        return moved


@dataclass(frozen=True)
class Quench(Spot, Feature):
    """A side whose value jumps at the start: erf(distance/√(4 diffusivity time))."""

    column: int
    edge: float
    depth: float
    """That the change reaches, from that edge. It is negative at a coordinate's high end."""
    clock: int
    start: float
    diffusivity: float
    integrals: int = 0
    """That is integrated over the distance: once if only the flux jumps, and twice if only the rate of change does."""

    @property
    def columns(self) -> list[int]:
        return [self.column, self.clock]

    def features(self) -> list[Feature]:
        return [self]

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        return self._integral(self.integrals, coordinates, keras.ops, keras.ops.erf) / self._size

    def _spread(self, coordinates: list[Tensor], ops: Any) -> Tensor:
        return ops.sqrt(
            ops.abs(coordinates[self.clock] - self.start) * (4 * self.diffusivity) + (1e-15 * self.depth) ** 2
        )

    @property
    def _size(self) -> float:
        return (1, self.depth, self.depth**2 / 4)[self.integrals]

    def _integral(self, count: int, coordinates: list[Tensor], ops: Any, erf: Callable[[Tensor], Tensor]) -> Tensor:
        distance, spread = coordinates[self.column] - self.edge, self._spread(coordinates, ops)
        ratio = distance / spread
        plain = erf(ratio) - copysign(bool(self.integrals), self.depth)
        if not count:
            return plain
        once = distance * plain + spread * ops.exp(-ratio * ratio) / sqrt(pi)
        return once if count == 1 else distance * once / 2 + spread * spread * plain / 4

    def partial(self, points: Array, part: Partial) -> Array:
        """It solves the heat equation, so a derivative in time is the diffusivity times two in space."""
        in_time, spread = part.count(self.clock), self._spread(list(points.T), np)
        ratio, order = (points[:, self.column] - self.edge) / spread, len(part) + in_time - self.integrals
        if order <= 0:
            found = self._integral(-order, list(points.T), np, erf)
        else:
            found = -2 / sqrt(pi) * eval_hermite(order - 1, ratio) * np.exp(-(ratio**2)) / (-spread) ** order
        return self.diffusivity**in_time * found / self._size

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        if self.integrals == 2:
            return points
        moved, share = points.copy(), 10 ** rng.uniform(-DECADES, 0, len(points))
        elapsed = (points[:, self.clock] - self.start) * share**2
        depth = np.sqrt(4 * self.diffusivity * elapsed) * rng.uniform(0, 3, len(points))
        moved[:, self.clock], moved[:, self.column] = self.start + elapsed, self.edge + np.sign(self.depth) * depth
        return moved

    def emphasis(self, points: Array) -> Array:
        squared = (points[:, self.column] - self.edge) ** 2 + self.diffusivity * (points[:, self.clock] - self.start)
        return np.minimum(squared / (REACH * self.depth) ** 2, 1) ** QUENCH_POWERS[self.integrals]


@dataclass(frozen=True)
class SuddenStart(Spot):
    """A quench under a Caputo derivative, which has no closed form and allows no windows.

    Its front is a function of distance ÷ a power of time. So the network gets the logarithms of both.
    """

    clock: int
    start: float
    span: float
    sides: tuple[tuple[int, float, float], ...]
    """Each one's column, its edge, and the length from there to the other end."""

    @property
    def knee(self) -> float:
        return EARLIEST * self.span

    def features(self) -> list[Feature]:
        return [Logarithm(column, edge, length, THINNEST * abs(length)) for column, edge, length in self.sides]

    def crowd_in_time(self, points: Array, rng: np.random.Generator) -> Array:
        moved = points.copy()
        moved[:, self.clock] = self.start + self.span * _even_in_logarithm(EARLIEST, len(points), rng)
        return moved

    def crowd_in_space(self, points: Array, rng: np.random.Generator) -> Array:
        moved = points.copy()
        for index, (column, edge, length) in enumerate(self.sides):
            rows = moved[index :: len(self.sides) + 1]
            rows[:, column] = edge + length * _even_in_logarithm(THINNEST, len(rows), rng)
        return moved

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        return self.crowd_in_space(self.crowd_in_time(points, rng), rng)

    def emphasis(self, points: Array) -> Array:
        """For the conditions on the sides too. A residual at the time t acts only for about that long."""
        return np.minimum((points[:, self.clock] - self.start) / (SETTLED * self.span), 1) ** 0.8


def _even_in_logarithm(knee: float, count: int, rng: np.random.Generator) -> Array:
    """From 0 to 1. With none below the knee, a false source could hide there."""
    return knee * np.expm1(np.log1p(1 / knee) * rng.random(count))


@dataclass(frozen=True)
class Corner(Spot):
    """A point of a plane domain's boundary. With z = x + iy, let w = (z − place)/(z − outside).

    The solution goes like w^power there, or, where the boundary's value jumps, like the angle of w: `power` is then 0.
    Both are smooth except between the two points, and that segment lies outside the domain.
    """

    place: complex
    outside: complex
    power: float
    size: float
    """Of the domain."""

    def features(self) -> list[Feature]:
        return [_Polar(self, imaginary) for imaginary in ((True, False) if self.power else (True,))]

    def crowd(self, points: Array, rng: np.random.Generator) -> Array:
        moved, place = points.copy(), np.array([self.place.real, self.place.imag])
        moved[:, :2] = place + (points[:, :2] - place) * 10 ** rng.uniform(-DECADES, 0, (len(points), 1))
        return moved

    def emphasis(self, points: Array) -> Array:
        """Second derivatives grow like distance^(power − 2). This leaves their squares just about integrable."""
        distance = np.abs(points[:, 0] + 1j * points[:, 1] - self.place)
        return np.minimum(distance / (REACH * self.size), 1) ** (1.5 - self.power)


@dataclass(frozen=True)
class _Polar(Feature):
    """The real or imaginary part of a corner's w^power, or the imaginary part of log w."""

    corner: Corner
    imaginary: bool

    @property
    def columns(self) -> list[int]:
        return [0, 1]

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        corner, ops = self.corner, keras.ops
        (a, b), (c, d) = ((coordinates[0] - z.real, coordinates[1] - z.imag) for z in (corner.place, corner.outside))
        angle = ops.arctan2(b * c - a * d, a * c + b * d)
        if not corner.power:
            return angle
        radius = ops.power((a * a + b * b + TINY) / (c * c + d * d), corner.power / 2)
        return radius * (ops.sin if self.imaginary else ops.cos)(angle * corner.power)

    def partial(self, points: Array, part: Partial) -> Array:
        """For an analytic function, a derivative in y is i times that in x."""
        corner, z = self.corner, points[:, 0] + 1j * points[:, 1]
        near, far = z - corner.place + TINY**0.25, z - corner.outside
        logs = [np.log(near / far)]
        logs += [(-1) ** k * factorial(k) * (near ** -(k + 1) - far ** -(k + 1)) for k in range(len(part))]
        powers = [np.exp(corner.power * logs[0])]
        for n in range(len(part)):  # Leibniz's rule on (w^power)′ = power · w^power · (log w)′.
            powers.append(corner.power * sum(comb(n, k) * logs[k + 1] * powers[n - k] for k in range(n + 1)))
        found = (powers if corner.power else logs)[-1] * 1j ** part.count(1)
        return found.imag if self.imaginary else found.real
