"""The implicit time step of a batch. Boards do not affect each other, so each has its own small matrices."""

import numpy as np

from fpinn.core.arrays import Array
from fpinn.physics.surface import Air
from fpinn.solvers.batch.boards import BatchEquations
from fpinn.solvers.classical.stepper import Stepper


class BatchStepper(Stepper):
    """All boards take the same steps, which suit the one that needs the shortest."""

    equations: BatchEquations

    def size(self, change: Array) -> float:
        return super().size(self._by_board(change))

    def _linearise(self, state: Array, rate: Array, air: Air) -> tuple[Array, Array]:
        return self.equations.jacobians(state, rate, air)

    def _factorise(self, shifts: Array, in_state: Array, in_rate: Array) -> None:
        # NumPy has no factorisation of many matrices at once, but it can invert them.
        self._inverses = [_inverses(in_state + (shift if shift.imag else shift.real) * in_rate) for shift in shifts]

    def _solve_each(self, parts: Array) -> Array:
        sides = self._by_board(parts)
        solved = np.array([inverse @ side[..., None] for inverse, side in zip(self._inverses, sides)])
        return solved.reshape(*sides.shape[:2], 2, -1).swapaxes(1, 2).reshape(parts.shape)

    def _by_board(self, states: Array) -> Array:
        """From (..., 2, boards, *nodes), however it is flattened, to (times, boards, 2 × nodes)."""
        boards, nodes = len(self.equations.batch), self.equations.weights.size
        return states.reshape(-1, 2, boards, nodes).swapaxes(1, 2).reshape(-1, boards, 2 * nodes)


def _inverses(matrices: Array) -> Array:
    """NaN if one is singular, as at a wild trial state. Newton's method then fails, and the step is made shorter."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        return np.full_like(matrices, np.nan)
