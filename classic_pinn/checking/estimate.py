"""Each field's error, from the correction."""

from dataclasses import dataclass, field

import numpy as np

from classic_pinn.checking.correction import DOUBT, INHERITED, LOCAL, NOISE, Correction
from classic_pinn.checking.readings import Readings
from classic_pinn.training.rescaling import Measured
from classic_pinn.training.training import Training
from fpinn.core.arrays import Array

NORM_POINTS = 1500
"""Over which an error is averaged. They give its norm to a few per cent."""
MOST_LEFTOVER = 0.95
"""A correction that leaves more than this share of the residual says nothing of the error."""
LOOSE_ABOVE = 1e5
"""A field that a residual could move by so many times itself, both scaled, is not held by the conditions."""


@dataclass
class Estimate:
    """The arrays have a value for each field. Errors are RMS values in the fields' units, and infinite if unknown."""

    errors: Array
    local: Array
    """Without the error that a window in time took over."""
    sizes: Array
    """What errors are relative to: the fields' RMS."""
    loose: list[str] = field(default_factory=list)
    """The fields that the conditions do not decide."""
    from_noise: Array | None = None
    """What the readings' noise adds."""
    readings: Readings | None = None
    correction: Correction | None = None

    @classmethod
    def unknown(cls, count: int) -> "Estimate":
        return cls(np.full(count, np.inf), np.full(count, np.inf), np.ones(count))

    def worst(self, fields: Array, local: bool = False) -> float:
        """The largest relative error among the fields that are marked."""
        return float(np.max(((self.local if local else self.errors) / self.sizes)[fields], initial=0))


def estimate_error(training: Training) -> Estimate:
    """Of the present weights. It draws no numbers from the training's stream, and so changes nothing that follows."""
    problem, rng = training.problem, np.random.default_rng([training.seed, 1])
    try:
        with np.errstate(all="ignore"):
            correction = Correction(training, rng)
    except FloatingPointError:
        return Estimate.unknown(len(problem.fields))
    reader, batch = training.reader(problem.region.inside(NORM_POINTS, rng))
    values, errors = reader.term.values(batch), correction.of(reader, batch)
    local, total = _rms(errors[..., LOCAL]), _rms(errors[..., LOCAL] + errors[..., INHERITED])
    doubt = _rms(errors[..., DOUBT].reshape(len(values), -1))
    left = correction.leftover / max(correction.residual, 1e-300)
    # The part of the residual that is left is taken to move the fields as much, for its size, as the part removed.
    hidden = np.hypot(doubt, local * min(left, MOST_LEFTOVER) / np.sqrt(1 - min(left, MOST_LEFTOVER) ** 2))
    if left > MOST_LEFTOVER:
        hidden = np.maximum(hidden, correction.leftover * training.network.frame.scales)
    is_loose = doubt / training.network.frame.scales > LOOSE_ABOVE * correction.leftover
    is_loose |= np.isin(problem.fields, training.statement.floating)
    hidden[np.isin(problem.fields, training.statement.floating)] = np.inf
    readings = Readings.of(training, correction)
    return Estimate(
        np.hypot(total, hidden),
        np.hypot(local, hidden),
        _sizes(training, _rms(values), local),
        [name for name, loose in zip(problem.fields, is_loose) if loose],
        np.linalg.norm(_rms(errors[..., NOISE] * readings.noise), axis=-1),
        readings,
        correction,
    )


def _sizes(training: Training, sizes: Array, errors: Array) -> Array:
    """A field that is zero has no relative error. It is measured against the size at which it would matter."""
    if not (is_zero := sizes <= 3 * errors).any():
        return np.maximum(sizes, 1e-300)
    balances = Measured.of(training).balances
    return np.maximum(np.where(is_zero & (sizes < training.settings.tolerance * balances), balances, sizes), 1e-300)


def _rms(values: Array) -> Array:
    return np.sqrt(np.mean(values**2, axis=1))
