"""How the residuals of the equations are weighted.

Pointwise, a residual is dominated by the finest wiggles, which barely affect the fields, and training crawls. Here it
is measured in the dual of the energy norm (H⁻¹), as variational PINNs do: cell balances are accumulated from the
centre outwards. The norm knows only three numbers per field: a rate, a conductance and an exchange coefficient. It
holds nothing of the coupling, the fractional operators or the solution, and it is not the inverse of the equations.
"""

from functools import reduce

import numpy as np
from scipy.linalg import solve_triangular

from fpinn.core.arrays import Array
from fpinn.equations import Air, Equations


def inner_first(shape: tuple[int, ...]) -> tuple[Array, int]:
    """An order of the nodes with those on a face last, and the number of inner ones."""
    on_face = np.any([index == count - 1 for index, count in zip(np.indices(shape), shape)], axis=0).ravel()
    return np.argsort(on_face, kind="stable"), int(np.sum(~on_face))


def dual_norm(equations: Equations, state: Array, air: Air, rates: Array, scale: Array) -> Array:
    """Matrices (times, 2, nodes, nodes) that take residuals to rows of about the size of the relative error.

    They are triangular in the order of `inner_first`, so the first rows hold only the equations inside the board, and
    the last rows are the balances at its faces.
    """
    wood, (order, inner) = equations.wood, inner_first(equations.shape)
    temperature, moisture = equations.mean(state)
    capacity = wood.density * wood.heat_capacity(temperature, moisture)
    widths, ladders, faces = [], [], []
    for grid in equations.grids:
        cuts = grid.stretch.position(grid.faces) if grid.stretch else grid.faces
        difference = np.diff(np.eye(grid.count), axis=0)
        widths.append(np.diag(np.diff(np.r_[0, cuts, 1])))
        ladders.append(difference.T / np.diff(grid.nodes) @ difference)
        faces.append(np.diag(np.arange(grid.count) == grid.count - 1).astype(float))

    def spread(index: int, matrix: Array) -> Array:
        return reduce(np.kron, [matrix if k == index else width for k, width in enumerate(widths)])[np.ix_(order, order)]

    surface = state.reshape(2, -1)[:, order[inner:]]
    last = Air(*(part[-1] for part in air))
    emission = float(np.min(wood.evaporation(surface[0], surface[1] + 1e-30j, last).imag)) * 1e30 / wood.density
    energy = np.zeros((2, len(order), len(order)))
    for index, (half, reach) in enumerate(zip(equations.halves, equations.reach)):
        inside = wood.conductivity(temperature, moisture, index) / capacity, wood.diffusivity(temperature, moisture, index)
        outside = air.heat_transfer.mean() / capacity, emission
        for field in range(2):
            conductance = inside[field] / reach
            # A surface that exchanges easily is pinned to the air. Its rows then count as a Dirichlet condition's do.
            exchange = max(outside[field], 0) * max(1, outside[field] / conductance)
            energy[field] += spread(index, (ladders[index] * conductance + faces[index] * exchange) / half)
    volume = spread(0, widths[0])
    cells = reduce(np.kron, [axis.cells for axis in equations.axes])[order]
    result = np.empty((len(rates), 2, *cells.shape))
    for time, field in np.ndindex(len(rates), 2):
        rows = solve_triangular(np.linalg.cholesky(energy[field] + rates[time] * volume), cells, lower=True)
        result[time, field] = rows * np.linalg.norm(rows.sum(axis=1)) / (scale[field] * (capacity, 1)[field])
    return result
