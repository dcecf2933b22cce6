"""The registry of ops: the inputs, weights, attributes and result shape of each.

A value is *spatial*, [batch, height, width, channels], or a *vector*, [batch, 1, 1, channels].
docs/networks.md states the arithmetic of every op.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from miai.errors import InputError
from miai.jit import Array

ACTIVATIONS = ("identity", "relu", "mish", "silu", "tanh")
STEM_KERNEL_SIZES = (1, 3, 5, 7)
MAX_HEAD_SIZE = 256
Weights = dict[str, Array]
Attributes = Mapping[str, Any]


class ValueType(NamedTuple):
    channels: int
    is_spatial: bool
    dtype: str = "float32"  # the input planes are "bool"


@dataclass(frozen=True)
class OpSpec:
    infer_type: Callable[..., ValueType]  # (weights, attributes, *input types); raises InputError on a mismatch
    input_count: int = 1
    weights: tuple[str, ...] = ()
    optional_weights: tuple[str, ...] = ()
    attributes: tuple[tuple[str, type], ...] = ()
    file_format: int = 1  # the first version of the network file that has this op


def _check_shape(weights: Weights, name: str, *expected: int | None) -> tuple[int, ...]:
    """Return the shape of `weights[name]`. An expected extent of None matches any positive extent."""
    shape = weights[name].shape
    if (
        len(shape) != len(expected)
        or 0 in shape
        or any(e not in (None, n) for n, e in zip(shape, expected, strict=True))
    ):
        raise InputError(f"{name} has shape {list(shape)}, expected [{', '.join(str(e or 'any') for e in expected)}]")
    return shape


def _check_channels(source: ValueType, expected: int, input_index: int = 0) -> None:
    if source.channels != expected:
        raise InputError(f"inputs[{input_index}] has {source.channels} channels, expected {expected}")


def _check_spatial(source: ValueType) -> None:
    if not source.is_spatial:
        raise InputError("inputs[0] is a vector, expected a spatial value")


def _infer_conv(weights: Weights, _: Attributes, source: ValueType) -> ValueType:
    height, width, _input_channels, channels = _check_shape(weights, "kernel", None, None, source.channels, None)
    kernel_sizes = STEM_KERNEL_SIZES if source.dtype == "bool" else (1, 3) if source.is_spatial else (1,)
    if height != width or height not in kernel_sizes:
        raise InputError(f"the kernel is {height}x{width}, expected a square with a size in {list(kernel_sizes)}")
    return ValueType(channels, source.is_spatial)


def _infer_activation(weights: Weights, _: Attributes, source: ValueType) -> ValueType:
    for name in weights:
        _check_shape(weights, name, source.channels)
    return source


def _infer_binary(_: Weights, __: Attributes, first: ValueType, second: ValueType) -> ValueType:
    _check_channels(second, first.channels, input_index=1)
    if second.is_spatial:
        _check_spatial(first)
    return first


def _create_pool_spec(statistic_count: int) -> OpSpec:
    def infer_pool(_: Weights, __: Attributes, source: ValueType) -> ValueType:
        _check_spatial(source)
        return ValueType(statistic_count * source.channels, False)

    return OpSpec(infer_pool)


def get_pool_factors(area: int) -> tuple[float, float]:
    """The two functions of the board's size by which `pool` and `value_pool` scale the mean."""
    linear = (area**0.5 - 14) / 10
    return linear, linear**2 - 0.1


def _infer_group_pool(_: Weights, __: Attributes, source: ValueType) -> ValueType:
    _check_spatial(source)
    return source


def _infer_point_bias(weights: Weights, _: Attributes, source: ValueType) -> ValueType:
    _check_spatial(source)
    _check_channels(source, 1)
    _check_shape(weights, "bias", None, None, 1)
    return source


def _infer_dense(weights: Weights, _: Attributes, source: ValueType) -> ValueType:
    _check_spatial(source)
    _check_channels(source, 1)
    return ValueType(_check_shape(weights, "kernel", None, None, 1, None)[-1], False)


def _infer_rms_norm(_: Weights, attributes: Attributes, source: ValueType) -> ValueType:
    if not 0 < attributes["epsilon"] <= 1:
        raise InputError(f"epsilon is {attributes['epsilon']}, expected a value above 0 and at most 1")
    return source


