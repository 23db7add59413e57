"""Fully connected Keras networks, and their weights as one flat vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, keras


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


def flatten(variables: Sequence[Any]) -> Array:
    return np.concatenate([np.ravel(variable.numpy()) for variable in variables])


def assign(variables: Sequence[Any], flat: Array) -> None:
    ends = np.cumsum([np.prod(variable.shape, dtype=int) for variable in variables])
    for variable, part in zip(variables, np.split(flat, ends[:-1])):
        variable.assign(part.reshape(variable.shape).astype(variable.dtype))
