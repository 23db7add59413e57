"""A problem with its terms traced, and what can be read from their form."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from classic_pinn.geometry.surfaces import Surface
from classic_pinn.problem.conditions import Dirichlet, Equation, OnSides, Periodic
from classic_pinn.problem.formula import Formula
from classic_pinn.problem.fractional import Caputo, Fractional, FractionalLaplacian
from classic_pinn.problem.jumps import Interface, find_surfaces
from classic_pinn.problem.operators import POINTWISE, VALUE, Onset, Request
from classic_pinn.problem.problem import Problem
from fpinn.core.errors import InputError


@dataclass(frozen=True)
class Statement:
    problem: Problem
    """The user's, with a term for each jump in its equations."""
    formulas: dict[str, Formula]
    surfaces: list[Surface]
    """Where the fields may have a kink."""
    given: Problem
    """The user's own."""

    @classmethod
    def of(cls, problem: Problem) -> "Statement":
        given, formulas = problem, {name: Formula(problem, name) for name in problem.terms}
        if edge_orders := _edge_orders(problem, formulas):
            problem = problem.changed(without=_met_at_edges(problem, formulas, edge_orders))
            problem.edge_orders = edge_orders
            formulas = {name: Formula(problem, name) for name in problem.terms}
        used = {problem.fields[request.field] for formula in formulas.values() for request in formula.requests}
        used |= {name for formula in formulas.values() for name in formula.unknowns}
        for name in (*problem.fields, *problem.unknowns):
            if name not in used:
                raise InputError(f"'{name}' is in no equation or condition, so nothing would decide it.")
        surfaces = find_surfaces(problem, formulas)
        for equation in [problem.terms[name] for name in problem.named(Equation)]:
            for surface in surfaces:
                longer = problem.changed(more=[Interface(equation, surface, name="interface")])
                formula = Formula(longer, list(longer.terms)[-1])
                if formula.asks:  # Equations of the first order ask for nothing but continuity.
                    problem, formulas[formula.name] = longer, formula
        return cls(problem, formulas, surfaces, given)

    @property
    def equations(self) -> list[list[Request]]:
        """What each residual of each equation depends on."""
        return [asks for name in self.problem.named(Equation) for asks in self.formulas[name].asks]

    @property
    def requests(self) -> list[Request]:
        return [request for formula in self.formulas.values() for request in formula.requests]

    @property
    def onsets(self) -> dict[int, Onset]:
        """By column. The highest derivative along it sets the power, but up to the first the lowest does."""
        found, asked = {}, [request for asks in self.equations for request in asks]
        for column in range(len(self.problem.region.axes)):
            operators = [r.operator for r in asked if isinstance(r.operator, Caputo) and r.operator.column == column]
            highest = self.orders([column]).max()
            if leading := [operator for operator in operators if operator.limits[1] == highest]:
                chosen = (min if highest == 1 else max)(leading, key=lambda operator: operator.order)
                is_time = self.problem.region.coordinates[column] == "t"
                found[column] = Onset(chosen.order, not chosen.unknown, has_ramp=highest > 1 or not is_time)
        return found

    @property
    def unknown_orders(self) -> dict[str, Fractional]:
        """By the unknown's name: an operator of which it is the order."""
        operators = (request.operator for request in self.requests)
        return {each.unknown: each for each in operators if isinstance(each, Fractional) and each.unknown}

    def orders(self, columns: Collection[int]) -> np.ndarray:
        """(equations, fields): the highest derivative in these coordinates, or -1 where a field is absent."""
        orders = np.full((len(self.equations), len(self.problem.fields)), -1)
        for row, asks in zip(orders, self.equations):
            for request in asks:
                row[request.field] = max(row[request.field], request.order(columns))
        return orders

    def freedom(self, columns: Collection[int]) -> int:
        """How many conditions the equations need along these coordinates.

        Each equation is paired with one field so that the orders add up to the most (Pryce, BIT 41, 2001).
        """
        orders = self.orders(columns)
        chosen = linear_sum_assignment(np.where(orders < 0, -orders.size * 100, orders), maximize=True)
        return int(orders[chosen].clip(min=0).sum())

    @property
    def floating(self) -> list[str]:
        """The fields that appear only in derivatives, so that any constant could be added to them."""
        periodic = self.problem.named(Periodic) + self.problem.named(Interface)
        requests = [each for name in self.formulas if name not in periodic for each in self.formulas[name].requests]
        held = {request.field for request in requests if request.derivative == VALUE}
        return [field for index, field in enumerate(self.problem.fields) if index not in held]


def _edge_orders(problem: Problem, formulas: dict[str, Formula]) -> dict[str, float | str]:
    """The highest derivative in space decides how a field meets the boundary."""
    requests, found = [request for formula in formulas.values() for request in formula.requests], {}
    for index, field in enumerate(problem.fields):
        asked = [request for request in requests if request.field == index]
        if laplacians := [each.operator for each in asked if isinstance(each.operator, FractionalLaplacian)]:
            highest = max(laplacians, key=lambda operator: operator.order)
            space = range(problem.region.dimensions)
            is_local = any(each.operator == POINTWISE and each.order(space) > 1 for each in asked)
            found[field] = 2.0 if is_local else highest.unknown or highest.order
    return found


def _met_at_edges(problem: Problem, formulas: dict[str, Formula], fields: Collection[str]) -> list[str]:
    """The conditions that only say that such a field is zero on the boundary. It can meet no others."""
    met = []
    for name, term in problem.terms.items():
        formula = formulas[name]
        is_held = isinstance(term, OnSides | Periodic) or getattr(term, "exact", False)
        if is_held and all(problem.fields[request.field] in fields for request in formula.requests):
            drawn = problem.draw(name, 50, np.random.default_rng(0))
            if not isinstance(term, Dirichlet) or np.abs(formula.at_zero(drawn, problem.region)).max() > 1e-12:
                raise InputError(
                    f"'{name}': under a fractional Laplacian a field is zero on the boundary and beyond. It takes no "
                    "other condition there, and none with exact=True."
                )
            met.append(name)
    return met
