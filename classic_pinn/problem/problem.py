"""A problem: where it lives, its fields, its equations and its conditions."""

import copy
import itertools
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from classic_pinn.geometry.domains import MOST_COORDINATES, Domain, Point, require_span
from classic_pinn.geometry.region import Region
from classic_pinn.problem.conditions import Equation, Points, Term
from classic_pinn.problem.edges import EdgeOrders
from classic_pinn.problem.state import NEEDS_TIME, State
from fpinn.core.errors import InputError, naming, require_choice, require_range

HISTORY_COLUMNS = ("loss", "error", "stage", "iteration", "seconds", "training")
"""The history has a column for each term beside these, so no term may have their names."""
MOST_WEIGHT = 1e100
"""Any that cannot overflow a loss."""


class Problem:
    """
    Args:
        domain: a `Box`, `Interval`, `Disc` or `Polygon`, a difference or union of them, or None for time alone.
        fields: the names of the functions to find.
        equations: functions of a `State` that return a residual, or several.
        conditions: boundary, initial and periodic conditions, and data.
        time: (start, end) of the coordinate t, for a transient problem.
        unknowns: constants to find, with first guesses.
        parameters: further coordinates with their ranges. One network then solves the problem for all their values.
        depends_on: the coordinates of each field that does not depend on all, like {"k": ["x"]}.
    """

    def __init__(
        self,
        domain: Domain | None,
        fields: str | Sequence[str],
        equations: Callable[[State], Any] | Sequence[Callable[[State], Any] | Equation],
        conditions: Sequence[Term],
        time: tuple[float, float] | None = None,
        unknowns: Mapping[str, float] | None = None,
        *,
        parameters: Mapping[str, tuple[float, float]] | None = None,
        depends_on: Mapping[str, str | Sequence[str]] | None = None,
    ) -> None:
        self.region = _region(domain, time, parameters or {})
        self.fields = (fields,) if isinstance(fields, str) else tuple(fields)
        self.unknowns = {name: float(guess) for name, guess in (unknowns or {}).items()}
        self._require_plain_names()
        self.edge_orders: EdgeOrders = {}
        """Known only once the equations are traced."""
        self.depends_on = dict.fromkeys(self.fields, self.region.coordinates)
        for field, given in (depends_on or {}).items():
            self.depends_on[field] = self._coordinates_of(field, [given] if isinstance(given, str) else given)
        functions = [equations] if callable(equations) or isinstance(equations, Equation) else list(equations)
        if isinstance(conditions, Term):
            raise InputError(f"conditions: put them in a list, even one alone: [{type(conditions).__name__}(…)].")
        are_terms = all(isinstance(term, Term) for term in conditions)
        if not functions or not are_terms or not all(callable(f) or isinstance(f, Equation) for f in functions):
            raise InputError("A problem needs an equation, and a list of conditions such as [Dirichlet('u', 0)].")
        self.terms: dict[str, Term] = {}
        for term in (*(given if isinstance(given, Equation) else Equation(given) for given in functions), *conditions):
            self._add(term)

    def _require_plain_names(self) -> None:
        names = [*self.region.coordinates, *self.fields, *self.unknowns]
        drawn = {"points", "measured", *(f"n_{name}" for name in self.region.domain.coordinates)}
        for name in names:
            is_reserved = name in drawn and name not in self.fields
            if not name.isidentifier() or name[0] == "_" or names.count(name) > 1 or is_reserved:
                raise InputError(f"'{name}' cannot be a name here: it is used twice, reserved, or not a plain word.")

    def _coordinates_of(self, field: str, names: Sequence[str]) -> tuple[str, ...]:
        require_choice("depends_on", field, self.fields)
        if not names:
            raise InputError(f"depends_on: '{field}' has no coordinates. List a constant in unknowns= instead.")
        for name in names:
            require_choice("coordinate", name, self.region.coordinates)
        return tuple(name for name in self.region.coordinates if name in names)

    def _add(self, term: Term) -> None:
        labels = chain([term.label], (f"{term.label} {number}" for number in itertools.count(2)))
        name = next(label for label in labels if label not in self.terms and label not in HISTORY_COLUMNS)
        require_range(f"The weight of '{name}'", term.weight, 0, MOST_WEIGHT)
        self.terms[name] = term

    def changed(
        self, region: Region | None = None, without: Sequence[str] = (), more: Sequence[Term] = ()
    ) -> "Problem":
        """A copy on a part of its region, or with other terms."""
        other = copy.copy(self)
        other.region = region or self.region
        other.terms = {name: term for name, term in self.terms.items() if name not in without}
        for term in more:
            other._add(term)
        return other

    def named(self, kind: type) -> list[str]:
        """The names of its terms of one kind."""
        return [name for name, term in self.terms.items() if isinstance(term, kind)]

    def draw(self, name: str, count: int, rng: np.random.Generator) -> Points:
        with naming(f"'{name}'"):
            drawn = self.terms[name].draw(self.region, count, rng)
            if not len(drawn["points"]):
                raise InputError("selects no points. Check its sides and its `where`.")
        return drawn


def _region(
    domain: Domain | None, time: tuple[float, float] | None, parameters: Mapping[str, tuple[float, float]]
) -> Region:
    if time is not None and not (np.shape(time) == (2,) and -np.inf < time[0] < time[1] < np.inf):
        raise InputError("time: give it as (start, end), with start < end.")
    if domain is None and time is None:
        raise InputError("A problem without a domain needs a time=(start, end).")
    if domain is not None and not isinstance(domain, Domain):
        raise InputError("domain: give an Interval, Box, Disc or Polygon, or None for equations in time alone.")
    if domain is not None and time is not None and "t" in domain.coordinates:
        raise InputError(f"t is both in the domain and the time. {NEEDS_TIME}")
    for name, ends in parameters.items():
        require_span(name, ends)
    ranges = {name: (float(low), float(high)) for name, (low, high) in parameters.items()}
    region = Region(domain or Point(), None if time is None else (float(time[0]), float(time[1])), ranges)
    if region.dimensions + len(ranges) > MOST_COORDINATES:
        raise InputError(f"A problem has at most {MOST_COORDINATES} coordinates and parameters beside its time.")
    return region
