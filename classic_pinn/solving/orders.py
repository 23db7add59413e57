"""Unknown orders. A network's inputs and its quadratures are made for the guesses, so those must first be near."""

import numpy as np

from classic_pinn.problem.state import ORDER_MARGIN
from classic_pinn.problem.statement import Statement
from classic_pinn.solving.attempt import FIRST_DAMPING
from classic_pinn.training.training import Training
from fpinn.core.training.gauss_newton import GaussNewton
from fpinn.core.training.networks import assign
from fpinn.core.training.trainer import Trainer

ROUGH_ITERATIONS, MOST_FITS = 30, 8
"""A rough fit tells an order to about a hundredth. Most problems need two or three."""
NEAR, LONGEST_MOVE = 0.02, 0.5
"""A guess is near if a rough fit moves it less than this. Beyond the longest move, that fit's weights are unsound."""


def with_near_guesses(training: Training, trainer: Trainer) -> Training:
    """An untrained copy of the problem, whose first guesses are the results of rough fits."""
    for _ in range(MOST_FITS if training.statement.unknown_orders and training.settings.gauss_newton else 0):
        objective, start, monitor = training.entry()
        stage = GaussNewton(ROUGH_ITERATIONS, FIRST_DAMPING, name="gauss-newton, first guesses")
        assign(training.variables, trainer.train(objective, start, [stage], monitor).weights)
        found, moves = training.unknowns.by_name(), []
        for name, operator in training.statement.unknown_orders.items():
            (low, high), guess = operator.limits, operator.order
            near_guess = np.clip(found[name], guess - LONGEST_MOVE, guess + LONGEST_MOVE)
            found[name] = float(np.clip(near_guess, low + ORDER_MARGIN, high - ORDER_MARGIN))
            moves.append(abs(found[name] - guess))
        problem = training.statement.given.changed()
        problem.unknowns = found
        training = Training(Statement.of(problem), training.settings, training.seed)
        if max(moves) < NEAR or trainer.control.stopped():
            break
    return training


def stray_order(statement: Statement, intervals: dict[str, tuple[float, float]], values: dict[str, float]) -> str:
    """Why the result cannot stand, if an order has left the range of its operator."""
    for name, operator in statement.unknown_orders.items():
        (low, high), (least, most) = operator.limits, np.nan_to_num(intervals.get(name, [np.nan] * 2), nan=values[name])
        if least > high or most < low or not low - ORDER_MARGIN < values[name] < high + ORDER_MARGIN:
            return (
                f"The readings ask for {name} = {values[name]:.3g}, but its guess allows only {low:g} to {high:g}. "
                "A Caputo order above 1 needs a guess above 1, and a condition on the first derivative."
            )
    return ""
