"""The forward model of a fit: from the unknowns' coordinates to the readings, on the spectral solver."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.differences import difference_slope
from fpinn.core.errors import InputError
from fpinn.core.runs.control import Control
from fpinn.fitting.experiments import Experiment
from fpinn.fitting.smoothing import Smoothing
from fpinn.fitting.unknowns import Unknowns
from fpinn.operators.polynomials import Stretch
from fpinn.operators.space import Grid
from fpinn.readers.measurements import Measurements
from fpinn.solvers.checks.agreement import predicted_readings
from fpinn.solvers.classical.levels import Level
from fpinn.solvers.classical.policy import PanelPolicy
from fpinn.solvers.march import March
from fpinn.solvers.scales import Scales

DIFFERENCE = 2e-3
"""The step of the finite differences: large enough to stand above the noise of the adaptive time steps."""
CENTRAL_WIDENING = 5
"""A central difference is of second order, so it can afford a step that stands further above that noise."""
SLAB_STRICTNESS = 5
"""A slab's grid is this much finer than the tolerance asks, which is cheap, so it stays right as the unknowns move."""
FIRST_NOISE = 0.02
"""A guess, as a share of how far the readings move. It is high, so that a curve starts out smooth."""
SOLVER_NOISE = 0.02
"""About the solver's own error in a reading, as a share of the tolerance."""


class ForwardModel:
    """The readings that the unknowns predict, for all experiments one after another."""

    def __init__(
        self, experiments: Sequence[Experiment], unknowns: Unknowns, tolerance: float, control: Control
    ) -> None:
        self.experiments, self.unknowns, self.tolerance, self.control = experiments, unknowns, tolerance, control
        data = [experiment.data for experiment in experiments]
        self.measured = np.concatenate([readings.values for readings in data])
        self.kinds = np.concatenate([readings.fields * (1 if readings.ratio is None else 2) for readings in data])
        """Readings of one kind (temperature, moisture, ratio) share one noise level."""
        self.spans = np.concatenate([experiment.spans for experiment in experiments])
        self.smoothing, self.evaluations = Smoothing(unknowns), 0
        self.regrid(unknowns.start)

    def experiments_at(self, at: Array) -> list[Experiment]:
        """With these values of the unknowns in their cases."""
        return [self.unknowns.apply(index, given, at) for index, given in enumerate(self.experiments)]

    def regrid(self, at: Array) -> None:
        """Grids stay fixed during a search, so that predictions vary smoothly."""
        cases = [experiment.as_run for experiment in self.experiments_at(at)]
        aims = [self.tolerance / (SLAB_STRICTNESS if case.board.width is None else 1) for case in cases]
        self._levels = [(Level.spectral(case, aim), Scales.of(case).change) for case, aim in zip(cases, aims)]
        self._last: tuple[bytes, Array] | None = None

    def predict(self, at: Array, others: Sequence[Measurements] | None = None) -> Array:
        """For the experiments' own readings or for `others`. NaN where the equations cannot be solved."""
        if others is None and self._last and self._last[0] == at.tobytes():
            return self._last[1]
        parts = [
            _solve_for(experiment, others[index] if others else experiment.data, *self._levels[index])
            for index, experiment in enumerate(self.experiments_at(at))
        ]
        self.evaluations += 1
        self._last = (at.tobytes(), np.concatenate(parts)) if others is None else self._last
        return np.concatenate(parts)

    def slopes(self, at: Array, others: Sequence[Measurements] | None = None, central: bool = False) -> Array:
        """The Jacobian of `predict`. A column is NaN if the equations cannot be solved on either side of `at`."""
        predict = partial(self.predict, others=others)
        here, columns = predict(at), []
        for direction, z, low, high in zip(np.eye(len(at)), at, self.unknowns.low, self.unknowns.high):
            size = min(DIFFERENCE * (CENTRAL_WIDENING if central else 1), (high - low) / 2)
            # Steps turn inwards at the bounds, and the other way or shorter where a solve fails.
            steps = [step for step in (size, -size, size / 4, -size / 4) if low <= z + step <= high]
            columns.append(difference_slope(predict, at, here, direction, steps, sides=2 if central else 1))
        return np.reshape(columns, (len(at), len(here))).T

    def noise(self, residual: Array) -> Array:
        """Each reading's noise level: the RMS residual of its kind, but no less than the solver's own error."""
        levels = np.empty(len(residual))
        for kind in np.unique(self.kinds):
            rows = self.kinds == kind
            floor = SOLVER_NOISE * self.tolerance * self.spans[rows].mean()
            levels[rows] = np.hypot(np.sqrt(np.mean(residual[rows] ** 2)), floor)
        return levels

    def first_noise(self) -> Array:
        """Before there is a fit to tell it."""
        return self.noise(FIRST_NOISE * self.spans)

    def by_experiment(self, values: Array) -> list[Array]:
        """Split what has a value for each reading."""
        return np.split(values, np.cumsum([len(experiment.data) for experiment in self.experiments])[:-1])

    def early_part(self, share: float) -> tuple["ForwardModel", Array]:
        """The same model on the first share of each experiment's readings, and which of all readings those are."""
        kept = [whole.data.times <= np.quantile(whole.data.times, share) for whole in self.experiments]
        experiments = [replace(whole, data=whole.data.pick(rows)) for whole, rows in zip(self.experiments, kept)]
        early = ForwardModel(experiments, self.unknowns, self.tolerance, self.control)
        early.smoothing = self.smoothing
        return early, np.concatenate(kept)


def _solve_for(experiment: Experiment, data: Measurements, level: Level, scale: Array) -> Array:
    """The readings on a level's grids, whose stretch must follow the case's β."""
    case, data = experiment.as_run, replace(data, dry_mass_factor=experiment.data.dry_mass_factor)
    grids = [Grid(grid.count, Stretch(case.orders.beta, grid.stretch.pull)) for grid in level.grids if grid.stretch]
    policy = PanelPolicy(case, replace(level, grids=grids), scale)
    policy.board.keeps_accounts = False
    try:
        values = predicted_readings(case, March(policy, float(data.times.max())).run(), data)
    except InputError:
        return np.full(len(data), np.nan)
    return values + (np.nan if policy.stopped else 0)
