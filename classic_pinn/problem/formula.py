"""A term as a plain function: from the values that it asks of the fields, to its residuals and their slopes.

It is traced once, before any training, which also finds mistakes in its code. It knows nothing of networks.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from classic_pinn.geometry.region import Region
from classic_pinn.problem.conditions import Points
from classic_pinn.problem.operators import POINTWISE, VALUE, Operator, Request, Rule, Stencil
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.state import Orders, State
from fpinn.core.arrays import Array, Tensor, Value
from fpinn.core.backend import DTYPE, tf
from fpinn.core.errors import InputError, naming

TRIAL_POINTS = 97
"""A prime, so that no wrong shape has the right length by chance."""
EMPHASIS = "point weight"
"""Where a batch may have a factor for each point's residuals."""
CODE_MISTAKES = {
    "as a Python `bool`": "Python's `if`, `and`, `or`, `min` and `max` cannot choose for each point. Use "
    "cp.where(condition, a, b), with & and | between conditions, or cp.minimum and cp.maximum.",
    "cannot be interpreted as an integer": "the functions of `math` take single numbers. Use cp.sin, cp.exp and so on.",
    "numpy array": "NumPy's functions cannot take tensors. Use cp.sin and the like, or cp.from_numpy(function).",
    "ufunc": "NumPy's functions cannot take tensors. Use cp.sin and the like, or cp.from_numpy(function).",
    "float32": "it mixes single with double precision, as tf.where does with plain numbers. Use cp.where.",
}
"""What TensorFlow's message holds, and what that means for the user."""


class BatchGraph:
    """A function of arrays with a row for each point, as a graph that is traced once for any number of points.

    The arrays enter it as one matrix. For small problems, passing each by itself would cost more than the work.
    """

    def __init__(self, function: Callable[[Points], Any]) -> None:
        self._function = function
        self._graphs: dict[tuple[tuple[str, tuple[int, ...]], ...], Any] = {}

    def __call__(self, batch: Points) -> Any:
        layout = tuple((key, value.shape[1:]) for key, value in batch.items())
        widths = [prod(shape) for _, shape in layout]
        if layout not in self._graphs:

            def unpacked(matrix: Tensor) -> Any:
                count, parts = tf.shape(matrix)[0], tf.split(matrix, widths, axis=1)
                return self._function(
                    {key: tf.reshape(part, (count, *shape)) for (key, shape), part in zip(layout, parts)}
                )

            spec = tf.TensorSpec((None, sum(widths)), DTYPE)
            self._graphs[layout] = tf.function(unpacked, autograph=False).get_concrete_function(spec)
        matrix = np.hstack([value.reshape(len(value), width) for value, width in zip(batch.values(), widths)])
        return tf.nest.map_structure(np.asarray, self._graphs[layout](tf.constant(matrix, DTYPE)))


class Slopes(NamedTuple):
    residuals: Array
    """(equations, points)."""
    in_requests: list[Array]
    """For each request: (equations, points, each)."""
    in_unknowns: Array
    """(equations, points, unknowns)."""


