"""Equations and conditions. Each says where its points lie and what its residual is there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Any, ClassVar

import numpy as np

from classic_pinn.geometry.domains import Box
from classic_pinn.geometry.region import Region, Where
from classic_pinn.problem.operators import BoxMean, OnePeriodOn
from classic_pinn.problem.state import NEEDS_TIME, State
from fpinn.core.arrays import Array, Tensor, Value
from fpinn.core.errors import InputError, require_choice, require_range

GivenValue = float | Callable[[State], Tensor]
Sides = str | Sequence[str] | None
Points = dict[str, Array]
"""Arrays with a row for each point: "points", and any values that the residual reads by name."""

MEAN_TIMES = 24
"""At which a mean is held. It is smooth in time, and each costs a whole quadrature."""


class Place(Enum):
    """Where a term's points lie, which decides the point count that it shares."""

    INTERIOR = auto()
    BOUNDARY = auto()
    INITIAL = auto()
    FIXED = auto()
    """The term has points of its own."""


def value_at(value: GivenValue, s: State) -> Tensor:
    if not callable(value) and np.ndim(value) == 0 and not isinstance(value, str | Mapping):
        return float(value)
    if not callable(value):
        raise InputError("a value must be a number or a function of the state. For a table, use cp.from_table.")
    return value(s)


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """`name` labels its loss, and `weight` multiplies it."""

    _: KW_ONLY
    name: str | None = None
    weight: float = 1.0
    place: ClassVar[Place] = Place.BOUNDARY
    must_depend_on_fields: ClassVar[bool] = True

    @property
    def label(self) -> str:
        return self.name or f"{type(self).__name__.lower()} {getattr(self, 'field', '')}".strip()

    @abstractmethod
    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points: ...

    @abstractmethod
    def residual(self, s: State) -> Tensor | Sequence[Tensor]: ...

    def share(self, region: Region) -> float:
        """Its part of the points of its place."""
        return 1.0

    def fixes(self) -> str | None:
        """The field whose values this states outright, if any. They tell its size."""
        return None


@dataclass(frozen=True, eq=False)
class Equation(Term):
    """A function of the state that is zero inside the domain. It returns one residual, or several for a system."""

    function: Callable[[State], Tensor | Sequence[Tensor]]
    place = Place.INTERIOR

    @property
    def label(self) -> str:
        return self.name or getattr(self.function, "__name__", "equation").replace("<lambda>", "equation")

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        return {"points": region.inside(count, rng)}

    def residual(self, s: State) -> Tensor | Sequence[Tensor]:
        return self.function(s)


def with_normals(region: Region, points: Array, normals: Array) -> Points:
    return {"points": points, **{f"n_{name}": part for name, part in zip(region.coordinates, normals.T)}}


@dataclass(frozen=True, eq=False)
class OnSides(Term):
    """The base of boundary conditions. `on` names sides (by default all), and `where` narrows them further."""

    _: KW_ONLY
    on: Sides = None
    where: Where | None = None

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        return with_normals(region, *region.on_boundary(count, rng, self.on, self.where))

    def holds(self, region: Region, side: str, points: Array) -> Array:
        """At which of these points of one side."""
        if side not in region.domain.select(self.on):
            return np.zeros(len(points), bool)
        return region.passes(self.where, points)

    def share(self, region: Region) -> float:
        return sum(region.domain.select(self.on).values()) / sum(region.domain.sides().values())


@dataclass(frozen=True, eq=False)
class Dirichlet(OnSides):
    """field = value. With `exact`, the network meets it by its form, and it needs no loss."""

    field: str
    value: GivenValue = 0.0
    _: KW_ONLY
    exact: bool = False

    def residual(self, s: State) -> Tensor:
        return State.d(s, self.field) - value_at(self.value, s)

    def fixes(self) -> str:
        return self.field


@dataclass(frozen=True, eq=False)
class Neumann(OnSides):
    """∂field/∂n = value, along the outward normal."""

    field: str
    value: GivenValue = 0.0

    def residual(self, s: State) -> Tensor:
        return State.normal_derivative(s, self.field) - value_at(self.value, s)


@dataclass(frozen=True, eq=False)
class Robin(OnSides):
    """a · field + b · ∂field/∂n = value."""

    field: str
    a: GivenValue
    b: GivenValue
    value: GivenValue = 0.0

    def residual(self, s: State) -> Tensor:
        a, b, value = (value_at(given, s) for given in (self.a, self.b, self.value))
        return a * State.d(s, self.field) + b * State.normal_derivative(s, self.field) - value


