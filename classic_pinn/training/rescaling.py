"""Scales from the trained fields. The first guess can be wrong by many powers of ten, as for a trace species."""

from dataclasses import dataclass

import numpy as np

from classic_pinn.problem.conditions import Equation, Points
from classic_pinn.training.scaling import SAMPLE_POINTS, finite_rms, sensitivities
from classic_pinn.training.training import Training
from fpinn.core.arrays import Array

OFF_BY = 4.0
"""A scale or a size that is wrong by less than this factor does no harm."""
MOST_SHRINKING = 100.0
"""At one time. A field that has hardly begun to move shows little of its final size."""
SHARE_OF_LEVEL, SHARE_OF_BALANCE = 1e-3, 1e-2
"""A field that is constant or zero has no range. Its scale is then at least these shares of its value, and of the
size at which it would matter in its equations."""
LOPSIDED, FLAT = 100, 0.05
"""A direction is thin if its derivatives outweigh another's so many times, while the fields vary along it by less than
this share of their scale."""


@dataclass
class Measured:
    middles: Array
    ranges: Array
    """Half of each field's."""
    sensitivities: dict[str, Array]
    balances: Array
    """The least size at which a field would weigh as much as the others in an equation. Zero if it has no others."""

    @classmethod
    def of(cls, training: Training) -> "Measured":
        problem, lengths = training.problem, training.lengths(True)
        values = training.fields(np.vstack([batch["points"][:SAMPLE_POINTS] for batch in training.batches.values()]))
        low, high, found = values.min(axis=1), values.max(axis=1), {}
        # An unknown that runs away must not make its own equation count for less.
        guesses, now = np.array(list(problem.unknowns.values())), training.unknowns.values()
        constants = np.where((np.abs(now) > np.abs(guesses)) & (guesses != 0), guesses, now)
        for name, term in training.terms.items():
            at_sample = term.slopes(_sample(training, name), constants)
            found[name] = sensitivities(term.formula, at_sample, lengths, len(problem.fields))
        slopes = np.vstack([found[name] for name in problem.named(Equation)])
        others = np.sqrt(np.square(slopes * (high - low) / 2) @ (1 - np.eye(len(low))))
        with np.errstate(divide="ignore", invalid="ignore"):
            balances = np.where((slopes > 0) & (others > 0), others / slopes, np.inf).min(axis=0)
        return cls((low + high) / 2, (high - low) / 2, found, np.nan_to_num(balances, posinf=0))


def rescale(training: Training, sizes_only: bool = False) -> bool:
    """Fit the scales and sizes to the present fields, if they are far off. The fields stay as they are."""
    now, frame, fields = Measured.of(training), training.network.frame, training.problem.fields
    floors = [SHARE_OF_LEVEL * np.abs(now.middles), SHARE_OF_BALANCE * now.balances, frame.scales / MOST_SHRINKING]
    scales = np.max([now.ranges, training.stated_scales, *floors], axis=0)
    scales = frame.scales if sizes_only else scales
    scales = np.array([training.settings.scales.get(field, scale) for field, scale in zip(fields, scales)])
    sizes = {name: np.linalg.norm(slopes * scales, axis=1) for name, slopes in now.sensitivities.items()}
    sizes = {name: np.where(size > 0, size, training.terms[name].sizes) for name, size in sizes.items()}
    ratios = np.concatenate([scales / frame.scales, *(sizes[name] / training.terms[name].sizes for name in sizes)])
    if not np.isfinite(ratios).all() or (np.abs(np.log(ratios)).max() < np.log(OFF_BY) and not sizes_only):
        return False
    training.network.rescale(frame.offsets if training.network.envelope else now.middles, scales)
    for name, size in sizes.items():
        training.terms[name].sizes = size
    return True


def thin_directions(training: Training) -> dict[str, float]:
    """Lengths for the directions in which the fields are flat, at which their derivatives weigh as the others do."""
    region, (weights, orders) = training.problem.region, _weights_by_direction(training)
    points, found = region.inside(SAMPLE_POINTS, np.random.default_rng(0)), {}
    for column, axis in enumerate(region.axes[: region.dimensions] if weights.any() else ()):
        excess, moved = weights[column] / weights[weights > 0].min(), points.copy()
        moved[:, column] = np.roll(moved[:, column], 1)
        change = np.std(training.fields(moved) - training.fields(points), axis=1) / training.network.frame.scales
        if excess > LOPSIDED and change.max() < FLAT and axis.name not in training.settings.scales:
            found[axis.name] = float(training.lengths(True)[column] * excess ** (1 / orders[column]))
    return found


def _weights_by_direction(training: Training) -> tuple[Array, Array]:
    """For each coordinate: the most that a derivative along it alone weighs in an equation, and that one's order."""
    lengths, scales = training.lengths(True), training.network.frame.scales
    weights, orders = np.zeros(len(lengths)), np.ones(len(lengths))
    for name in training.problem.named(Equation):
        term = training.terms[name]
        for request, slope in zip(term.formula.requests, term.slopes(_sample(training, name)).in_requests):
            effect = finite_rms(request.operator.gain(slope) / term.sizes[:, None]) * scales[request.field]
            for column, order in ((part[0], len(part)) for part in request.derivative if len(set(part)) == 1):
                if (weight := effect / lengths[column] ** order) > weights[column]:
                    weights[column], orders[column] = weight, order
    return weights, orders


def _sample(training: Training, name: str) -> Points:
    return {key: value[:SAMPLE_POINTS] for key, value in training.batches[name].items()}
