"""What an equation is given: coordinates, fields and their derivatives, by name."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Any, NamedTuple, Protocol, cast

from classic_pinn.geometry.coordinates import Role, with_role
from classic_pinn.geometry.domains import Box, Disc
from classic_pinn.geometry.region import Region
from classic_pinn.problem.edges import EdgeOrders, edge_factor
from classic_pinn.problem.fractional import Caputo, Fractional, FractionalLaplacian
from classic_pinn.problem.operators import POINTWISE, VALUE, Derivative, Integral, Operator, Request, Stencil
from fpinn.core.arrays import Tensor
from fpinn.core.backend import DTYPE, tf
from fpinn.core.errors import InputError, require_choice, suggest

Quantity = str | Tensor
"""A field's name, or any expression of the state."""
NEEDS_TIME = "Give the problem a time=(start, end), and no coordinate t in its domain, which may be None."

ORDER_STEP, ORDER_MARGIN = 0.02, 0.05
"""An operator of unknown order is evaluated at its guess, and so far to either side. The guess is
kept this margin away from the orders at which an operator changes its kind."""


class Orders(NamedTuple):
    """What fractional derivatives need to know of the problem."""

    guesses: Mapping[str, float] = {}
    at_edges: EdgeOrders = {}


class Source(Protocol):
    """Knows the fields. Its tensors have the points along their last axis."""

    def values(self, request: Request) -> Tensor:
        """(points,), or (each, points) at the places of a stencil."""

    def stencil(self, operator: Operator) -> Stencil:
        """Transposed: (coordinates, each, points) and (each, points)."""


class NeedsGraph(Exception):
    """An expression can be differentiated only inside a `tf.function`."""


class Flux(NamedTuple):
    """A derivative that an equation took of an expression, along one coordinate."""

    derivative: Tensor
    expression: Tensor
    column: int


