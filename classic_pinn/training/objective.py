"""A problem's loss on one set of points, in the forms that the optimiser stages take."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from classic_pinn.problem.conditions import Points
from classic_pinn.training.jacobian import TermJacobian
from classic_pinn.training.residuals import TermResiduals
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import DTYPE, tf
from fpinn.core.training.gauss_newton import Gram
from fpinn.core.training.keras_model import ResidualModel
from fpinn.core.training.networks import assign

LEAST_BATCH = 8
"""Points of a condition in one step. With fewer, its gradient would be mostly noise."""
SEED_SPACING = 1009
"""More than any problem has terms, so that each seed and term has a random stream of its own."""


class Collocation:
    """Each term's loss is its weight times the mean square of its residuals.

    With `batch_size`, each gradient step sees a new random part of the points, of that size inside the domain.
    """

    def __init__(
        self,
        terms: Mapping[str, TermResiduals],
        jacobians: Mapping[str, TermJacobian],
        batches: Mapping[str, Points],
        loss_weights: Mapping[str, float],
        adaptive: bool = False,
        l2: float = 0.0,
        batch_size: int | None = None,
        seed: int = 0,
    ) -> None:
        self.terms, self.batches, self.adaptive, self.l2 = terms, batches, adaptive, l2
        self.jacobians, self.batch_size, self.seed = jacobians, batch_size, seed
        self.counts = {name: len(batch["points"]) for name, batch in batches.items()}
        self.factors = {name: float(np.sqrt(loss_weights[name] / count)) for name, count in self.counts.items()}
        first = next(iter(terms.values()))
        self.network = first.network
        self.variables = [*self.network.weights, first.unknowns.stored]
        self._rows = {name: len(terms[name].sizes) * count for name, count in self.counts.items()}
        self._columns = sum(int(np.prod(variable.shape)) for variable in self.variables)

    def residuals(self, weights: Array) -> dict[str, Array]:
        assign(self.variables, weights)
        return {name: self.factors[name] * term.values(self.batches[name]) for name, term in self.terms.items()}

    def linearisation_bytes(self) -> int:
        """The Jacobian with some room for its factors, and two copies of the Gram matrix."""
        rows = sum(self._rows.values())
        return 8 * (round(1.3 * rows * self._columns) + 2 * min(rows, self._columns) ** 2)

    def linearise(self, weights: Array) -> Gram:
        assign(self.variables, weights)
        jacobian, first = np.empty((sum(self._rows.values()), self._columns)), 0
        for name, term in self.terms.items():
            rows = jacobian[first : first + self._rows[name]]
            by_equation = rows.reshape(len(term.sizes), self.counts[name], -1)
            self.jacobians[name].fill(self.batches[name], by_equation, self.factors[name])
            first += len(rows)
        return Gram.of(jacobian)

    @cached_property
    def model(self) -> "CollocationModel":
        return CollocationModel(self)


class CollocationModel(ResidualModel):
    def __init__(self, objective: Any) -> None:
        super().__init__(list(objective.terms), objective.adaptive, objective.l2)
        self.objective, self.network = objective, objective.network.model

    @property
    def parameters(self) -> list[Any]:
        return [variable for variable in self.objective.variables if variable.shape != (0,)]

    def residuals(self) -> dict[str, Tensor]:
        objective = self.objective
        return {
            name: objective.factors[name] * term.tensor(objective.batches[name])
            for name, term in objective.terms.items()
        }

    def step_residuals(self) -> dict[str, Tensor]:
        objective, found = self.objective, {}
        if objective.batch_size is None:
            return self.residuals()
        for index, (name, term) in enumerate(objective.terms.items()):
            count = objective.counts[name]
            size = min(count, max(LEAST_BATCH, round(objective.batch_size * count / max(objective.counts.values()))))
            # A stateless draw depends only on the seed and the step, so it survives XLA and resuming.
            seed = tf.stack([tf.constant(objective.seed * SEED_SPACING + index, "int64"), self.steps_taken.value])
            rows = tf.random.stateless_uniform([size], seed, 0, count, tf.int64) if size < count else tf.range(count)
            batch = {key: tf.gather(tf.constant(value, DTYPE), rows) for key, value in objective.batches[name].items()}
            found[name] = objective.factors[name] * float(np.sqrt(count / size)) * term.tensor(batch)
        return found
