"""The correction that would remove a network's residual. Its size is the network's error.

If the fields u leave the residual r, then their error e solves the linearised equations, L e = r, with the linearised
conditions. Here e is a sum of many functions: the network's derivatives in its weights, and those of a second, random
network with finer detail. That is a linear least-squares problem. It is solved by QR on several times more points
than training had, and with finer quadratures, so it removes far more of the residual than a training step can.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from classic_pinn.problem.conditions import Points
from classic_pinn.training.jacobian import TermJacobian
from classic_pinn.training.training import Training
from fpinn.core.arrays import Array
from fpinn.core.training.networks import assign, flatten

FUNCTIONS_PER_ROW, FEWEST_FUNCTIONS, MOST_FUNCTIONS = 1.5, 300, 2000
"""Of training. The correction must follow what lay between the training points. The cost grows as the cube."""
ROWS_PER_FUNCTION = 2.5
"""With fewer, the correction would fit its points and not what lies between them."""
HELD_OUT = 0.25
"""So many more points test it."""
RANDOM_SHARE = 0.4
"""Of the functions, from the second network."""
SHARPENING = 2.5
"""Its first layer's weights are so much larger than a new network's."""
DAMPING = 1e-10
"""Of functions whose columns have length 1. It keeps rounding errors from being fitted."""
DOUBTS = 8
"""Random residuals, whose corrections show what the leftover residual could still hide."""
MOST_NOISES = 300
"""Up to so many readings, the effect of each one's noise is found. Beyond, that of so many random mixtures is."""
JACOBIAN_BYTES = 2**26

LOCAL, INHERITED, DOUBT, NOISE = 0, 1, slice(2, 2 + DOUBTS), slice(2 + DOUBTS, None)
"""The columns of a correction: for the residual, for the error that a window took over, and for random residuals
in the equations and in the readings."""


class _Functions:
    """Those of which the correction is a sum. The unknowns come last."""

    def __init__(self, training: Training, count: int, rng: np.random.Generator) -> None:
        self._training, network = training, training.network
        trained, total = flatten(network.weights), sum(int(np.prod(each.shape)) for each in network.weights)
        self._width = total + len(training.unknowns.names)
        randoms = 0 if training.settings.network else min(max(round(RANDOM_SHARE * count), count - total), total)
        own = np.sort(rng.permutation(total)[: count - randoms])
        self._parts = [(trained, np.r_[own, total : self._width])]
        if randoms:
            network.randomise(rng, SHARPENING)
            self._parts.insert(0, (flatten(network.weights), np.sort(rng.permutation(total)[:randoms])))
            assign(network.weights, trained)
        self.count = sum(len(columns) for _, columns in self._parts)

    def effects(self, jacobian: TermJacobian, batch: Points) -> Array:
        """(equations, points, functions): what each does to a term's scaled residuals."""
        term, equations = jacobian.term, len(jacobian.term.sizes)
        most_rows = JACOBIAN_BYTES // (8 * self._width * equations) * min(term.rows_per_point(batch), 8)
        chunks = [(chunk, term.slopes(chunk)) for chunk in term.chunks(batch, most_rows)]
        found, first = np.empty((equations, len(batch["points"]), self.count)), 0
        for weights, columns in self._parts:  # The trained weights come last, and so stay.
            assign(self._training.network.weights, weights)
            row = 0
            for chunk, slopes in chunks:
                whole = np.empty((equations, len(chunk["points"]), self._width))
                jacobian.fill(chunk, whole, slopes=slopes)
                found[:, row : row + whole.shape[1], first : first + len(columns)] = whole.take(columns, axis=2)
                row += whole.shape[1]
            first += len(columns)
        return found


@dataclass
class Rows:
    """One term's part of the least-squares problem. The arrays have a row for each residual at each point."""

    effects: Array
    residuals: Array
    """Its columns are LOCAL and INHERITED."""
    factor: float
    """By which both are already multiplied."""


