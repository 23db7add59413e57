"""How a problem is trained."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from classic_pinn.problem.conditions import Place
from fpinn.core.errors import InputError, require_range
from fpinn.core.training.descent import Descent
from fpinn.core.training.lbfgs import LBFGS
from fpinn.core.training.stage import Stage

XLA_FROM_ITERATIONS = 1000
"""Compiling pays only for a long stage. It pays sooner than for a drying case, whose steps are cheaper."""


class Sizes(NamedTuple):
    """Of the network and of the first set of points."""

    depth: int
    width: int
    interior: int
    boundary: int
    initial: int

    def point_counts(self) -> dict[Place, int]:
        counts = self.interior, self.boundary, self.initial, 1
        return dict(zip((Place.INTERIOR, Place.BOUNDARY, Place.INITIAL, Place.FIXED), counts))


ON_A_LINE, USUAL, IN_MANY = Sizes(2, 20, 64, 160, 80), Sizes(4, 24, 400, 160, 80), Sizes(3, 24, 600, 600, 200)
"""For one coordinate, for two to four, and for more. They are small, because both grow where they must."""


@dataclass(frozen=True)
class Settings:
    """The defaults run Adam, L-BFGS and then Gauss–Newton, adding points where the residual is large.

    Sizes that are None are chosen by the number of coordinates.

    Args:
        depth, width, activation: the hidden layers.
        network: in their place, a function that makes a float64 Keras model from its numbers of inputs and outputs.
        interior, boundary, initial: how many points of each kind to start with.
        optimizer, learning_rate, decay, epochs: the Keras stage. The rate falls by `decay` over the stage.
        batch_size: draw this many new interior points for each step of the Keras stage, and others in proportion.
        adaptive: in the Keras stage, balance the losses' weights by their gradients.
        lbfgs, gauss_newton: the most iterations of these stages.
        refine: add points where the residual on fresh points is large, up to `most_points` inside the domain.
        mend: when training stalls, go on with other scales, a larger network or windows in time. It needs `refine`.
        tolerance: the relative L2 error that every field must reach, by its estimate.
        scales: by name, how much a field varies, or over what length of a coordinate the fields do. The rest are found.
        condition_weight: of the conditions' losses against the equations'.
        scaled: scale coordinates, fields and residuals, and build periodicity into the network.
        input_range: scaled coordinates span ±this. Less suits smooth fields, and more suits wavy ones.
        l2: factor of the sum of squared weights.
    """

    depth: int | None = None
    width: int | None = None
    activation: str = "tanh"
    network: Any = None
    interior: int | None = None
    boundary: int | None = None
    initial: int | None = None
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    decay: float = 1.0
    epochs: int = 50
    batch_size: int | None = None
    adaptive: bool = False
    lbfgs: int = 10
    gauss_newton: int = 1000
    refine: bool = True
    most_points: int = 4000
    tolerance: float = 1e-4
    condition_weight: float = 10.0
    scaled: bool = True
    input_range: float = 1.0
    l2: float = 0.0
    mend: bool = True
    scales: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        limits = {"depth": (1, 32), "width": (2, 512), "tolerance": (1e-14, 1), "condition_weight": (1e-9, 1e12)}
        limits |= dict.fromkeys(("interior", "boundary", "initial", "most_points"), (1, 200_000))
        limits |= dict.fromkeys(("epochs", "lbfgs", "gauss_newton"), (0, 1e7)) | {"l2": (0, 1), "decay": (1e-12, 1)}
        limits["input_range"] = (1e-3, 1e3)
        limits["batch_size"] = (1, 20_000)
        for name, (low, high) in limits.items():
            if getattr(self, name) is not None:
                require_range(name, getattr(self, name), low, high)
        for name, scale in self.scales.items():
            require_range(f"The scale of {name}", scale, 1e-100, 1e100)
        if self.network is not None and (hasattr(self.network, "trainable_weights") or not callable(self.network)):
            raise InputError(
                "network: give a function that makes the model, like lambda inputs, outputs: keras.Sequential(…), "
                "not a model. The library chooses the number of inputs."
            )
        self.gradient_stages()

    @classmethod
    def paper(cls, depth: int, width: int, iterations: int, **points: int) -> "Settings":
        """Table 2 of Sun, Sun and Qin: plain losses, 1,000 steps of Adam, and L-BFGS for the remaining iterations."""
        plain = cls(depth, width, epochs=1000, lbfgs=iterations - 1000, gauss_newton=0, refine=False, scaled=False)
        return replace(plain, condition_weight=1.0, tolerance=1e-3, **points)  # type: ignore[arg-type]

    def sizes(self, coordinates: int) -> Sizes:
        usual = ON_A_LINE if coordinates == 1 else USUAL if coordinates <= 4 else IN_MANY
        return Sizes(*(getattr(self, name) or size for name, size in usual._asdict().items()))

    def gradient_stages(self, may_compile: bool = True) -> list[Stage]:
        """The Keras stage, which alone can take mini-batches, and then the others before Gauss–Newton."""
        xla_from = XLA_FROM_ITERATIONS if may_compile else math.inf
        return [
            Descent(self.epochs, self.optimizer, self.learning_rate, self.decay, xla=self.epochs >= xla_from),
            LBFGS(self.lbfgs, xla=self.lbfgs >= xla_from),
        ]
