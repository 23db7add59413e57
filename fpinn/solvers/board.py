"""What a march through time carries from one span to the next."""

from collections.abc import Sequence

import numpy as np

from fpinn.case.case import Case
from fpinn.case.start import EndState, profile_on
from fpinn.core.arrays import Array
from fpinn.operators.space import Grid
from fpinn.operators.time import Memory, Panel
from fpinn.physics.discretised import MOISTURE, Equations
from fpinn.physics.exchange import exchange_rates
from fpinn.physics.surface import Air


class BoardState:
    """A board on its grids: its present state, its fractional memory, and the heat and water exchanged so far.

    The exchanged amounts obey ∂τ (amount) = flow through the faces, with the model's own time derivative.
    """

    keeps_accounts = True
    """Without them the exchanged amounts stay zero, which saves a fifth of a march."""

    def __init__(self, case: Case, grids: Sequence[Grid]) -> None:
        self.case, self.equations = case, Equations(case.coefficients(), grids)
        self.state = np.multiply.outer([case.initial.temperature, case.initial.moisture], np.ones(self.equations.shape))
        self.exchanged = np.zeros(2)
        self._recalled: dict[bytes, Array] = {}
        self._memory = Memory(case.orders.alpha, self.state.size + self.exchanged.size)
        if profile := case.initial.moisture_profile:
            # It runs through the thickness, and is the same across any width.
            self.state[MOISTURE] = profile_on(profile, grids[0]).reshape(-1, *[1] * (len(grids) - 1))
        if earlier := case.initial.run:
            self.state, totals = earlier.on(grids)
            self._memory.totals[: len(totals)] = totals

    def end_state(self) -> EndState:
        memory = self._memory.totals[:0] if self._memory.ordinary else self._memory.totals
        return EndState(np.array(self.case.board.halves), self.equations.grids, self.state, memory)

    @property
    def mean_moisture(self) -> float:
        return float(self.equations.mean(self.state[MOISTURE]))

    def time_derivative(self, panel: Panel) -> Array:
        """∂τ on a panel that lasts one second. For another length, multiply it by length^(−α)."""
        return self.equations.time_factor * panel.caputo(self.case.orders.alpha)

    def recall(self, lags: Array) -> tuple[Array, Array]:
        """The past's part of ∂τ at these times from now: of the state, and of the exchanged amounts."""
        # A step asks for it, and then its accounts do.
        if (key := lags.tobytes()) not in self._recalled:
            self._recalled = {key: self.equations.time_factor * self._memory.recall(lags)}
        both = self._recalled[key]
        return both[:, :-2].reshape(len(lags), *self.state.shape), both[:, -2:]

    def exchanged_over(self, panel: Panel, length: float, states: Array, air: Air) -> Array:
        """The exchanged amounts at the nodes of the next panel, given the states there."""
        if not self.keeps_accounts:
            return np.zeros((len(states), len(self.exchanged)))
        derivative = (self.time_derivative(panel) * length**-self.case.orders.alpha)[:, 1:]
        past_rate, past_flow = self.recall(length * panel.times[1:])
        rate = past_rate + np.tensordot(derivative, states[1:] - states[0], 1)
        gained = np.linalg.solve(derivative, exchange_rates(self.equations, states[1:], rate, air) - past_flow)
        return self.exchanged + np.vstack([np.zeros(2), gained])

    def advance(self, panel: Panel, length: float, states: Array, exchanged: Array) -> None:
        """Move to the end of the next panel."""
        self._memory.absorb(panel, length, np.hstack([states.reshape(len(states), -1), exchanged]))
        self.state, self.exchanged, self._recalled = states[-1], exchanged[-1], {}
