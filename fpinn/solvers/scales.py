"""The sizes and time scales of a case, from which grids and weights follow without tuning.

These are estimates, good to a factor of a few. No result depends on them beyond its checked error.
"""

import math
from dataclasses import dataclass

import numpy as np

from fpinn.case.case import Case
from fpinn.core.arrays import Array
from fpinn.operators.polynomials import Stretch
from fpinn.operators.space import Grid
from fpinn.physics.air import heat_transfer
from fpinn.physics.wood import Wood

FLOORS = np.array([1e-3, 1e-5])
"""Changes of temperature (K) and moisture (kg/kg) that count as none. Relative errors divide by at least these."""
SLOWEST_MODE = 0.4
"""4/π². The slowest mode of diffusion over a half size l decays in this times l²/a."""
LOG_TIME_RANGE = (-25, 12)
"""Of ln(time constant/t*), which a low α would overflow. With t* = 1 h, that is 50 ns to 19 years."""
EARLY_SHARE = 0.01
"""The grids resolve the layer that has formed by this share of the run."""
FIRST_STEPS = 7
"""A short first step is checked like any other. So a run of more than so many of its length has the grids of one that
ends there."""
UNREAD_SECONDS = 1.0
"""Nobody reads what a board does sooner than this, though with a strong memory it reacts in microseconds."""
COOLING_PER_MOISTURE, MOST_COOLING_MOISTURE = 20, 0.5
"""Evaporation cools a board by about this many K for each kg/kg that it loses, up to so much of a loss."""
MOST_DRIFT_SHARE = 0.1
"""Of δ ΔT, the moisture that a lasting temperature difference would move. The board is warm through long before."""
TYPICAL_SHARE = 0.7
"""A field's RMS change over a run, as a share of its furthest."""
THINNESS_RANGE = (1.3, 9)
"""Of −ln(layer/half size). A thicker layer needs no fewer nodes, and a thinner one cannot be resolved."""
NODES_AT_NO_THINNESS, NODES_PER_THINNESS, PULL_PER_THINNESS = 0.72, 0.1, 0.75
"""A grid's share of the nominal node count, and how hard its nodes are pulled to the face."""
FRONT_MOISTURES = (0.4, 0.8)
"""A board that starts at the first has no wet front to speak of, and its thinnest layer is condensate. One at the
second has a front in full."""
NODES_PER_CONTRAST, MOST_CONTRAST = 0.07, 6
"""A diffusivity that changes much makes a steep front, which needs this share more nodes for each factor of e."""


@dataclass(frozen=True)
class Scales:
    duration: float
    """The run's length: its timed steps in full, and a time constant more if some step has no duration."""
    heating: float
    drying: float
    """The time constants of the two fields."""
    layer: tuple[float, ...]
    """Depth of the early moisture layer along each axis, over the half size."""
    contrast: float
    """The logarithm of how much the diffusivity changes between the initial and the final moisture."""
    change: Array
    """About how far temperature and moisture move from their initial values."""

    @classmethod
    def of(cls, case: Case) -> "Scales":
        board = _TypicalBoard(case)
        heating, drying = board.heating_time(), board.drying_time()
        timed = sum(step.duration or 0 for step in case.schedule)
        duration = timed + (drying if any(step.duration is None for step in case.schedule) else 0)
        depth = board.layer_depth(EARLY_SHARE * min(duration, FIRST_STEPS * _first_step_length(case)))
        layer = tuple(depth / half for half in case.board.halves)
        return cls(duration, heating, drying, layer, board.contrast(), board.change(duration))

    @property
    def settling(self) -> float:
        """About how long the board takes to come to rest in steady air: five of its slower time constants."""
        return 5 * max(self.heating, self.drying)

    def moving_time(self, length: float) -> float:
        """For how much of a run of this length the board is on the move."""
        return min(length, self.settling)

    def first_check(self, lengths: Array) -> Array:
        """How soon legs of these lengths are checked. However long a hold is, its first reaction must be right."""
        reaction = min(EARLY_SHARE * self.settling, self.heating)
        return np.minimum(EARLY_SHARE * lengths, max(reaction, UNREAD_SECONDS))

    def grids(self, case: Case, count: float) -> list[Grid]:
        """Spectral grids of about `count` nodes, with more, and pulled harder, where the layer is thin."""
        count *= 1 + NODES_PER_CONTRAST * min(self.contrast, MOST_CONTRAST)
        by_axis = np.clip(-np.log(self.layer), *THINNESS_RANGE).tolist()
        # Wet wood dries at the air's pace at first. With a lower β its front then travels in, and needs nodes inside.
        relief = min(by_axis) * (1 - case.orders.beta / 2) if case.surface.law.needs_real_air else 0.0
        relief *= float(np.interp(case.initial.moisture, FRONT_MOISTURES, (0, 1)))
        grids = []
        for thinness in by_axis:
            nodes = round(count * (NODES_AT_NO_THINNESS + NODES_PER_THINNESS * thinness))
            grids.append(Grid(nodes, Stretch(case.orders.beta, -PULL_PER_THINNESS * (thinness - relief))))
        return grids


