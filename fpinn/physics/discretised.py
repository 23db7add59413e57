"""The formulas of `equations` on a space grid. This module only moves values between nodes and cell faces.

A state has the shape (rows, 2, *nodes). A row is one board at one time, and the two fields are those of `FIELDS`.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fpinn.core.arrays import Array, Tensor, Value, namespace
from fpinn.operators.space import Axis, Grid
from fpinn.physics import equations
from fpinn.physics.coefficients import Coefficients, by_row
from fpinn.physics.surface import Air
from fpinn.physics.wood import Wood

FIELDS = ("temperature", "moisture")
TEMPERATURE, MOISTURE = range(2)
"""Where each field is in a state."""


class Equations:
    def __init__(self, coefficients: Coefficients, grids: Sequence[Grid]) -> None:
        self.coefficients, self.grids = coefficients, tuple(grids)
        self.axes = [Axis(grid, coefficients.beta - 1, coefficients.gamma) for grid in grids]
        self.shape = tuple(grid.count for grid in grids)
        self.weights = reduce(np.multiply.outer, [axis.weights for axis in self.axes])
        """Takes nodal values to their mean."""
        self.time_factor = coefficients.time_scale ** (coefficients.alpha - 1)
        """∂τ is this times the Caputo derivative."""
        self.gradient_lengths = coefficients.gradient_lengths
        self._woods = {dimensions: Wood(by_row(coefficients, dimensions)) for dimensions in (1, 2, 3)}
        self.wood = self._woods[1]
        """For quantities with one value in each row."""
        self._law_weights = [self._law_weight(index) for index in range(len(grids))]

    def _law_weight(self, index: int) -> Value:
        """How the surface law enters the flux at the face. It is 1 unless γ differs from β − 1; see `Axis`."""
        given = self.coefficients
        return self.axes[index].penalty * (given.half_sizes[index] / given.length_scale) ** (
            given.gamma + 1 - given.beta
        )

    def wood_for(self, field: Tensor) -> Wood:
        """With coefficients that broadcast against this field, whose first axis is the rows."""
        return self._woods[len(field.shape)]

    def mean(self, field: Array) -> Array:
        return field.reshape(*field.shape[: -len(self.shape)], -1) @ self.weights.ravel()

    def residual(self, state: Tensor, rate: Tensor, air: Air) -> Tensor:
        """Uptake less inflow of heat (W/m³) and of moisture (1/s). `rate` is ∂τ of the state."""
        xp = namespace(state)
        result = self.uptake(state, rate) - self.inflow(len(self.shape) - 1, state, air)
        if len(self.shape) == 2:
            turn = (0, 1, 3, 2)
            result -= xp.transpose(self.inflow(0, xp.transpose(state, turn), air), turn)
        return result

    def storage(self, state: Tensor, rate: Tensor) -> Tensor:
        T, U = split_fields(state)
        return namespace(state).stack(equations.storage(self.wood_for(T), T, U, *split_fields(rate)), 1)

    def boiling(self, state: Tensor) -> Tensor:
        T, U = split_fields(state)
        return namespace(state).stack(equations.boiling(self.wood_for(T), T, U), 1)

    def uptake(self, state: Tensor, rate: Tensor) -> Tensor:
        """What each node stores or boils away."""
        stored = self.storage(state, rate)
        return stored + self.boiling(state) if self.coefficients.can_boil else stored

    def inflow(self, index: int, state: Tensor, air: Air) -> Tensor:
        """The divergence of the fluxes along one axis, which must be the state's last."""
        inside = self.fluxes(index, *self.at_faces(index, state))
        return self.divergence(index, inside + self.surface_fluxes(index, state[..., -1:], air))

    def at_faces(self, index: int, state: Tensor) -> tuple[Tensor, Tensor]:
        """The fields and their gradients at the cell faces. Both are linear in the state."""
        axis = self.axes[index]
        to_gradient = axis.gradient.T / by_row(self.gradient_lengths[index], len(state.shape))
        # Differences from the centre keep a large uniform value out of the rounding of the gradient.
        return state @ axis.to_faces.T, (state - state[..., :1]) @ to_gradient

    def fluxes(self, index: int, fields: Tensor, gradients: Tensor) -> Tensor:
        T, U = split_fields(fields)
        return namespace(fields).stack(equations.fluxes(self.wood_for(T), index, T, U, *split_fields(gradients)), 1)

    def surface_fluxes(self, index: int, at_surface: Tensor, air: Air) -> Tensor:
        """At all cell faces, and so zero at all but the last."""
        T, U = split_fields(at_surface)
        wood, air = self.wood_for(T), air_for(air, T)
        found = equations.surface_fluxes(wood, air, T, *equations.water_leaving(wood, air, T, U))
        weights = by_row(self._law_weights[index], len(at_surface.shape)) * self.axes[index].is_surface
        return namespace(at_surface).stack(found, 1) * weights

    def divergence(self, index: int, fluxes: Tensor) -> Tensor:
        half_size = by_row(self.coefficients.half_sizes[index], len(fluxes.shape))
        return fluxes @ self.axes[index].divergence.T / half_size


def split_fields(state: Tensor) -> tuple[Tensor, Tensor]:
    return state[:, TEMPERATURE], state[:, MOISTURE]


def air_for(air: Air, field: Tensor) -> Air:
    """The air, shaped to broadcast against this field."""
    shape = (-1, *[1] * (len(field.shape) - 1))
    return Air(*(part.reshape(shape) for part in air))
