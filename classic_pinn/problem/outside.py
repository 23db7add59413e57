"""Coefficients and values that come from outside TensorFlow: NumPy functions and tables."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator, RBFInterpolator, RegularGridInterpolator

from classic_pinn.problem.state import State
from fpinn.core.arrays import Array, Tensor, namespace
from fpinn.core.backend import DTYPE, tf
from fpinn.core.errors import InputError, require_choice

STEP = 1e-5
"""Of central differences, relative to an argument's size: about the cube root of the rounding error."""
MOST_SCATTERED = 3000
"""Rows that form no grid are joined by one dense system, and every value costs a pass over them."""
OVERHANG = 0.01
"""The share of a coordinate's range that a table may miss at either end."""


def from_numpy(function: Callable[..., Array]) -> Callable[..., Tensor]:
    """Make a NumPy or SciPy function usable in equations, as in `cp.from_numpy(scipy.special.erf)(s.x)`.

    It must work element by element. Its slopes are found by differences.
    """

    def values(*arrays: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.broadcast_to(function(*arrays), arrays[0].shape).astype(float)

    @tf.custom_gradient
    def differentiable(*tensors: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        found = tf.ensure_shape(tf.numpy_function(values, tensors, DTYPE, stateful=False), tensors[0].shape)
        return found, lambda seed: [seed * from_numpy(_slope(values, k))(*tensors) for k in range(len(tensors))]

    def in_equations(*arguments: Tensor) -> Tensor:
        if namespace(*arguments) is np:
            return function(*arguments)
        tensors = [tf.convert_to_tensor(argument, DTYPE) for argument in arguments]
        zeros = sum(tf.zeros_like(tensor) for tensor in tensors)
        return differentiable(*(tensor + zeros for tensor in tensors))

    return in_equations


def _slope(function: Callable[..., Array], index: int) -> Callable[..., Array]:
    def slope(*arrays: Array) -> Array:
        at = arrays[index]
        # A step that depends on its own point alone gives the same residual in whatever company that point is.
        step = STEP * np.where(at == 0, STEP, np.abs(at))
        above, below = (function(*arrays[:index], at + move, *arrays[index + 1 :]) for move in (step, -step))
        return (above - below) / (2 * step)

    return slope


def from_table(table: Mapping[str, Any], column: str) -> Callable[[State], Tensor]:
    """One column of a DataFrame or mapping as a function of the state. The others are named as coordinates or fields.

    Beyond the range of a field's column, the nearest value holds.
    """
    require_choice("column", column, list(table))
    names = [name for name in table if name != column]
    try:
        rows = np.column_stack([np.asarray(table[name], float) for name in (*names, column)])
    except ValueError:
        raise InputError(f"The table of '{column}' must have columns of numbers, all of one length.") from None
    rows = np.unique(rows[~np.isnan(rows).all(axis=1)], axis=0)
    places, low, high = (
        rows[:, :-1],
        rows[:, :-1].min(axis=0, initial=np.inf),
        rows[:, :-1].max(axis=0, initial=-np.inf),
    )
    if not names or not np.isfinite(rows).all() or not (low < high).all():
        raise InputError(f"The table of '{column}' needs another column, each with two or more values and no gaps.")
    if len(np.unique(places, axis=0)) < len(places):
        raise InputError(f"The table of '{column}' gives two values at one place. For a jump, use cp.where.")
    interpolate = _interpolator((places - low) / (high - low), rows[:, -1], column)

    @from_numpy
    def looked_up(*arrays: Array) -> Array:
        unit = np.clip((np.stack(arrays, axis=-1) - low) / (high - low), 0, 1)
        return interpolate(np.nan_to_num(unit).reshape(-1, len(names))).reshape(unit.shape[:-1])

    def value(s: State) -> Tensor:
        for axis in (axis for axis in s._region.axes if axis.name in names):
            first, last = low[names.index(axis.name)], high[names.index(axis.name)]
            if max(first - axis.low, axis.high - last) > OVERHANG * axis.length:
                raise InputError(
                    f"the table of '{column}' covers {axis.name} from {first:g} to {last:g}, but the problem needs "
                    f"{axis.low:g} to {axis.high:g}."
                )
        return looked_up(*(s[name] for name in names))

    return value


def _interpolator(places: Array, values: Array, column: str) -> Callable[[Array], Array]:
    """`places` are sorted. Along one column the curve never overshoots, so a positive coefficient stays positive."""
    axes = [np.unique(axis) for axis in places.T]
    if len(axes) == 1:
        return PchipInterpolator(axes[0], values)
    if np.prod([len(axis) for axis in axes]) == len(places):
        method = "cubic" if min(map(len, axes)) > 3 else "linear"
        return RegularGridInterpolator(axes, values.reshape([len(axis) for axis in axes]), method)
    if len(places) > MOST_SCATTERED:
        raise InputError(f"The table of '{column}' must fill a grid, or have at most {MOST_SCATTERED} rows.")
    try:
        return RBFInterpolator(places, values, kernel="cubic")
    except (ValueError, np.linalg.LinAlgError):
        raise InputError(f"The rows of the table of '{column}' lie on one line. Leave a column out.") from None
