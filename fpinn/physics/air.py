"""Moist air at atmospheric pressure, and the sorption isotherm of wood. Temperatures in °C, humidity as a fraction."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psychrolib

from fpinn.core.arrays import Tensor, namespace
from fpinn.physics.smooth import capped, positive

PRESSURE = 101325.0
KELVIN = 273.15
WATER_MOLAR_MASS, WATER_OVER_AIR = 18, 0.621945
"""In g/mol, and relative to that of dry air."""
AIR_GAS_CONSTANT = 287.05
"""J/(kg K)."""
DRY_SLOPE = 5
"""Of relative humidity in moisture, near zero moisture: about the isotherm's own."""
ISOTHERM_RANGE = (-30.0, 150.0)
SHAPE_HOLDS_FROM = 122.0
"""Simpson's K1 turns negative at 129 °C. From about here on the isotherm keeps its shape, and only its level falls."""
BOILING = 100.0
STEAM_FROM = 99.9
"""A wet bulb above this is that of pure steam. PsychroLib's equations end just below boiling."""


def saturation_pressure(temperature: Tensor) -> Tensor:
    """Over liquid water, in Pa (Buck's formula). PsychroLib's takes only scalars, and training needs tensors."""
    return 611.21 * namespace(temperature).exp((18.678 - temperature / 234.5) * temperature / (257.14 + temperature))


def most_humidity(temperature: Tensor) -> Tensor:
    """That of saturated air or, above boiling, of pure steam."""
    return np.minimum(1.0, PRESSURE / saturation_pressure(temperature))


def humidity_ratio(temperature: Tensor, humidity: Tensor) -> Tensor:
    """Vapour per kg of dry air."""
    vapour = humidity * saturation_pressure(temperature)
    return WATER_OVER_AIR * vapour / (PRESSURE - vapour)


@contextmanager
def _si_units() -> Iterator[None]:
    """PsychroLib's units are global, and the user's program may have chosen others."""
    users_units = psychrolib.GetUnitSystem()
    psychrolib.SetUnitSystem(psychrolib.SI)
    try:
        yield
    finally:
        psychrolib.SetUnitSystem(users_units or psychrolib.SI)


@_si_units()
def humidity_from_wet_bulb(dry_bulb: float, wet_bulb: float) -> float:
    """Relative humidity over liquid water, or 0 when even dry air would have a higher wet-bulb temperature."""
    if wet_bulb > STEAM_FROM:
        return float(most_humidity(dry_bulb))
    ratio = psychrolib.GetHumRatioFromTWetBulb(dry_bulb, wet_bulb, PRESSURE)
    if ratio <= psychrolib.MIN_HUM_RATIO:
        return 0.0
    # In frost PsychroLib's saturation is over ice, but the isotherm's humidity is over water at any temperature.
    # Above boiling it parts from Buck's, with which the surface law must get the same vapour pressure back.
    agrees = psychrolib.TRIPLE_POINT_WATER_SI < dry_bulb <= BOILING
    saturation = psychrolib.GetSatVapPres(dry_bulb) if agrees else saturation_pressure(dry_bulb)
    return min(1.0, psychrolib.GetVapPresFromHumRatio(ratio, PRESSURE) / saturation)


@_si_units()
def lowest_wet_bulb(dry_bulb: float) -> float:
    """That of perfectly dry air. Air above boiling counts as at it, because PsychroLib's search fails beyond."""
    return psychrolib.GetTWetBulbFromHumRatio(min(dry_bulb, 99.0), 0.0, PRESSURE)


def heat_transfer(speed: Tensor, temperature: Tensor) -> Tensor:
    """For air flowing along a board, in W/(m² K)."""
    density = PRESSURE / (AIR_GAS_CONSTANT * (temperature + KELVIN))
    return 0.0204 * (3600 * density * speed) ** 0.8


def _sorption(temperature: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Simpson's W, K, K1 and the product K1·K2."""
    t = capped(temperature, SHAPE_HOLDS_FROM, 32)
    k1 = 6.27 - (9.38e-3 + 3.03e-4 * t) * t
    k2 = 1.91 + (0.0407 - 2.93e-4 * t) * t
    return 349 + (1.29 + 0.0135 * temperature) * temperature, 0.805 + (7.36e-4 - 2.73e-6 * t) * t, k1, k1 * k2


def equilibrium_moisture(temperature: Tensor, humidity: Tensor) -> Tensor:
    """The Hailwood–Horrobin isotherm, in kg of water per kg of dry wood."""
    w, k, k1, k12 = _sorption(temperature)
    x = k * humidity
    return WATER_MOLAR_MASS / w * (x / (1 - x) + (k1 * x + 2 * k12 * x * x) / (1 + k1 * x + k12 * x * x))


def equilibrium_humidity(temperature: Tensor, moisture: Tensor) -> Tensor:
    """The isotherm's inverse. It passes 1 above fibre saturation."""
    w, k, k1, k12 = _sorption(temperature)
    m = moisture * w / WATER_MOLAR_MASS
    # Cleared of fractions the isotherm is a cubic in x = K·RH. From this start five Newton steps are ample.
    c3, c2, c1 = k12 * (m - 1), 2 * k12 + m * (k1 - k12), 1 + k1 + m * (1 - k1)
    x = m / ((1 + k1) ** 2 + m * m) ** 0.5
    for _ in range(5):
        first = c3 * x  # Horner's scheme gives the cubic and its slope together.
        second = first + c2
        third = second * x + c1
        x = x - (third * x - m) / ((first + second) * x + third)
    return x / k


def surface_humidity(temperature: Tensor, moisture: Tensor) -> Tensor:
    """Relative humidity over a wood surface: the isotherm's, and 1 over wet wood."""
    # The isotherm has no inverse below zero moisture, where a trial state may stray, so a straight line continues it.
    possible = positive(moisture, 1e-4)
    return capped(equilibrium_humidity(temperature, possible) + DRY_SLOPE * (moisture - possible), 1.0, 64)