@dataclass(frozen=True, eq=False)
class Boundary(OnSides):
    """Any function of the state that is zero on the boundary."""

    function: Callable[[State], Tensor | Sequence[Tensor]]

    def residual(self, s: State) -> Tensor | Sequence[Tensor]:
        return self.function(s)


@dataclass(frozen=True, eq=False)
class Initial(Term):
    """field = value at the start. The field may be a derivative, like "u_t". `exact` is as for `Dirichlet`."""

    field: str
    value: GivenValue = 0.0
    _: KW_ONLY
    exact: bool = False
    place = Place.INITIAL

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        if not region.has_start:
            raise InputError(f"a steady problem has no start. {NEEDS_TIME}")
        return {"points": region.at_time(float(region.bounds[0, region.clock]), count, rng)}

    def residual(self, s: State) -> Tensor:
        return s[self.field] - value_at(self.value, s)

    def fixes(self) -> str:
        return self.field


@dataclass(frozen=True, eq=False)
class Periodic(Term):
    """The fields (by default all) and their slopes repeat across the domain's extent in this coordinate."""

    coordinate: str
    fields: Sequence[str] | None = None

    @property
    def label(self) -> str:
        return self.name or f"periodic {self.coordinate}"

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        require_choice("coordinate", self.coordinate, region.domain.coordinates)
        low = region.bounds[0, region.coordinates.index(self.coordinate)]
        points = region.on_boundary(count, rng, None, lambda at: getattr(at, self.coordinate) == low)[0]
        return {"points": points[region.contains(OnePeriodOn(self.coordinate).moved(region, points))]}

    def share(self, region: Region) -> float:
        return 1 / region.dimensions

    def residual(self, s: State) -> list[Tensor]:
        fields = [self.fields] if isinstance(self.fields, str) else self.fields or s._fields
        far_side, _ = s._at(OnePeriodOn(self.coordinate))
        return [
            State.d(s, field, *slope) - State.d(far_side, field, *slope)[0]
            for field in fields
            for slope in ((), (self.coordinate,))
        ]


@dataclass(frozen=True, eq=False)
class Mean(Term):
    """The field's mean over a box is this value at every time. It fixes a pressure, or a pure Neumann problem."""

    field: str
    value: float = 0.0
    place = Place.FIXED

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        if not isinstance(region.domain, Box):
            raise InputError("a mean needs a Box. On other domains, fix the field at one point with Data.")
        return {"points": region.inside(MEAN_TIMES if len(region.axes) > region.dimensions else 1, rng)}

    def residual(self, s: State) -> Tensor:
        return s._sum(BoxMean(), lambda inner: State.d(inner, self.field)) - self.value


@dataclass(frozen=True, eq=False)
class Data(Term):
    """Measured values of a field: a DataFrame or mapping with columns named as the coordinates and the field.

    `noise` is their standard deviation, if it is known. Otherwise it is taken from their scatter about the fit.
    """

    field: str
    table: Mapping[str, Any]
    _: KW_ONLY
    noise: float | None = None
    place = Place.FIXED

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        if self.field not in self.table:
            raise InputError(f"the table has no column '{self.field}'.")
        if self.noise is not None:
            require_range("noise", self.noise, 1e-300, np.inf)
        points, values = region.table(self.table), np.ravel(np.asarray(self.table[self.field], float))
        if len(values) != len(points) or not np.isfinite(values).all():
            raise InputError(f"give one finite value of {self.field} for each of the {len(points)} points.")
        return {"points": points, "measured": values}

    def residual(self, s: State) -> Tensor:
        return s[self.field] - s.measured

    def fixes(self) -> str:
        return self.field


@dataclass(frozen=True, eq=False)
class Values(Term):
    """Fields or their derivatives at given points, less the table's "value 0", "value 1" and so on.

    It hands the end of one window in time on to the next. With zeros in the table, it reads the fields.
    """

    quantities: Sequence[Sequence[str]]
    """Each is a field, followed by the coordinates to differentiate it in."""
    table: Points
    place = Place.INITIAL

    @classmethod
    def at(
        cls, quantities: Sequence[Sequence[str]], points: Array, name: str, value: Value = 0, error: Value = 0
    ) -> "Values":
        """The values, and their known errors, are (quantities, points)."""
        shape = len(quantities), len(points)
        rows = {"value": value + np.zeros(shape), "error": error + np.zeros(shape)}
        table = {f"{key} {index}": row for key, array in rows.items() for index, row in enumerate(array)}
        return cls(quantities, {"points": points, **table}, name=name)

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        rows = rng.permutation(len(self.table["points"]))[:count]
        return {key: column[rows] for key, column in self.table.items()}

    def residual(self, s: State) -> list[Tensor]:
        return [State.d(s, *quantity) - s[f"value {index}"] for index, quantity in enumerate(self.quantities)]
