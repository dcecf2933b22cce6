"""Graph transformations that all back ends share: weight folding, pruning and layer fusion."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from miai.jit import Array
from miai.network.graph import GLOBALS, Graph, Layer
from miai.network.ops import ACTIVATIONS

MIN_WEIGHT = 1e-19  # the product of two smaller weights is subnormal, which many processors multiply slowly
MIN_UNIT_GAIN = 1e-12  # the product of a SwiGLU unit's three weight norms, below which it has no effect
UNIT_ALIGNMENT = 16  # pruning keeps a multiple of this many units


def optimise_graph(graph: Graph) -> Graph:
    """An equivalent graph that is cheaper to evaluate. Layer indices change."""
    layers = [_flush_small_weights(layer) for layer in graph.layers]
    reader_counts = _count_readers(graph)
    for index in range(len(layers)):
        _fold_input_scale(layers, index)
        _fold_activation_scale(layers, index, reader_counts)
        _prune_swiglu_units(layers, index, reader_counts)
    return replace(graph, layers=layers).extract_subgraph(graph.outputs)  # infers the shapes again


def _count_readers(graph: Graph) -> Counter[int]:
    """The number of uses of each layer's result, where being an output counts as one."""
    return Counter([*(source for layer in graph.layers for source in layer.inputs), *graph.outputs.values()])


def _flush_small_weights(layer: Layer) -> Layer:
    weights = {name: np.where(np.abs(array) < MIN_WEIGHT, 0, array) for name, array in layer.weights.items()}
    return layer._replace(weights=weights)


def _replace_kernel(layer: Layer, kernel: Array) -> Layer:
    return _flush_small_weights(layer._replace(weights={"kernel": kernel}))


def _fold_input_scale(layers: list[Layer], index: int) -> None:
    """conv(x * scale, kernel) becomes conv(x, scale * kernel)."""
    conv = layers[index]
    if conv.op == "conv" and (source := layers[conv.inputs[0]]).op == "identity" and not source.weights["bias"].any():
        scale = source.weights.get("scale", np.ones(1, np.float32))
        layers[index] = _replace_kernel(conv, conv.weights["kernel"] * scale[:, None])._replace(inputs=source.inputs)


def _fold_activation_scale(layers: list[Layer], index: int, reader_counts: Counter[int]) -> None:
    """f(conv(x, kernel) * scale + bias) becomes f(conv(x, kernel * scale) + bias)."""
    activation = layers[index]
    if "scale" in activation.weights and _is_private_conv(layers, source := activation.inputs[0], reader_counts):
        layers[source] = _replace_kernel(layers[source], layers[source].weights["kernel"] * activation.weights["scale"])
        layers[index] = activation._replace(weights={"bias": activation.weights["bias"]})


def _is_private_conv(layers: list[Layer], index: int, reader_counts: Counter[int]) -> bool:
    return layers[index].op == "conv" and reader_counts[index] == 1


def _prune_swiglu_units(layers: list[Layer], index: int, reader_counts: Counter[int]) -> None:
    """In conv(swiglu(conv(x))), remove the hidden units whose weights have decayed to zero."""
    down = layers[index]
    if down.op != "conv" or (swiglu := layers[down.inputs[0]]).op != "swiglu" or reader_counts[down.inputs[0]] > 1:
        return
    if not _is_private_conv(layers, up_index := swiglu.inputs[0], reader_counts):
        return
    up_kernel, down_kernel = layers[up_index].weights["kernel"], down.weights["kernel"]
    gains = np.abs(up_kernel).sum((0, 1, 2)).reshape(2, -1).prod(0) * np.abs(down_kernel).sum((0, 1, 3))
    unit_count = -(-max(int((gains >= MIN_UNIT_GAIN).sum()), 1) // UNIT_ALIGNMENT) * UNIT_ALIGNMENT
    units = np.sort(np.argsort(-gains)[:unit_count])
    layers[up_index] = _replace_kernel(layers[up_index], up_kernel[..., [*units, *(units + swiglu.channels)]])
    layers[index] = _replace_kernel(down, down_kernel[:, :, units])


class Step(NamedTuple):
    """Layers that a back end may evaluate in one pass over memory. All fields are layer indices.

    It computes layer `source` if `computes_source`, adds `addend` if any, and applies `activation` if any.
    """

    source: int
    computes_source: bool
    total: int  # the value before the activation: the add layer, or `source` if there is no addend
    addend: int | None = None  # may be a vector when `source` is spatial
    activation: int | None = None
    expired: tuple[int, ...] = ()  # the values, read or computed here, that no later step and no output needs


def fuse_layers(graph: Graph) -> list[Step]:
    """Group the layers after the inputs into steps, in an order in which they can be evaluated."""
    reader_counts = _count_readers(graph)
    steps: dict[int, Step] = {}  # by the last layer of each; the order of insertion is the order of evaluation
    for index, layer in enumerate(graph.layers[GLOBALS + 1 :], GLOBALS + 1):
        if layer.op == "add":
            source, addend = layer.inputs
            if graph.layers[addend].is_spatial == layer.is_spatial and addend > source:
                source, addend = addend, source
            is_fused = reader_counts[source] == 1 and steps.get(source) == Step(source, True, source)
            if is_fused:  # the producer moves to this position, where the addend is available
                del steps[source]
            steps[index] = Step(source, is_fused, index, addend)
        elif layer.op not in ACTIVATIONS:
            steps[index] = Step(index, True, index)
        elif (source := layer.inputs[0]) in steps and steps[source].activation is None:
            steps[source] = steps[source]._replace(activation=index)
        else:
            steps[index] = Step(source, False, source, activation=index)
    return _mark_expired_values(graph, list(steps.values()))


def _mark_expired_values(graph: Graph, steps: list[Step]) -> list[Step]:
    live, marked = set(graph.outputs.values()), []
    for step in reversed(steps):
        inputs = graph.layers[step.source].inputs if step.computes_source else ()
        used = {
            value for value in (*inputs, step.source, step.total, step.addend, step.activation) if value is not None
        }
        marked.append(step._replace(expired=tuple(sorted(used - live))))
        live |= used
    return marked[::-1]
