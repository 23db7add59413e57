"""Whether the equations can meet the readings, and how well those decide the unknowns."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import chi2
from scipy.stats import t as student

from classic_pinn.checking.correction import DOUBT, LOCAL, NOISE, Correction
from classic_pinn.problem.conditions import Data
from classic_pinn.training.training import Training
from fpinn.core.arrays import Array

CONFIDENCE = 0.95
PATTERN_ABOVE, SIGNIFICANCE = 0.5, 3.0
"""A misfit is a pattern if neighbours' misfits correlate by more than this, and by so many standard errors. Most of
it is then no noise."""
GROSS_SHARE = 0.5
"""A misfit above this share of the readings' own scatter explains next to nothing, whatever its pattern."""
RARE = 1e-4
"""A misfit that the stated noise gives more seldom than this is not that noise."""
SETTLED = 0.9
"""A fit is as good as it gets if the correction leaves more than this share of its misfit."""
MET_WITHIN = 3
"""Readings that are met within so many tolerances are met."""


@dataclass
class Readings:
    misfits: dict[str, float]
    """The RMS of each `Data` term, in its field's units."""
    conflicts: list[str]
    """The terms that the equations cannot meet."""
    intervals: dict[str, tuple[float, float]]
    """NaN where the noise cannot be known, because there are no more readings than unknowns."""
    noise: Array
    """For each NOISE column of the correction, the size of the noise that it stands for."""

    @classmethod
    def of(cls, training: Training, correction: Correction) -> "Readings":
        misfits, conflicts, spreads, freedom = {}, [], [np.empty(0)], np.inf
        total = sum(len(rows.effects) for rows in correction.readings.values())
        spare = max(1 - len(training.unknowns.names) / max(total, 1), 0.0)
        for name, rows in correction.readings.items():
            term, batch = training.problem.terms[name], training.batches[name]
            assert isinstance(term, Data)
            unit = rows.factor / training.terms[name].sizes[0]
            misfit = (rows.residuals[:, LOCAL] - correction.of_readings(name)[:, LOCAL]) / unit
            misfits[name] = float(np.sqrt(np.mean(misfit**2)))
            unit_points = batch["points"] / np.ptp(training.problem.region.bounds, axis=0)
            likeness = _neighbours_correlation(unit_points, misfit)
            is_met = misfits[name] <= MET_WITHIN * training.settings.tolerance * np.abs(batch["measured"]).max()
            is_best_fit = misfits[name] > SETTLED * np.sqrt(np.mean((rows.residuals[:, LOCAL] / unit) ** 2))
            if not is_met and is_best_fit and _is_no_noise(misfit, batch["measured"], likeness, term.noise):
                conflicts.append(name)
            noise = term.noise or (misfits[name] / np.sqrt(spare) if spare else np.nan)
            # Readings whose misfits are alike are worth fewer independent ones.
            widening = np.sqrt((1 + likeness) / (1 - likeness)) if likeness > 2 / np.sqrt(len(misfit)) else 1.0
            spreads.append(np.full(len(misfit), noise * unit * widening))
            freedom = freedom if term.noise else max(total * spare, 1)
        by_row = np.concatenate(spreads)
        noise = by_row if len(by_row) == correction.noises.shape[1] else np.sqrt(np.mean(by_row**2, keepdims=True))
        return cls(misfits, conflicts, _intervals(training, correction, noise, freedom), noise)


def _neighbours_correlation(points: Array, misfit: Array) -> float:
    if len(misfit) < 3 or not misfit.any():
        return 0.0
    pairs = KDTree(points).query(points, 2)[1]
    # Where readings share a place, a point need not come first among its own neighbours.
    nearest = np.where(pairs[:, 0] == np.arange(len(pairs)), pairs[:, 1], pairs[:, 0])
    return float(np.clip(misfit @ misfit[nearest] / (misfit @ misfit), -1, 0.99))


def _is_no_noise(misfit: Array, measured: Array, likeness: float, noise: float | None) -> bool:
    if noise:
        return bool(chi2.sf(np.sum((misfit / noise) ** 2), len(misfit)) < RARE and np.mean(misfit**2) > 2 * noise**2)
    is_pattern = likeness > max(PATTERN_ABOVE, SIGNIFICANCE / np.sqrt(len(misfit)))
    return bool(
        is_pattern or np.sqrt(np.mean(misfit**2)) > GROSS_SHARE * max(np.std(measured), 0.1 * np.abs(measured).max())
    )


def _intervals(
    training: Training, correction: Correction, noise: Array, freedom: float
) -> dict[str, tuple[float, float]]:
    """From the readings' noise, and from what the network's own error could add."""
    errors, unknowns = correction.of_unknowns(), training.unknowns
    from_noise = student.ppf((1 + CONFIDENCE) / 2, freedom) * np.linalg.norm(errors[:, NOISE] * noise, axis=1)
    from_network = 2 * np.hypot(errors[:, LOCAL], np.sqrt(np.mean(errors[:, DOUBT] ** 2, axis=1)))
    reach = np.hypot(from_noise, from_network) * unknowns.slopes()
    ends = zip((unknowns.values() - reach).tolist(), (unknowns.values() + reach).tolist())
    return dict(zip(unknowns.names, ends))
