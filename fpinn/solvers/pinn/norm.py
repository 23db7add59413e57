"""How the residuals of the equations are weighted.

Pointwise, a residual is dominated by the finest wiggles, which barely affect the fields, and training crawls. Here it
is measured in the dual of the energy norm (H⁻¹ for ordinary orders), as variational PINNs do: cell balances are
accumulated from the centre outwards. The norm knows the orders, and for each field a rate, conductances and an exchange
coefficient. It holds nothing of the solution, and it is not the inverse of the equations.
The formula is in docs/methods.md#the-norm.
"""

from functools import reduce

import numpy as np
from scipy.linalg import eigh, solve_triangular

from fpinn.core.arrays import Array
from fpinn.core.differences import complex_slope
from fpinn.operators.space import Grid
from fpinn.physics.discretised import MOISTURE, TEMPERATURE, Equations
from fpinn.physics.equations import water_leaving
from fpinn.physics.surface import Air

FACE_SHARE = 0.3
"""About the root of the share of the check points that lie on a face."""
CORNER_SHARE = 1 / 6
"""The same for a section's corner, which is one check point of 36."""
NEIGHBOUR_SHARE = 0.4
"""The corner's value follows those around it, by about this factor less for each node further away."""
NEARNESS_POWER = 2.5
"""A surface law of higher order than the flux feels residuals near the face more. So the conductances fall towards the
face, by this power of the distance for each unit of γ − (β − 1), and those residuals weigh more."""


def inner_first(shape: tuple[int, ...]) -> tuple[Array, int]:
    """An order of the nodes with those on a face last, and the number of inner ones."""
    on_face = np.any([index == count - 1 for index, count in zip(np.indices(shape), shape)], axis=0).ravel()
    return np.argsort(on_face, kind="stable"), int(np.sum(~on_face))


def dual_norm(equations: Equations, state: Array, air: Air, rates: Array, scale: Array) -> Array:
    """Matrices (times, 2 × nodes, 2 × nodes) that take residuals to rows of about the size of the relative error.

    A field's own is b/scale · C⁻¹ V. V integrates over the cells, C Cᵀ = K + rate · M is the energy of the docs'
    formula, and b is the largest dual norm of the board's mean and of a face's value. It is triangular in the order of
    `inner_first`, so the first rows hold only the equations inside the board, and the last the balances at its faces.
    """
    wood, order, means = equations.wood, inner_first(equations.shape)[0], equations.mean(state)
    capacity = wood.density * wood.heat_capacity(*means)
    latent = (1 - wood.phase_change_ratio) * wood.density * wood.latent_heat(means[TEMPERATURE])
    widths, (warming, emission) = list(map(_cell_widths, equations.grids)), _evaporation_slopes(equations, state, air)

    def spread(index: int, matrix: Array) -> Array:
        """From one axis to all nodes."""
        factors = [matrix if axis == index else width for axis, width in enumerate(widths)]
        return reduce(np.kron, factors)[np.ix_(order, order)]

    volume, cells = spread(0, widths[0]), reduce(np.kron, [axis.cells for axis in equations.axes])[order]
    inner = np.stack([np.multiply.outer(rates, volume)] * 2, axis=1)
    through_faces, evaporating, functionals = np.zeros_like(inner), np.zeros_like(volume), [volume.diagonal()]
    evaporating_by_heat = np.zeros(len(volume))
    for index, (axis, half) in enumerate(zip(equations.axes, equations.coefficients.half_sizes)):
        face = spread(index, np.diag(axis.is_surface))
        exchange = np.array([air.heat_transfer.mean() / capacity, emission.take(-1, axis=index).min()]) / half
        for field, (inside, outside) in enumerate(zip(_conductances(equations, index, state, capacity), exchange)):
            inner[:, field] += spread(index, _ladder(equations, index, inside))
            through_faces[:, field] += np.multiply.outer(outside * _pinning(inside[0], outside, rates), face)
        evaporating += face * emission.ravel()[order] / half
        evaporating_by_heat += face.diagonal() * warming.ravel()[order] / half
        functionals.append(FACE_SHARE * face.diagonal())

    corner = _corner_shares(equations.shape)[order]
    result = np.zeros((len(rates), 2, len(order), 2, len(order)))
    for time, (heat, water) in enumerate(inner + through_faces):
        # A wet corner holds so little water that a slightly wrong temperature there soon spoils its moisture.
        drying = np.linalg.solve(inner[time, MOISTURE] + evaporating, evaporating_by_heat)[-1]
        gain = max(1, drying * scale[TEMPERATURE] / scale[MOISTURE]) if len(widths) == 2 else 1
        to_heat_rows = _to_rows(heat, functionals, gain * corner) / (scale[TEMPERATURE] * capacity)
        result[time, TEMPERATURE, :, TEMPERATURE] = to_heat_rows @ cells
        result[time, MOISTURE, :, MOISTURE] = _to_rows(water, functionals, corner) @ cells / scale[MOISTURE]
        # A wrong surface moisture evaporates too much. Unless that heat is taken out, the temperature bends to pay it.
        evaporated = evaporating @ np.linalg.solve(inner[time, MOISTURE] + evaporating, cells)
        result[time, TEMPERATURE, :, MOISTURE] = -latent * to_heat_rows @ evaporated
    return result.reshape(len(rates), 2 * len(order), -1)


