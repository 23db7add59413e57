"""Walking through a schedule: what the air is, and when each stretch of it ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.errors import InputError
from fpinn.equations import Air
from fpinn.inputs.case import Case
from fpinn.inputs.steps import MAX_TIME
from fpinn.wood import air as moist_air


@dataclass(frozen=True)
class Leg:
    """A part of a step in which the air is steady or changes evenly: its ramp, or the rest.

    `first` and `last` hold dry bulb, relative humidity, equilibrium moisture and air speed.
    """

    step: int
    ramping: bool
    limit: float
    """The longest that it can last."""
    first: Array
    last: Array
    jump: bool
    target: float = math.nan
    direction: int = 0

    def readings(self, elapsed: Array) -> Array:
        share = elapsed / self.limit if self.ramping else np.zeros_like(elapsed)
        return self.first[:, None] + (self.last - self.first)[:, None] * share

    def crossing(self, mean: Callable[[Array], Array]) -> float | None:
        """Where on [0, 1] a mean moisture first meets the target, if it does."""
        if not self.direction:
            return None
        s = np.linspace(0, 1, 33)
        met = np.flatnonzero(self.direction * (mean(s) - self.target) >= 0)
        if not len(met):
            return None
        if met[0] == 0:
            return 1e-9
        from scipy.optimize import brentq  # Slow to import, and most runs never need it.

        return max(1e-9, brentq(lambda x: mean(np.array([x]))[0] - self.target, s[met[0] - 1], s[met[0]], xtol=1e-14))


def air_at(case: Case, leg: Leg, elapsed: Array) -> Air:
    temperature, humidity, moisture, speed = leg.readings(elapsed)
    # A ramp is even in equilibrium moisture if that is how the step gives its air, and otherwise in humidity.
    by_moisture = case.schedule[leg.step].equilibrium_moisture is not None
    if case.surface.vapour_law:
        humidity = moist_air.equilibrium_humidity(temperature, moisture) if by_moisture and leg.ramping else humidity
        moisture = moist_air.humidity_ratio(temperature, humidity)
    elif leg.ramping and not by_moisture:
        moisture = moist_air.equilibrium_moisture(temperature, humidity)
    given = case.surface.heat_transfer
    transfer = moist_air.heat_transfer(speed, temperature) if given is None else np.full_like(temperature, given)
    return Air(temperature, moisture, transfer)


class Walk:
    """Yields the legs of a schedule. The solver tells it how each one ended before asking for the next.

    With a `horizon` the walk ends then instead, early or by holding the last air, as a fit to measurements needs.
    """

    def __init__(self, case: Case, horizon: float | None = None) -> None:
        self.case, self.horizon = case, horizon
        self.now, self.mean = 0.0, case.initial.moisture
        self.legs: list[Leg] = []
        self.starts: list[float] = []
        self._air: Array | None = None
        self._met = False

    def __iter__(self) -> Iterator[Leg]:
        for leg in chain(self._scheduled(), self._held()):
            if self.horizon is not None:
                if self.now >= self.horizon * (1 - 1e-12):
                    return
                leg = leg if leg.ramping else replace(leg, limit=min(leg.limit, self.horizon - self.now))
            self.legs.append(leg)
            self.starts.append(self.now)
            yield leg

    def _held(self) -> Iterator[Leg]:
        if self.horizon is not None and self._air is not None:
            yield Leg(self.legs[-1].step, False, math.inf, self._air, self._air, jump=False)

    def _scheduled(self) -> Iterator[Leg]:
        target = None
        for index, step in enumerate(self.case.schedule):
            direction = 0
            if step.until_moisture is not None:
                try:
                    direction = step.direction(self.mean, target)
                except InputError as error:
                    raise InputError(f"schedule[{index + 1}]: {error}") from None
                target = step.until_moisture
                if not direction:
                    continue
            speed = step.air_speed or self.case.surface.air_speed or 0.0
            wanted = np.array([step.dry_bulb, min(step.humidity, 1.0), step.equilibrium, speed])
            before = np.r_[self.case.initial.temperature, wanted[1:]] if self._air is None else self._air
            duration = step.duration or math.inf
            ramp = min(step.ramp or 0.0, duration)
            goal = (step.until_moisture or 0.0, direction)
            legs = [Leg(index, True, ramp, before, wanted, self._air is None, *goal)] if ramp else []
            if duration - ramp > 1e-9 * ramp:
                jump = not ramp and (self._air is None or not np.array_equal(before, wanted))
                legs.append(Leg(index, False, duration - ramp, wanted, wanted, jump, *goal))
            for leg in legs:
                yield leg
                if self._met:
                    break

    def finish(self, elapsed: float, mean: float, met: bool) -> None:
        """Record how long the current leg lasted, the mean moisture then, and whether its target ended it."""
        leg = self.legs[-1]
        self.now, self.mean, self._met = self.starts[-1] + elapsed, leg.target if met else mean, met
        self._air = leg.readings(np.array([elapsed]))[:, 0] if met else leg.last

    def require_time(self, elapsed: float) -> None:
        if self.now + elapsed > MAX_TIME * (1 + 1e-9):
            key = f"schedule[{self.legs[-1].step + 1}].until_moisture"
            raise InputError(f"{key}: not reached in 100 years. Change the target or the air, or add a duration.")
