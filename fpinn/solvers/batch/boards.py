"""A batch of boards as one system of equations, which the march can take for a single board.

Its state has the shape (2, boards, *nodes). Its mean moisture is the one that the kiln's steps follow.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fpinn.case.case import Case
from fpinn.core.arrays import Array
from fpinn.core.differences import complex_slope
from fpinn.operators.space import Grid
from fpinn.operators.time import Memory
from fpinn.physics.coefficients import Coefficients, by_row, each_array
from fpinn.physics.discretised import MOISTURE, TEMPERATURE, Equations
from fpinn.physics.jacobians import residual_jacobians
from fpinn.physics.surface import Air
from fpinn.solvers.board import BoardState


def wettest_half(moistures: Array) -> Array:
    """The mean of the wettest half along the last axis, as kiln operators take it. An odd middle board counts."""
    return np.sort(moistures, axis=-1)[..., moistures.shape[-1] // 2 :].mean(axis=-1)


@dataclass(frozen=True)
class Batch:
    case: Case
    """Gives the air, the orders, and the shape of the initial state."""
    coefficients: Coefficients
    """Any array in them has an entry for each board."""
    initial_moistures: Array
    steering: Callable[[Array], Array] = wettest_half
    """From the boards' mean moistures, along the last axis, to the one that ends steps."""
    log_tempo: Callable[[Array, Array], Array] | None = None
    """From the boards' mean temperatures and moistures, ln of how much faster than its equations each board runs."""

    def __len__(self) -> int:
        return len(self.initial_moistures)

    def pick(self, boards: Array) -> "Batch":
        picked = each_array(lambda values: values[boards], self.coefficients)
        return replace(self, coefficients=picked, initial_moistures=self.initial_moistures[boards])

    @property
    def steered_case(self) -> Case:
        """The case that starts at the steering moisture."""
        return self.case.starting_at(float(self.steering(self.initial_moistures)))


class BatchEquations(Equations):
    """Its `residual` takes states (times, 2, boards, *nodes). What it inherits takes one board in each row."""

    def __init__(self, batch: Batch, grids: Sequence[Grid], times: int) -> None:
        super().__init__(batch.coefficients, grids)
        self.batch = batch
        self._at_all_times = Equations(each_array(lambda values: np.tile(values, times), batch.coefficients), grids)

    def board_means(self, field: Array) -> Array:
        return super().mean(field)

    def mean(self, field: Array) -> Array:
        return self.batch.steering(self.board_means(field))

    def residual(self, state: Array, rate: Array, air: Air) -> Array:
        times, _, boards = state.shape[:3]
        both = state, self._on_own_clock(state, rate)
        rows, rates = (part.swapaxes(1, 2).reshape(times * boards, 2, *self.shape) for part in both)
        found = self._at_all_times.residual(rows, rates, Air(*(np.repeat(part, boards) for part in air)))
        return found.reshape(times, boards, 2, *self.shape).swapaxes(1, 2)

    def jacobians(self, state: Array, rate: Array, air: Air) -> tuple[Array, Array]:
        """Each board's, in the state and in the rate, at one time: two arrays (boards, size, size)."""
        rows, rates = state[0].swapaxes(0, 1), self._on_own_clock(state, rate)[0].swapaxes(0, 1)
        in_state, in_rate = residual_jacobians(self, rows, rates, air)
        if log_tempo := self.batch.log_tempo:
            means = self.board_means(state[0])
            slopes = complex_slope(lambda moistures: log_tempo(means[TEMPERATURE], moistures), means[MOISTURE])
            stored = self.storage(rows, rates).reshape(len(rows), -1, 1)
            in_state[:, :, self.weights.size :] -= stored * by_row(slopes, 3) * self.weights.ravel()
            in_rate /= by_row(np.exp(log_tempo(*means)), 3)
        return in_state, in_rate

    def _on_own_clock(self, state: Array, rate: Array) -> Array:
        """The rate on each board's own clock."""
        if self.batch.log_tempo is None:
            return rate
        tempo = np.exp(self.batch.log_tempo(*self.board_means(state).swapaxes(0, 1)))
        return rate / tempo.reshape(len(rate), 1, -1, *[1] * len(self.shape))


class BatchState(BoardState):
    keeps_accounts = False

    def __init__(self, batch: Batch, grids: Sequence[Grid], times: int) -> None:
        super().__init__(batch.case, grids)
        one, past, moisture = self.state, self._memory.totals[:, :-2], self.mean_moisture
        self.equations: BatchEquations = BatchEquations(batch, grids, times)
        self.state = np.repeat(one[:, None], len(batch), axis=1)
        shape = one[MOISTURE] / moisture if moisture else np.ones_like(one[MOISTURE])
        self.state[MOISTURE] = np.multiply.outer(batch.initial_moistures, shape)
        self._memory = Memory(batch.case.orders.alpha, self.state.size + self.exchanged.size)
        if past.any():
            self._memory.totals[:, :-2] = np.tile(past.reshape(len(past), 2, -1), len(batch)).reshape(len(past), -1)
