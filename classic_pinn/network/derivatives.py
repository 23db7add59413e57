"""Derivatives of a network in its inputs: pushed forward through dense layers, or by nested tapes for anything else.

A jet maps each `Derivative` to a tensor (points, width). A dense layer acts on each entry alone, and an activation σ
by the chain rule: ∂ᵢa = σ′ ∂ᵢz and ∂ᵢ∂ⱼa = σ′ ∂ᵢ∂ⱼz + σ″ ∂ᵢz ∂ⱼz. In general there is one product for each way of
splitting the coordinates into groups (Faà di Bruno). One pass then gives every derivative, and training
back-propagates only once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import combinations
from operator import mul
from typing import Any, NamedTuple

from numpy.polynomial import Polynomial

from classic_pinn.problem.operators import VALUE, Derivative, Partial
from fpinn.core.arrays import Tensor
from fpinn.core.backend import keras, tf
from fpinn.core.training.networks import tanh

Jet = dict[Derivative, Tensor]

_SLOPES = {keras.activations.tanh: Polynomial([1, 0, -1]), keras.activations.sigmoid: Polynomial([0, 1, -1])}
"""σ′ as a polynomial in the activation's output."""


class LayerPass(NamedTuple):
    """A layer with its jets before and after its matrix."""

    layer: Any
    inputs: Jet
    sums: Jet


def can_push(layers: Iterable[Any]) -> bool:
    return all(
        type(layer) is keras.layers.Dense
        and layer.use_bias
        and layer.activation in (*_SLOPES, keras.activations.linear)
        for layer in layers
    )


def with_prerequisites(derivatives: Iterable[Derivative]) -> list[Derivative]:
    wanted = set(derivatives)
    lower = {(group,) for derivative in wanted for part in derivative for group, _ in _halves(part)}
    return sorted({VALUE} | wanted | lower)


def _halves(part: Partial) -> Iterator[tuple[Partial, Partial]]:
    """Every way to deal its coordinates into two groups, neither of them empty."""
    for size in range(1, len(part)):
        for chosen in combinations(range(len(part)), size):
            yield tuple(part[k] for k in chosen), tuple(axis for k, axis in enumerate(part) if k not in chosen)


def _groupings(part: Partial) -> Iterator[tuple[Partial, ...]]:
    """Every way to split its coordinates into groups. The first joins a group of the others, or stands alone."""
    if not part:
        yield ()
        return
    for groups in _groupings(part[1:]):
        yield tuple(sorted((part[:1], *groups)))
        for k, group in enumerate(groups):
            yield tuple(sorted((*groups[:k], part[:1] + group, *groups[k + 1 :])))


@cache
def _slope_ratio(activation: Any, order: int) -> Polynomial:
    """σ⁽ᵒʳᵈᵉʳ⁾/σ′, as a polynomial in the activation's output."""
    return Polynomial([1]) if order == 1 else (_SLOPES[activation] * _slope_ratio(activation, order - 1)).deriv()


def _evaluate(polynomial: Polynomial, a: Tensor) -> Tensor:
    """Horner's rule, without operations for the zeros."""
    *lower, value = map(float, polynomial.coef)
    for coefficient in reversed(lower):
        value = value * a + coefficient if coefficient else value * a
    return value


def push(layers: Sequence[Any], jet: Jet, record: list[LayerPass] | None = None) -> Jet:
    """The jet after the layers. `record` receives the pass through each."""
    for layer in layers:
        kernel = tf.convert_to_tensor(layer.kernel)
        z = {key: tf.matmul(value, kernel) for key, value in jet.items()}
        z[VALUE] = z[VALUE] + layer.bias
        if record is not None:
            record.append(LayerPass(layer, jet, z))
        jet = _activate(layer.activation, z) if layer.activation in _SLOPES else z
    return jet


def _activate(activation: Any, z: Jet) -> Jet:
    a = (tanh if activation is keras.activations.tanh else activation)(z[VALUE])
    ratio = cache(lambda order: _evaluate(_slope_ratio(activation, order), a))
    jet, slope = {VALUE: a}, _evaluate(_SLOPES[activation], a) if len(z) > 1 else None
    for key in (key for key in z if key != VALUE):
        products = defaultdict(list)
        for groups, count in Counter(groups for part in key for groups in _groupings(part) if len(groups) > 1).items():
            product = reduce(mul, (z[(group,)] for group in groups))
            products[len(groups)].append(product if count == 1 else count * product)
        jet[key] = slope * tf.add_n([z[key], *(ratio(order) * tf.add_n(same) for order, same in products.items())])
    return jet


def times(first: Jet, second: Jet) -> Jet:
    """The jet of a product, by Leibniz's rule."""
    jet = {VALUE: first[VALUE] * second[VALUE]}
    for key in (key for key in first if key != VALUE):
        mixed = [first[(one,)] * second[(other,)] for part in key for one, other in _halves(part)]
        jet[key] = tf.add_n([first[key] * second[VALUE], first[VALUE] * second[key], *mixed])
    return jet


def by_tapes(function: Callable[[Tensor], Tensor], points: Tensor, derivative: Derivative) -> Tensor:
    """Any derivative of a function that gives one value for each point."""

    def partial(axes: Partial) -> Tensor:
        if not axes:
            return function(points)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(points)
            inner = partial(axes[1:])
        return tape.gradient(inner, points, unconnected_gradients="zero")[:, axes[0]]

    return tf.add_n([partial(part) for part in derivative])
