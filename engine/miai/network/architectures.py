"""Build randomly initialised graphs: the residual network, and the paper's policy and value networks."""

from collections.abc import Callable

import numpy as np

from miai.network.features import planes
from miai.network.graph import GLOBALS, PLANES, SCORE_UNIT, Graph

DEFAULT_HEAD_CHANNELS = 16
POOLING_INTERVAL = 3  # blocks
RELU_GAIN = 2**0.5
SMALL_GAIN = 0.1  # for a layer whose initial output should be near zero
GROUP_CHANNELS, GROUP_GAIN = 16, 0.5
PAPER_HIDDEN_UNITS = 256


class Builder:
    def __init__(self, rng: np.random.Generator, head_channels: int = DEFAULT_HEAD_CHANNELS) -> None:
        self.graph = Graph.with_inputs(planes.NAME, planes.PLANE_COUNT, planes.GLOBAL_COUNT)
        self.rng, self.head_channels = rng, head_channels

    def add_convolution(self, source: int, channels: int, kernel_size: int = 1, gain: float = RELU_GAIN) -> int:
        shape = (kernel_size, kernel_size, self.graph.channels(source), channels)
        return self.graph.conv(source, self.rng.normal(0, gain / np.sqrt(np.prod(shape[:3])), shape))

    def add_activation(self, source: int, kind: str = "relu", bias: float = 0) -> int:
        return self.graph.append(kind, source, bias=np.full(self.graph.channels(source), bias))

    def add_linear(self, source: int, channels: int, bias: float = 0) -> int:
        return self.add_activation(self.add_convolution(source, channels, gain=SMALL_GAIN), "identity", bias)

    def add_stem(self, channels: int, kernel_size: int) -> int:
        return self.graph.add(
            self.add_convolution(PLANES, channels, kernel_size, gain=2),
            self.add_convolution(GLOBALS, channels, gain=0.5),
        )

    def add_pooling(self, source: int) -> int:
        return self.graph.append("pool", self.add_activation(self.add_convolution(source, self.head_channels)))

    def add_residual_block(self, trunk: int, pooling: bool, output_gain: float = 0.3) -> int:
        """There is no normalisation, which is slow on a CPU and has different statistics for each board size."""
        channels = self.graph.channels(trunk)
        active = self.add_activation(trunk)
        middle = self.add_convolution(active, channels, 3)
        if pooling:
            middle = self.graph.add(middle, self.add_convolution(self.add_pooling(active), channels, gain=SMALL_GAIN))
        return self.graph.add(trunk, self.add_convolution(self.add_activation(middle), channels, 3, gain=output_gain))

    def add_group_pooling(self, trunk: int) -> int:
        """A residual branch that sums features, such as eyes and liberties, over each group. It starts at zero."""
        features = self.add_activation(
            self.add_convolution(self.add_activation(trunk), GROUP_CHANNELS, gain=GROUP_GAIN)
        )
        pooled = self.graph.append("group_pool", features)
        return self.graph.add(trunk, self.add_convolution(pooled, self.graph.channels(trunk), gain=0))

    def add_policy_head(self, trunk: int) -> None:
        context = self.add_pooling(trunk)
        local = self.graph.add(
            self.add_convolution(trunk, self.head_channels),
            self.add_convolution(context, self.head_channels, gain=SMALL_GAIN),
        )
        self.graph.outputs["policy"] = self.add_convolution(self.add_activation(local), 1, gain=0.5)
        self.graph.outputs["pass"] = self.add_linear(
            self.add_activation(self.add_convolution(context, self.head_channels)), 1
        )

    def add_value_head(self, trunk: int) -> None:
        """Score is summed ownership less komi, and the win logit a multiple of score, each with a correction.

        Ownership has hundreds of targets per position, so this converges much faster than a lone value output.
        """
        graph, hidden_units = self.graph, 4 * self.head_channels
        features = self.add_activation(self.add_convolution(trunk, 2 * self.head_channels))
        ownership = self.add_linear(features, 1)
        pooled = graph.append("value_pool", features)
        hidden = self.add_activation(
            graph.add(self.add_convolution(pooled, hidden_units), self.add_convolution(GLOBALS, hidden_units, gain=0.5))
        )
        area = graph.append("total", graph.append("tanh", ownership, bias=np.zeros(1)))
        komi = np.zeros((planes.GLOBAL_COUNT, 1))
        komi[planes.KOMI] = 1
        lead = graph.add(graph.conv(area, np.array([[1 / SCORE_UNIT]])), graph.conv(GLOBALS, komi))
        lead = graph.add(lead, self.add_linear(hidden, 1))
        score = graph.add(graph.conv(lead, np.array([[1.0, 0, 1]])), self.add_linear(hidden, 3))
        outcome = graph.add(
            graph.append("multiply", lead, self.add_linear(hidden, 1, bias=1.5)), self.add_linear(hidden, 1)
        )
        graph.outputs |= {"ownership": ownership, "score": score, "outcome": outcome}

    def add_paper_stack(self, layers: int, channels: int) -> int:
        """A 5x5 layer, 3x3 layers, and a last 1x1 layer with one filter."""
        stack = self.add_activation(self.add_stem(channels, 5))
        for _ in range(layers - 2):
            stack = self.add_activation(self.add_convolution(stack, channels, 3))
        return self.add_convolution(stack, 1, gain=0.5)


