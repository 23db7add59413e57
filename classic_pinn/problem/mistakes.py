"""Mistakes in a problem's conditions, which training would turn into a meaningless answer.

Only what is certainly wrong is refused. What slips through is left to the estimate of the error.
"""

from itertools import combinations

import numpy as np

from classic_pinn.geometry.domains import Box
from classic_pinn.problem.conditions import (
    Data,
    Dirichlet,
    Equation,
    Initial,
    Mean,
    Neumann,
    OnSides,
    Periodic,
    with_normals,
)
from classic_pinn.problem.operators import POINTWISE, Integral, Rule
from classic_pinn.problem.statement import Statement
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError

SIDE_POINTS = 200
BARE_SHARE = 0.03
"""A side lacks a condition if more than this share of it has none. Users' tests may leave out an edge or a corner."""
VANISHED = 1e-9
"""A coefficient this much smaller than inside the domain is zero."""


def refuse_mistakes(statement: Statement) -> None:
    problem = statement.problem
    sides = {side: _Side(statement, side) for side in problem.region.domain.sides()}
    sides = {name: side for name, side in sides.items() if len(side.points)}
    _refuse_contradictions(statement, sides)
    if problem.named(Data):  # Readings can take the place of any condition or equation.
        return
    _require_equations(statement)
    _require_starts(statement)
    _require_sides(statement, sides)
    _require_something_to_fit(statement, sides)


class _Side:
    """Points on one side, and the conditions that hold at each."""

    def __init__(self, statement: Statement, name: str) -> None:
        problem, region = statement.problem, statement.problem.region
        self.points, self.normals = region.on_boundary(SIDE_POINTS, np.random.default_rng(0), name)
        self.holds: dict[str, Array] = {}
        for label, term in problem.terms.items():
            if isinstance(term, OnSides):
                self.holds[label] = term.holds(region, name, self.points)
            elif isinstance(term, Periodic):
                column = region.coordinates.index(term.coordinate)
                low, high = (np.isclose(self.points[:, column], end, 1e-12, 0) for end in region.bounds[:, column])
                self.holds[label] = low | high
        self.counts = np.zeros(len(self.points))
        """Of conditions. A periodic one is shared by two sides."""
        for label, holds in self.holds.items():
            self.counts += (
                holds * len(statement.formulas[label].asks) / (1 + isinstance(problem.terms[label], Periodic))
            )


def _require_equations(statement: Statement) -> None:
    problem = statement.problem
    # Conditions alone can decide a field of fewer coordinates, like the shape of a boundary flux.
    fields = [field for field in problem.fields if problem.depends_on[field] == problem.region.coordinates]
    if (count := len(statement.equations)) < len(fields):
        raise InputError(
            f"There are {len(fields)} fields ({', '.join(fields)}) but only {count} equation{'s' * (count > 1)}. "
            "Return a list with a residual for each field, or add Data from which the others can be found."
        )


def _starts(statement: Statement) -> int:
    return len(statement.problem.named(Initial))


def _require_starts(statement: Statement) -> None:
    problem, clock = statement.problem, statement.problem.region.clock
    if not problem.region.time or clock is None:
        return
    # A side's condition that reads the fields at other times could close the problem too.
    if _starts(statement) >= statement.freedom([clock]) or _has_integrals(statement):
        return
    given = [request for name in problem.named(Initial) for request in statement.formulas[name].requests]
    stated = {(request.field, request.order([clock])) for request in given}
    missing = [
        f"Initial('{field}{'_' * (order > 0)}{'t' * order}', …)"
        for index, (field, highest) in enumerate(zip(problem.fields, statement.orders([clock]).max(axis=0)))
        for order in range(highest)
        if (index, order) not in stated
    ]
    what = "velocity" if all("_t'" in name for name in missing) else "condition"
    raise InputError(f"An initial {what} is missing, so the solution is not unique. Add {' and '.join(missing)}.")


def _has_integrals(statement: Statement) -> bool:
    conditions = (formula for name, formula in statement.formulas.items() if name in statement.problem.named(OnSides))
    return any(isinstance(operator, Integral) for formula in conditions for operator in formula.operators)


def _require_sides(statement: Statement, sides: dict[str, _Side]) -> None:
    region = statement.problem.region
    others = len(statement.problem.named(Mean)) + _starts(statement) * (not region.time)
    for name, side in sides.items():
        bare = side.counts == 0
        if bare.mean() <= BARE_SHARE or not _needs_condition(statement, side, bare):
            continue
        advice = ""
        if isinstance(region.domain, Box):
            column = list(sides).index(name) // 2
            both = sum(sides[end].counts.min() for end in region.domain.ends(column))
            if both + others >= statement.freedom([column]):
                continue  # All conditions are at the other end, as when time is a coordinate of the box.
            if not both and region.dimensions > 1:
                axis = region.axes[column]
                advice = (
                    f" If {axis.name} is a parameter, move it to parameters={{'{axis.name}': {(axis.low, axis.high)}}}."
                )
        part = "The side" if bare.all() else "Part of the side"
        raise InputError(
            f"{part} '{name}' has no condition, so the solution is not unique. For an insulated or free side, add "
            f"Neumann(field, 0, on='{name}').{advice}"
        )
    is_steady_line = region.dimensions == 1 and not region.time
    if is_steady_line and (statement.onsets or all(_is_regular(statement, side) for side in sides.values())):
        given, needed = int(sum(side.counts.max() for side in sides.values())) + others, statement.freedom([0])
        if given < needed:
            raise InputError(f"These equations need {needed} condition{'s' * (needed > 1)} in all, but have {given}.")


