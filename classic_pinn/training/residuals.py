"""One term's scaled residuals on a batch of points."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from classic_pinn.network.derivatives import Jet, LayerPass, by_tapes, times, with_prerequisites
from classic_pinn.network.model import Network
from classic_pinn.problem.conditions import Points
from classic_pinn.problem.formula import BatchGraph, Formula, Slopes
from classic_pinn.problem.operators import Operator, Rule
from classic_pinn.training.unknowns import Unknowns
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, tf

CHUNK = 8192
"""Places that are evaluated at once, which bounds the memory."""


class TermResiduals:
    """A batch holds arrays with a row for each point: those of the formula, and the network's inputs at its places.

    `sizes` are what its residuals are divided by.
    """

    def __init__(self, formula: Formula, network: Network, unknowns: Unknowns) -> None:
        self.formula, self.network, self.unknowns = formula, network, unknowns
        self.sizes = np.ones(len(formula.asks))
        self._derivatives = {
            operator: with_prerequisites(each.derivative for each in formula.requests if each.operator == operator)
            for operator in dict.fromkeys(request.operator for request in formula.requests)
        }
        self._unscaled = BatchGraph(self._in_users_units)
        self._requested = BatchGraph(lambda batch: self.requested(batch))

    def rows_per_point(self, batch: Points) -> int:
        """That a point adds to a pass through the network."""
        key = self.formula.key
        return sum(batch[key(each, "weights")].shape[1] * len(jet) for each, jet in self._derivatives.items())

    def batch(self, drawn: Points, fineness: int = 1) -> Points:
        network, key = self.network, self.formula.key
        encoding = network.frame.encoding
        batch = self.formula.with_stencils(drawn, encoding.region, Rule(encoding.onsets, fineness))
        for operator, derivatives in self._derivatives.items() if network.can_push else ():
            places = batch[key(operator, "places")]
            flat = places.reshape(-1, places.shape[-1])
            jets = {"input": encoding.jet(flat, derivatives)}
            if network.envelope is not None:
                jets |= {name: self._envelope_jet(k, flat, operator) for k, name in enumerate(("lift", "factor"))}
            for name, jet in jets.items():
                batch |= {key(operator, (name, each)): jet[each].reshape(*places.shape[:2], -1) for each in jet}
        return batch

    def _envelope_jet(self, output: int, places: Array, operator: Operator) -> Jet:
        def of_field(field: int, derivative: Any) -> Array:
            return by_tapes(lambda x: self.network.envelope(x)[output][:, field], tf.constant(places), derivative)

        fields = range(len(self.network.frame.scales))
        return {each: np.column_stack([of_field(k, each) for k in fields]) for each in self._derivatives[operator]}

    def requested(self, batch: Points, record: list[LayerPass] | None = None) -> list[Tensor]:
        """What the formula asks of the fields, inside a graph. `record` is for `push`."""
        network, key, values = self.network, self.formula.key, []
        jets = {operator: self._jet(batch, operator, record) for operator in self._derivatives if network.can_push}
        for field, derivative, operator in self.formula.requests:
            if network.can_push:
                flat = jets[operator][derivative][:, field]
            else:
                places = tf.reshape(batch[key(operator, "places")], (-1, batch["points"].shape[1]))
                flat = by_tapes(lambda x, field=field: network.model(x)[:, field], places, derivative)  # type: ignore[misc]
            values.append(tf.reshape(flat, tf.shape(batch[key(operator, "weights")])))
        return values

    def _jet(self, batch: Points, operator: Operator, record: list[LayerPass] | None) -> Jet:
        """The fields' derivatives at all the operator's places."""

        def stored(name: str) -> Jet:
            arrays = {each: batch[self.formula.key(operator, (name, each))] for each in self._derivatives[operator]}
            return {each: tf.reshape(array, (-1, array.shape[-1])) for each, array in arrays.items()}

        jet = self.network.push(stored("input"), record)
        if self.network.envelope is None:
            return jet
        lift = stored("lift")
        return {each: lift[each] + value for each, value in times(stored("factor"), jet).items()}

    def _in_users_units(self, batch: Points) -> Tensor:
        batch = {key: tf.convert_to_tensor(value, DTYPE) for key, value in batch.items()}
        constants = tf.ones_like(batch["points"][:, :1]) * self.unknowns.tensor()
        return self.formula.residuals(batch, self.requested(batch), constants)

    def tensor(self, batch: Points) -> Tensor:
        """(equations, points), inside a graph."""
        return self._in_users_units(batch) / self.sizes[:, None]

    def values(self, batch: Points) -> Array:
        """The same in NumPy, for any number of points."""
        return np.hstack([self._unscaled(part) for part in self.chunks(batch)]) / self.sizes[:, None]

    def at(self, drawn: Points) -> Array:
        return self.values(self.batch(drawn))

    def slopes(self, batch: Points, constants: Array | None = None) -> Slopes:
        """Of the formula at the present fields, in the user's units. By default the unknowns are the present too."""
        constants = self.unknowns.values() if constants is None else constants
        return self.formula.slopes(batch, self._requested(batch), constants)

    def chunks(self, batch: Points, most_rows: int = CHUNK) -> Iterator[Points]:
        count = max(most_rows // self.rows_per_point(batch), 8)
        for first in range(0, len(batch["points"]), count):
            yield {key: value[first : first + count] for key, value in batch.items()}
