"""Finding the singular corners of a plane domain: where it turns inwards, or where its conditions change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from classic_pinn.network.spots import Corner
from classic_pinn.problem.conditions import Dirichlet, with_normals
from classic_pinn.problem.statement import Statement
from fpinn.core.arrays import Array

SAMPLES, HALVINGS = 200, 45
"""A side is searched at so many places, and a change between two of them is then found to rounding."""
NEAR = 1e-5
"""Ends meet if they are this near, relative to the domain's size. Conditions are read this far along a side."""
MILD_ABOVE = 0.85
"""A power that is nearer to 1 is almost smooth."""
LEAST_JUMP = 1e-3
"""Of the largest value that the conditions give at any corner."""
MOST_CORNERS = 12


@dataclass
class _End:
    """Of a stretch of the boundary on which the same Dirichlet conditions hold."""

    place: complex
    direction: complex
    """Along the stretch."""
    normal: complex
    values: dict[str, float]
    """Of the fields that those conditions fix."""


def find_corners(statement: Statement) -> list[Corner]:
    """For the Laplacian, a corner of angle ω has the power π/ω, or half that between a fixed and a free side."""
    region = statement.problem.region
    if region.dimensions != 2 or min(statement.orders([column]).max() for column in (0, 1)) != 2:
        return []
    size = float(np.ptp(region.domain.bounds, axis=0).max())
    ends = [end for side in region.domain.sides() for end in _Side(statement, side).ends()]
    largest = max((abs(value) for end in ends for value in end.values.values()), default=0.0)
    corners = []
    for one, other in combinations(ends, 2):
        if abs(one.place - other.place) > NEAR * size:
            continue
        turn = np.sign((-one.normal / one.direction).imag)
        angle = float(turn * np.angle(other.direction / one.direction) % (2 * np.pi))
        shared = one.values.keys() & other.values.keys()
        power = np.pi / angle / (1 if one.values.keys() == other.values.keys() else 2)
        powers = [power] if power < MILD_ABOVE else []
        powers += [0.0] * any(abs(one.values[name] - other.values[name]) > LEAST_JUMP * largest for name in shared)
        away = -one.direction * np.exp(0.5j * turn * angle)
        corners += [Corner(one.place, _outside(statement, one.place, away * size), each, size) for each in powers]
    return sorted(corners, key=lambda corner: corner.power)[:MOST_CORNERS]


def _outside(statement: Statement, place: complex, step: complex) -> complex:
    """Along the step, halfway to where the domain begins again."""
    line = place + step * np.linspace(0, 2, 10 * SAMPLES)[1:]
    inside = statement.problem.region.domain.contains(np.column_stack([line.real, line.imag]))
    return complex((place + line[inside.argmax() if inside.any() else -1]) / 2)


class _Side:
    """A place on it is a number from 0 to 1. Time and parameters are at their middles."""

    def __init__(self, statement: Statement, name: str) -> None:
        self.statement, self.region, self.name = statement, statement.problem.region, name
        terms = statement.problem.terms.items()
        self.conditions = {label: term for label, term in terms if isinstance(term, Dirichlet)}

    def _at(self, places: Array) -> tuple[Array, Array]:
        points, normals = self.region.domain.on_side(self.name, np.reshape(places, (-1, 1)))
        return np.hstack([points, np.tile(self.region.bounds[:, 2:].mean(axis=0), (len(points), 1))]), normals

    def _kinds(self, places: Array) -> Array:
        """A row for each place: whether the side exists there, and whether each condition holds."""
        points, _ = self._at(places)
        holds = [term.holds(self.region, self.name, points) for term in self.conditions.values()]
        return np.column_stack([np.isfinite(points[:, 0]), *holds])

    def ends(self) -> Iterator[_End]:
        places = (np.arange(SAMPLES) + 0.5) / SAMPLES
        kinds, cuts = self._kinds(places), [0.0]
        for index in np.flatnonzero((kinds[1:] != kinds[:-1]).any(axis=1)):
            low, high = places[index : index + 2]
            for _ in range(HALVINGS):
                middle = (low + high) / 2
                low, high = (middle, high) if (self._kinds(middle) == kinds[index]).all() else (low, middle)
            cuts.append(low)
        for first, last in zip(cuts, [*cuts[1:], 1.0]):
            if self._kinds(np.array((first + last) / 2))[0, 0]:
                yield from (self._end(place, inwards) for place, inwards in ((first, NEAR), (last, -NEAR)))

    def _end(self, place: float, inwards: float) -> _End:
        points, normals = self._at(place + inwards * np.array([1, 2]))
        near, further = points[:, 0] + 1j * points[:, 1]
        drawn = with_normals(self.region, points, normals)
        values = {
            term.field: -float(self.statement.formulas[label].at_zero(drawn, self.region)[0, 0])
            for label, term in self.conditions.items()
            if term.holds(self.region, self.name, points)[0]
        }
        return _End(
            complex(2 * near - further), complex(further - near) / abs(further - near), complex(*normals[0]), values
        )
