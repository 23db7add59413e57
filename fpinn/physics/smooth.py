"""Smooth limits. They are analytic, so complex-step and automatic derivatives pass through them."""

from fpinn.core.arrays import Tensor, namespace


def capped(value: Tensor, limit: float, sharpness: int) -> Tensor:
    """`value` well below the limit and `limit` well above it. `sharpness` is a multiple of 4."""
    # NumPy squares many times faster than it takes other powers.
    power = (((value / limit) ** 2) ** 2) ** (sharpness // 4)
    return value * (1 + power) ** (-1 / sharpness)


def positive(value: Tensor, width: float) -> Tensor:
    """`value` where it is well above `width`, falling to zero below."""
    return (value + (value * value + width * width) ** 0.5) / 2


def softplus(value: Tensor, width: float) -> Tensor:
    """Like `positive`, but it falls to zero exponentially."""
    xp, x = namespace(value), value / width
    shift = positive(x, 1)  # It cancels, and keeps both exponentials from overflowing.
    return width * (shift + xp.log(xp.exp(-shift) + xp.exp(x - shift)))
