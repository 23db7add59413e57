"""Planes, circles and other quadrics inside a region, such as part two materials."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fpinn.core.arrays import Array

ON_SURFACE = 1e-9
"""A point this near lies on it, relative to the region's size. Bisection finds jumps far more exactly."""
SHORT_STEP = 1e-8
"""Long enough to leave it for certain, and too short for a smooth field to change."""
MOST_SURFACES = 12


@dataclass(frozen=True, eq=False)
class Surface:
    """Where level = constant + linear·z + z·square·z is zero. In z, the region spans ±1."""

    bounds: Array
    constant: float
    linear: Array
    square: Array

    def unit(self, points: Array) -> Array:
        return 2 * (points - self.bounds[0]) / np.ptp(self.bounds, axis=0) - 1

    def level(self, points: Array) -> Array:
        z = self.unit(points)
        return self.constant + z @ self.linear + np.sum(z @ self.square * z, axis=-1)

    def slope(self, points: Array) -> Array:
        """Of the level, in the coordinates."""
        return (self.linear + 2 * self.unit(points) @ self.square) * 2 / np.ptp(self.bounds, axis=0)

    @property
    def columns(self) -> list[int]:
        """Of the coordinates that it depends on."""
        return np.flatnonzero(np.abs(self.linear) + np.abs(self.square).sum(axis=0)).tolist()

    def _unit_step(self, points: Array) -> Array:
        """The shortest step in z that raises the level by 1, in the coordinates."""
        halves = np.ptp(self.bounds, axis=0) / 2
        slope = self.slope(points) * halves
        return halves * slope / np.sum(slope**2, axis=-1, keepdims=True)

    def short_step(self, points: Array) -> Array:
        return SHORT_STEP * self._unit_step(points)

    def nearest(self, points: Array) -> Array:
        """Points on it, by Newton's method from these. Those that do not arrive are left out."""
        with np.errstate(all="ignore"):
            for _ in range(30):
                points = points - self.level(points)[:, None] * self._unit_step(points)
            return points[np.abs(self.level(points)) < ON_SURFACE / 100]


def surfaces_through(points: Array, bounds: Array) -> list[Surface]:
    """The surfaces on which these points lie, as far as they can be found."""
    found: list[Surface] = []
    while len(points) and len(found) < MOST_SURFACES and (surface := _next_surface(points, bounds)):
        found.append(surface)
        points = points[np.abs(surface.level(points)) > ON_SURFACE]
    return found


def _next_surface(points: Array, bounds: Array) -> Surface | None:
    """One through some point and its nearest neighbours. Planes come first, because two of them also form a quadric."""
    z, count = 2 * (points - bounds[0]) / np.ptp(bounds, axis=0) - 1, points.shape[1]
    rows, columns = np.triu_indices(count)
    plane = np.column_stack([np.ones(len(z)), z])
    for terms in (plane, np.column_stack([plane, z[:, rows] * z[:, columns]])):
        # With more points than numbers to fit, an exact fit is no accident. A point of a line is a whole plane.
        needed = 1 if count == 1 else 2 * terms.shape[1]
        if len(z) < needed:
            break
        for neighbours in KDTree(z).query(z[:: len(z) // 50 + 1], list(range(1, needed + 1)))[1]:
            factors = np.linalg.svd(terms[neighbours])[2][-1]
            on_it = np.abs(terms @ factors) < ON_SURFACE
            if on_it[neighbours].all():
                factors = np.linalg.svd(terms[on_it][:200])[2][-1]
                factors, square = np.where(np.abs(factors) < 1e-12, 0, factors), np.zeros((count, count))
                square[rows, columns] = factors[count + 1 :] if terms is not plane else 0
                return Surface(bounds, factors[0], factors[1 : count + 1], (square + square.T) / 2)
    return None
