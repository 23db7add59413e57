"""Regions of space with named sides and outward normals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
from scipy.special import betaincinv, gamma

from fpinn.core.arrays import Array, Tensor
from fpinn.core.errors import InputError, require_choice

_SIDE_NAMES = (("left", "right"), ("bottom", "top"), ("back", "front"))
MOST_COORDINATES = 10
MOST_BALL_COORDINATES = 6
"""Points are drawn in the box around a ball, and with more coordinates too few of them land in it."""
SLACK = 1e-7
"""How far outside a domain a point may lie and still count as in it, relative to the domain's size."""

PlainDomain = dict[str, Any]
"""A domain's "kind", and the arguments that make it, as JSON values."""


class Domain(ABC):
    """`a - b` is a without b, and `a | b` is both. A side called "hole.left" is also selected by "hole"."""

    coordinates: tuple[str, ...]
    bounds: Array
    """(2, dimensions): the lowest and highest value of each coordinate."""
    name: str = "hole"
    """What its sides are called once it is cut out of another domain."""

    @abstractmethod
    def depth(self, points: Array) -> Array:
        """About how far inside each point lies, relative to the domain's size; negative outside."""

    @abstractmethod
    def sides(self) -> dict[str, float]:
        """Each side's name and size."""

    @abstractmethod
    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        """Points and outward normals, from uniform numbers with one column fewer than them. NaN if cut away."""

    @abstractmethod
    def plain(self) -> PlainDomain:
        """The domain as JSON values, for `domain_from`."""

    def contains(self, points: Array) -> Array:
        return self.depth(points) >= -SLACK

    def select(self, names: str | Sequence[str] | None) -> dict[str, float]:
        sides = self.sides()
        wanted = list(sides) if names is None else [names] if isinstance(names, str) else list(names)
        for name in wanted:
            require_choice("side", name, dict.fromkeys(alias for side in sides for alias in _aliases(side)))
        return {side: size for side, size in sides.items() if _aliases(side).keys() & wanted}

    def _is_inside(self, points: Array, directions: Array) -> Array:
        """Whether the domain lies right beside these points, in these directions."""
        return self.depth(points + 1e-6 * directions * np.ptp(self.bounds, axis=0).min()) > 0

    def __sub__(self, hole: "Domain") -> "Difference":
        return Difference(self, hole)

    def __or__(self, other: "Domain") -> "Union":
        return Union(self, other)

    __add__ = __or__


def _aliases(side: str) -> dict[str, None]:
    """The names that select a side: "hole.left.2" answers to "hole" and "hole.left" too."""
    words = side.split(".")
    return dict.fromkeys(".".join(words[:count]) for count in range(len(words), 0, -1))


def _numbered(side: str, taken: Collection[str]) -> str:
    """The second side called "hole" becomes "hole.2", so that one name selects both."""
    names = (side if number == 1 else f"{side}.{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


class Point(Domain):
    """No space at all, for equations in time alone."""

    coordinates, bounds = (), np.empty((2, 0))

    def depth(self, points: Array) -> Array:
        return np.ones(len(points))

    def sides(self) -> dict[str, float]:
        return {}

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        raise KeyError(side)

    def plain(self) -> PlainDomain:
        return {"kind": "point"}


class Box(Domain):
    """`Box(x=(0, 1), y=(0, 2))`. Its sides are left and right, bottom and top, back and front, in that order.

    Those of a fourth or later coordinate w are w_low and w_high.
    """

    def __init__(self, name: str = "hole", **ranges: tuple[float, float]) -> None:
        if not 1 <= len(ranges) <= MOST_COORDINATES:
            raise InputError("A box has one to ten coordinates, like Box(x=(0, 1), y=(0, 2)).")
        for coordinate, ends in ranges.items():
            require_span(coordinate, ends)
        if "kind" in ranges or not isinstance(name, str):
            raise InputError("A coordinate cannot be called 'name' or 'kind'.")
        self.name, self.coordinates, self.bounds = name, tuple(ranges), np.array(list(ranges.values()), float).T

    def depth(self, points: Array) -> Array:
        low, high = self.bounds
        return (np.minimum(points - low, high - points) / (high - low)).min(axis=1)

    def sides(self) -> dict[str, float]:
        # Each axis is scaled to the same length for the network, so every face deserves the same number of points.
        size = float(np.prod(np.ptp(self.bounds, axis=0))) ** (1 - 1 / len(self.coordinates))
        return {side: size for axis in range(len(self.coordinates)) for side in self.ends(axis)}

    def ends(self, axis: int) -> tuple[str, str]:
        """The sides at the low and the high end of a coordinate."""
        name = self.coordinates[axis]
        return _SIDE_NAMES[axis] if axis < len(_SIDE_NAMES) else (f"{name}_low", f"{name}_high")

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        axis, end = divmod(list(self.sides()).index(side), 2)
        normal = (2 * end - 1) * np.eye(len(self.coordinates))[axis]
        points = self.bounds[0] + np.insert(unit, axis, end, axis=1) * np.ptp(self.bounds, axis=0)
        return points, np.tile(normal, (len(unit), 1))

    def reach(self, points: Array, directions: Array) -> Array:
        """How far the boundary is from points, along unit directions in which every coordinate changes."""
        return ((np.where(directions > 0, self.bounds[1], self.bounds[0]) - points) / directions).min(axis=-1)

    def bubble(self, coordinates: Sequence[Tensor]) -> Tensor:
        """A polynomial that is 1 at the centre and 0 on the boundary."""
        ranges = zip(coordinates, self.bounds.T.tolist())
        return reduce(mul, ((x - low) * (high - x) * (4 / (high - low) ** 2) for x, (low, high) in ranges))

    def plain(self) -> PlainDomain:
        return {"kind": "box", "name": self.name, **dict(zip(self.coordinates, self.bounds.T.tolist()))}


def require_span(coordinate: str, ends: Any) -> None:
    if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"{coordinate}: give its range as (low, high), with low < high.")