def _first_step_length(case: Case) -> float:
    """Infinite if it ends on a moisture. An instant, such as opens a log, is no step."""
    lengths = (step.duration or math.inf for step in case.schedule)
    return next((length for length in lengths if length > UNREAD_SECONDS), math.inf)


class _TypicalBoard:
    """A slab of the board's least half size l, with the coefficients that it has halfway to the first step's air."""

    def __init__(self, case: Case) -> None:
        coefficients, surface, first = case.coefficients(), case.surface, case.schedule[0]
        self.case, self.orders, self.wood = case, case.orders, Wood(coefficients)
        self.half, self.gradient_length = min(case.board.halves), min(map(float, coefficients.gradient_lengths))
        self.state = (case.initial.temperature + first.dry_bulb) / 2, (case.initial.moisture + first.equilibrium) / 2
        self.capacity = self.wood.density * self.wood.heat_capacity(*self.state)
        given = surface.heat_transfer
        self.transfer = heat_transfer(first.air_speed or surface.air_speed, first.dry_bulb) if given is None else given
        self.emission = max(float(surface.law.typical_emission), 1e-15)
        at_surface = self.wood.diffusivity(first.dry_bulb, first.equilibrium)
        self.least_diffusivity = min(self.wood.diffusivity(*self.state), at_surface)

    def heating_time(self) -> float:
        """ρ c l (0.4 l/λ + 1/h): the capacity times the resistances inside and at the face."""
        inside = SLOWEST_MODE * self.gradient_length / self.wood.conductivity(*self.state)
        return self._with_memory(self.capacity * self.half * (inside + 1 / max(self.transfer, 1e-6)))

    def drying_time(self) -> float:
        """l (0.4 l/a + 1/S)."""
        inside = SLOWEST_MODE * self.gradient_length / self.wood.diffusivity(*self.state)
        return self._with_memory(self.half * (inside + 1 / self.emission))

    def _with_memory(self, ordinary: float) -> float:
        """t* (τ/t*)^(1/α): how long a process of the ordinary time τ takes."""
        scale = self.orders.time_scale
        return scale * math.exp(np.clip(math.log(ordinary / scale) / self.orders.alpha, *LOG_TIME_RANGE))

    def _without_memory(self, time: float) -> float:
        """t* (t/t*)^α, the inverse of that."""
        return self.orders.time_scale * (time / self.orders.time_scale) ** self.orders.alpha

    def layer_depth(self, time: float) -> float:
        """ℓ* (a τ/ℓ*²)^(1/β), which is √(a t) for ordinary orders."""
        scale = self.orders.length_scale
        return scale * (self.least_diffusivity * self._without_memory(time) / scale**2) ** (1 / self.orders.beta)

    def contrast(self) -> float:
        """How far ln a travels, up and down, between the first moisture and the last equilibrium."""
        moistures = np.linspace(self.case.initial.moisture, self.case.schedule[-1].equilibrium, 17)
        logs = np.log(self.wood.diffusivity(np.full_like(moistures, self.state[0]), moistures)) + 0 * moistures
        return float(np.abs(np.diff(logs)).sum())

    def change(self, duration: float) -> Array:
        """How far each field moves: its share of the way to the furthest air, or what the other field does to it."""
        start, schedule = self.case.initial, self.case.schedule
        # In a short run only a layer takes part, and its surface moves only as far as the exchange can carry it.
        carried = np.array([self.transfer / self.capacity, self.emission]) * self._without_memory(duration)
        taking_part = np.array([self.half, min(self.half, self.layer_depth(duration))])
        heat_share, water_share = carried / (carried + taking_part)
        heat = heat_share * max(abs(step.dry_bulb - start.temperature) for step in schedule)
        water = water_share * max(abs(step.equilibrium - start.moisture) for step in schedule)

        cooling = COOLING_PER_MOISTURE * min(water, MOST_COOLING_MOISTURE)
        drift_share = min(MOST_DRIFT_SHARE, self.least_diffusivity * self.heating_time() / self.half**2)
        drift = heat * self.wood.thermogradient(start.moisture) * drift_share
        furthest = np.maximum([max(heat, cooling), max(water, drift)], start.spread)
        return np.maximum(TYPICAL_SHARE * furthest, FLOORS)
