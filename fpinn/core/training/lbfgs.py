"""L-BFGS from TensorFlow Probability, run in short pieces so that it can report, stop and resume."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fpinn.core.arrays import Tensor
from fpinn.core.errors import require_range
from fpinn.core.status import Status
from fpinn.core.training.gauss_newton import MEMORY_LIMIT
from fpinn.core.training.stage import TRACING_SECONDS, Objective, Report, StageState, losses

STEPS_PER_REPORT = 25


@dataclass(frozen=True)
class LBFGS:
    """Points and loss weights stay as the stage before left them."""

    iterations: int = 1000
    memory: int = 50
    xla: bool = False
    name: str = "lbfgs"
    start_seconds: ClassVar[float] = TRACING_SECONDS
    keeps_loss_weights: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_range("iterations", self.iterations, 0, 1e7)

    def run(self, objective: Objective, state: StageState, report: Report) -> Status:
        from fpinn.core.backend import DTYPE, tf

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            from tensorflow_probability.python.optimizer.lbfgs import minimize

        model = objective.model
        variables = model.parameters
        sizes = [int(np.prod(variable.shape)) for variable in variables]
        # Each pair is two vectors, and TensorFlow Probability holds about three copies of them.
        pairs = int(np.clip(MEMORY_LIMIT // (48 * sum(sizes)), 2, self.memory))
        term_weights = state.setdefault("term_weights", model.term_weights.numpy())

        @tf.function(jit_compile=self.xla, autograph=False)
        def gradient() -> tuple[Tensor, Tensor]:
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(term_weights * model.named_losses(model.residuals())) + model.penalty(variables)
            parts = tape.gradient(loss, [variable.value for variable in variables], unconnected_gradients="zero")
            return loss, tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

        def loss_and_gradient(weights: Tensor) -> tuple[Tensor, Tensor]:
            for variable, part in zip(variables, tf.split(weights, sizes)):
                variable.assign(tf.reshape(part, variable.shape))
            return gradient()

        def start() -> Any:
            weights = tf.constant(state["weights"], DTYPE)
            return minimize(loss_and_gradient, weights, num_correction_pairs=pairs, max_iterations=0, tolerance=0)

        def advance(results: Any, until: Tensor) -> Any:
            # `max_iterations` counts from the start of `results`, not from this call.
            return minimize(loss_and_gradient, None, results, pairs, max_iterations=until, tolerance=0)

        # Tracing the optimiser itself takes seconds, which a short stage would not earn back.
        step = tf.function(advance, autograph=False) if self.iterations > 200 else advance
        results = start()
        if "results_0" in state:
            saved = [tf.constant(state[f"results_{index}"]) for index in range(len(results))]
            results = type(results)(*saved)
        while state["iteration"] < self.iterations:
            before = int(results.num_iterations)
            steps = min(STEPS_PER_REPORT, self.iterations - int(state["iteration"]))
            results = step(results, tf.constant(before + steps))
            done = int(results.num_iterations) - before
            state["iteration"] = state["iteration"] + done
            # The variables hold the line search's last trial; the accepted point is in the results.
            state["weights"] = results.position.numpy()
            # "converged" only means that the loss did not change. A fresh memory often moves on from there.
            stuck = bool(results.failed) or bool(results.converged)
            reason = Status.LINE_SEARCH_FAILED if bool(results.failed) else Status.STALLED
            if stuck:
                results = start()
            state.update({f"results_{index}": part.numpy() for index, part in enumerate(results)})
            if report(losses(objective, state["weights"])):
                break
            if stuck and before == 0:
                return reason
        return Status.ITERATION_LIMIT