class State:
    """`s.x`, `s.u`, `s.u_t`, `s.u_xy`, an unknown `s.k`, and on a boundary the normal's `s.n_x`.

    Each is a tensor with one value for each point. A user's name hides a method of the same name, so that a
    coordinate may be called d. The library therefore calls methods as `State.d(s, …)`.
    """

    def __init__(
        self,
        region: Region,
        fields: Sequence[str],
        given: Mapping[str, Tensor],
        source: Source,
        orders: Orders | None = None,
        operator: Operator = POINTWISE,
    ) -> None:
        """`given` holds the coordinates and other values by name. The fields are those at the operator's places."""
        self._region, self._fields, self._given = region, list(fields), dict(given)
        self._source, self._orders, self._operator = source, orders or Orders(), operator
        self._asked: dict[Request, Tensor] = {}
        self._fluxes: list[Flux] = []

    def __getattribute__(self, name: str) -> Any:
        is_users = not name.startswith("_") and (name in self._given or name in self._fields or name not in vars(State))
        return self[name] if is_users else super().__getattribute__(name)

    def __getitem__(self, name: str) -> Tensor:
        derivative = self._spelled(name)
        if derivative and name in self._given:
            raise InputError(
                f"'{name}' has two meanings here, one of them from the field {derivative[0]}. Rename that."
            )
        if derivative:
            return State.d(self, *derivative)
        if name in self._given:
            return self._given[name]
        coordinates = self._region.coordinates
        if "t" not in coordinates and (name == "t" or self._spelled(name, "t")):
            raise InputError(f"a steady problem has no '{name}'. Give the problem a time=(start, end).")
        known = [*self._given, *self._fields, *(f"{f}_{c}" for f in self._fields for c in coordinates)]
        raise InputError(f"'{name}' is not a coordinate, field, derivative or unknown here. {suggest(name, known)}")

    def _spelled(self, name: str, *more_coordinates: str) -> list[str]:
        """The field and the coordinates that a name like u_xy spells. Empty if it spells none."""
        letters = "|".join(sorted([*self._region.coordinates, *more_coordinates], key=len, reverse=True))
        for field in sorted(self._fields, key=len, reverse=True):
            if re.fullmatch(rf"{field}(_(?:_?(?:{letters}))+)?", name):
                return [field, *re.findall(letters, name[len(field) :])]
        return []

    def _column(self, coordinate: str) -> int:
        require_choice("coordinate", coordinate, self._region.coordinates)
        return self._region.coordinates.index(coordinate)

    def _space(self) -> list[str]:
        if not self._region.dimensions:
            raise InputError("equations in time alone have no derivatives in space.")
        return list(self._region.domain.coordinates)

    def _ask(self, field: str, derivative: Derivative) -> Tensor:
        require_choice("field", field, self._fields)
        request = Request(self._fields.index(field), derivative, self._operator)
        if request not in self._asked:
            self._asked[request] = self._source.values(request)
        return self._asked[request]

    def _at(self, operator: Operator) -> tuple["State", Tensor]:
        """The state at an operator's places, with tensors of the shape (each, points), and their weights."""
        if self._operator.is_quadrature:
            raise InputError("an integral cannot hold another. Make the inner one a field with its own equation.")
        places, weights = self._source.stencil(operator)
        given = self._given | {name: places[index] for index, name in enumerate(self._region.coordinates)}
        return State(self._region, self._fields, given, self._source, self._orders, operator), weights

    def _sum(self, operator: Operator, function: Callable[["State"], Tensor]) -> Tensor:
        inner, weights = self._at(operator)
        total = tf.reduce_sum(weights * function(inner), 0)
        self._asked |= inner._asked
        return total

    def _fractional(self, operator: Fractional, function: Callable[["State"], Tensor]) -> Tensor:
        """With an unknown order, it is the parabola through the sums for three orders around the guess."""
        if not operator.unknown:
            return self._sum(operator, function)
        inner, sums = self._at(operator)[0], []
        for shift in (-ORDER_STEP, 0.0, ORDER_STEP):
            inner._given[operator.unknown] = operator.order + shift
            weights = self._source.stencil(replace(operator, shift=shift)).weights
            sums.append(tf.reduce_sum(weights * function(inner), 0))
        self._asked |= inner._asked
        (below, middle, above), z = sums, (self._given[operator.unknown] - operator.order) / ORDER_STEP
        return middle + z * (above - below) / 2 + z * z * (above + below - 2 * middle) / 2

    def _along(self, expression: Tensor, column: int) -> Tensor:
        """The chain rule: an expression changes with the coordinate, and with all that it asked of the fields."""
        if tf.executing_eagerly():
            raise NeedsGraph
        coordinate, asked = self._given[self._region.coordinates[column]], dict(self._asked)
        expression = tf.convert_to_tensor(expression, DTYPE) + tf.zeros_like(coordinate)
        direct, *slopes = tf.gradients(expression, [coordinate, *asked.values()])
        parts = [tf.zeros_like(coordinate) if direct is None else direct]
        for request, slope in zip(asked, slopes):
            if slope is None:
                continue
            if request.operator != self._operator:
                raise InputError("an integral or a fractional derivative cannot be differentiated. Make it a field.")
            higher = tuple(tuple(sorted((*part, column))) for part in request.derivative)
            parts.append(slope * self._ask(self._fields[request.field], higher))
        self._fluxes.append(Flux(tf.identity(tf.add_n(parts)), expression, column))
        return self._fluxes[-1].derivative

    def d(self, quantity: Quantity, *coordinates: str) -> Tensor:
        """The partial derivative of any order: `s.d("u", "x", "x")` is `s.u_xx`, and `s.d(s.k * s.u_x, "x")` works."""
        columns = [self._column(coordinate) for coordinate in coordinates]
        if isinstance(quantity, str) and quantity in self._orders.at_edges:
            order, space = self._orders.at_edges[quantity], [self._given[name] for name in self._space()]
            factor = edge_factor(self._region, space, self._given[order] if isinstance(order, str) else order, tf)
            quantity = factor * self._ask(quantity, VALUE)
        if isinstance(quantity, str):
            return self._ask(quantity, (tuple(sorted(columns)),) if columns else VALUE)
        for column in columns:
            quantity = self._along(quantity, column)
        return quantity

    def grad(self, quantity: Quantity) -> Tensor:
        """Its slopes along the space coordinates, stacked. A coefficient multiplies them all: `k * s.grad("u")`."""
        return tf.stack([State.d(self, quantity, name) for name in self._space()])

    def div(self, vector: Tensor | Sequence[Quantity]) -> Tensor:
        """Of a gradient or a multiple of one, or of a list with a component for each space coordinate."""
        space = self._space()
        is_stack = tf.is_tensor(vector) and len(cast(Tensor, vector).shape) == len(self._given[space[0]].shape) + 1
        components = tf.unstack(vector) if is_stack else vector
        if not isinstance(components, list | tuple) or len(components) != len(space):
            raise InputError(f"div takes a component for each of {', '.join(space)}, like s.div(k * s.grad('u')).")
        return tf.add_n([State.d(self, component, name) for component, name in zip(components, space)])

    def laplacian(self, quantity: Quantity) -> Tensor:
        """Over the space coordinates. For a field's name it is a little quicker than adding the second derivatives."""
        if not isinstance(quantity, str) or quantity in self._orders.at_edges:
            return tf.add_n([State.d(self, quantity, name, name) for name in self._space()])
        return self._ask(quantity, tuple((column, column) for column in map(self._column, self._space())))

    def normal_derivative(self, quantity: Quantity) -> Tensor:
        """Along the outward normal, on a boundary."""
        if f"n_{self._space()[0]}" not in self._given:
            raise InputError("a normal derivative exists only on a boundary.")
        return sum(self._given[f"n_{name}"] * State.d(self, quantity, name) for name in self._space())

    def _order(self, field: str, order: Any, operator: str) -> tuple[float, str | None]:
        """Its value or its guess, and the name of the unknown that it is, if it is one."""
        if not isinstance(field, str):
            raise InputError(f"{operator} takes a field's name in quotes, like s.{operator}('u', 0.5).")
        unknown = next((name for name in self._orders.guesses if order is self._given[name]), None)
        value = self._orders.guesses[unknown] if unknown else order
        if not isinstance(value, Real) or not 0 < float(value) <= 2:
            raise InputError(
                f"the order of {operator} must be a number above 0 and up to 2, or an unknown by itself, like s.alpha, "
                "whose guess is one."
            )
        return float(value), unknown

    def caputo(self, field: str, order: Any, coordinate: str = "t") -> Tensor:
        """The left Caputo derivative, from the start of time or from the low end of a box's coordinate.

        The order is up to 2. An unknown one is sought on the same side of 1 as its guess.
        """
        value, unknown = self._order(field, order, "caputo")
        if coordinate == "t" and not self._region.has_start:
            raise InputError(f"a steady problem has no Caputo derivative in time. {NEEDS_TIME}")
        column, slopes = self._column(coordinate), [coordinate] * ceil(value)
        if column in with_role(self._region.axes, Role.SPACE) and not isinstance(self._region.domain, Box):
            raise InputError("a Caputo derivative along a space coordinate needs a Box or an Interval.")
        if value == len(slopes) and not unknown:
            return State.d(self, field, *slopes)
        value = _within(value, len(slopes) - 1, len(slopes)) if unknown else value
        return self._fractional(Caputo(value, column, unknown=unknown), lambda past: State.d(past, field, *slopes))

    def fractional_laplacian(self, field: str, order: Any) -> Tensor:
        """(−Δ)^(order/2) by its integral definition, for a field that is zero outside the domain."""
        value, unknown = self._order(field, order, "fractional_laplacian")
        if not isinstance(self._region.domain, Box | Disc) or self._region.dimensions > 3:
            raise InputError("the fractional Laplacian needs an Interval, or a Box or Disc of up to three coordinates.")
        operator = FractionalLaplacian(_within(value, 0, 2) if unknown else value, unknown=unknown)
        return self._fractional(operator, lambda around: State.d(around, field))

    def integral(self, integrand: Callable[["State"], Tensor], coordinate: str, up_to_point: bool = False) -> Tensor:
        """Along a coordinate's whole range (Fredholm), or from its low end up to the point (Volterra).

        The integrand is given the state under the integral: `s.integral(lambda r: cp.exp(r.x - s.x) * r.u, "x")`.
        """
        column = self._column(coordinate)
        if not callable(integrand):
            raise InputError("the integrand must be a function of the state under it, like lambda r: r.u.")
        if column in with_role(self._region.axes, Role.SPACE) and not isinstance(self._region.domain, Box):
            raise InputError("an integral along a space coordinate needs a Box or an Interval.")
        return self._sum(Integral(column, bool(up_to_point)), integrand)


def _within(guess: float, low: float, high: float) -> float:
    return min(max(guess, low + ORDER_MARGIN), high - ORDER_MARGIN)
