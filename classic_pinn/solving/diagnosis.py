"""The likely cause of a training's falling short, in words."""

import numpy as np

from classic_pinn.checking.estimate import Estimate
from classic_pinn.problem.conditions import Place
from classic_pinn.training.training import Batches, Training

NEARLY = 30
"""An error within so many tolerances is a matter of effort, and no sign of a fault."""
SPOT_RADIUS, SPOT_SHARE = 0.06, 0.5
"""A residual has a spot if more than this share of its square lies so near its peak, relative to the region's size."""
WIDE_GAP = 4
"""A residual so many times larger on fresh points than in training has too few points."""
LARGE_RESIDUAL = 3e-3
"""Any sound problem that a network can follow gets below this."""


def cause_of(training: Training, fresh: Batches, estimate: Estimate) -> str:
    problem, tolerance = training.problem, training.settings.tolerance
    if floating := training.statement.floating:
        return (
            f"Only derivatives of {floating[0]} appear, so any constant can be added to it. Fix it with "
            f"Mean('{floating[0]}', 0), on a side, or at one point with Data."
        )
    on_fresh, trained = training.rms(fresh), training.rms(training.batches)
    name = max((name for name in on_fresh if name not in training.data_terms), key=on_fresh.__getitem__)
    error = float(np.max(estimate.errors / estimate.sizes))
    if estimate.loose and on_fresh[name] < LARGE_RESIDUAL:
        return (
            f"The residuals are small, but the conditions hardly decide {' and '.join(estimate.loose)}: one is "
            "missing, or the problem magnifies small errors enormously."
        )
    looser = f" A tolerance of {2 * error:.0e} would be met." if error < 0.05 else ""
    if place := _spot(training, name, fresh):
        return (
            f"The residual of '{name}' gathers near {place}. Look there for a sharp corner, a jump in the values, "
            f"conditions that disagree, or a very thin layer.{looser}"
        )
    if error < NEARLY * tolerance:
        return f"The error is small, but stopped falling. Try another seed or a larger network.{looser}"
    if on_fresh[name] > WIDE_GAP * trained[name]:
        return f"The points are too few for the detail in '{name}'. Raise interior= and most_points=.{looser}"
    if on_fresh[name] > LARGE_RESIDUAL and problem.terms[name].place is not Place.INTERIOR:
        return f"'{name}' cannot be met together with the equations. Look for a condition too many, or a wrong sign."
    if on_fresh[name] > LARGE_RESIDUAL:
        return (
            f"'{name}' is not met anywhere. There may be no solution with these conditions, or training is caught in "
            "a local minimum. Check signs and units, and then try a smaller domain or another seed."
        )
    return f"The residuals are small, but the problem magnifies them. Try a shorter span, or set scales=.{looser}"


def _spot(training: Training, name: str, fresh: Batches) -> str:
    """Where the residual gathers, in those coordinates in which it does."""
    region, points = training.problem.region, fresh[name]["points"]
    squares = np.nan_to_num(training.squares(name, fresh[name]), posinf=0)
    near = np.abs(points - points[squares.argmax()]) < SPOT_RADIUS * np.ptp(region.bounds, axis=0)
    is_tight = (squares @ near > SPOT_SHARE * squares.sum()) & (near.mean(axis=0) < SPOT_SHARE / 2)
    shown = is_tight | near.all(axis=0)
    peak = [f"{axis.name} = {x:.3g}" for axis, x, show in zip(region.axes, points[squares.argmax()], shown) if show]
    return ", ".join(peak) if is_tight.any() else ""
