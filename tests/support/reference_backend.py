"""Every op in plain NumPy, as the reference for the real back ends."""

from collections.abc import Callable
from itertools import product

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.backends.interface import Batch, SynchronousBackend
from miai.network.evaluation import get_output_dtype, store_outputs
from miai.network.features.groups import GROUP_SHIFT, NO_GROUP
from miai.network.graph import GLOBALS, PLANES, Graph, Layer
from miai.network.ops import ACTIVATIONS, AttentionShape, compute_rope_tables, get_pool_factors

BATCH_SIZE = 8
ACTIVATION_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
}


def _apply_conv(layer: Layer, source: Array) -> Array:
    """Cross-correlation with zero padding."""
    kernel, (_, height, width, _) = layer.weights["kernel"], source.shape
    margin = (len(kernel) // 2,) * 2
    padded = np.pad(source, [(0, 0), margin, margin, (0, 0)])
    result = np.zeros((*source.shape[:3], layer.channels), np.float32)
    for row, column in product(range(len(kernel)), repeat=2):
        result += np.tensordot(padded[:, row : row + height, column : column + width], kernel[row, column], 1)
    return result


def _apply_activation(layer: Layer, source: Array) -> Array:
    return ACTIVATION_FUNCTIONS[layer.op](source * layer.weights.get("scale", 1) + layer.weights["bias"])


def _apply_pool(layer: Layer, source: Array) -> Array:
    mean = source.mean((1, 2), keepdims=True)
    linear, quadratic = get_pool_factors(source.shape[1] * source.shape[2])
    third = source.max((1, 2), keepdims=True) if layer.op == "pool" else mean * quadratic
    return np.concatenate([mean, mean * linear, third], 3)


def _apply_group_pool(_: Layer, source: Array, groups: Array) -> Array:
    is_same_group = (groups[:, :, None] == groups[:, None]) & (groups[:, None] != NO_GROUP)
    sums = is_same_group @ source.reshape(*groups.shape, -1)
    return (4 * (1 + np.maximum(sums, 0)) ** 0.25 - 4).reshape(source.shape)


def _apply_rms_norm(layer: Layer, source: Array) -> Array:
    mean_square = np.square(source).mean((1, 2, 3) if layer.attributes["spatial"] else 3, keepdims=True)
    return source / np.sqrt(mean_square + layer.attributes["epsilon"])


def _apply_swiglu(layer: Layer, source: Array) -> Array:
    return ACTIVATION_FUNCTIONS["silu"](source[..., : layer.channels]) * source[..., layer.channels :]


def _apply_attention(layer: Layer, source: Array) -> Array:
    shape, (count, height, width, _) = AttentionShape(**layer.attributes), source.shape
    cosines, sines = compute_rope_tables(layer.weights["frequencies"], width, height).swapaxes(1, 2)[:, :, None]

    def split_heads(channels: Array, head_size: int) -> Array:
        """[batch, key head, head within its group, point, channel]"""
        return channels.reshape(count, height * width, shape.key_heads, -1, head_size).transpose(0, 2, 3, 1, 4)

    def rotate_heads(heads: Array) -> Array:
        return heads * cosines + heads[..., np.arange(shape.key_size) ^ 1] * sines

    queries, keys, values = np.split(source, [shape.key_offset, shape.value_offset], 3)
    queries, keys = (rotate_heads(split_heads(channels, shape.key_size)) for channels in (queries, keys))
    scores = queries @ keys.mT / shape.key_size**0.5
    scores = np.exp(scores - scores.max(-1, keepdims=True))
    result = scores @ split_heads(values, shape.value_size) / scores.sum(-1, keepdims=True)
    return result.transpose(0, 3, 1, 2, 4).reshape(count, height, width, -1)


LOWERINGS: dict[str, Callable[..., Array]] = {
    "conv": _apply_conv,
    **dict.fromkeys(ACTIVATIONS, _apply_activation),
    "add": lambda _, first, second: first + second,
    "multiply": lambda _, first, second: first * second,
    "pool": _apply_pool,
    "value_pool": _apply_pool,
    "total": lambda _, source: source.sum((1, 2), keepdims=True),
    "group_pool": _apply_group_pool,
    "point_bias": lambda layer, source: source + layer.weights["bias"],
    "dense": lambda layer, source: np.tensordot(source, layer.weights["kernel"], 3)[:, None, None],
    "rms_norm": _apply_rms_norm,
    "swiglu": _apply_swiglu,
    "attention": _apply_attention,
}


def evaluate_graph(graph: Graph, size: BoardSize, inputs: Array) -> dict[str, Array]:
    """Map Inputs records to each of the graph's outputs, as [batch, values]. It applies no graph pass."""
    bits = inputs["planes"][:, : size.area].reshape(-1, size.height, size.width, 1) >> np.arange(graph.channels(PLANES))
    values = {
        PLANES: (bits & 1).astype(np.float32),
        GLOBALS: inputs["globals"][:, None, None, : graph.channels(GLOBALS)],
    }
    last_readers = {source: index for index, layer in enumerate(graph.layers) for source in layer.inputs}
    for index, layer in enumerate(graph.layers[GLOBALS + 1 :], GLOBALS + 1):
        groups = [inputs["planes"][:, : size.area] >> GROUP_SHIFT] if layer.op == "group_pool" else []
        values[index] = LOWERINGS[layer.op](layer, *(values[source] for source in layer.inputs), *groups)
        for source in set(layer.inputs) - set(graph.outputs.values()):
            if last_readers[source] == index:
                del values[source]
    return {name: values[index].reshape(len(inputs), -1) for name, index in graph.outputs.items()}


class ReferenceBackend(SynchronousBackend):
    name = "numpy"

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph, self.output_dtype = graph, get_output_dtype(graph)

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        return BATCH_SIZE

    def evaluate_batch(self, batch: Batch, count: int) -> None:
        results = evaluate_graph(self._graph, batch.size, batch.inputs[:count])
        store_outputs(results, batch.outputs[:count], batch.size.area)
