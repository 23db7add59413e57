"""How coordinates become the network's inputs.

Each input is a `Feature`. The saved model computes it with Keras operations. Training needs its derivatives at fixed
points only, and takes them from closed formulas.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import copysign, factorial, log1p, pi, prod

import numpy as np

from classic_pinn.geometry.region import Region
from classic_pinn.geometry.surfaces import Surface
from classic_pinn.network.derivatives import Jet
from classic_pinn.problem.operators import Derivative, Onset, Partial
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import keras

WAVE_HEIGHT = 0.6
"""Relative to the range of a plain input. A sine and a cosine together then vary about as much as that does."""


class Feature(ABC):
    @property
    @abstractmethod
    def columns(self) -> list[int]:
        """Of the coordinates that it depends on."""

    @abstractmethod
    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        """Each coordinate, and the result, is (points, 1)."""

    @abstractmethod
    def partial(self, points: Array, part: Partial) -> Array:
        """A derivative in its own coordinates, or its value."""


@dataclass(frozen=True)
class _OfOneCoordinate(Feature):
    column: int
    origin: float

    @property
    def columns(self) -> list[int]:
        return [self.column]


@dataclass(frozen=True)
class Ramp(_OfOneCoordinate):
    slope: float

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        return (coordinates[self.column] - self.origin) * self.slope

    def partial(self, points: Array, part: Partial) -> Array:
        return np.full(len(points), self.slope * (len(part) == 1)) if part else self.tensor(list(points.T))


@dataclass(frozen=True)
class Power(_OfOneCoordinate):
    """Of the distance from the origin, in which fractional solutions are smooth. It runs from −height to height."""

    length: float
    power: float
    height: float

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        unit = keras.ops.abs(coordinates[self.column] - self.origin) / self.length
        return keras.ops.power(unit, self.power) * (2 * self.height) - self.height

    def partial(self, points: Array, part: Partial) -> Array:
        unit, order = np.abs(points[:, self.column] - self.origin) / self.length, len(part)
        factor = 2 * self.height * prod(self.power - k for k in range(order)) / self.length**order
        with np.errstate(divide="ignore"):
            return factor * unit ** (self.power - order) - self.height * (not part)


@dataclass(frozen=True)
class PowerSlope(Power):
    """The slope of a `Power` in its exponent. With it the network can follow an order that is not quite the guess."""

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        unit = keras.ops.abs(coordinates[self.column] - self.origin) / self.length
        return keras.ops.power(unit, self.power) * keras.ops.log(unit + 1e-300) * (2 * self.height * self.power)

    def partial(self, points: Array, part: Partial) -> Array:
        unit, order = np.abs(points[:, self.column] - self.origin) / self.length, len(part)
        factors = [self.power - k for k in range(order)]
        their_slope = sum(prod(factors[:k] + factors[k + 1 :]) for k in range(order))
        with np.errstate(divide="ignore"):
            found = unit ** (self.power - order) * (prod(factors) * np.log(unit + 1e-300) + their_slope)
        return 2 * self.height * self.power * found / self.length**order


@dataclass(frozen=True)
class Logarithm(_OfOneCoordinate):
    """log(1 + (distance/knee)^power), scaled to run from −1 to 1. With a power below 1, only its slope is known."""

    length: float
    """From the origin to the other end. It is negative at a coordinate's high end."""
    knee: float
    power: float = 1.0

    @property
    def _gain(self) -> float:
        return 2 / log1p(abs(self.length / self.knee) ** self.power)

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        unit = keras.ops.abs(coordinates[self.column] - self.origin) / self.knee
        return keras.ops.log1p(keras.ops.power(unit, self.power)) * self._gain - 1.0

    def partial(self, points: Array, part: Partial) -> Array:
        unit, order = np.abs(points[:, self.column] - self.origin) / self.knee, len(part)
        if not part:
            return self._gain * np.log1p(unit**self.power) - 1
        with np.errstate(divide="ignore"):
            first = self.power * unit ** (self.power - 1) / (1 + unit**self.power) / copysign(self.knee, self.length)
        return -self._gain * factorial(order - 1) * (-first) ** order


