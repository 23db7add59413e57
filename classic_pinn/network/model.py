"""The Keras model of a problem: coordinates in and fields out, both in the user's units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from classic_pinn.network.derivatives import Jet, LayerPass, can_push, push
from classic_pinn.network.encoding import Encoding
from classic_pinn.problem.edges import edge_factor
from classic_pinn.problem.problem import Problem
from fpinn.core.arrays import Array
from fpinn.core.backend import DTYPE, keras, tf
from fpinn.core.errors import InputError
from fpinn.core.training.networks import assign, dense_stack
from fpinn.core.training.tangent import xavier

Architecture = Callable[[int, int], Any]
"""Makes a float64 Keras model, given its numbers of inputs and outputs. Both are scaled to about ±1."""
Shape = tuple[int, int, str] | Architecture
"""Depth, width and activation, or the user's own."""


def _fixed_layer(kernel: Array) -> Any:
    layer = keras.layers.Dense(kernel.shape[1], trainable=False, kernel_initializer="zeros", dtype=DTYPE)
    layer.build((None, len(kernel)))
    layer.kernel.assign(kernel)
    return layer


class _Branch:
    """The network of those fields that depend on the same coordinates. Its last layer scales them and puts them in
    their places among all the fields."""

    def __init__(self, seen: Array, fields: Array, shape: Shape, name: str) -> None:
        """`seen` marks its inputs among the features, and `fields` its outputs among the fields."""
        self.fields, width, count = fields, int(seen.sum()), int(fields.sum())
        if callable(shape):
            self.core = shape(width, count)
            if any(variable.dtype != DTYPE for variable in self.core.trainable_weights):
                raise InputError("network: give every layer dtype='float64'.")
            if (found := self.core(keras.Input((width,), dtype=DTYPE)).shape[1:]) != (count,):
                raise InputError(f"network: it must have {count} outputs, one for each field, not {found}.")
            chain = self.core.layers if isinstance(self.core, keras.Sequential) else [self.core]
        else:
            inputs, self.sizes = keras.Input((width,), dtype=DTYPE), (width, *[shape[1]] * shape[0], count)
            self.core = keras.Model(inputs, dense_stack(inputs, self.sizes, "dense", shape[2]), name=name)
            chain = self.core.layers[1:]
        self.chooser = [] if seen.all() else [_fixed_layer(np.eye(len(seen))[:, seen])]
        self.decoder = _fixed_layer(np.eye(len(fields))[fields])
        self.layers = [*self.chooser, *chain, self.decoder]


@dataclass
class Frame:
    """A field is its offset plus its scale times the network's output."""

    encoding: Encoding
    offsets: Array
    scales: Array


