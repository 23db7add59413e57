"""Arrays of either NumPy or TensorFlow."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
Tensor: TypeAlias = Any
"""A NumPy array or a TensorFlow tensor, in code that serves both."""
Value: TypeAlias = float | Array
"""A number, or an array of them."""
_PLAIN = (np.ndarray, np.number, float, int)


def namespace(*arrays: Tensor) -> Any:
    """The NumPy-style module for these arrays, so that one formula serves NumPy and TensorFlow."""
    for array in arrays:
        if not isinstance(array, _PLAIN):
            from fpinn.core.backend import tf

            return tf.experimental.numpy
    return np