class Formula:
    """A batch holds the arrays that the term drew and its operators' stencils. Requests are (points, each)."""

    def __init__(self, problem: Problem, name: str) -> None:
        self.name, self._problem = name, problem
        self.requests: list[Request] = []
        self.operators: list[Operator] = []
        self.asks: list[list[Request]] = []
        """For each residual, the requests that it depends on."""
        self.unknowns: set[str] = set()
        """Those that it depends on."""
        self.differentiates_expressions = False
        self.calls_python = False
        """Whether it holds a NumPy function, which XLA cannot compile."""
        self._slopes = BatchGraph(self._trace_slopes)
        drawn = problem.draw(name, TRIAL_POINTS, np.random.default_rng(0))
        with naming(f"'{name}'"):
            try:
                graph = tf.function(lambda: self._first_trace(drawn), autograph=False).get_concrete_function().graph
            except (NotImplementedError, TypeError, AttributeError, ValueError) as error:
                if isinstance(error, InputError):
                    raise
                causes = (meaning for words, meaning in CODE_MISTAKES.items() if words in str(error))
                raise InputError(next(causes, f"its code fails on tensors: {error}")) from error
        self.calls_python = any(operation.type.startswith("PyFunc") for operation in graph.get_operations())

    def _first_trace(self, drawn: Points) -> None:
        """Learn what it asks for, and refuse residuals of the wrong kind."""
        count, source = len(drawn["points"]), _Recorder(self._problem.region, drawn["points"])
        constants = {name: tf.ones(count, DTYPE) for name in self._problem.unknowns}
        for residual in self._run({key: tf.constant(value) for key, value in drawn.items()}, constants, source):
            if not tf.is_tensor(residual) or residual.shape != (count,):
                raise InputError(
                    f"a residual must be a tensor with one value for each point, here ({count},), but this is a "
                    f"{type(residual).__name__} of shape {tuple(getattr(residual, 'shape', ()))}."
                )
            slopes = tf.gradients(residual, [*source.asked.values(), *constants.values()]) if source.asked else []
            used = [key for key, slope in zip([*source.asked, *constants], slopes) if slope is not None]
            self.asks.append([key for key in used if isinstance(key, Request)])
            self.unknowns |= {key for key in used if isinstance(key, str)}
            if not self.asks[-1] and self._problem.terms[self.name].must_depend_on_fields:
                raise InputError("a residual does not depend on any field.")
        self.requests = list(source.asked)
        self.operators = list(dict.fromkeys([*(request.operator for request in self.requests), *source.operators]))

    def _run(self, batch: Points, constants: Mapping[str, Tensor], source: Any) -> list[Tensor]:
        region = self._problem.region
        given = {name: batch["points"][:, index] for index, name in enumerate(region.coordinates)}
        given |= {key: value for key, value in batch.items() if key != "points" and "/" not in key}
        orders = Orders(self._problem.unknowns, self._problem.edge_orders)
        state = State(region, self._problem.fields, given | dict(constants), source, orders)
        found = self._problem.terms[self.name].residual(state)
        self.differentiates_expressions = bool(state._fluxes)
        return list(found) if isinstance(found, list | tuple) else [found]

    def key(self, operator: Operator, part: object) -> str:
        """Where a batch has one of an operator's arrays. No name that an equation can read has a slash."""
        return f"{self.operators.index(operator)}/{part}"

    def with_stencils(self, drawn: Points, region: Region, rule: Rule) -> Points:
        batch = {key: value for key, value in drawn.items() if "/" not in key}
        for operator in self.operators:
            stencil = operator.stencil(region, drawn["points"], rule)
            batch |= {self.key(operator, "places"): stencil.places, self.key(operator, "weights"): stencil.weights}
        return batch

    def residuals(self, batch: Points, values: Sequence[Tensor], constants: Tensor) -> Tensor:
        """(equations, points), inside a graph. `constants` is (points, unknowns)."""
        named = dict(zip(self._problem.unknowns, tf.unstack(constants, len(self._problem.unknowns), axis=1)))
        residuals = tf.stack(self._run(batch, named, _Given(self, batch, dict(zip(self.requests, values)))))
        return residuals * batch[EMPHASIS] if EMPHASIS in batch else residuals

    def slopes(self, batch: Points, values: Sequence[Array], constants: ArrayLike | None = None) -> Slopes:
        """By default the unknowns have their first guesses."""
        constants = list(self._problem.unknowns.values()) if constants is None else constants
        stencils = {self.key(operator, part) for operator in self.operators for part in Stencil._fields}
        inputs = {key: value for key, value in batch.items() if "/" not in key or key in stencils}
        inputs |= {f"request/{index}": value for index, value in enumerate(values)}
        inputs["all unknowns"] = np.tile(np.array(constants, float), (len(batch["points"]), 1))
        try:
            return Slopes(*self._slopes(inputs))
        except tf.errors.OpError as error:
            if not self.calls_python:
                raise
            cause = next((line for line in error.message.splitlines() if "Error: " in line), error.message)
            raise InputError(f"'{self.name}': a NumPy function in it fails on arrays. {cause}") from error

    def _trace_slopes(self, inputs: Points) -> tuple[Tensor, list[Tensor], Tensor]:
        """A residual depends on its own point alone, so one gradient of their sum gives every point's slopes."""
        values, constants = [inputs[f"request/{index}"] for index in range(len(self.requests))], inputs["all unknowns"]
        residuals = self.residuals(inputs, values, constants)
        rows = [
            tf.gradients(residual, [*values, constants], unconnected_gradients="zero")
            for residual in tf.unstack(residuals, len(self.asks))
        ]
        *in_requests, in_unknowns = (tf.stack(column) for column in zip(*rows))
        return residuals, in_requests, in_unknowns

    def uniform_values(self, batch: Points, levels: Value) -> list[Array]:
        """What it is given by fields that have these values everywhere."""
        levels = np.broadcast_to(levels, len(self._problem.fields))
        return [
            np.full(batch[self.key(operator, "weights")].shape, levels[field] * (derivative == VALUE))
            for field, derivative, operator in self.requests
        ]

    def at_zero(self, drawn: Points, region: Region) -> Array:
        """Its residuals where every field is zero: an equation's forcing, or minus a condition's value."""
        batch = self.with_stencils(drawn, region, Rule())
        return self.slopes(batch, self.uniform_values(batch, 0.0)).residuals


class _Recorder:
    """A `Source` of zeros that notes what is asked."""

    def __init__(self, region: Region, points: Array) -> None:
        self._region, self._points = region, points
        self.asked: dict[Request, Tensor] = {}
        self.operators: list[Operator] = []

    def values(self, request: Request) -> Tensor:
        if request not in self.asked:
            self.asked[request] = tf.identity(tf.zeros_like(self.stencil(request.operator).weights))
        return self.asked[request][0] if request.operator == POINTWISE else tf.identity(self.asked[request])

    def stencil(self, operator: Operator) -> Stencil:
        self.operators.append(operator)
        return Stencil(*(tf.constant(part.T) for part in operator.stencil(self._region, self._points, Rule())))


class _Given:
    """A `Source` of the values that a formula was called with."""

    def __init__(self, formula: Formula, batch: Points, values: Mapping[Request, Tensor]) -> None:
        self._formula, self._batch, self._values = formula, batch, values

    def values(self, request: Request) -> Tensor:
        values = self._values[request]
        return tf.reshape(values, [-1]) if request.operator == POINTWISE else tf.transpose(values)

    def stencil(self, operator: Operator) -> Stencil:
        return Stencil(*(tf.transpose(self._batch[self._formula.key(operator, part)]) for part in Stencil._fields))
