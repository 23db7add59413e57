"""Exact conditions: the field is lift + factor × network, where the lift meets them and the factor is zero there.

Both are made of Keras operations, the conditions' values too, so a saved model holds them without any code.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from classic_pinn.geometry.domains import Box, Difference, Disc, Domain
from classic_pinn.geometry.region import Region
from classic_pinn.problem.conditions import Dirichlet, Initial, value_at
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.state import State
from fpinn.core.arrays import Tensor
from fpinn.core.backend import DTYPE, keras
from fpinn.core.errors import InputError, naming

Function = Callable[[Sequence[Tensor]], Tensor]
"""Of the coordinates, each (points, 1)."""
Exact = Dirichlet | Initial


def exact_conditions(problem: Problem) -> dict[str, Exact]:
    return {name: term for name, term in problem.terms.items() if isinstance(term, Exact) and term.exact}


def envelope_of(problem: Problem) -> Any:
    """A Keras model from points to the lifts and the factors of all fields, or None."""
    if not (conditions := exact_conditions(problem)):
        return None
    for name, term in conditions.items():
        if term.field not in problem.fields or (isinstance(term, Dirichlet) and term.where):
            raise InputError(f"'{name}': only a field's own value on whole sides, or at the start, can be exact.")
    points = keras.Input((len(problem.region.axes),), dtype=DTYPE)
    x = [points[:, column : column + 1] for column in range(len(problem.region.axes))]
    lifts, factors = [], []
    for field in problem.fields:
        lift, factor = _of_field(problem.region, {n: term for n, term in conditions.items() if term.field == field}, x)
        lifts.append(lift + 0.0 * x[0])
        factors.append(factor + 0.0 * x[0])
    model = keras.Model(points, [keras.ops.concatenate(parts, axis=1) for parts in (lifts, factors)], name="envelope")
    if not np.isfinite(model(problem.region.inside(500, np.random.default_rng(0)))).all():
        raise InputError("The value of an exact condition on a round side must be finite inside the domain too.")
    return model


def _of_field(region: Region, conditions: dict[str, Exact], x: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    faces: dict[int, dict[int, Function]] = {}
    """By column, and by its end, 0 or 1: the value there."""
    lift: Function = lambda x: 0.0  # noqa: E731
    factors, round_names = [], set()
    for name, term in conditions.items():
        value = _value(region, name, term)
        sides = region.domain.select(term.on) if isinstance(term, Dirichlet) else {}
        if isinstance(term, Initial) and region.clock is not None:
            faces.setdefault(region.clock, {})[0] = value
        for side in sides:
            with naming(f"'{name}'"):
                shape, label = _owner(region.domain, side)
            if isinstance(shape, Box):
                column, end = divmod(list(shape.sides()).index(label), 2)
                faces.setdefault(column, {})[end] = value
            else:
                squares = [((x[k] - float(centre)) / shape.radius) ** 2 for k, centre in enumerate(shape.centre)]
                factors.append(keras.ops.tanh(sum(squares) - 1.0))
                lift = value
                round_names.add(name)
    if round_names and any(isinstance(t, Dirichlet) and {name} != round_names for name, t in conditions.items()):
        raise InputError(f"'{round_names.pop()}': with a round side, give a field's exact sides in one Dirichlet.")
    for column, ends in sorted(faces.items()):
        axis = region.axes[column]
        lift = _blended(lift, column, (axis.low, axis.high), ends)
        factors += [(x[column] - (axis.low, axis.high)[end]) * ((2 - 4 * end) / axis.length) for end in ends]
    return lift(x), reduce(mul, factors, 1.0)


def _blended(lift: Function, column: int, bounds: tuple[float, float], ends: dict[int, Function]) -> Function:
    """Add what the lift lacks on one or two opposite faces, spread evenly between them (a Coons patch)."""

    def blended(x: Sequence[Tensor]) -> Tensor:
        total = lift(x)
        for end, value in ends.items():
            on_face = [*x[:column], 0.0 * x[column] + bounds[end], *x[column + 1 :]]
            share = (x[column] - bounds[1 - end]) / (bounds[end] - bounds[1 - end]) if len(ends) == 2 else 1.0
            total = total + share * (value(on_face) - lift(on_face))
        return total

    return blended


def _owner(domain: Domain, side: str) -> tuple[Box | Disc, str]:
    """The plain shape that a side belongs to, and its name there."""
    if isinstance(domain, Difference) and side not in domain.cut:
        return _owner(domain.outer, side)
    if isinstance(domain, Difference) and isinstance(domain.hole, Disc):
        return domain.hole, side
    if isinstance(domain, Box | Disc):
        return domain, side
    raise InputError(f"exact conditions hold on the sides of a Box, a Disc or a round hole, and '{side}' is none.")


def _value(region: Region, name: str, term: Exact) -> Function:
    def value(x: Sequence[Tensor]) -> Tensor:
        try:
            return value_at(term.value, State(region, [], dict(zip(region.coordinates, x)), None))  # type: ignore[arg-type]
        except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
            raise InputError(
                f"'{name}': an exact value can use only the coordinates, arithmetic, and cp.sin and the like."
            ) from error

    return value