def _infer_swiglu(_: Weights, __: Attributes, source: ValueType) -> ValueType:
    if source.channels % 2:
        raise InputError(f"inputs[0] has {source.channels} channels, expected an even number")
    return ValueType(source.channels // 2, source.is_spatial)


class AttentionShape(NamedTuple):
    """The attributes of `attention`. Its input holds all query heads, then all key heads, then all value heads."""

    query_heads: int
    key_heads: int  # also the number of value heads
    key_size: int
    value_size: int

    @property
    def key_offset(self) -> int:
        return self.query_heads * self.key_size

    @property
    def value_offset(self) -> int:
        return (self.query_heads + self.key_heads) * self.key_size


def _infer_attention(weights: Weights, attributes: Attributes, source: ValueType) -> ValueType:
    shape = AttentionShape(**attributes)
    if max(shape.key_size, shape.value_size) > MAX_HEAD_SIZE:
        raise InputError(f"{shape} has a head with more than {MAX_HEAD_SIZE} channels")
    if min(shape) < 1 or shape.query_heads % shape.key_heads or shape.key_size % 2:
        raise InputError(f"{shape} needs positive values, an even key_size and key_heads that divides query_heads")
    _check_spatial(source)
    _check_channels(source, shape.value_offset + shape.key_heads * shape.value_size)
    _check_shape(weights, "frequencies", shape.key_heads, shape.key_size // 2, 2)
    return ValueType(shape.query_heads * shape.value_size, True)


def compute_rope_tables(frequencies: Array, width: int, height: int) -> Array:
    """Rotary position tables (cosines, sines), each [point, key head, key_size].

    A head x is rotated to `x * cosines + swapped * sines`, where `swapped` exchanges channels 2p and 2p + 1.
    """
    rows, columns = np.divmod(np.arange(width * height), width)
    angles = np.tensordot(np.stack([columns, rows], 1), frequencies, (1, 2)).repeat(2, -1)
    return np.stack([np.cos(angles), np.sin(angles) * np.resize([-1, 1], angles.shape[-1])]).astype(np.float32)


OPS = {
    "conv": OpSpec(_infer_conv, weights=("kernel",)),
    **dict.fromkeys(ACTIVATIONS, OpSpec(_infer_activation, weights=("bias",), optional_weights=("scale",))),
    "add": OpSpec(_infer_binary, input_count=2),
    "multiply": OpSpec(_infer_binary, input_count=2),
    "pool": _create_pool_spec(3),
    "value_pool": _create_pool_spec(3),
    "total": _create_pool_spec(1),
    "group_pool": OpSpec(_infer_group_pool, file_format=3),
    "point_bias": OpSpec(_infer_point_bias, weights=("bias",)),
    "dense": OpSpec(_infer_dense, weights=("kernel",)),
    "rms_norm": OpSpec(_infer_rms_norm, attributes=(("epsilon", float), ("spatial", bool)), file_format=2),
    "swiglu": OpSpec(_infer_swiglu, file_format=2),
    "attention": OpSpec(
        _infer_attention,
        weights=("frequencies",),
        attributes=tuple((name, int) for name in AttentionShape._fields),
        file_format=2,
    ),
}


def infer_type(op: str, sources: list[ValueType], weights: Weights, attributes: Attributes) -> ValueType:
    """Validate a layer against its op's specification, and return the type of its result."""
    if not (spec := OPS.get(op)):
        raise InputError("the op is unknown")
    if len(sources) != spec.input_count:
        raise InputError(f"it has {len(sources)} inputs, expected {spec.input_count}")
    if op != "conv" and any(source.dtype == "bool" for source in sources):
        raise InputError("only conv can read the input planes")
    if weights.keys() - spec.optional_weights != set(spec.weights):
        raise InputError(f"its weights are {sorted(weights)}, expected {list(spec.weights)}")
    if {name: type(value) for name, value in attributes.items()} != dict(spec.attributes):
        expected = ", ".join(f"{name}: {kind.__name__}" for name, kind in spec.attributes)
        raise InputError(f"its attributes are {dict(attributes)}, expected {{{expected}}}")
    for name, array in weights.items():
        if not np.isfinite(array).all():
            raise InputError(f"{name} has a value that is not finite")
    return spec.infer_type(weights, attributes, *sources)
