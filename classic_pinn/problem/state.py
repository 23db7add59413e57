"""What an equation is given: coordinates, fields and their derivatives, by name."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, cast

from classic_pinn.geometry.coordinates import Role, with_role
from classic_pinn.geometry.domains import Box
from classic_pinn.geometry.region import Region
from classic_pinn.problem.operators import POINTWISE, VALUE, Caputo, Derivative, Integral, Operator, Request, Stencil
from fpinn.core.arrays import Tensor
from fpinn.core.backend import DTYPE, tf
from fpinn.core.errors import InputError, require_choice, suggest

Quantity = str | Tensor
"""A field's name, or any expression of the state."""
NEEDS_TIME = "Give the problem a time=(start, end), and no coordinate t in its domain, which may be None."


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
        operator: Operator = POINTWISE,
    ) -> None:
        """`given` holds the coordinates and other values by name. The fields are those at the operator's places."""
        self._region, self._fields, self._given = region, list(fields), dict(given)
        self._source, self._operator = source, operator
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
        return State(self._region, self._fields, given, self._source, operator), weights

    def _sum(self, operator: Operator, function: Callable[["State"], Tensor]) -> Tensor:
        inner, weights = self._at(operator)
        total = tf.reduce_sum(weights * function(inner), 0)
        self._asked |= inner._asked
        return total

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
                raise InputError("an integral or a Caputo derivative cannot be differentiated. Make it a field.")
            higher = tuple(tuple(sorted((*part, column))) for part in request.derivative)
            parts.append(slope * self._ask(self._fields[request.field], higher))
        self._fluxes.append(Flux(tf.identity(tf.add_n(parts)), expression, column))
        return self._fluxes[-1].derivative

    def d(self, quantity: Quantity, *coordinates: str) -> Tensor:
        """The partial derivative of any order: `s.d("u", "x", "x")` is `s.u_xx`, and `s.d(s.k * s.u_x, "x")` works."""
        columns = [self._column(coordinate) for coordinate in coordinates]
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
        if not isinstance(quantity, str):
            return tf.add_n([State.d(self, quantity, name, name) for name in self._space()])
        return self._ask(quantity, tuple((column, column) for column in map(self._column, self._space())))

    def normal_derivative(self, quantity: Quantity) -> Tensor:
        """Along the outward normal, on a boundary."""
        if f"n_{self._space()[0]}" not in self._given:
            raise InputError("a normal derivative exists only on a boundary.")
        return sum(self._given[f"n_{name}"] * State.d(self, quantity, name) for name in self._space())

    def caputo(self, field: str, order: Any) -> Tensor:
        """The Caputo derivative in time from the problem's start, for a fixed order in (0, 1]."""
        if not isinstance(field, str):
            raise InputError("caputo takes a field's name in quotes, like s.caputo('u', 0.5).")
        if not isinstance(order, int | float) or not 0 < order <= 1:
            raise InputError("the order of a Caputo derivative must be a fixed number above 0 and up to 1.")
        if not self._region.has_start:
            raise InputError(f"a steady problem has no Caputo derivative. {NEEDS_TIME}")
        if order == 1:
            return State.d(self, field, "t")
        return self._sum(Caputo(float(order), self._column("t")), lambda past: State.d(past, field, "t"))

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
