"""A domain with its parameters and its span of time, and the drawing of points in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.stats import qmc

from classic_pinn.geometry.coordinates import Coordinate, Role
from classic_pinn.geometry.domains import SLACK, Box, Domain
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError

Where = Callable[[Any], Array]
"""Takes points, with a NumPy array for each coordinate as attributes, and says which to keep."""


@dataclass(frozen=True)
class Region:
    domain: Domain
    time: tuple[float, float] | None = None
    parameters: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @cached_property
    def axes(self) -> tuple[Coordinate, ...]:
        """In the order of a point's columns: the domain's, the parameters, and then time."""
        ranges = zip(self.domain.coordinates, self.domain.bounds.T.tolist())
        axes = [Coordinate(name, Role.SPACE, low, high) for name, (low, high) in ranges]
        axes += [Coordinate(name, Role.PARAMETER, low, high) for name, (low, high) in self.parameters.items()]
        return tuple(axes) if self.time is None else (*axes, Coordinate("t", Role.TIME, *self.time))

    @property
    def clock(self) -> int | None:
        """The column along which a solution could be marched: time, or else the one coordinate of a line."""
        if self.time:
            return len(self.axes) - 1
        return 0 if isinstance(self.domain, Box) and self.dimensions == 1 else None

    @property
    def has_start(self) -> bool:
        """Whether its `clock` is time. An `Interval` in t counts."""
        return self.clock is not None and self.coordinates[self.clock] == "t"

    def between(self, start: float, end: float) -> "Region":
        """A window of its `clock`."""
        if self.time:
            return replace(self, time=(start, end))
        return replace(self, domain=Box("hole", **{self.coordinates[0]: (start, end)}))

    @property
    def coordinates(self) -> tuple[str, ...]:
        """Their names."""
        return tuple(axis.name for axis in self.axes)

    @property
    def dimensions(self) -> int:
        """Of space."""
        return len(self.domain.coordinates)

    @property
    def bounds(self) -> Array:
        """(2, coordinates): the lowest and the highest value of each."""
        return np.array([[axis.low for axis in self.axes], [axis.high for axis in self.axes]])

    def contains(self, points: Array) -> Array:
        low, high = self.bounds[:, self.dimensions :]
        in_range = np.abs((points[:, self.dimensions :] - low) / (high - low) - 0.5) <= 0.5 + SLACK
        return self.domain.contains(points[:, : self.dimensions]) & in_range.all(axis=1)

    def table(self, columns: Mapping[str, Any]) -> Array:
        """Points from one array for each coordinate. The arrays broadcast, and every point must be in the region."""
        if missing := [name for name in self.coordinates if name not in columns]:
            raise InputError(f"points need the coordinates {', '.join(self.coordinates)}; {missing[0]} is missing.")
        given = np.broadcast_arrays(*(np.asarray(columns[name], float) for name in self.coordinates))
        points = np.column_stack([column.ravel() for column in given])
        if not (is_inside := self.contains(points)).all():
            index = is_inside.argmin()
            place = ", ".join(f"{name} = {value:g}" for name, value in zip(self.coordinates, points[index]))
            raise InputError(f"point {index + 1} ({place}) is outside the domain.")
        return points

    def inside(self, count: int, rng: np.random.Generator) -> Array:
        def draw(number: int) -> Array:
            points = self.bounds[0] + _even(number, len(self.coordinates), rng) * np.ptp(self.bounds, axis=0)
            return points[self.contains(points)]

        return _collect(draw, count)

    def at_time(self, time: float, count: int, rng: np.random.Generator) -> Array:
        """Points at one reading of its `clock`. Without other coordinates, that is a single point."""
        points = self.inside(count if len(self.axes) > 1 else 1, rng)
        points[:, self.clock] = time
        return points

    def passes(self, where: Where | None, points: Array) -> Array:
        found = where(SimpleNamespace(**dict(zip(self.coordinates, points.T)))) if where else True
        return np.broadcast_to(np.asarray(found, bool), len(points))

    def on_boundary(
        self, count: int, rng: np.random.Generator, on: str | Sequence[str] | None, where: Where | None = None
    ) -> tuple[Array, Array]:
        """Points and their normals. There are none if the selection is empty."""
        if not self.dimensions:
            raise InputError("equations in time alone have no boundary. State their start with Initial.")
        sides, (low, high) = self.domain.select(on), self.bounds[:, self.dimensions :]

        def draw(number: int) -> Array:
            parts = []
            for side, size in sides.items():
                unit = _even(int(np.ceil(number * size / sum(sides.values()))), len(self.coordinates) - 1, rng)
                points, normals = self.domain.on_side(side, unit[:, : self.dimensions - 1])
                parts.append(np.hstack([points, low + (high - low) * unit[:, self.dimensions - 1 :], normals]))
            found = np.vstack(parts)
            found = found[~np.isnan(found[:, 0])]
            return found[self.passes(where, found)]

        # The ends of a steady line are single points.
        found = np.unique(draw(1), axis=0) if len(self.coordinates) == 1 else _collect(draw, count)
        return found[:, : len(self.coordinates)], found[:, len(self.coordinates) :]


def _even(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Scrambled Halton points, which leave smaller gaps than independent ones."""
    return qmc.Halton(dimensions, rng=rng).random(count) if dimensions else np.empty((count, 0))


def _collect(draw: Callable[[int], Array], count: int) -> Array:
    """About `count` points from a draw that rejects some."""
    number = count
    found = draw(number)
    while len(found) < 0.9 * count and number < 300_000:
        number = min(int(number * min(1.02 * count / max(len(found), 1), 30)) + 1, 300_000)
        found = draw(number)
    return found[np.linspace(0, len(found) - 1, min(count, len(found))).astype(int)]
