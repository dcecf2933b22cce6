"""Parse KataGo's network files, binary or text, model versions 8 to 17, into a graph."""

import math
import re

import numpy as np

from miai.errors import InputError
from miai.jit import Array
from miai.network.features import katago_planes
from miai.network.graph import GLOBALS, PLANES, SCORE_UNIT, Graph
from miai.network.ops import AttentionShape
from miai.network.passes import optimise_graph

VERSIONS = range(8, 18)
ACTIVATION_NAMES = {f"ACTIVATION_{op.upper()}": op for op in ("identity", "relu", "mish", "silu")}
POLICY_OPTIMISM = 0.2  # the weight of the optimistic policy, as at KataGo's root
TOKEN = re.compile(rb"\s*(\S{1,256})")
BINARY_MARKER = re.compile(rb"\s*@BIN@")
HEADER = re.compile(rb"\s*\S{1,256}\s+\d+\s+\d+\s+\d+\s")


class TokenReader:
    """Reads the records of a file. A record that starts with its name has that name skipped."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset = data, 0

    def read_token(self) -> str:
        if not (match := TOKEN.match(self._data, self._offset)):
            raise EOFError
        self._offset = match.end()
        return match[1].decode("ascii", "replace")

    def read_integers(self, count: int) -> list[int]:
        return [int(self.read_token()) for _ in range(count)]

    def read_floats(self, *shape: int) -> Array:
        if min(shape) < 1:
            raise InputError(f"it has an array of shape {list(shape)}")
        count = math.prod(shape)
        if not (marker := BINARY_MARKER.match(self._data, self._offset)):
            return np.array([self.read_token() for _ in range(count)], np.float32).reshape(shape)
        self._offset = marker.end() + 4 * count
        if self._offset > len(self._data):
            raise EOFError
        return np.frombuffer(self._data, "<f4", count, marker.end()).reshape(shape)

    def read_kernel(self) -> Array:
        self.read_token()
        shape = self.read_integers(4)
        if self.read_integers(2) != [1, 1]:
            raise InputError("it has a dilated convolution")
        return self.read_floats(*shape)

    def read_tensor(self, rank: int) -> Array:
        self.read_token()
        return self.read_floats(*self.read_integers(rank))


class GraphParser(TokenReader):
    """Records are in the order of evaluation, so each `parse_` method appends layers and returns the last index."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.version = 0
        self.graph = Graph.with_inputs(katago_planes.NAME, katago_planes.PLANE_COUNT, katago_planes.GLOBAL_COUNT)

    def parse_activation(self, source: int, **weights: Array) -> int:
        self.read_token()
        name = self.read_token() if self.version >= 11 else "ACTIVATION_RELU"
        if name not in ACTIVATION_NAMES:
            raise InputError(f"it has the unknown activation {name}")
        return self.graph.append(ACTIVATION_NAMES[name], source, **weights)

    def parse_batch_norm(self, source: int) -> int:
        """A batch normalisation and its activation."""
        self.read_token()
        channels, epsilon = int(self.read_token()), float(self.read_token())
        has_scale, has_bias = self.read_integers(2)
        mean, variance = self.read_floats(channels), self.read_floats(channels)
        scale = (self.read_floats(channels) if has_scale else 1) / np.sqrt(variance + epsilon)
        bias = (self.read_floats(channels) if has_bias else 0) - mean * scale
        return self.parse_activation(source, scale=scale, bias=bias)

    def parse_rms_norm(self, source: int, is_final: bool = False) -> int:
        """The trunk's final RMS normalisation also has a spatial flag, a bias and an activation."""
        self.read_token()
        channels, epsilon = int(self.read_token()), float(self.read_token())
        spatial, group_size = self.read_integers(2) if is_final else (0, 0)
        if group_size:
            raise InputError(f"it has an RMS normalisation with group size {group_size}, expected 0")
        normalised = self.graph.append_layer("rms_norm", [source], {}, {"epsilon": epsilon, "spatial": bool(spatial)})
        scale = self.read_floats(channels)
        if is_final:
            return self.parse_activation(normalised, scale=scale, bias=self.read_floats(channels))
        return self.graph.append("identity", normalised, scale=scale, bias=np.zeros(channels))

    def parse_conv(self, source: int) -> int:
        return self.graph.conv(source, self.read_kernel())

    def parse_matrices(self, source: int, count: int = 1) -> int:
        """`count` matrices that all read `source`, as one layer whose result is their concatenation."""
        return self.graph.conv(source, np.hstack([self.read_tensor(2) for _ in range(count)]))

    def parse_hidden_layer(self, source: int) -> int:
        return self.parse_activation(self.parse_matrices(source), bias=self.read_tensor(1))

    def parse_pooled_bias(self, source: int) -> tuple[int, int]:
        """Return a convolution plus a bias from global pooling, and the pooled vector."""
        local = self.parse_conv(source)
        pooled = self.graph.append("pool", self.parse_batch_norm(self.parse_conv(source)))
        return self.graph.add(local, self.parse_matrices(pooled)), pooled

    def parse_attention(self, trunk: int) -> int:
        shape = AttentionShape(*self.read_integers(4))
        has_rope, is_learnt = self.read_integers(2)
        projections = self.parse_matrices(self.parse_rms_norm(trunk), 3)
        output_matrix = self.read_tensor(2)
        if min(shape) < 1 or max(shape) > self.graph.channels(projections):
            raise InputError(f"it has an attention block with the invalid {shape}")
        frequencies = np.zeros((shape.key_heads, shape.key_size // 2, 2))
        if has_rope and is_learnt:
            frequencies = self.read_tensor(3)
        elif has_rope:  # the first half of the pairs rotates with the row, and the second with the column
            self.read_token()
            theta, pair_count = float(self.read_token()), shape.key_size // 4
            if not 0 < theta < math.inf or shape.key_size % 4:
                raise InputError(f"it has fixed rotary positions with theta {theta} and key size {shape.key_size}")
            frequencies[:, :pair_count, 1] = frequencies[:, pair_count:, 0] = theta ** -(
                np.arange(pair_count) / pair_count
            )
        heads = self.graph.append_layer("attention", [projections], {"frequencies": frequencies}, shape._asdict())
        return self.graph.conv(heads, output_matrix)

    def parse_feed_forward(self, trunk: int) -> int:
        *_, has_swiglu = self.read_integers(3)
        if not has_swiglu:
            raise InputError("it has a feed-forward block without SwiGLU")
        return self.parse_matrices(self.graph.append("swiglu", self.parse_matrices(self.parse_rms_norm(trunk), 2)))

    def parse_block(self, trunk: int) -> int:
        kind, _ = self.read_token(), self.read_token()
        match kind:
            case "transformer_attention_block":
                return self.graph.add(trunk, self.parse_attention(trunk))
            case "transformer_ffn_block":
                return self.graph.add(trunk, self.parse_feed_forward(trunk))
            case "ordinary_block":
                middle = self.parse_conv(self.parse_batch_norm(trunk))
            case "gpool_block":
                middle, _pooled = self.parse_pooled_bias(self.parse_batch_norm(trunk))
            case "nested_bottleneck_block":
                block_count = int(self.read_token())
                middle = self.parse_conv(self.parse_batch_norm(trunk))
                for _index in range(block_count):
                    middle = self.parse_block(middle)
            case _:
                raise InputError(f"it has the unknown block {kind!r}")
        return self.graph.add(trunk, self.parse_conv(self.parse_batch_norm(middle)))

    def parse_header(self) -> list[float]:
        """Return the multipliers of the score's mean, standard deviation and lead."""
        self.read_token()
        self.version, *input_counts = self.read_integers(3)
        if self.version not in VERSIONS:
            raise InputError(f"it has model version {self.version}, expected {VERSIONS[0]} to {VERSIONS[-1]}")
        if input_counts != (expected := [katago_planes.PLANE_COUNT, katago_planes.GLOBAL_COUNT]):
            raise InputError(f"its input counts are {input_counts}, expected {expected}")
        multipliers = [float(self.read_token()) for _ in range(7)] if self.version >= 13 else [SCORE_UNIT] * 7
        if self.version >= 15 and any(self.read_integers(8)):
            raise InputError("it needs metadata inputs, as the human-imitation networks do, and miai lacks them")
        if multipliers[2] != SCORE_UNIT:
            raise InputError(f"its score deviation multiplier is {multipliers[2]}, expected {SCORE_UNIT}")
        return multipliers[1:4]

    def parse_trunk(self) -> int:
        self.read_token()
        block_count, *_ = self.read_integers(6)
        final_norm_kind, *reserved = self.read_integers(6) if self.version >= 15 else [0]
        if final_norm_kind not in (0, 1) or any(reserved):
            raise InputError(f"it has the unknown trunk options {[final_norm_kind, *reserved]}")
        trunk = self.graph.add(self.parse_conv(PLANES), self.parse_matrices(GLOBALS))
        for _index in range(block_count):
            trunk = self.parse_block(trunk)
        return self.parse_rms_norm(trunk, is_final=True) if final_norm_kind else self.parse_batch_norm(trunk)

    def skip_head_header(self, field_count: int) -> None:
        """Skip a head's name and, from version 17, `field_count` integers and three reserved zeros."""
        self.read_token()
        if self.version >= 17 and any(reserved := self.read_integers(field_count + 3)[field_count:]):
            raise InputError(f"it has the unknown head options {reserved}")

    def parse_policy_head(self, trunk: int) -> None:
        self.skip_head_header(1)
        local, pooled = self.parse_pooled_bias(trunk)
        mix = np.array([[1 - POLICY_OPTIMISM], [POLICY_OPTIMISM]] if self.version >= 12 else [[1]])
        features = self.parse_batch_norm(local)
        self.graph.outputs["policy"] = self.graph.conv(features, self.read_kernel()[..., : len(mix)] @ mix)
        if self.version >= 15:
            pooled = self.parse_hidden_layer(pooled)
        self.graph.outputs["pass"] = self.graph.conv(pooled, self.read_tensor(2)[:, : len(mix)] @ mix)

    def parse_value_head(self, trunk: int, score_multipliers: list[float]) -> None:
        self.skip_head_header(0)
        features = self.parse_batch_norm(self.parse_conv(trunk))
        hidden = self.parse_hidden_layer(self.graph.append("value_pool", features))
        for name, scale in (("outcome", np.ones(3)), ("score", np.array(score_multipliers) / SCORE_UNIT)):
            product = self.graph.conv(hidden, self.read_tensor(2)[:, :3] * scale)
            self.graph.outputs[name] = self.graph.append("identity", product, bias=self.read_tensor(1)[:3] * scale)
        self.graph.outputs["ownership"] = self.parse_conv(features)


def parse_network(data: bytes) -> Graph:
    """Parse the decompressed file. Raises EOFError if it is truncated, and ValueError if it is otherwise invalid."""
    if not HEADER.match(data):
        raise InputError("it is not a KataGo network")
    parser = GraphParser(data)
    score_multipliers = parser.parse_header()
    trunk = parser.parse_trunk()
    parser.parse_policy_head(trunk)
    parser.parse_value_head(trunk, score_multipliers)
    return optimise_graph(parser.graph)
