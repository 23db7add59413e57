"""The derivatives of the residual, by complex steps through the equations' own code."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.differences import complex_slope
from fpinn.physics.discretised import Equations
from fpinn.physics.surface import Air


def residual_jacobians(equations: Equations, state: Array, rate: Array, air: Air) -> tuple[Array, Array]:
    """In the state and in the rate, row by row: two arrays (rows, size, size), where size is 2 × nodes."""
    rows, count = len(state), equations.weights.size
    in_state, in_rate = np.zeros((2, rows, 2, count, 2, count))  # Row, equation, its node, field, its node.
    nodes = np.arange(count)

    # Uptake at a node depends on that node alone, so one step probes a whole field. Storage is linear in the rate.
    for field_index, unit in enumerate(np.eye(2).reshape(2, 1, 2, *[1] * len(equations.shape))):
        slopes = complex_slope(partial(equations.uptake, rate=rate), state, unit)
        in_state[:, :, nodes, field_index, nodes] = slopes.reshape(rows, 2, count)
        in_rate[:, :, nodes, field_index, nodes] = equations.storage(state, unit + 0 * rate).reshape(rows, 2, count)

    for index, length in enumerate(equations.shape):
        slopes = _inflow_slopes(equations, index, state, air)
        for line, members in enumerate(np.moveaxis(nodes.reshape(equations.shape), index, -1).reshape(-1, length)):
            on_line = slice(members[0], members[-1] + 1, members[1] - members[0])
            in_state[:, :, on_line, :, on_line] -= slopes[:, :, :, :, line].transpose(0, 1, 4, 2, 3)
    return in_state.reshape(rows, 2 * count, -1), in_rate.reshape(rows, 2 * count, -1)


def _inflow_slopes(equations: Equations, index: int, state: Array, air: Air) -> Array:
    """(row, equation, field, its node, line, the equation's node), for the lines of nodes along one axis.

    A flux depends only on the fields and gradients at its own face. So one step in each of those four probes all faces,
    and the chain rule carries the slopes to the nodes.
    """
    rows, length = len(state), equations.shape[index]
    lines = np.moveaxis(state, 2 + index, -1).reshape(rows, 2, -1, length)

    def fluxes(probes: Array) -> Array:
        both = probes.reshape(rows, 4, -1, probes.shape[-1])
        return equations.fluxes(index, both[:, :2], both[:, 2:])

    def surface_fluxes(probes: Array) -> Array:
        return equations.surface_fluxes(index, probes.reshape(rows, 2, -1, 1), air)

    inside = _local_slopes(fluxes, np.concatenate(equations.at_faces(index, lines), axis=1))
    fields, gradients = equations.at_faces(index, np.eye(length)[None, None])
    slopes = inside[:, :, :2] * fields[:, :, None, :, None] + inside[:, :, 2:] * gradients[:, :, None, :, None]
    slopes[:, :, :, -1:] += _local_slopes(surface_fluxes, lines[..., -1:])
    return equations.divergence(index, slopes.reshape(rows, 2, -1, slopes.shape[-1])).reshape(*slopes.shape[:-1], -1)


def _local_slopes(function: Callable[[Array], Array], at: Array) -> Array:
    """From (row, quantity, line, place) to (row, equation, quantity, 1, line, face)."""
    rows, count, lines = at.shape[:3]
    slopes = complex_slope(function, at[:, :, None], np.eye(count)[:, :, None, None])
    return slopes.reshape(rows, 2, count, 1, lines, -1)