def _top_coefficients(statement: Statement, points: Array, normals: Array, least_order: int) -> Array:
    """The size of the coefficients of the equations' highest derivatives along the normals. NaN at a pole."""
    problem, total = statement.problem, np.zeros(len(points))
    space = range(problem.region.dimensions)
    top = max(statement.orders(space).max(), least_order)
    for formula in (statement.formulas[name] for name in problem.named(Equation)):
        batch = formula.with_stencils({"points": points}, problem.region, Rule())
        slopes = formula.slopes(batch, [zeros + 0.7 for zeros in formula.uniform_values(batch, 0.0)])
        total += np.where(np.isfinite(slopes.residuals).all(axis=0), 0, np.nan)
        for request, slope in zip(formula.requests, slopes.in_requests):
            parts = [part for part in request.derivative if len(part) == top and set(part) <= set(space)]
            if request.operator == POINTWISE:
                total += np.abs(slope).sum(axis=(0, 2)) * sum(np.abs(normals[:, part].prod(axis=1)) for part in parts)
    return total


def _is_regular(statement: Statement, side: _Side, least_order: int = 1, rows: Array | slice = slice(None)) -> bool:
    """Where an equation is singular, as on a cylinder's axis, staying finite takes the place of a condition."""
    points, normals = side.points[rows], side.normals[rows]
    inside = statement.problem.region.inside(len(points), np.random.default_rng(0))
    with np.errstate(all="ignore"):
        here = _top_coefficients(statement, points, normals, least_order)
        usual = _top_coefficients(statement, inside, normals[: len(inside)], least_order)
        return bool(np.mean(here > VANISHED * np.median(usual)) > 0.5)


def _needs_condition(statement: Statement, side: _Side, rows: Array) -> bool:
    """An equation of the first order needs none where the flow leaves."""
    return _is_regular(statement, side, 2, rows)


def _require_something_to_fit(statement: Statement, sides: dict[str, _Side]) -> None:
    """An unknown needs readings, or else one condition more than the equations do, as an eigenvalue has."""
    problem, region = statement.problem, statement.problem.region
    if not problem.unknowns or problem.named(Mean) or _has_integrals(statement):
        return
    spare_starts = _starts(statement) - (statement.freedom([len(region.axes) - 1]) if region.time else 0)
    on_sides = 2 * np.mean([side.counts.max() for side in sides.values()]) if sides else 0
    spare_equations = len(statement.equations) - len(problem.fields)
    regular = region.dimensions > 1 or all(_is_regular(statement, side) for side in sides.values())
    if regular and spare_starts + spare_equations + on_sides - statement.freedom(range(region.dimensions)) <= 0:
        raise InputError(
            f"Nothing decides the unknown '{next(iter(problem.unknowns))}': the conditions can be met with any value "
            "of it. Add readings with Data, or one more condition."
        )


def _refuse_contradictions(statement: Statement, sides: dict[str, _Side]) -> None:
    problem, region = statement.problem, statement.problem.region
    for kind in (Dirichlet, Neumann, Initial, Mean):
        for first, second in combinations(problem.named(kind), 2):
            formulas = statement.formulas[first], statement.formulas[second]
            if set(formulas[0].requests) != set(formulas[1].requests) or formulas[0].unknowns | formulas[1].unknowns:
                continue
            if kind in (Initial, Mean):
                shared = [problem.draw(first, SIDE_POINTS, np.random.default_rng(0))]
            else:
                overlaps = [(side, side.holds[first] & side.holds[second]) for side in sides.values()]
                shared = [with_normals(region, s.points[rows], s.normals[rows]) for s, rows in overlaps if rows.any()]
            for drawn in shared:
                one, other = (0.0 - formula.at_zero(drawn, region)[0] for formula in formulas)
                if np.abs(one - other).max() > 1e-6 * np.abs([one, other]).max() + 1e-14:
                    row = np.abs(one - other).argmax()
                    place = ", ".join(f"{name} = {x:.3g}" for name, x in zip(region.coordinates, drawn["points"][row]))
                    raise InputError(
                        f"'{first}' and '{second}' contradict each other: at {place} they ask for {one[row]:.4g} and "
                        f"{other[row]:.4g}. A condition without on= holds on every side."
                    )
