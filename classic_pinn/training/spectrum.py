"""The short waves in a problem's conditions, forcing or residuals. A plain network learns them slowly or never, and
so is given them as Fourier features."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.signal import detrend, find_peaks, periodogram

from classic_pinn.geometry.region import Region
from classic_pinn.problem.conditions import Points
from fpinn.core.arrays import Array

Waves = tuple[tuple[int, float], ...]
"""Each is a coordinate's column and a wavenumber."""

LINES, SAMPLES = 6, 512
"""A function is read along so many lines in each direction, at so many points on each."""
PADDING = 32
"""The spectrum is interpolated so finely, which puts a wave within a sixtieth of a cycle over the whole line."""
FEWEST_CYCLES = 2.4
"""A network learns slower waves without help."""
PEAK_WIDTH, SHARPNESS = 2.5, 30
"""A wave has this many times the power of the spectrum so many cycles away. A step or a bump has no such peak."""
FAINTEST = 1e-3
"""Of the strongest power. The window's own side lobes are just below it."""
MOST_WAVES = 4
"""Along one coordinate."""


def waves_in(
    function: Callable[[Points], Array], drawn: Points, region: Region, periodic: Collection[str], known: Waves = ()
) -> Waves:
    """`known`, and the other waves in a function that gives (equations, points), on lines through drawn points."""
    starts = {key: np.repeat(value[:LINES], SAMPLES, axis=0) for key, value in drawn.items()}
    waves = list(known)
    for column, axis in enumerate(region.axes):
        points = starts["points"].copy()
        points[:, column] = np.resize(axis.low + axis.length * (np.arange(SAMPLES) + 0.5) / SAMPLES, len(points))
        for values in function(starts | {"points": points}):
            for cycles in _peaks(values.reshape(-1, SAMPLES)):
                wavenumber = 2 * np.pi * (round(cycles) if axis.name in periodic else cycles) / axis.length
                others = [other for where, other in waves if where == column]
                # The network itself makes up for less than half a cycle.
                if len(others) < MOST_WAVES and all(abs(wavenumber - other) * axis.length > np.pi for other in others):
                    waves.append((column, wavenumber))
    return tuple(waves)


def _peaks(lines: Array) -> list[float]:
    """In cycles over a line's length, the strongest first."""
    lines = lines[np.isfinite(lines).all(axis=1)]
    if not len(lines) or np.ptp(detrend(lines)) <= 1e-9 * np.abs(lines).max():
        return []
    cycles, power = periodogram(lines, SAMPLES, "hann", PADDING * SAMPLES, "linear")
    power, width = power.sum(axis=0), round(PEAK_WIDTH * PADDING)
    peaks, _ = find_peaks(power, height=FAINTEST * power.max(), distance=width)
    peaks = peaks[(cycles[peaks] >= FEWEST_CYCLES) & (cycles[peaks] < SAMPLES / 4)]

    def floor(peak: int) -> float:
        """A neighbouring wave may raise one side. The other must then be far down."""
        below, above = power[max(peak - width, 0)], power[peak + width]
        return float(np.sqrt(below * above)) if below < power[peak] else np.inf

    sharp = [peak for peak in peaks if power[peak] > SHARPNESS * floor(peak)]
    return [float(cycles[peak]) for peak in sorted(sharp, key=lambda peak: -power[peak])]
