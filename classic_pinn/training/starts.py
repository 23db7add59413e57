"""Sides of a box whose conditions the initial values do not meet. A diffusion front leaves each of them."""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import NamedTuple, cast

import numpy as np

from classic_pinn.geometry.domains import Box
from classic_pinn.network.spots import Quench, SuddenStart
from classic_pinn.problem.conditions import Dirichlet, Equation, Initial, OnSides, Points, with_normals
from classic_pinn.problem.fractional import Caputo
from classic_pinn.problem.operators import POINTWISE, VALUE, Partial, Request, Rule
from classic_pinn.problem.statement import Statement
from classic_pinn.training.balance import POINTS, polynomials
from classic_pinn.training.corners import LEAST_JUMP
from classic_pinn.training.scaling import natural_size
from fpinn.core.arrays import Array

STEP = 1e-4
"""Of a difference, as a share of half the region: about the fourth root of the rounding error."""


class _Front(NamedTuple):
    column: int
    end: int
    """0 or 1, for the coordinate's low or high one."""
    points: Array
    fields: set[int]
    integrals: int
    """As in `Quench`."""


def find_sudden_starts(statement: Statement) -> list[SuddenStart]:
    region, clock = statement.problem.region, len(statement.problem.region.axes) - 1
    if not (onset := statement.onsets.get(clock)) or onset.has_ramp:
        return []
    ends = dict.fromkeys((front.column, front.end) for front in _fronts(statement))
    sides = tuple((k, float(region.bounds[end, k]), (1 - 2 * end) * region.axes[k].length) for k, end in ends)
    return [SuddenStart(clock, region.axes[clock].low, region.axes[clock].length, sides)] if sides else []


def find_quenches(statement: Statement) -> list[Quench]:
    region, found = statement.problem.region, []
    clock, time = len(region.axes) - 1, region.axes[-1]
    for column, is_high, points, fields, integrals in _fronts(statement):
        axis, count = region.axes[column], len(statement.problem.fields)
        levels = [np.mean(_initial(statement, k, points)) if k in fields else 1.0 for k in range(count)]
        for field, by_order in polynomials(statement, points, np.array(levels)):
            is_diffusion = field in fields and by_order.shape[1] == 3 and not by_order[clock, 2]
            if is_diffusion and by_order[clock, 1] * by_order[column, 2] < 0:
                diffusivity = float(-by_order[column, 2] / by_order[clock, 1])
                depth = min(axis.length, sqrt(4 * diffusivity * time.length))
                edge, depth = (axis.high, -depth) if is_high else (axis.low, depth)
                found.append(Quench(column, edge, depth, clock, time.low, diffusivity, integrals))
    return list(dict.fromkeys(found))


def _fronts(statement: Statement) -> Iterator[_Front]:
    problem, region = statement.problem, statement.problem.region
    for index, side in enumerate(region.domain.sides() if region.time and isinstance(region.domain, Box) else ()):
        points, normals = region.on_boundary(POINTS, np.random.default_rng(0), side)
        points[:, -1], (column, end) = region.bounds[0, -1], divmod(index, 2)
        for name in problem.named(OnSides):
            term, requests = cast(OnSides, problem.terms[name]), statement.formulas[name].requests
            if not (holds := term.holds(region, side, points)).any():
                continue
            drawn, fields = with_normals(region, points[holds], normals[holds]), {each.field for each in requests}
            if _is_missed(statement, name, drawn, {}):
                yield _Front(column, end, points, fields, int(any(each.derivative != VALUE for each in requests)))
            elif isinstance(term, Dirichlet) and _rate_jumps(statement, name, drawn):
                yield _Front(column, end, points, fields, 2)


def _rate_jumps(statement: Statement, name: str, drawn: Points) -> bool:
    """Whether an equation would move a field at the start otherwise than this `Dirichlet` condition does."""
    region, formula = statement.problem.region, statement.formulas[name]
    step = STEP**2 * region.axes[-1].length
    later = drawn | {"points": drawn["points"] + step * np.eye(len(region.axes))[-1]}
    rates = {formula.requests[0].field: (formula.at_zero(drawn, region) - formula.at_zero(later, region))[0] / step}
    return any(_is_missed(statement, equation, drawn, rates) for equation in statement.problem.named(Equation))


def _is_missed(statement: Statement, name: str, drawn: Points, rates: Mapping[int, Array]) -> bool:
    """Whether a term fails for the initial values, with these rates of change of some fields. False if unknown."""
    region, formula = statement.problem.region, statement.formulas[name]
    batch, halves = formula.with_stencils(drawn, region, Rule()), np.ptp(region.bounds, axis=0) / 2
    everywhere = np.vstack([drawn["points"], region.at_time(region.axes[-1].low, POINTS, np.random.default_rng(0))])
    values, sizes = [], []
    for request, blank in zip(formula.requests, formula.uniform_values(batch, 0.0)):
        values.append(blank + _requested(statement, request, drawn["points"], rates)[:, None])
        start = np.nan_to_num(_initial(statement, request.field, everywhere))
        sizes.append((np.ptp(start) + 1e-6 * np.abs(start).max()) * natural_size(request, halves))
    found = formula.slopes(batch, values)
    allowed = LEAST_JUMP * sum(np.abs(slope).sum(axis=2) * size for slope, size in zip(found.in_requests, sizes))
    return bool((np.abs(found.residuals) > allowed).any())


def _requested(statement: Statement, request: Request, points: Array, rates: Mapping[int, Array]) -> Array:
    """NaN where the initial values and the rates do not tell."""
    clock, unknown = points.shape[1] - 1, np.full(len(points), np.nan)
    if request.derivative == ((clock,),) and request.operator == POINTWISE:
        return rates.get(request.field, unknown)
    is_plain = request.operator == POINTWISE or isinstance(request.operator, Caputo)
    if not is_plain or request.order([clock]) or request.order(range(clock)) > 2:
        return unknown
    return np.sum([_initial(statement, request.field, points, part) for part in request.derivative], axis=0)


def _initial(statement: Statement, field: int, points: Array, part: Partial = ()) -> Array:
    """A field's initial values, or a derivative of them. NaN if it has none."""
    problem, region = statement.problem, statement.problem.region
    if part:
        step = STEP * region.axes[part[0]].length / 2 * np.eye(len(region.axes))[part[0]]
        ahead, behind = (_initial(statement, field, points + move, part[1:]) for move in (step, -step))
        return (ahead - behind) / (2 * step.sum())
    for name, term in problem.terms.items():
        if isinstance(term, Initial) and term.field == problem.fields[field]:
            return -statement.formulas[name].at_zero({"points": points}, region)[0]
    return np.full(len(points), np.nan)