class Network:
    """`envelope`, if any, is a Keras model of two arrays, lift and factor: the fields are lift + factor × network."""

    def __init__(self, problem: Problem, frame: Frame, shape: Shape, envelope: Any = None) -> None:
        self._problem, self.shape, self.envelope = problem, shape, envelope
        names, self.branches = problem.region.coordinates, list[_Branch]()
        for index, coordinates in enumerate(dict.fromkeys(problem.depends_on.values())):
            seen = [all(names[column] in coordinates for column in each.columns) for each in frame.encoding.features]
            fields = [problem.depends_on[field] == coordinates for field in problem.fields]
            name = f"network_{index + 1}" if index else "network"
            self.branches.append(_Branch(np.array(seen), np.array(fields), shape, name))
        self.weights = [weight for branch in self.branches for weight in branch.core.trainable_weights]
        self.layers = [layer for branch in self.branches for layer in branch.layers]
        self.can_push = can_push(self.layers)
        """Whether its derivatives take the quick way."""
        self.reframe(frame)

    def randomise(self, rng: np.random.Generator, steepness: float = 0.0, output: float = 1.0) -> None:
        """Glorot's weights, with the last layer's times `output`.

        With a `steepness`, the first layer's nodes instead have about that slope, and bend at random places among
        the inputs. Glorot's all bend at the centre, and so can form detail only after many steps.
        """
        for branch in self.branches:
            assign(branch.core.trainable_weights, xavier(rng, branch.sizes))
            kernel, bias, *_, last, _ = branch.core.trainable_weights
            last.assign(output * last.numpy())
            if steepness:
                slopes = steepness * rng.standard_normal(kernel.shape) / np.sqrt(kernel.shape[0])
                kernel.assign(slopes)
                bias.assign(rng.uniform(-1, 1, bias.shape) * np.linalg.norm(slopes, axis=0))

    def reframe(self, frame: Frame) -> None:
        """Keep the weights, and give them other inputs and outputs. The features must be as many as before."""
        self.frame, self._model = frame, None
        for branch in self.branches:
            branch.decoder.set_weights([np.diag(frame.scales)[branch.fields], frame.offsets * branch.fields])

    def rescale(self, offsets: Array, scales: Array) -> None:
        """Keep the fields as they are, and express them in other offsets and scales."""
        old = self.frame
        for branch in self.branches:
            last, ratio = branch.layers[-2], (old.scales / scales)[branch.fields]
            shift = ((old.offsets - offsets) / scales)[branch.fields]
            last.set_weights([last.kernel.numpy() * ratio, last.bias.numpy() * ratio + shift])
        self.reframe(Frame(old.encoding, offsets, scales))

    def adopt(self, smaller: "Network") -> None:
        """Compute what a network with fewer nodes and features does. The new ones keep their random inputs."""
        for mine, theirs in zip(self.weights, smaller.weights):
            values, old = mine.numpy(), theirs.numpy()
            values[..., : old.shape[-1]] = 0
            values[tuple(map(slice, old.shape))] = old
            mine.assign(values)

    def copy(self) -> "Network":
        other = Network(self._problem, self.frame, self.shape, self.envelope)
        for mine, theirs in zip(self.weights, other.weights):
            theirs.assign(mine)
        return other

    def push(self, inputs: Jet, record: list[LayerPass] | None = None) -> Jet:
        """The jet of all fields, without the envelope."""
        jets = [push(branch.layers, inputs, record) for branch in self.branches]
        return {key: tf.add_n([jet[key] for jet in jets]) for key in inputs}

    @property
    def model(self) -> Any:
        """The whole, as one Keras model. It shares the weights."""
        if self._model is None:
            points = keras.Input((len(self._problem.region.axes),), dtype=DTYPE, name="coordinates")
            features, parts = self.frame.encoding.tensor(points), []
            for branch in self.branches:
                parts.append(branch.decoder(branch.core(branch.chooser[0](features) if branch.chooser else features)))
            fields = reduce(add, parts)
            if self.envelope is not None:
                lift, factor = self.envelope(points)
                fields = lift + factor * fields
            self._model = keras.Model(points, fields, name="pinn")
        return self._model


def with_edges(model: Any, problem: Problem, orders: Mapping[str, float]) -> Any:
    """Its outputs for the fields under fractional Laplacians of these orders get their factors."""
    if not orders:
        return model
    space = [model.input[:, column : column + 1] for column in range(problem.region.dimensions)]
    fields = [model.output[:, index : index + 1] for index in range(len(problem.fields))]
    for field, order in orders.items():
        fields[problem.fields.index(field)] *= edge_factor(problem.region, space, order, keras.ops)
    return keras.Model(model.input, keras.ops.concatenate(fields, axis=1), name=model.name)


def joined(models: Sequence[Any], column: int, ends: Sequence[float]) -> Any:
    """One model of those of successive windows, which end at these values of one coordinate."""
    points = keras.Input(models[0].input.shape[1:], dtype=DTYPE, name="coordinates")
    parts = [keras.Model(model.input, model.output, name=window_name(k))(points) for k, model in enumerate(models)]
    fields = parts[-1]
    for part, end in zip(parts[-2::-1], ends[-2::-1]):
        fields = keras.ops.where(keras.ops.less_equal(points[:, column : column + 1], float(end)), part, fields)
    return keras.Model(points, fields, name="pinn")


def window_name(index: int) -> str:
    return f"window_{index + 1}"
