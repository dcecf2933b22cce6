"""A graph as a torch module, for training and for GPUs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from miai.go.coordinates import BoardSize
from miai.network.features.groups import GROUP_COUNT, GROUP_SHIFT, NO_GROUP
from miai.network.graph import GLOBALS, PLANES, Graph
from miai.network.ops import AttentionShape, compute_rope_tables, get_pool_factors
from miai.network.passes import Step, fuse_layers

TENSOR_CORE_CHANNELS = 8
INPUT_BITS = -1  # among the values of layers, the key of the packed planes, which also hold the groups
ACTIVATION_FUNCTIONS = {
    "identity": lambda x: x,
    "relu": torch.relu_,
    "mish": functional.mish,
    "silu": functional.silu,
    "tanh": torch.tanh,
}
# The method of GraphModule for each op. `add` and the activations are the epilogue of a step: see `apply_epilogue`.
LOWERINGS = {
    "conv": "apply_conv",
    "multiply": "apply_multiply",
    "pool": "apply_pool",
    "value_pool": "apply_pool",
    "total": "apply_total",
    "group_pool": "apply_group_pool",
    "point_bias": "apply_point_bias",
    "dense": "apply_dense",
    "rms_norm": "apply_rms_norm",
    "swiglu": "apply_swiglu",
    "attention": "apply_attention",
}


def convolve(source: Tensor, kernel: Tensor) -> Tensor:
    kernel = kernel.to(source.dtype)
    if len(kernel) == 1:
        return source @ kernel[0, 0]
    if padding := -source.shape[3] % TENSOR_CORE_CHANNELS:
        source, kernel = functional.pad(source, (0, padding)), functional.pad(kernel, (0, 0, 0, padding))
    result = functional.conv2d(source.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1), padding=len(kernel) // 2)
    return result.permute(0, 2, 3, 1)


class GraphModule(nn.Module):
    """Takes the fields of `Inputs`, and returns each of the graph's outputs as [batch, values].

    Spatial values, which are nearly all of the work, have the dtype `map_type` if it is given; vectors have the dtype
    of the weights. A subclass may override any `apply_` method, whose `index` is that of the layer.

    A graph with attention must run eagerly once for each board size before it is compiled or captured.
    """

    plane_bits: Tensor

    def __init__(self, graph: Graph, map_type: torch.dtype | None = None) -> None:
        super().__init__()
        self.graph, self.map_type = graph, map_type
        self.weights: Any = nn.ModuleList(
            nn.ParameterDict({name: nn.Parameter(torch.tensor(array)) for name, array in layer.weights.items()})
            for layer in graph.layers
        )
        self.register_buffer("plane_bits", 1 << torch.arange(graph.channels(PLANES)), persistent=False)
        # `forward` reads only these plain copies, because torch.compile would trace the graph's NumPy arrays.
        self.ops = [layer.op for layer in graph.layers]
        self.layer_inputs = [layer.inputs + (INPUT_BITS,) * (layer.op == "group_pool") for layer in graph.layers]
        self.attributes = [dict(layer.attributes) for layer in graph.layers]
        self.outputs, self.global_count = dict(graph.outputs), graph.channels(GLOBALS)
        self.steps = fuse_layers(graph)
        self._first_weight = next((index, name) for index, layer in enumerate(graph.layers) for name in layer.weights)
        self._rope_tables: dict[tuple[Any, ...], Tensor] = {}

    def get_vector_dtype(self) -> torch.dtype:
        index, name = self._first_weight
        return self.weights[index][name].dtype

    def forward(self, planes: Tensor, globals_: Tensor, size: BoardSize) -> dict[str, Tensor]:
        bits = planes[:, : size.area].reshape(-1, size.height, size.width, 1)
        values = {
            INPUT_BITS: bits,
            PLANES: self.unpack_planes(bits),
            GLOBALS: globals_[:, None, None, : self.global_count].to(self.get_vector_dtype()),
        }
        for step in self.steps:
            self.apply_step(step, values)
            for index in step.expired:
                del values[index]
        return {name: values[index].flatten(1).float() for name, index in self.outputs.items()}

    def unpack_planes(self, bits: Tensor) -> Tensor:
        return (bits & self.plane_bits).bool().to(self.map_type or self.get_vector_dtype())

    def apply_step(self, step: Step, values: dict[int, Tensor]) -> None:
        """Add the results of `step` to `values`, which is keyed by layer."""
        source, computes_source, total, addend, activation, _ = step
        if computes_source:
            apply_op = getattr(self, LOWERINGS[self.ops[source]])
            values[source] = apply_op(source, *[values[index] for index in self.layer_inputs[source]])
        addend_value = None if addend is None else values[addend].to(values[source].dtype)
        if activation is not None:
            values[total], values[activation] = self.apply_epilogue(activation, values[source], addend_value)
        elif addend_value is not None:
            values[total] = values[source] + addend_value

    def apply_epilogue(self, index: int, source: Tensor, addend: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return `source + addend`, and the activation layer `index` of that sum. `addend` may be a vector or None."""
        total, weights = source if addend is None else source + addend, self.weights[index]
        bias = weights["bias"].to(total.dtype)
        shifted = bias.addcmul(total, weights["scale"].to(total.dtype)) if "scale" in weights else total + bias
        return total, ACTIVATION_FUNCTIONS[self.ops[index]](shifted)

    def apply_conv(self, index: int, source: Tensor) -> Tensor:
        return convolve(source, self.weights[index]["kernel"])

    def apply_multiply(self, index: int, first: Tensor, second: Tensor) -> Tensor:
        return first * second.to(first.dtype)

    def apply_pool(self, index: int, source: Tensor) -> Tensor:
        mean = source.mean((1, 2), keepdim=True, dtype=self.get_vector_dtype())
        linear, quadratic = get_pool_factors(source.shape[1] * source.shape[2])
        third = source.amax((1, 2), keepdim=True).to(mean.dtype) if self.ops[index] == "pool" else mean * quadratic
        return torch.cat([mean, mean * linear, third], 3)

    def apply_total(self, index: int, source: Tensor) -> Tensor:
        return source.sum((1, 2), keepdim=True, dtype=self.get_vector_dtype())

    def apply_group_pool(self, index: int, source: Tensor, bits: Tensor) -> Tensor:
        points = source.flatten(0, 2).to(self.get_vector_dtype())
        first_rows = torch.arange(len(source), device=source.device)[:, None] * GROUP_COUNT
        rows = (first_rows + (bits.flatten(1) >> GROUP_SHIFT)).flatten()
        sums = points.new_zeros(len(source) * GROUP_COUNT, points.shape[1]).index_add_(0, rows, points)
        sums[NO_GROUP::GROUP_COUNT] = 0
        compressed = (sums.relu() + 1).sqrt().sqrt() * 4 - 4
        return compressed.index_select(0, rows).to(source.dtype).view_as(source)

    def apply_point_bias(self, index: int, source: Tensor) -> Tensor:
        return source + self.weights[index]["bias"]

    def apply_dense(self, index: int, source: Tensor) -> Tensor:
        kernel = self.weights[index]["kernel"]
        return (source.flatten(1).to(kernel.dtype) @ kernel.flatten(0, 2))[:, None, None]

    def apply_rms_norm(self, index: int, source: Tensor) -> Tensor:
        """torch computes the mean square in float32, so float16 does not overflow."""
        attributes = self.attributes[index]
        return functional.rms_norm(source, source.shape[1 if attributes["spatial"] else 3 :], eps=attributes["epsilon"])

    def apply_swiglu(self, index: int, source: Tensor) -> Tensor:
        gate, linear = source.chunk(2, 3)
        return functional.silu(gate) * linear

    def apply_attention(self, index: int, source: Tensor) -> Tensor:
        shape, points = AttentionShape(**self.attributes[index]), source.flatten(1, 2)
        heads = self.rotate_heads(points[..., : shape.value_offset], self.get_rope_tables(index, source))
        heads = heads.unflatten(2, (-1, shape.key_size)).transpose(1, 2)
        values = points[..., shape.value_offset :].unflatten(2, (-1, shape.value_size)).transpose(1, 2)
        queries, keys = heads.split([shape.query_heads, shape.key_heads], 1)
        result = functional.scaled_dot_product_attention(
            queries, keys, values, enable_gqa=shape.query_heads != shape.key_heads
        )
        return result.transpose(1, 2).reshape(*source.shape[:3], -1)

    def rotate_heads(self, heads: Tensor, tables: Tensor) -> Tensor:
        """Apply rotary positions to the query and key channels, [batch, point, channel]."""
        return (heads * tables[0]).addcmul(heads.unflatten(2, (-1, 2)).flip(3).flatten(2), tables[1])

    def get_rope_tables(self, index: int, source: Tensor) -> Tensor:
        """[cosine or sine, point, query or key channel], cached. The frequencies are constants, kept in float32."""
        _, height, width, _ = source.shape
        key = (index, height, width, source.dtype, source.device)
        if key not in self._rope_tables:
            shape, frequencies = (
                AttentionShape(**self.attributes[index]),
                self.graph.layers[index].weights["frequencies"],
            )
            for_keys = torch.from_numpy(compute_rope_tables(frequencies, width, height))
            for_queries = for_keys.repeat_interleave(shape.query_heads // shape.key_heads, 2)
            self._rope_tables[key] = torch.cat([for_queries, for_keys], 2).flatten(2).to(source)
        return self._rope_tables[key]

    def to_graph(self) -> Graph:
        """The graph with a copy of the current weights."""
        layers = [
            layer._replace(
                weights={name: tensor.detach().float().cpu().numpy().copy() for name, tensor in weights.items()}
            )
            for layer, weights in zip(self.graph.layers, self.weights, strict=True)
        ]
        return Graph(self.graph.features, layers, self.graph.outputs)
