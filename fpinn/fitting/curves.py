"""The empirical drying curves that researchers compare with, for the moisture ratio MR."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from fpinn.core.arrays import Array

# Each is Midilli's a·exp(−k tⁿ) + b·t with some of its constants held at a = n = 1 and b = 0.
CURVES = {"Newton": "k", "Page": "kn", "Henderson–Pabis": "ak", "Midilli": "aknb"}


@dataclass(frozen=True)
class Curve:
    parameters: dict[str, float]
    """For time in the unit that was given."""
    ratio: Callable[[Array], Array]


def fit_curve(name: str, times: Array, ratios: Array) -> Curve:
    free, last = CURVES[name], times.max()

    def ratio(at: Array, values: Array) -> Array:
        p = {"a": 1, "n": 1, "b": 0} | dict(zip(free, values))
        return p["a"] * np.exp(-p["k"] * (at / last) ** p["n"]) + p["b"] * at / last

    guess = {"a": 1.0, "k": -np.log(np.clip(ratios[np.argmax(times)], 0.01, 0.99)), "n": 1.0, "b": 0.0}
    limits = {"a": (0, 10), "k": (-5, 1e6), "n": (0.01, 10), "b": (-10, 10)}
    bounds = np.transpose([limits[key] for key in free])
    found = least_squares(
        lambda values: ratio(times, values) - ratios,
        [guess[key] for key in free],
        bounds=bounds,
        ftol=1e-12,
        xtol=1e-12,
        gtol=1e-12,
    ).x
    scaled = dict(zip(free, found))
    units = {"k": last ** scaled.get("n", 1), "b": last}
    return Curve({key: float(value / units.get(key, 1)) for key, value in scaled.items()}, lambda at: ratio(at, found))
