"""A network as a list of layers in topological order: the one definition that every back end runs.

Outputs are from the perspective of the side to move:

- `policy` (spatial) and `pass` are logits.
- `outcome` has the logit of a win and, optionally, those of a loss (otherwise 0) and of no result.
- `score` has the mean final score, its standard deviation before softplus, and the lead, in units of SCORE_UNIT.
- `ownership` (spatial) is before tanh.
- `hints` (spatial) exists only during distillation; no network file holds it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from miai.errors import InputError
from miai.jit import Array
from miai.network.ops import Attributes, ValueType, Weights, infer_type

PLANES, GLOBALS = 0, 1  # the indices of the input layers
POLICY_OUTPUTS, VALUE_OUTPUTS = ("policy", "pass"), ("outcome", "score", "ownership")
SCORE_UNIT = 20.0  # points


class Layer(NamedTuple):
    op: str
    inputs: tuple[int, ...]
    channels: int
    is_spatial: bool
    dtype: str
    weights: Weights
    attributes: Attributes

    @property
    def value_type(self) -> ValueType:
        return ValueType(self.channels, self.is_spatial, self.dtype)


@dataclass
class Graph:
    """Each method that adds a layer returns the layer's index, or raises InputError if the layer is invalid."""

    features: str  # the name of the input feature set
    layers: list[Layer] = field(default_factory=list)
    outputs: dict[str, int] = field(default_factory=dict)

    @classmethod
    def with_inputs(cls, features: str, plane_count: int, global_count: int) -> "Graph":
        planes = Layer("planes", (), plane_count, True, "bool", {}, {})
        return cls(features, [planes, Layer("globals", (), global_count, False, "float32", {}, {})])

    def channels(self, layer: int) -> int:
        return self.layers[layer].channels

    def append_layer(self, op: str, inputs: Sequence[int], weights: Weights, attributes: Attributes) -> int:
        index = len(self.layers)
        weights = {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}
        try:
            if not all(0 <= source < index for source in inputs):
                raise InputError(f"its inputs are {list(inputs)}, expected only earlier layers")
            value_type = infer_type(op, [self.layers[source].value_type for source in inputs], weights, attributes)
            self._check_fixed_size(op, weights)
        except InputError as error:
            raise InputError(f"layer {index} ({op}): {error}") from None
        self.layers.append(Layer(op, tuple(inputs), *value_type, weights, attributes))
        return index

    def append(self, op: str, *inputs: int, **weights: Array) -> int:
        """Append a layer of an op that has no attributes."""
        return self.append_layer(op, inputs, weights, {})

    def conv(self, source: int, kernel: Array) -> int:
        """`kernel` is [height, width, in, out], or a matrix [in, out] for a 1x1 kernel."""
        return self.append("conv", source, kernel=kernel[None, None] if kernel.ndim == 2 else kernel)

    def add(self, first: int, second: int) -> int:
        return self.append("add", first, second)

    def has_op(self, op: str) -> bool:
        return any(layer.op == op for layer in self.layers)

    @property
    def parameter_count(self) -> int:
        return sum(array.size for layer in self.layers for array in layer.weights.values())

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """The only (width, height) that a network with per-point weights supports."""
        return next(filter(None, (_get_fixed_size(layer.op, layer.weights) for layer in self.layers)), None)

    def _check_fixed_size(self, op: str, weights: Weights) -> None:
        if (size := _get_fixed_size(op, weights)) and self.fixed_size not in (None, size):
            raise InputError(f"its weights are for the board size {size}, expected {self.fixed_size}")

    def find_ancestors(self, outputs: Iterable[str]) -> set[int]:
        """The indices of the layers that `outputs` depend on, including their own."""
        ancestors = {self.outputs[name] for name in outputs}
        for index in reversed(range(len(self.layers))):
            ancestors.update(self.layers[index].inputs if index in ancestors else ())
        return ancestors

    def extract_subgraph(self, outputs: Iterable[str]) -> "Graph":
        """A graph with only `outputs` and their ancestors."""
        result = Graph(self.features, self.layers[: GLOBALS + 1])
        result._copy_outputs(self, outputs)
        return result

    def merge_outputs(self, other: "Graph", outputs: tuple[str, ...]) -> "Graph":
        """A graph with `outputs` from `other`, and the remaining outputs from this graph."""
        result = self.extract_subgraph(name for name in self.outputs if name not in outputs)
        result._copy_outputs(other, outputs)
        return result

    def _copy_outputs(self, other: "Graph", outputs: Iterable[str]) -> None:
        """Append those of `outputs` that `other` has, with their ancestors."""
        names, new_indices = [name for name in outputs if name in other.outputs], {PLANES: PLANES, GLOBALS: GLOBALS}
        for index in sorted(other.find_ancestors(names) - {PLANES, GLOBALS}):
            layer = other.layers[index]
            inputs = [new_indices[source] for source in layer.inputs]
            new_indices[index] = self.append_layer(layer.op, inputs, layer.weights, layer.attributes)
        self.outputs |= {name: new_indices[other.outputs[name]] for name in names}


def _get_fixed_size(op: str, weights: Weights) -> tuple[int, int] | None:
    if op not in ("point_bias", "dense"):
        return None
    (array,) = weights.values()
    return array.shape[1], array.shape[0]
