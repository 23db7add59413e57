"""A problem with its terms traced, and what can be read from their form."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from classic_pinn.geometry.surfaces import Surface
from classic_pinn.problem.conditions import Equation, Periodic
from classic_pinn.problem.formula import Formula
from classic_pinn.problem.jumps import Interface, find_surfaces
from classic_pinn.problem.operators import VALUE, Caputo, Request
from classic_pinn.problem.problem import Problem
from fpinn.core.errors import InputError


@dataclass(frozen=True)
class Statement:
    problem: Problem
    """The user's, with a term for each jump in its equations."""
    formulas: dict[str, Formula]
    surfaces: list[Surface]
    """Where the fields may have a kink."""

    @classmethod
    def of(cls, problem: Problem) -> "Statement":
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
        return cls(problem, formulas, surfaces)

    @property
    def equations(self) -> list[list[Request]]:
        """What each residual of each equation depends on."""
        return [asks for name in self.problem.named(Equation) for asks in self.formulas[name].asks]

    @property
    def requests(self) -> list[Request]:
        return [request for formula in self.formulas.values() for request in formula.requests]

    @property
    def time_power(self) -> float:
        """A solution starts like time to the power of the lowest Caputo order."""
        return min((each.operator.order for each in self.requests if isinstance(each.operator, Caputo)), default=1.0)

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
