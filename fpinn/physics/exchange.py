"""The heat and water that cross a board's faces. See docs/model.md#water-balance-and-heat."""

from functools import reduce

import numpy as np

from fpinn.core.arrays import Array
from fpinn.physics.coefficients import by_row
from fpinn.physics.discretised import MOISTURE, TEMPERATURE, Equations, air_for, split_fields
from fpinn.physics.equations import convection, surface_fluxes, water_leaving
from fpinn.physics.surface import Air


def exchange_rates(equations: Equations, state: Array, rate: Array, air: Air) -> Array:
    """Heat in (W) and water out (kg/s), through the faces or as steam, per kg of dry wood: (rows, 2)."""
    wood = equations.wood
    faces = [_through_face(equations, index, state, air) for index in range(len(equations.shape))]
    heat, water, latent = reduce(np.add, faces).T / wood.density
    if equations.coefficients.can_boil:
        water += equations.mean(equations.boiling(state)[:, MOISTURE])
    if equations.coefficients.conserves_water:
        # The heat that comes in equals what is stored and what the faces give off, so use those. In a board at rest
        # they are zero, whereas h (T_air − T) would add up the smallest error of T for as long as the rest lasts.
        # The same goes for the solver's imbalance, all that leaves + mean(∂τU), whose latent heat is taken out.
        imbalance = water + equations.mean(rate[:, MOISTURE])
        latent -= (1 - wood.phase_change_ratio) * imbalance * wood.latent_heat(equations.mean(state[:, TEMPERATURE]))
        heat = equations.mean(equations.uptake(state, rate)[:, TEMPERATURE]) / wood.density + latent
    return np.column_stack([heat, water])


def _through_face(equations: Equations, index: int, state: Array, air: Air) -> Array:
    """Heat from the air, water out, and the heat that this takes, at one axis's end, per m³ of board: (rows, 3)."""
    T, U = split_fields(state.take(-1, axis=2 + index))
    wood, air = equations.wood_for(T), air_for(air, T)
    evaporated, run_off = water_leaving(wood, air, T, U)
    heat_in, water_in = surface_fluxes(wood, air, T, evaporated, run_off)
    # Condensate that runs off leaves its latent heat behind. The kiln supplied that, as steam.
    supplied = convection(air, T) + wood.latent_heat(T) * run_off
    flows = np.stack([supplied, -wood.density * water_in, supplied - heat_in], 1)
    if len(equations.shape) == 2:
        flows = flows @ equations.axes[1 - index].weights
    return flows / by_row(equations.coefficients.half_sizes[index], 2)
