"""The paper's data loss: networks that weigh measurements against the equations, with held-out readings."""

from dataclasses import dataclass

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.errors import InputError
from fpinn.core.training import Watch
from fpinn.inputs.measurements import Measurements
from fpinn.solvers.pinn.block import Block
from fpinn.solvers.pinn.joint import predictions, with_data
from fpinn.solvers.pinn.objective import DryingObjective
from fpinn.solvers.pinn.settings import Training

HELD_OUT = 0.15
PATIENCE = 15


@dataclass(frozen=True)
class Splits:
    training: Measurements
    validation: Measurements
    test: Measurements

    @classmethod
    def draw(cls, data: Measurements, seed: int) -> "Splits":
        if len(data) < 5:
            raise InputError(f"{data.source}: {len(data)} readings are too few to split for training. Give at least 5.")
        held = max(1, round(HELD_OUT * len(data)))
        validation, test, training = np.split(np.random.default_rng(seed).permutation(len(data)), [held, 2 * held])
        return cls(*(data.pick(np.sort(part)) for part in (training, validation, test)))


def data_problem(
    block: Block, splits: Splits, training: Training, physics: Watch | None = None
) -> tuple[DryingObjective, Watch]:
    """The loss with the training readings in it. The validation readings pick the weights and stop the training."""

    def relative(data: Measurements) -> Array:
        return 1 / (block.change[data.fields] * np.abs(data.conversion(block.equations.case)[1]) * np.sqrt(len(data)))

    part = with_data(block, splits.training, np.sqrt(training.data_weight) * relative(splits.training))
    objective = DryingObjective(lambda _: [part], training)
    rows = {name: (*predictions(block, data), data.values, relative(data)) for name, data in vars(splits).items()}

    def measure(weights: Array) -> dict[str, float]:
        outputs = objective.outputs(weights)[0].ravel()
        figures = physics.measure(weights) if physics else {}
        for name, (matrix, offset, values, scale) in rows.items():
            figures[f"{name}_misfit"] = float(np.sum(((matrix @ outputs + offset - values) * scale) ** 2))
        return figures

    return objective, Watch(measure, score="validation_misfit", patience=PATIENCE)