class Correction:
    def __init__(self, training: Training, rng: np.random.Generator) -> None:
        self._training, self._rng = training, rng
        names = [name for name in training.terms if name not in training.data_terms]
        counts = {name: len(training.batches[name]["points"]) for name in names}
        rows = sum(count * len(training.terms[name].sizes) for name, count in counts.items())
        count = int(np.clip(FUNCTIONS_PER_ROW * rows, FEWEST_FUNCTIONS, MOST_FUNCTIONS))
        self._functions = _Functions(training, count, rng)
        counts = {name: int(np.ceil(n * ROWS_PER_FUNCTION * count / rows)) for name, n in counts.items()}
        physics = [self._rows(name, self._points(name, n), training.loss_weights[name]) for name, n in counts.items()]
        residual = _norm([each.residuals[:, LOCAL] for each in physics])
        self.readings = {name: self._reading_rows(name, residual) for name in training.data_terms}
        self._solve(physics)

        before, after = [], []
        for name, n in counts.items():
            held = self._rows(name, training.points_of(name, int(HELD_OUT * n) + 8, rng), training.loss_weights[name])
            before.append(held.residuals[:, LOCAL])
            after.append(held.residuals[:, LOCAL] - held.effects @ self._coefficients[:, LOCAL])
        self.residual, self.leftover = _norm(before), _norm(after)
        """Weighted RMS residuals on points that had no part in the correction: without it, and with it."""
        self._coefficients[:, DOUBT] *= self.leftover / np.sqrt(sum(len(each.effects) for each in physics))

    def _points(self, name: str, count: int) -> Points:
        """Training's own, which crowd where the fields are steep; even ones; and some where the residual is large."""
        training, rng, third = self._training, self._rng, count // 3 + 1
        own, pool = training.batches[name], training.points_of(name, 3 * count, rng)
        if len(pool["points"]) <= count:
            return pool
        squares = training.squares(name, training.terms[name].batch(pool, training.fineness))
        chance = np.sqrt(np.nan_to_num(squares, posinf=0)) + 1e-150
        worst = rng.choice(len(chance), count // 5, replace=False, p=chance / chance.sum())
        kept = rng.permutation(len(own["points"]))[:third]
        even = training.points_of(name, max(count - len(worst) - len(kept), 1), rng)
        return {key: np.concatenate([own[key][kept], pool[key][worst], even[key]]) for key in even}

    def _rows(self, name: str, drawn: Points, weight: float) -> Rows:
        jacobian, factor = self._training.jacobian(name), float(np.sqrt(weight / len(drawn["points"])))
        batch = jacobian.term.batch(drawn, 2 * self._training.fineness)
        local = jacobian.term.values(batch)
        inherited = [batch.get(f"error {index}", np.zeros(local.shape[1])) for index in range(len(local))]
        residuals = np.column_stack([local.ravel(), np.ravel(inherited / jacobian.term.sizes[:, None])])
        effects = self._functions.effects(jacobian, batch).reshape(local.size, -1)
        effects *= factor
        return Rows(effects, factor * residuals, factor)

    def _reading_rows(self, name: str, residual: float) -> Rows:
        """Weighted so that their misfit is no larger than the residual. The equations then outrank them, and they
        decide only what the equations leave open."""
        training = self._training
        misfit = np.sqrt(sum(training.squares(each, training.batches[each]).mean() for each in training.data_terms))
        weight = training.problem.terms[name].weight * min(1.0, residual / max(misfit, 1e-300)) ** 2
        return self._rows(name, training.batches[name], weight)

    def _solve(self, physics: list[Rows]) -> None:
        parts, count = [*physics, *self.readings.values()], self._functions.count
        physics_rows, rows = sum(len(each.effects) for each in physics), sum(len(each.effects) for each in parts)
        noises = min(rows - physics_rows, MOST_NOISES)
        system = np.zeros((rows + count, count + NOISE.start + noises), order="F")
        matrix, sides = system[:, :count], system[:, count:]
        np.concatenate([each.effects for each in parts], out=matrix[:rows])
        lengths = np.linalg.norm(matrix, axis=0)
        lengths = np.maximum(lengths, 1e-6 * np.median(lengths) + 1e-300)
        matrix /= lengths
        np.fill_diagonal(matrix[rows:], DAMPING)
        sides[:rows, [LOCAL, INHERITED]] = np.vstack([each.residuals for each in parts])
        sides[:, DOUBT] = self._rng.standard_normal((len(sides), DOUBTS))
        sides[physics_rows:rows, DOUBT] = 0
        self.noises = self._unit_noises(rows - physics_rows, noises)
        """(readings, NOISE columns): what each column adds to the weighted readings."""
        sides[physics_rows:rows, NOISE] = self.noises
        if not np.isfinite(system).all():
            raise FloatingPointError
        triangle = qr(system, mode="raw", overwrite_a=True, check_finite=False)[1][:count]
        found = solve_triangular(triangle[:, :count], triangle[:, count:], check_finite=False)
        self._coefficients = found / lengths[:, None]

    def _unit_noises(self, readings: int, count: int) -> Array:
        """Columns whose squared effects add up to the variance from independent noise of size 1 in every row."""
        if readings <= count:
            return np.eye(readings)
        return self._rng.standard_normal((readings, count)) / np.sqrt(count)

    def of(self, jacobian: TermJacobian, batch: Points) -> Array:
        """(equations, points, columns): the error of a term's residuals, in the user's units."""
        return self._functions.effects(jacobian, batch) @ self._coefficients * jacobian.term.sizes[:, None, None]

    def of_readings(self, name: str) -> Array:
        """(readings, columns): the same for the weighted rows of a `Data` term."""
        return self.readings[name].effects @ self._coefficients

    def of_unknowns(self) -> Array:
        """(unknowns, columns): the error of what is stored."""
        return self._coefficients[self._functions.count - len(self._training.unknowns.names) :]


def _norm(parts: list[Array]) -> float:
    return float(np.linalg.norm(np.concatenate(parts)))
