"""The Keras model that turns named residuals into a training step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpinn.core.arrays import Tensor
from fpinn.core.backend import DTYPE, keras, tf

BALANCE_EVERY = 100
"""Steps between updates of the losses' weights. An update takes a gradient of each loss."""
BALANCE_RATE = 0.3
"""The share of the way to its wanted weight that a loss moves, so that one noisy gradient cannot upset it."""
WEIGHT_LIMIT = 100.0
"""No weight moves further than this factor from 1."""


class ResidualModel(keras.Model):
    """A network with named losses, trained by `compile` and `fit` like any Keras model.

    A subclass sets `parameters` (the variables to train) and implements `residuals`. Each loss is the sum of
    squares of its residual, so a residual carries its own 1/√N.

    Args:
        terms: names of the residuals.
        adaptive: move each loss's weight towards equal gradient norms, every `BALANCE_EVERY` steps.
        l2: factor of the sum of squared weights and biases that is added to the loss.
    """

    def __init__(self, terms: Sequence[str], adaptive: bool = False, l2: float = 0.0) -> None:
        super().__init__(dtype=DTYPE)
        self.terms, self.adaptive, self.l2 = tuple(terms), adaptive, l2
        self.term_weights = self.add_weight(shape=(len(terms),), initializer="ones", dtype=DTYPE, trainable=False)
        self.steps_taken = self.add_weight(shape=(), initializer="zeros", dtype="int64", trainable=False)

    @property
    def parameters(self) -> list[Any]:
        raise NotImplementedError

    def residuals(self) -> dict[str, Tensor]:
        raise NotImplementedError

    def step_residuals(self) -> dict[str, Tensor]:
        """What one training step sees. Override it to draw mini-batches."""
        return self.residuals()

    def turns(self) -> list[tuple[list[Any], Sequence[str]]]:
        """The variables updated in each turn of a step, with the losses that they answer for."""
        return [(self.parameters, self.terms)]

    def named_losses(self, residuals: dict[str, Tensor]) -> Tensor:
        return tf.stack([tf.reduce_sum(tf.square(residuals[name])) for name in self.terms])

    def penalty(self, variables: Sequence[Any]) -> Tensor:
        squares = [self.l2 * tf.reduce_sum(tf.square(variable)) for variable in variables] if self.l2 else []
        # `self.losses` holds the regularisers of users' own layers.
        return tf.add_n([tf.zeros((), DTYPE), *squares, *(tf.cast(loss, DTYPE) for loss in self.losses)])

    def train_step(self, data: Any) -> dict[str, Tensor]:
        weights = tf.convert_to_tensor(self.term_weights)
        for variables, names in self.turns():
            in_turn = np.array([name in names for name in self.terms], dtype=float)
            with tf.GradientTape(persistent=self.adaptive) as tape:
                losses = self.named_losses(self.step_residuals())
                total = tf.reduce_sum(in_turn * weights * losses) + self.penalty(variables)
            # TensorFlow can make a zero gradient only for its own variables, not for Keras's wrappers.
            gradients = tape.gradient(total, [variable.value for variable in variables], unconnected_gradients="zero")
            if self.adaptive:
                weights = self._balanced(tape, losses, variables, in_turn, weights)
            self.optimizer.apply(gradients, variables)
        self.term_weights.assign(weights)
        self.steps_taken.assign_add(1)
        return {"loss": tf.reduce_sum(losses), **dict(zip(self.terms, tf.unstack(losses)))}

    def _balanced(self, tape: Any, losses: Tensor, variables: list[Any], in_turn: Tensor, weights: Tensor) -> Tensor:
        def gradient_norm(selector: Tensor) -> Tensor:
            return tf.linalg.global_norm(tape.gradient(losses, variables, output_gradients=selector))

        def update() -> Tensor:
            norms = tf.map_fn(gradient_norm, tf.constant(np.diag(in_turn), DTYPE))
            active = tf.cast(norms > 0, DTYPE)
            logs = tf.math.log(tf.where(norms > 0, norms, tf.ones_like(norms)))
            # The geometric mean keeps one nearly satisfied loss from claiming all the weight.
            typical = tf.math.divide_no_nan(tf.reduce_sum(logs), tf.reduce_sum(active))
            wanted = tf.clip_by_value(typical - logs, -np.log(WEIGHT_LIMIT), np.log(WEIGHT_LIMIT))
            return weights * tf.exp(BALANCE_RATE * active * (wanted - tf.math.log(weights)))

        return tf.cond(tf.equal(self.steps_taken % BALANCE_EVERY, 0), update, lambda: weights)

    def compile(self, optimizer: Any = "adam", **options: Any) -> None:
        super().compile(optimizer, **options)
        self.built = True
        self.optimizer.build(self.parameters)

    def fit(self, x: Any = None, y: Any = None, *, steps_per_epoch: int = 1, **options: Any) -> Any:
        """Train. The model holds its own points, so no data are passed; an epoch is one step unless told otherwise."""
        ticks = tf.data.Dataset.from_tensors(0.0).repeat()
        return super().fit(ticks, steps_per_epoch=steps_per_epoch, **{"shuffle": False, **options})