def _corner_shares(shape: tuple[int, ...]) -> Array:
    """How much each node's own error counts: the last node's, and in a section those of its neighbours too."""
    steps_from_centre = np.indices(shape).sum(axis=0).ravel()
    steps_away = steps_from_centre.max() - steps_from_centre
    return CORNER_SHARE * (NEIGHBOUR_SHARE if len(shape) == 2 else 0.0) ** steps_away


def _to_rows(energy: Array, functionals: list[Array], own_shares: Array) -> Array:
    """b C⁻¹. Scaled so, the rows bound the error of the mean, and that of each face however thin its layer is."""
    inverse = solve_triangular(np.linalg.cholesky(energy), np.eye(len(energy)), lower=True)
    bound = np.linalg.norm(inverse @ np.transpose(functionals), axis=0).max()
    # A row times its diagonal entry is about the error of its own node.
    return inverse * np.maximum(bound, own_shares * inverse.diagonal())[:, None]


def _cell_widths(grid: Grid) -> Array:
    return np.diag(np.diff(np.r_[0, grid.position(grid.faces), 1]))


def _pinning(inside: float, outside: float, rates: Array) -> Array:
    """A surface that exchanges easily is pinned to the air. With this factor its rows count as its own error does.

    Early in a window that error hardly reaches the board's mean. If it counted only by that, the water balance would
    take what a wrong surface evaporates from the core, where the error stays.
    """
    return np.maximum(1, outside / (inside + FACE_SHARE**2 * rates))


def _ladder(equations: Equations, index: int, conductances: Array) -> Array:
    """The matrix of Σ conductance · (difference of neighbouring nodes)²/their distance, to the power β/2.

    With a lower β, fine wiggles fade more slowly than ordinary diffusion would have it, so they must weigh more.
    """
    grid, given = equations.grids[index], equations.coefficients
    difference = np.diff(np.eye(grid.count), axis=0)
    nearness = (1 - grid.position(grid.faces)) ** (NEARNESS_POWER * max(given.gamma + 1 - given.beta, 0))
    ordinary = difference.T * nearness * conductances / np.diff(grid.nodes) @ difference
    widths = _cell_widths(grid)
    decays, modes = eigh(ordinary, widths)
    # The first mode is the constant, which never fades. The next keeps its rate.
    decays, shapes = np.maximum(decays[1:], 0), widths @ modes[:, 1:]
    return shapes * decays[0] ** (1 - given.beta / 2) * decays ** (given.beta / 2) @ shapes.T


def _conductances(equations: Equations, index: int, state: Array, capacity: float) -> Array:
    """The rates at which heat and moisture cross the board along an axis, in the window's first state."""
    wood, half = equations.wood, equations.coefficients.half_sizes[index]
    line = state if state.ndim == 2 else state.take(0, axis=2 - index)
    T, U = (line[:, 1:] + line[:, :-1]) / 2
    diffusivities = wood.conductivity(T, U, index) / capacity, wood.diffusivity(T, U, index)
    return (
        np.array([np.broadcast_to(part, U.shape) for part in diffusivities]) / equations.gradient_lengths[index] / half
    )


def _evaporation_slopes(equations: Equations, state: Array, air: Air) -> list[Array]:
    """(∂j/∂T)/ρ in m/(s K) and (∂j/∂U)/ρ in m/s, at each node as if it lay on a face."""
    last_air = Air(*(part[-1] for part in air))

    def flux(fields: Array) -> Array:
        return water_leaving(equations.wood, last_air, *fields)[0] / equations.wood.density

    return [np.maximum(complex_slope(flux, state, unit), 0) for unit in np.eye(2).reshape(2, 2, *[1] * state[0].ndim)]
