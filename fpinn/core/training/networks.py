"""Fully connected Keras networks, and their weights as one flat vector."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, keras, tf


def dense_stack(inputs: Tensor, sizes: Sequence[int], name: str, activation: str = "tanh") -> Tensor:
    """Apply hidden layers and a linear output layer. Assign `xavier` weights to the finished model."""
    hidden = inputs
    for index, width in enumerate(sizes[1:], 1):
        last = index == len(sizes) - 1
        hidden = keras.layers.Dense(
            width,
            activation=None if last else activation,
            kernel_initializer="zeros",
            dtype=DTYPE,
            name=name if last else f"{name}_{index}",
        )(hidden)
    return hidden


def tanh(x: Tensor) -> Tensor:
    """The bare operation. In float64 `tf.tanh` adds a slower gradient, whose registration never frees its graph."""
    return tf.raw_ops.Tanh(x=x)


def forward(layers: Sequence[Any], inputs: Tensor) -> Tensor:
    """What the layers of a tanh `dense_stack` compute, with the bare tanh.

    The layers themselves keep Keras's activation, so that a saved model opens without this package.
    """
    hidden = tf.convert_to_tensor(inputs, DTYPE)
    for layer in layers:
        hidden = tf.matmul(hidden, layer.kernel) + layer.bias
        if layer is not layers[-1]:
            hidden = tanh(hidden)
    return hidden


def flatten(variables: Sequence[Any]) -> Array:
    return np.concatenate([np.ravel(variable.numpy()) for variable in variables])


def assign(variables: Sequence[Any], flat: Array) -> None:
    ends = np.cumsum([math.prod(variable.shape) for variable in variables])
    for variable, part in zip(variables, np.split(flat, ends[:-1])):
        # Keras's own `assign` checks and converts for five times as long as this takes.
        tf.raw_ops.AssignVariableOp(
            resource=variable.value.handle, value=part.reshape(variable.shape).astype(variable.dtype)
        )
