"""What the balance of an equation's terms says of its solution: boundary layers, waves and poles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classic_pinn.geometry.domains import Box, Domain
from classic_pinn.network.spots import Axis, Layer, Spot
from classic_pinn.problem.conditions import Equation, OnSides
from classic_pinn.problem.operators import POINTWISE, Rule
from classic_pinn.problem.statement import Statement
from classic_pinn.training.scaling import natural_size
from classic_pinn.training.spectrum import FEWEST_CYCLES, Waves
from fpinn.core.arrays import Array

POINTS = 64
HAIR = 1e-9
"""A distance from a side, as a share of the domain, that is far below any boundary layer."""
THIN = 30
"""A layer that is so many times thinner than the domain needs help."""
POLE_ABOVE = 4
"""Coefficients are weighed down to so many times their median, if some reach the square of that."""
MOST_DECAY = 0.3
"""A wave that dies by more than this in a radian is no wave."""


class Shapes(NamedTuple):
    layers: list[Layer]
    waves: Waves


def polynomials(statement: Statement, points: Array, levels: Array) -> Iterator[tuple[int, Array]]:
    """For each equation and field: that field, and the median coefficient of its derivatives (coordinates, order)."""
    problem, region = statement.problem, statement.problem.region
    for formula in (statement.formulas[name] for name in problem.named(Equation)):
        batch = formula.with_stencils({"points": points}, region, Rule())
        slopes = formula.slopes(batch, formula.uniform_values(batch, levels)).in_requests
        highest = max(len(part) for request in formula.requests for part in request.derivative)
        found = np.zeros((len(formula.asks), len(problem.fields), len(region.axes), highest + 1))
        for request, slope in zip(formula.requests, slopes):
            for part in request.derivative if request.operator == POINTWISE else ():
                if len(set(part)) <= 1:
                    columns = part[0] if part else slice(None)
                    typical = np.median(np.nan_to_num(slope[:, :, 0], posinf=0, neginf=0), axis=1)
                    found[:, request.field, columns, len(part)] += typical if part else typical[:, None]
        yield from (pair for equation in found for pair in enumerate(equation))


def own_shapes(statement: Statement, levels: Array) -> Shapes:
    """Along one coordinate, exp(root × x) solves the equation where the fields are at these levels."""
    region, rng, layers, waves = statement.problem.region, np.random.default_rng(0), {}, {}
    inside, terms = region.inside(POINTS, rng), statement.problem.terms.values()
    held = {side for term in terms if isinstance(term, OnSides) for side in region.domain.select(term.on)}
    for column, axis in enumerate(region.axes[: region.dimensions]):
        for _, coefficients in polynomials(statement, inside, levels):
            for root in np.roots(coefficients[column, ::-1]):
                is_wave = (
                    root.imag * axis.length > 2 * np.pi * FEWEST_CYCLES and abs(root.real) < MOST_DECAY * root.imag
                )
                if is_wave and not region.time:
                    waves[column] = float(root.imag)
        for side, edge, sign in zip(_ends(region.domain, column), (axis.low, axis.high), (-1, 1)):
            if side not in held:
                continue
            on_edge = inside.copy()
            on_edge[:, column] = edge - sign * axis.length / THIN**2
            for _, coefficients in polynomials(statement, on_edge, levels):
                roots = np.roots(coefficients[column, ::-1]).real
                if len(roots) > 1 and (steepest := (sign * roots).max()) * axis.length > THIN:
                    layers[column, edge] = Layer(column, edge, float(sign / steepest))
    return Shapes(list(layers.values()), tuple(waves.items()))


def find_axes(statement: Statement) -> list[Axis]:
    """Near such a side, a root grows like one over the distance."""
    region, found = statement.problem.region, []
    points, levels = region.inside(POINTS, np.random.default_rng(0)), np.ones(len(statement.problem.fields))
    for column, axis in enumerate(region.axes[: region.dimensions] if isinstance(region.domain, Box) else ()):
        distance = HAIR * axis.length
        for edge, sign in ((axis.low, 1), (axis.high, -1)):
            near = np.where(np.arange(len(region.axes)) == column, edge + sign * distance, points)
            roots = (np.roots(by_order[column, ::-1]) for _, by_order in polynomials(statement, near, levels))
            if any(len(each) > 1 and np.abs(each).max() * distance > 0.1 for each in roots):
                found.append(Axis(column, edge))
    return found


def _ends(domain: Domain, column: int) -> tuple[str, ...]:
    return domain.ends(column) if isinstance(domain, Box) else ()


class Pole(Spot):
    """Wherever an equation's coefficients are far larger than elsewhere, as 1/r is on an axis. Its residual there is
    weighed down to match, or else it would outweigh all the rest."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        sizes = self._sizes(statement.problem.region.inside(20 * POINTS, np.random.default_rng(0)))
        self._limits = POLE_ABOVE * np.median(sizes, axis=1, keepdims=True)
        self._limits[self._limits == 0] = np.inf
        self.exists = bool((sizes > POLE_ABOVE * self._limits).any())

    def _sizes(self, points: Array) -> Array:
        """(equations, points): of the coefficients, each times the natural size of its derivative."""
        problem, sizes = self._statement.problem, []
        halves = np.ptp(problem.region.bounds, axis=0) / 2
        for formula in (self._statement.formulas[name] for name in problem.named(Equation)):
            batch = formula.with_stencils({"points": points}, problem.region, Rule())
            slopes = zip(formula.requests, formula.slopes(batch, formula.uniform_values(batch, 1.0)).in_requests)
            sizes += [sum(request.operator.gain(slope) * natural_size(request, halves) for request, slope in slopes)]
        return np.nan_to_num(np.vstack(sizes))

    def emphasis(self, points: Array) -> Array:
        return 1 / np.maximum(self._sizes(points) / self._limits, 1).max(axis=0)