def build_residual(
    rng: np.random.Generator, blocks: int, channels: int, head_channels: int = DEFAULT_HEAD_CHANNELS
) -> Graph:
    """One trunk for policy, value, score and ownership, on any board."""
    builder = Builder(rng, head_channels)
    trunk = builder.add_stem(channels, 3)
    for block in range(1, blocks + 1):
        trunk = builder.add_residual_block(trunk, pooling=block % POOLING_INTERVAL == 2)
    trunk = builder.add_activation(trunk)
    builder.add_policy_head(trunk)
    builder.add_value_head(trunk)
    return builder.graph


def insert_identity_blocks(graph: Graph, trunk: int, block_count: int, rng: np.random.Generator) -> Graph:
    """Return an equivalent graph with `block_count` zero-output residual blocks after layer `trunk`."""

    def add_blocks(builder: Builder, trunk: int) -> int:
        for block in range(1, block_count + 1):
            trunk = builder.add_residual_block(trunk, pooling=block % POOLING_INTERVAL == 2, output_gain=0)
        return trunk

    return _insert_layers(graph, trunk, add_blocks, rng)


def insert_group_pooling(graph: Graph, trunk: int, block_count: int, rng: np.random.Generator) -> Graph:
    """Return an equivalent graph with group pooling after each of the last `block_count` blocks that end at `trunk`."""
    for _ in range(block_count):
        if graph.layers[trunk].op == "add":
            graph, trunk = _insert_layers(graph, trunk, Builder.add_group_pooling, rng), graph.layers[trunk].inputs[0]
    return graph


def _insert_layers(
    graph: Graph, trunk: int, add_layers: Callable[[Builder, int], int], rng: np.random.Generator
) -> Graph:
    """The readers of layer `trunk` read the result of `add_layers` instead."""
    builder = Builder(rng)
    builder.graph = Graph(graph.features, graph.layers[: trunk + 1])
    deepened = add_layers(builder, trunk)

    def get_new_index(index: int) -> int:
        return index if index < trunk else index + deepened - trunk

    for layer in graph.layers[trunk + 1 :]:
        builder.graph.append_layer(layer.op, list(map(get_new_index, layer.inputs)), layer.weights, layer.attributes)
    builder.graph.outputs = {name: get_new_index(index) for name, index in graph.outputs.items()}
    return builder.graph


def add_soft_policy_head(graph: Graph, rng: np.random.Generator) -> Graph:
    """Return a copy of `graph` with a `soft_policy` output that reads the same features as its policy."""
    builder, policy = Builder(rng), graph.outputs["policy"]
    builder.graph = Graph(graph.features, list(graph.layers), dict(graph.outputs))
    builder.graph.outputs["soft_policy"] = builder.add_convolution(graph.layers[policy].inputs[0], 1, gain=SMALL_GAIN)
    return builder.graph


def build_paper_policy(rng: np.random.Generator, side: int, layers: int = 13, channels: int = 192) -> Graph:
    builder = Builder(rng)
    logits = builder.graph.append(
        "point_bias", builder.add_paper_stack(layers, channels), bias=np.zeros((side, side, 1))
    )
    builder.graph.outputs["policy"] = logits
    return builder.graph


def build_paper_value(rng: np.random.Generator, side: int, layers: int = 13, channels: int = 192) -> Graph:
    """The paper's tanh unit is half of our win logit."""
    builder = Builder(rng)
    kernel = rng.normal(0, RELU_GAIN / side, (side, side, 1, PAPER_HIDDEN_UNITS))
    hidden = builder.graph.append("dense", builder.add_paper_stack(layers, channels), kernel=kernel)
    builder.graph.outputs["outcome"] = builder.add_linear(builder.add_activation(hidden), 1)
    return builder.graph
