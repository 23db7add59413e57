"""The Jacobian of one term's residuals in the weights and unknowns, for Gauss–Newton and for the check.

The formula gives each residual's slopes in what it asks of the fields. These are the seeds of a backward pass through
the network. Each residual depends on its own point alone, so that pass gives every point's sensitivities at once,
and a dense layer's block for one point is Σ input ⊗ sensitivity, over the entries of its jets.
"""

import numpy as np

from classic_pinn.network.derivatives import LayerPass
from classic_pinn.problem.conditions import Points
from classic_pinn.problem.formula import BatchGraph, Slopes
from classic_pinn.problem.operators import VALUE, Derivative
from classic_pinn.training.residuals import TermResiduals
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import tf


class TermJacobian:
    def __init__(self, term: TermResiduals) -> None:
        self.term = term
        self._graph = BatchGraph(self._factors if term.network.can_push else self._point_by_point)

    def fill(self, batch: Points, out: Array, factor: float = 1.0, slopes: Slopes | None = None) -> None:
        """`out` is (equations, points, weights), and gets `factor` times the Jacobian.

        With `slopes` that were found at other weights, it holds how the equations, linearised there, act on this
        network's derivatives in its weights.
        """
        term = self.term
        slopes = slopes or term.slopes(batch)
        count = out.shape[2] - len(term.unknowns.names)
        for equation, (rows, gain) in enumerate(zip(out, factor / term.sizes)):
            rows[:, count:] = gain * slopes.in_unknowns[equation] * term.unknowns.slopes()
            found = self._graph(
                batch | {f"seed/{k}": gain * seed[equation] for k, seed in enumerate(slopes.in_requests)}
            )
            if not term.network.can_push:
                rows[:, :count] = found
                continue
            first = 0
            for a, g in zip(*found):
                last = first + a.shape[2] * g.shape[2]
                np.matmul(a.swapaxes(1, 2), g, out=rows[:, first:last].reshape(len(rows), -1, g.shape[2], copy=False))
                first = last

    def _seeded(self, batch: Points, record: list[LayerPass] | None = None) -> Tensor:
        values = self.term.requested(batch, record)
        return tf.add_n([tf.reduce_sum(batch[f"seed/{k}"] * value) for k, value in enumerate(values)])

    def _factors(self, batch: Points) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's inputs and sensitivities."""
        count, record = tf.shape(batch["points"])[0], list[LayerPass]()
        total = self._seeded(batch, record)

        def by_point(tensors: list[Tensor]) -> Tensor:
            return tf.concat([tf.reshape(tensor, (count, -1, tensor.shape[-1])) for tensor in tensors], 1)

        inputs, sums = [], []
        for layer in (layer for layer in self.term.network.layers if layer.trainable):
            passes = [each for each in record if each.layer is layer]
            inputs.append(by_point([_with_bias(*entry) for each in passes for entry in each.inputs.items()]))
            sums.append([value for each in passes for value in each.sums.values()])
        slopes = tf.gradients(total, tf.nest.flatten(sums), unconnected_gradients="zero")
        return inputs, [by_point(tensors) for tensors in tf.nest.pack_sequence_as(sums, slopes)]

    def _point_by_point(self, batch: Points) -> Tensor:
        """For any network: (points, weights)."""
        variables = [variable.value for variable in self.term.network.weights]

        def row(point: Points) -> Tensor:
            with tf.GradientTape() as tape:
                total = self._seeded({name: value[None] for name, value in point.items()})
            slopes = tape.gradient(total, variables, unconnected_gradients="zero")
            return tf.concat([tf.reshape(slope, [-1]) for slope in slopes], 0)

        return tf.vectorized_map(row, batch, warn=False)


def _with_bias(derivative: Derivative, inputs: Tensor) -> Tensor:
    """The bias is one more row of the kernel, whose input is 1 for the value and 0 for its derivatives."""
    return tf.pad(inputs, [[0, 0], [0, 1]], constant_values=int(derivative == VALUE))
