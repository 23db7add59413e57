"""The physics, written once for every method, in the symbols of docs/model.md.

    ρ c ∂τT = Σᵢ ∂/∂xᵢ (λᵢ ∇ᵢT) + ε ρ r ∂τU − (1 − ε) ρ r s
        ∂τU = Σᵢ ∂/∂xᵢ (aᵢ (∇ᵢU + δ ∇ᵢT)) − s

T is in °C and U in kg/kg. Each function returns a pair: heat, then moisture. `discretised` puts them on a grid.

The formulas run on NumPy arrays and on TensorFlow tensors, and their Jacobian comes from complex steps through the
same code. So they must stay analytic: use `smooth`, and not `abs`, `max` or a branch on a field's value.
"""

from fpinn.core.arrays import Tensor
from fpinn.physics.properties import free_water_share, superheat
from fpinn.physics.surface import Air
from fpinn.physics.wood import Wood


def storage(wood: Wood, T: Tensor, U: Tensor, rate_T: Tensor, rate_U: Tensor) -> tuple[Tensor, Tensor]:
    """ρ (c ∂τT − ε r ∂τU) in W/m³, and ∂τU in 1/s."""
    rho, epsilon = wood.density, wood.phase_change_ratio
    c, r = wood.heat_capacity(T, U), wood.latent_heat(T)
    return rho * (c * rate_T - epsilon * r * rate_U), rate_U


def boiling(wood: Wood, T: Tensor, U: Tensor) -> tuple[Tensor, Tensor]:
    """(1 − ε) ρ r s and s, for the steam that leaves wet wood above 100 °C. Its share ε of the heat is in `storage`."""
    rho, epsilon, r = wood.density, wood.phase_change_ratio, wood.latent_heat(T)
    s = wood.boiling_conductance(T, U) * superheat(T) * free_water_share(U) / (rho * r)
    return (1 - epsilon) * rho * r * s, s


def fluxes(wood: Wood, axis: int, T: Tensor, U: Tensor, grad_T: Tensor, grad_U: Tensor) -> tuple[Tensor, Tensor]:
    """λ ∇T and a (∇U + δ ∇T), towards the centre along one axis."""
    lambda_, a, delta = wood.conductivity(T, U, axis), wood.diffusivity(T, U, axis), wood.thermogradient(U)
    return lambda_ * grad_T, a * (grad_U + delta * grad_T)


def surface_fluxes(wood: Wood, air: Air, T: Tensor, j: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
    """What those fluxes are at a face: h (T_air − T) − r j + ε r (j + q), and −(j + q)/ρ."""
    rho, epsilon, r = wood.density, wood.phase_change_ratio, wood.latent_heat(T)
    return convection(air, T) - r * (j - epsilon * (j + q)), -(j + q) / rho


def convection(air: Air, T: Tensor) -> Tensor:
    """h (T_air − T), in W/m²."""
    return air.heat_transfer * (air.temperature - T)


def water_leaving(wood: Wood, air: Air, T: Tensor, U: Tensor) -> tuple[Tensor, Tensor]:
    """The evaporation j, and the condensate q that runs off, in kg/(m² s), by the case's law in `surface`."""
    j = wood.surface_law.flux(wood.density, air, T, U)
    return j, wood.surface_law.run_off(wood.given.full_moisture, j, U)
