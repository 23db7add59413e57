"""A solution as a function of time and position, and the error between two of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpinn.core.arrays import Array
from fpinn.inputs.case import Case
from fpinn.inputs.measurements import Measurements
from fpinn.operators.space import Grid, along
from fpinn.operators.time import Panel
from fpinn.solvers.scales import FLOORS

CHUNK_VALUES = 2_000_000


@dataclass(frozen=True)
class Timeline:
    """What happened when. Each leg (a step's ramp, or its steady part) has a row."""

    starts: Array
    steps: Array
    """The index of each leg's step in the schedule."""
    ramps: Array
    air: Array
    """Dry bulb, relative humidity and equilibrium moisture at each leg's start and end: (legs, 2, 3)."""
    end: float
    exchanged: Array
    """Heat in (J) and water out (kg) through the faces, per kg of dry wood."""


class Fields(ABC):
    """Times are seconds and positions are fractions of the half size. Values are temperature, then moisture."""

    grids: Sequence[Grid]
    timeline: Timeline

    @abstractmethod
    def on_grid(self, times: Array, positions: Sequence[Array]) -> Array:
        """Values (times, 2, *positions) at every combination."""

    @abstractmethod
    def at(self, times: Array, positions: Sequence[Array]) -> Array:
        """Values (points, 2) at scattered points."""

    @cached_property
    def _mean_weights(self) -> list[Array]:
        return [grid.cells().sum(axis=0)[None] for grid in self.grids]

    def mean(self, times: Array) -> Array:
        """The board's mean values (times, 2)."""
        nodes = [grid.nodes for grid in self.grids]
        parts = [along(self._mean_weights, self.on_grid(times[part], nodes)) for part in self._chunks(len(times))]
        return np.concatenate(parts).reshape(-1, 2)

    def _between_nodes(self, values: Array, positions: Sequence[Array]) -> Array:
        """From each point's own nodal values (points, 2, *nodes) to its value."""
        for grid, x in zip(self.grids[::-1], positions[::-1]):
            values = np.einsum("p...n,pn->p...", values, grid.interpolation(x))
        return values

    def _chunks(self, count: int, nodes_in_time: int = 8) -> list[slice]:
        size = max(1, CHUNK_VALUES // (2 * nodes_in_time * int(np.prod([grid.count for grid in self.grids]))))
        return [slice(start, start + size) for start in range(0, max(count, 1), size)]


class PanelFields(Fields):
    """A classical solution: polynomials in time on panels between `edges`, with values (panels, nodes, 2, *space)."""

    def __init__(self, grids: Sequence[Grid], edges: Array, values: Array, timeline: Timeline) -> None:
        self.grids, self.edges, self.values, self.timeline = grids, edges, values, timeline
        self._panel = Panel(values.shape[1] - 1)

    def _nodal(self, times: Array) -> Array:
        index = np.clip(np.searchsorted(self.edges, times) - 1, 0, len(self.values) - 1)
        lengths = np.maximum(self.edges[index + 1] - self.edges[index], 1e-300)
        weights = self._panel.interpolation(np.clip((times - self.edges[index]) / lengths, 0, 1))
        values = self.values[index]
        return (weights[:, None] @ values.reshape(*weights.shape, self.values[0, 0].size)).reshape(
            len(times), *values.shape[2:]
        )

    def on_grid(self, times: Array, positions: Sequence[Array]) -> Array:
        matrices = [grid.interpolation(x) for grid, x in zip(self.grids, positions)]
        return np.concatenate([along(matrices, self._nodal(times[part])) for part in self._chunks(len(times))])

    def at(self, times: Array, positions: Sequence[Array]) -> Array:
        result = np.empty((len(times), 2))
        for part in self._chunks(len(times), self.values.shape[1]):
            result[part] = self._between_nodes(self._nodal(times[part]), [x[part] for x in positions])
        return result


def check_times(end: float) -> Array:
    return end * np.r_[np.geomspace(1e-3, 0.1, 5)[:-1], np.linspace(0.1, 1, 10)]


def check_positions(dimensions: int) -> list[Array]:
    return [np.linspace(0, 1, 11 if dimensions == 1 else 6)] * dimensions


def rms(values: Array) -> Array:
    """Of each field, over all times and positions."""
    return np.sqrt(np.mean(np.square(values).swapaxes(0, 1).reshape(2, -1), axis=1))


def typical_change(case: Case, fields: Fields) -> Array:
    """What the error of each field is relative to: its distance from the initial value, at the check points."""
    values = fields.on_grid(check_times(fields.timeline.end), check_positions(len(fields.grids)))
    start = np.reshape([case.initial.temperature, case.initial.moisture], (2, *[1] * len(fields.grids)))
    return np.maximum(rms(values - start), FLOORS)


def relative_error(case: Case, fields: Fields, reference: Fields) -> Array:
    """‖u − reference‖ / ‖reference − u(0)‖ for temperature and moisture, at points that are not nodes."""
    times = check_times(min(fields.timeline.end, reference.timeline.end))
    positions = check_positions(len(fields.grids))
    gap = rms(fields.on_grid(times, positions) - reference.on_grid(times, positions))
    return np.nan_to_num(gap / typical_change(case, reference), nan=np.inf, posinf=np.inf)


def water_balance(case: Case, fields: Fields) -> float:
    """Water that left through the faces less water lost inside, relative to how far the moisture moved."""
    lost = case.initial.moisture - fields.mean(np.array([fields.timeline.end]))[0, 1]
    return float((fields.timeline.exchanged[1] - lost) / max(abs(lost), typical_change(case, fields)[1]))


def is_balanced(case: Case, fields: Fields, tolerance: float) -> bool:
    """Whether the water balance closes, where the model says that it should."""
    return not case.orders.conservative or abs(water_balance(case, fields)) <= tolerance


def sample(case: Case, fields: Fields, data: Measurements) -> Array:
    """What the solution gives for each reading, as the quantity that was measured."""
    values = np.empty((len(data), 2))
    mean = data.is_mean
    values[mean] = fields.mean(data.times[mean])
    if not mean.all():
        values[~mean] = fields.at(data.times[~mean], list(data.positions[~mean].T))
    zero, factor = data.conversion(case)
    return (values[np.arange(len(data)), data.fields] - zero) * factor
