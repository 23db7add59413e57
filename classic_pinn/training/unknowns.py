"""The unknown constants, as the optimisers see them."""

from collections.abc import Mapping

import numpy as np

from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, keras, tf

GAIN = 5.0
"""Unknowns are stored divided by this, so that they move more freely than the weights."""
LINEAR_BELOW = 0.01
"""Of its guess. Above that an unknown moves by factors, and below it by steps, so that it can change its sign."""


class Unknowns:
    """value = unit × sinh(start + GAIN × stored). With a guess of zero, the unit is 1."""

    def __init__(self, guesses: Mapping[str, float]) -> None:
        self.names, first = list(guesses), np.array(list(guesses.values()), float)
        self._units = np.where(first == 0, 1.0, LINEAR_BELOW * np.abs(first))
        self._starts = np.arcsinh(first / self._units)
        self.stored = keras.Variable(np.zeros(len(first)), dtype=DTYPE)

    def tensor(self) -> Tensor:
        return self._units * tf.sinh(self._starts + GAIN * tf.convert_to_tensor(self.stored))

    def values(self, shift: Array | float = 0.0) -> Array:
        """`shift` is added to what is stored."""
        with np.errstate(over="ignore"):
            return self._units * np.sinh(self._starts + GAIN * (self.stored.numpy() + shift))

    def slopes(self) -> Array:
        """Of the values, in what is stored."""
        return GAIN * np.hypot(self._units, self.values())

    def by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self.values().tolist()))