def Interval(low: float, high: float, coordinate: str = "x") -> Box:
    """A line with the sides left and right."""
    return Box(**{coordinate: (low, high)})  # type: ignore[arg-type]


class Disc(Domain):
    """A disc, or with more coordinates a ball. Its one side has its name."""

    def __init__(
        self, centre: Sequence[float], radius: float, name: str = "circle", coordinates: Sequence[str] | None = None
    ) -> None:
        self.coordinates = tuple(coordinates or "xyz"[: len(centre)])
        if not 2 <= len(centre) <= MOST_BALL_COORDINATES or not 0 < radius < np.inf:
            raise InputError("A disc needs a centre of two to six numbers and a positive radius.")
        if len(self.coordinates) != len(centre):
            raise InputError(f"Give this disc {len(centre)} names in coordinates=, one for each number of its centre.")
        self.name, self.centre, self.radius = name, np.array(centre, float), float(radius)
        self.bounds = np.array([self.centre - radius, self.centre + radius])

    def depth(self, points: Array) -> Array:
        return (1 - np.linalg.norm(points - self.centre, axis=1) / self.radius) / 2

    def sides(self) -> dict[str, float]:
        half = len(self.centre) / 2
        return {self.name: 2 * np.pi**half / gamma(half) * self.radius ** (len(self.centre) - 1)}

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        angle = 2 * np.pi * unit[:, 0]
        normals = np.column_stack([np.cos(angle), np.sin(angle)])
        # On a sphere in n + 2 coordinates, each one has the distribution Beta((n + 1)/2, (n + 1)/2).
        for n in range(1, len(self.centre) - 1):
            height = 2 * betaincinv((n + 1) / 2, (n + 1) / 2, unit[:, n : n + 1]) - 1
            normals = np.hstack([normals * np.sqrt(1 - height**2), height])
        return self.centre + self.radius * normals, normals

    def reach(self, points: Array, directions: Array) -> Array:
        """As for a `Box`."""
        offsets = points - self.centre
        along = np.sum(offsets * directions, axis=-1)
        return np.sqrt(np.maximum(along**2 + self.radius**2 - np.sum(offsets**2, axis=-1), 0)) - along

    def bubble(self, coordinates: Sequence[Tensor]) -> Tensor:
        """As for a `Box`."""
        return 1.0 - sum(((x - centre) / self.radius) ** 2 for x, centre in zip(coordinates, self.centre.tolist()))

    def plain(self) -> PlainDomain:
        shape = {"centre": self.centre.tolist(), "radius": self.radius}
        return {"kind": "disc", **shape, "name": self.name, "coordinates": self.coordinates}


