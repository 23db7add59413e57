"""Mathematical functions for use in equations. They take numbers, arrays and tensors, and keep double precision."""

from collections.abc import Callable

import numpy as np

from fpinn.core.arrays import Tensor, namespace
from fpinn.core.backend import DTYPE, keras, tf


def _function(name: str) -> Callable[..., Tensor]:
    def function(*arguments: Tensor) -> Tensor:
        # The values of exact conditions become layers of the Keras model.
        if any(keras.backend.is_keras_tensor(argument) for argument in arguments):
            return getattr(keras.ops, name)(*arguments)
        return getattr(namespace(*arguments), name)(*arguments)

    return function


sin, cos, tan, sinh, cosh, tanh, exp, log, sqrt = map(
    _function, ["sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt"]
)


def where(condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    """An `if` for each point: `cp.where(s.x < 0.5, 1, 10)`. Join conditions with & and |."""
    if namespace(condition, if_true, if_false) is np or isinstance(condition, np.bool_):
        return np.where(condition, if_true, if_false)
    values = [tf.cast(value, DTYPE) if tf.is_tensor(value) else np.float64(value) for value in (if_true, if_false)]
    return tf.where(condition, *values)


def maximum(first: Tensor, second: Tensor) -> Tensor:
    return where(first > second, first, second)


def minimum(first: Tensor, second: Tensor) -> Tensor:
    return where(first < second, first, second)
