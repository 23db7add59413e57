"""What the balance of an equation's terms says of its solution: boundary layers, waves and diffusion fronts."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple, cast

import numpy as np

from classic_pinn.geometry.domains import Box, Domain
from classic_pinn.network.spots import Axis, Layer, Quench, Spot
from classic_pinn.problem.conditions import Equation, Initial, OnSides, with_normals
from classic_pinn.problem.operators import POINTWISE, VALUE, Rule
from classic_pinn.problem.statement import Statement
from classic_pinn.training.corners import LEAST_JUMP
from classic_pinn.training.scaling import natural_size
from classic_pinn.training.spectrum import FEWEST_CYCLES, Waves
from fpinn.core.arrays import Array

POINTS = 64
SLOPE_STEP = 1e-6
"""Of a difference, as a share of half the domain."""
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


def _polynomials(statement: Statement, points: Array, levels: Array) -> Iterator[tuple[int, Array]]:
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
        for _, coefficients in _polynomials(statement, inside, levels):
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
            for _, coefficients in _polynomials(statement, on_edge, levels):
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
            roots = (np.roots(by_order[column, ::-1]) for _, by_order in _polynomials(statement, near, levels))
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


def find_quenches(statement: Statement) -> list[Quench]:
    """The sides of a box whose condition a diffusing field does not meet at the start."""
    problem, region, found = statement.problem, statement.problem.region, []
    if not region.time or not isinstance(region.domain, Box):
        return []
    clock, (start, end) = len(region.axes) - 1, region.time
    for index, side in enumerate(region.domain.sides()):
        points, normals = region.on_boundary(POINTS, np.random.default_rng(0), side)
        points[:, clock], (column, is_high) = start, divmod(index, 2)
        axis = region.axes[column]
        for name in problem.named(OnSides):
            holds = cast(OnSides, problem.terms[name]).holds(region, side, points)
            if not holds.any() or not (levels := _unmet_start(statement, name, points[holds], normals[holds])):
                continue
            in_flux = any(request.derivative != VALUE for request in statement.formulas[name].requests)
            for field, by_order in _polynomials(
                statement, points, np.array([levels.get(k, 1.0) for k in range(len(problem.fields))])
            ):
                is_diffusion = field in levels and by_order.shape[1] == 3 and not by_order[clock, 2]
                if is_diffusion and by_order[clock, 1] * by_order[column, 2] < 0:
                    diffusivity = float(-by_order[column, 2] / by_order[clock, 1])
                    depth = min(axis.length, sqrt(4 * diffusivity * (end - start)))
                    edge, depth = (axis.high, -depth) if is_high else (axis.low, depth)
                    found.append(Quench(column, edge, depth, clock, start, diffusivity, in_flux))
    return list(dict.fromkeys(found))


def _unmet_start(statement: Statement, name: str, points: Array, normals: Array) -> dict[int, float]:
    """If the initial values miss a side's condition: those of the fields in it, by their indices."""
    problem, region, formula = statement.problem, statement.problem.region, statement.formulas[name]
    starts = {term.field: label for label, term in problem.terms.items() if isinstance(term, Initial)}
    halves, inside = np.ptp(region.bounds, axis=0) / 2, region.inside(POINTS, np.random.default_rng(0))
    inside[:, -1], values, natural, levels = points[0, -1], [], [], {}
    for request in formula.requests:
        label, (part, *others) = starts.get(problem.fields[request.field]), request.derivative
        if not label or others or len(part) > 1 or request.operator != POINTWISE or len(halves) - 1 in part:
            return {}

        def start(at: Array, label: str = label) -> Array:
            return -statement.formulas[label].at_zero({"points": at}, region)[0]

        step = SLOPE_STEP * halves * np.isin(range(len(halves)), part)
        values.append((start(points + step) - start(points - step)) / (2 * step.sum()) if part else start(points))
        size = np.ptp(np.r_[start(inside), start(points)]) + 1e-6 * np.abs(start(inside)).max()
        natural.append(size * natural_size(request, halves))
        levels[request.field] = float(np.mean(start(points)))
    batch = formula.with_stencils(with_normals(region, points, normals), region, Rule())
    found = formula.slopes(batch, [value[:, None] for value in values])
    allowed = LEAST_JUMP * sum(np.abs(slope[:, :, 0]) * size for slope, size in zip(found.in_requests, natural))
    return levels if (np.abs(found.residuals) > allowed).any() else {}