class Polygon(Domain):
    """Vertices in either direction. Side k starts at vertex k. Sides that share a name are selected together."""

    def __init__(
        self,
        vertices: Sequence[Sequence[float]],
        sides: Sequence[str] | None = None,
        name: str = "hole",
        coordinates: Sequence[str] = ("x", "y"),
    ) -> None:
        self.vertices = np.array(vertices, float)
        self.labels = list(sides or ["side"] * len(vertices))
        if self.vertices.shape[1:] != (2,) or len(vertices) < 3 or len(self.labels) != len(vertices):
            raise InputError("A polygon needs three or more (x, y) vertices, and one name for each side if any.")
        self.edges = np.roll(self.vertices, -1, axis=0) - self.vertices
        self.lengths = np.linalg.norm(self.edges, axis=1)
        self.turn = np.sign(np.sum(_cross(self.vertices, self.edges)))
        ends = [
            _cross(self.edges[:, None], self.vertices + step * self.edges - self.vertices[:, None]) for step in (0, 1)
        ]
        straddles = ends[0] * ends[1] < -1e-12 * self.lengths.max() ** 4
        if not self.lengths.all() or not abs(self.turn) == 1 or (straddles & straddles.T).any():
            raise InputError("A polygon's sides must have a length and must not cross. List each vertex once.")
        self.name, self.coordinates = name, tuple(coordinates)
        self.bounds = np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    def depth(self, points: Array) -> Array:
        winding, nearest = np.zeros(len(points)), np.full(len(points), np.inf)
        for vertex, edge in zip(self.vertices, self.edges):
            first = vertex - points
            winding += np.arctan2(_cross(first, first + edge), np.sum(first * (first + edge), axis=1))
            foot = first + np.clip(-first @ edge / (edge @ edge), 0, 1)[:, None] * edge
            nearest = np.minimum(nearest, np.linalg.norm(foot, axis=1))
        return np.where(np.abs(winding) > np.pi, nearest, -nearest) / np.ptp(self.bounds, axis=0).max()

    def sides(self) -> dict[str, float]:
        return {f"{label}.{index}": length for index, (label, length) in enumerate(zip(self.labels, self.lengths))}

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        index = list(self.sides()).index(side)
        normal = self.turn * self.edges[index, ::-1] * [1, -1] / self.lengths[index]
        return self.vertices[index] + unit * self.edges[index], np.tile(normal, (len(unit), 1))

    def plain(self) -> PlainDomain:
        shape = {"vertices": self.vertices.tolist(), "sides": self.labels}
        return {"kind": "polygon", **shape, "name": self.name, "coordinates": self.coordinates}


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


class Difference(Domain):
    def __init__(self, outer: Domain, hole: Domain) -> None:
        if outer.coordinates != hole.coordinates:
            raise InputError(f"Cannot cut a domain in {hole.coordinates} out of one in {outer.coordinates}.")
        self.outer, self.hole, self.coordinates, self.bounds = outer, hole, outer.coordinates, outer.bounds
        self.cut: dict[str, str] = {}
        """The hole's sides, by their names here."""
        rim = outer
        while isinstance(rim, Difference):
            rim = rim.outer
        for side in hole.sides():
            name = side if hole.name in _aliases(side) else f"{hole.name}.{side}"
            if name in rim.sides():
                raise InputError(f"The rim and a hole would both be called '{name}'. Give the hole its own name=.")
            self.cut[_numbered(name, [*outer.sides(), *self.cut])] = side

    def depth(self, points: Array) -> Array:
        return np.minimum(self.outer.depth(points), -self.hole.depth(points))

    def sides(self) -> dict[str, float]:
        return self.outer.sides() | {name: self.hole.sides()[side] for name, side in self.cut.items()}

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        points, normals = (
            self.hole.on_side(self.cut[side], unit) if side in self.cut else self.outer.on_side(side, unit)
        )
        normals = -normals if side in self.cut else normals
        # A point is on the boundary only if the domain lies right behind it. That also settles sides that coincide.
        return np.where(self._is_inside(points, -normals)[:, None], points, np.nan), normals

    def plain(self) -> PlainDomain:
        return {"kind": "difference", "outer": self.outer.plain(), "hole": self.hole.plain()}


class Union(Domain):
    """Its sides are what the two leave uncovered of each other's. Those of one name are selected together."""

    def __init__(self, first: Domain, second: Domain) -> None:
        if first.coordinates != second.coordinates:
            raise InputError(f"Cannot join a domain in {first.coordinates} to one in {second.coordinates}.")
        self.first, self.second, self.coordinates, self.name = first, second, first.coordinates, first.name
        both = np.vstack([first.bounds, second.bounds])
        self.bounds = np.array([both.min(axis=0), both.max(axis=0)])
        self._sources: dict[str, tuple[Domain, str]] = {}
        for part in (first, second):
            for side in part.sides():
                self._sources[_numbered(side, self._sources)] = part, side

    def depth(self, points: Array) -> Array:
        return np.maximum(self.first.depth(points), self.second.depth(points))

    def sides(self) -> dict[str, float]:
        return {name: part.sides()[side] for name, (part, side) in self._sources.items()}

    def on_side(self, side: str, unit: Array) -> tuple[Array, Array]:
        part, name = self._sources[side]
        points, normals = part.on_side(name, unit)
        covered = self._is_inside(points, normals)
        if part is self.second:  # Where two sides coincide, that of the first counts.
            covered |= self.first._is_inside(points, -normals)
        return np.where(covered[:, None], np.nan, points), normals

    def plain(self) -> PlainDomain:
        return {"kind": "union", "first": self.first.plain(), "second": self.second.plain()}


def domain_from(plain: PlainDomain) -> Domain:
    makers: dict[str, Callable[..., Domain]] = {"box": Box, "disc": Disc, "polygon": Polygon, "point": Point}
    makers["union"] = lambda first, second: domain_from(first) | domain_from(second)
    makers["difference"] = lambda outer, hole: domain_from(outer) - domain_from(hole)
    return makers[plain["kind"]](**{key: value for key, value in plain.items() if key != "kind"})