@dataclass(frozen=True)
class Wave(_OfOneCoordinate):
    wavenumber: float
    phase: float
    height: float

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        return keras.ops.sin((coordinates[self.column] - self.origin) * self.wavenumber + self.phase) * self.height

    def partial(self, points: Array, part: Partial) -> Array:
        angle = (points[:, self.column] - self.origin) * self.wavenumber + self.phase + len(part) * pi / 2
        return self.height * self.wavenumber ** len(part) * np.sin(angle)


@dataclass(frozen=True)
class Kink(Feature):
    """The absolute value of a surface's level, with which a field's slope can jump there (Tseng et al. 2023)."""

    surface: Surface
    height: float

    @property
    def columns(self) -> list[int]:
        return self.surface.columns

    def tensor(self, coordinates: list[Tensor]) -> Tensor:
        surface, (low, high) = self.surface, self.surface.bounds.tolist()
        z = {i: (coordinates[i] - low[i]) * (2 / (high[i] - low[i])) - 1.0 for i in self.columns}
        level = sum(z[i] * float(surface.linear[i]) for i in z) + float(surface.constant)
        for i, j in np.argwhere(surface.square):
            level += z[i] * z[j] * float(surface.square[i, j])
        return keras.ops.abs(level) * self.height

    def partial(self, points: Array, part: Partial) -> Array:
        surface, level = self.surface, self.surface.level(points)
        if len(part) == 1:
            found = surface.slope(points)[:, part[0]]
        elif len(part) == 2:
            found = 8 * surface.square[part] / np.ptp(surface.bounds, axis=0)[list(part)].prod()
        else:
            found = level * (not part)
        return self.height * np.sign(level) * found


@dataclass(frozen=True)
class Encoding:
    region: Region
    lengths: Array
    """Over which each coordinate's input changes by `input_range`."""
    scaled: bool = True
    input_range: float = 1.0
    periodic: Collection[str] = ()
    """These enter as a sine and a cosine alone, which makes the fields periodic exactly."""
    onsets: Mapping[int, Onset] = field(default_factory=dict)
    surfaces: Sequence[Surface] = ()
    more: Sequence[Feature] = ()
    waves: Sequence[tuple[int, float]] = ()
    """A column and a wavenumber, for each pair of Fourier features."""

    @cached_property
    def features(self) -> list[Feature]:
        """The waves come last, so that a trained network can be given more."""
        if not self.scaled:
            plain = [Ramp(column, 0.0, 1.0) for column in range(len(self.region.axes))]
            return [*plain, *(Kink(surface, 1.0) for surface in self.surfaces)]
        features: list[Feature] = []
        for column, axis in enumerate(self.region.axes):
            if axis.name in self.periodic:
                features += self._pair(column, 2 * pi / axis.length)
                continue
            if onset := self.onsets.get(column):
                kinds = [Power] if onset.is_known else [Power, PowerSlope]
                features += [kind(column, axis.low, axis.length, onset.power, self.input_range) for kind in kinds]
                features += [Logarithm(column, axis.low, axis.length, onset.knee, onset.power)] if onset.knee else []
            if not onset or onset.has_ramp:
                slope = self.input_range / float(self.lengths[column])
                features.append(Ramp(column, (axis.low + axis.high) / 2, slope))
        features += [Kink(surface, self.input_range) for surface in self.surfaces]
        return [*features, *self.more, *(feature for wave in self.waves for feature in self._pair(*wave))]

    def _pair(self, column: int, wavenumber: float) -> list[Wave]:
        origin, height = self.region.axes[column].low, WAVE_HEIGHT * self.input_range
        return [Wave(column, origin, float(wavenumber), phase, height) for phase in (0.0, pi / 2)]

    def tensor(self, points: Tensor) -> Tensor:
        coordinates = [points[:, column : column + 1] for column in range(len(self.region.axes))]
        columns = [feature.tensor(coordinates) for feature in self.features]
        return keras.ops.concatenate(columns, axis=1) if len(columns) > 1 else columns[0]

    def jet(self, points: Array, derivatives: Collection[Derivative]) -> Jet:
        jet = {derivative: np.zeros((len(points), len(self.features))) for derivative in derivatives}
        for index, feature in enumerate(self.features):
            for derivative in derivatives:
                for part in derivative:
                    if set(part) <= set(feature.columns):
                        jet[derivative][:, index] += feature.partial(points, part)
        return jet
