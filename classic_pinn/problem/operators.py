"""What an equation can ask of a field: a derivative, at each point itself or at other places that belong to it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import roots_legendre

from classic_pinn.geometry.coordinates import Role, with_role
from classic_pinn.geometry.region import Region
from classic_pinn.geometry.surfaces import Surface
from fpinn.core.arrays import Array, Tensor

Partial = tuple[int, ...]
"""A partial derivative, as the sorted indices of its coordinates."""
Derivative = tuple[Partial, ...]
"""A sum of them. ((0, 0), (1, 1)) is a Laplacian."""
VALUE: Derivative = ((),)

LINE_POINTS = 14
"""Of a quadrature along one coordinate, at first. Each is a pass through the network, and these suit a smooth field."""
MEAN_POINTS = 150
"""Of a mean over a box, at first: about so many in all, and at most 32 along one axis."""


class Onset(NamedTuple):
    """Under a Caputo derivative, the fields leave the low end of its coordinate like a power of the distance."""

    power: float
    is_known: bool
    """If not, it is a guess."""
    has_ramp: bool
    """Whether the distance itself appears beside that power."""
    knee: float | None = None
    """After a sudden start, they are smooth in log(1 + (distance/knee)^power) instead."""


class Rule(NamedTuple):
    """How quadratures are made."""

    onsets: Mapping[int, Onset] = {}
    """By column: those that the network has."""
    fineness: int = 1
    """They have this many times their first number of places."""


class Stencil(NamedTuple):
    places: Tensor
    """(points, each, coordinates)."""
    weights: Tensor
    """(points, each)."""


class Operator(ABC):
    """Where a derivative is taken. Subclasses are frozen, so equal operators share their work."""

    is_quadrature: ClassVar[bool] = False

    @abstractmethod
    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil: ...

    def gain(self, slopes: Array) -> Array:
        """How much a residual feels a smooth field, from its slopes in the values at the places (the last axis)."""
        return np.abs(slopes).sum(axis=-1)


@dataclass(frozen=True)
class Pointwise(Operator):
    """At the point itself."""

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        return Stencil(points[:, None], np.ones((len(points), 1)))


POINTWISE = Pointwise()


@dataclass(frozen=True)
class Integral(Operator):
    """Along one coordinate, from its low end to its high end or to the point, by Gauss–Legendre quadrature."""

    column: int
    up_to_point: bool
    is_quadrature = True

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        axis, (nodes, weights) = region.axes[self.column], roots_legendre(LINE_POINTS * rule.fineness)
        lengths = points[:, [self.column]] - axis.low if self.up_to_point else np.full((len(points), 1), axis.length)
        places = np.repeat(points[:, None], len(nodes), axis=1)
        places[..., self.column] = axis.low + lengths * (nodes + 1) / 2
        return Stencil(places, lengths * weights / 2)


@dataclass(frozen=True)
class OnePeriodOn(Operator):
    """At the far side of the region, across its extent in this coordinate."""

    coordinate: str

    def moved(self, region: Region, points: Array) -> Array:
        return points + [axis.length * (axis.name == self.coordinate) for axis in region.axes]

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        return POINTWISE.stencil(region, self.moved(region, points), rule)


@dataclass(frozen=True)
class BoxMean(Operator):
    """The mean over the space coordinates of a box, by Gauss–Legendre quadrature."""

    is_quadrature = True

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        space = with_role(region.axes, Role.SPACE)
        count = int(np.ceil((MEAN_POINTS * rule.fineness) ** (1 / len(space))))
        nodes, weights = roots_legendre(min(count, 32 * rule.fineness))
        index = np.indices([len(nodes)] * len(space)).reshape(len(space), -1).T
        low, high = region.bounds[:, space]
        places = np.repeat(points[:, None], len(index), axis=1)
        places[..., space] = low + (nodes[index] + 1) / 2 * (high - low)
        return Stencil(places, np.tile(np.prod(weights[index] / 2, axis=1), (len(points), 1)))


@dataclass(frozen=True)
class EitherSide(Operator):
    """Just before and just behind a surface on which the points lie. Its weights give the jump."""

    surface: Surface

    def stencil(self, region: Region, points: Array, rule: Rule) -> Stencil:
        signs = np.array([-1.0, 1.0])
        places = points[:, None] + signs[:, None] * self.surface.short_step(points)[:, None]
        return Stencil(places, np.tile(signs, (len(points), 1)))


class Request(NamedTuple):
    """A derivative of one field, at an operator's places."""

    field: int
    derivative: Derivative
    operator: Operator = POINTWISE

    def order(self, columns: Collection[int]) -> int:
        """In these coordinates together."""
        return max(sum(axis in columns for axis in part) for part in self.derivative)
