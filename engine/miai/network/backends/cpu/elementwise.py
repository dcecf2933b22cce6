"""Kernels for activations, normalisation and pooling, and the epilogue that other kernels fuse."""

import operator
from collections.abc import Callable
from math import e, log2
from typing import Any

import numpy as np

from miai.network.backends.cpu.emitter import FLOAT, INT32, INT64, LANES, Emitter, Pointer, Value, Variable
from miai.network.backends.cpu.instruction import load_instruction
from miai.network.features.groups import GROUP_COUNT, GROUP_SHIFT, NO_GROUP

LOG2_E = log2(e)
ROUNDING_OFFSET = 1.5 * 2**23  # adding it leaves a float's nearest integer in the low bits of the sum
MANTISSA_BITS = 23
MAX_EXPONENT = 40.0  # of exp2: a product of two results is then neither infinite nor subnormal


def compute_exp2(exponent: Value, degree: int = 5) -> Value:
    """2 ** max(exponent, -MAX_EXPONENT), for an exponent of at most MAX_EXPONENT.

    The relative error is 3e-7 with a polynomial of `degree` 5, and 1e-4 with degree 3.
    """
    polynomial = np.polynomial.Chebyshev.interpolate(np.exp2, degree, [-0.5, 0.5]).convert(
        kind=np.polynomial.Polynomial
    )
    exponent = exponent.maximum(-MAX_EXPONENT)
    rounded = exponent + ROUNDING_OFFSET
    fraction = exponent - (rounded - ROUNDING_OFFSET)
    power, *coefficients = polynomial.coef.tolist()[::-1]
    for coefficient in coefficients:
        power = fraction * power + coefficient
    return (power.reinterpret(INT32) + (rounded.reinterpret(INT32) << MANTISSA_BITS)).reinterpret(FLOAT)


def _compute_exp(x: Value, factor: float) -> Value:
    """exp(factor * x), saturating."""
    return compute_exp2((x * (factor * LOG2_E)).minimum(MAX_EXPONENT))


def _compute_mish(x: Value) -> Value:
    exponential = _compute_exp(x, 1)
    numerator = exponential * (exponential + 2.0)
    return x * numerator / (numerator + 2.0)


ACTIVATION_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda x: x,
    "relu": lambda x: x.maximum(0.0),
    "mish": _compute_mish,
    "silu": lambda x: x / (_compute_exp(x, -1) + 1.0),
    "tanh": lambda x: 1.0 - 2.0 / (_compute_exp(x, 2) + 1.0),
}


def apply_epilogue(
    code: Emitter, instruction: Any, source: Pointer, start: Value, stop: Value, combine: str = "add"
) -> None:
    """Finish the result's rows from `start` to `stop`, whose raw values begin at `source`. See Instruction."""
    stride = instruction.stride
    for row in code.range(start, stop):
        position = row // instruction.points
        operand = instruction.operand + (
            row * instruction.operand_row_stride + position * instruction.operand_position_stride
        )
        raw, result, activated = (
            source + (row - start) * stride,
            *(pointer + row * stride for pointer in (instruction.result, instruction.activated)),
        )
        for index, activate in enumerate(ACTIVATION_FUNCTIONS.values()):
            with code.when(instruction.activation.equals(index)):
                for column in code.range(0, stride, LANES):
                    total = getattr(operator, combine)(raw.load(column), operand.load(column))
                    result.store(column, total)
                    shifted = total * instruction.scale.load(column) + instruction.bias.load(column)
                    activated.store(column, activate(shifted))


def emit_elementwise(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value, combine: str
) -> None:
    """The epilogue alone, where `combine` is "add" or "mul". A unit is a row."""
    instruction = load_instruction(address)
    apply_epilogue(code, instruction, instruction.source + start * instruction.stride, start, stop, combine)


def clear_padding(code: Emitter, instruction: Any, row: Pointer) -> None:
    for column in code.range(instruction.channels, instruction.stride):
        row[column] = 0.0


def sum_squares(code: Emitter, source: Pointer, length: Value) -> Value:
    """`length` is a multiple of two vectors."""
    totals = [Variable(code.create_vector(0.0)) for _ in range(2)]
    for offset in code.range(0, length, 2 * LANES):
        for index, total in enumerate(totals):
            vector = source.load(offset + index * LANES)
            total.value += vector * vector
    return (totals[0].value + totals[1].value).reduce(operator.add)


def emit_rms_norm(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value,
    epsilon: float, is_spatial: bool,
) -> None:  # fmt: skip
    """A unit is a position if `is_spatial`, and otherwise a row."""
    instruction = load_instruction(address)
    row_count = instruction.points if is_spatial else code.create_integer(1)
    length = row_count * instruction.stride
    for unit in code.range(start, stop):
        source, result = instruction.source + unit * length, instruction.result + unit * length
        mean_square = sum_squares(code, source, length) / (row_count * instruction.channels).convert(FLOAT)
        factor = (1.0 / (mean_square + epsilon).sqrt()).broadcast()
        for offset in code.range(0, length, LANES):
            result.store(offset, source.load(offset) * factor)


def emit_swiglu(code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value) -> None:
    """A unit is a row. It may read less than a vector past the end of the source."""
    instruction = load_instruction(address)
    for row in code.range(start, stop):
        source = instruction.source + row * instruction.source_stride
        result = instruction.result + row * instruction.stride
        for column in code.range(0, instruction.channels, LANES):
            gate = ACTIVATION_FUNCTIONS["silu"](source.load(column))
            result.store(column, gate * source.load(instruction.channels + column))
        clear_padding(code, instruction, result)


def emit_pool(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value, has_maximum: bool
) -> None:
    """A unit is a position. Each statistic is the sum times one of the weights, but the last may be the maximum."""
    instruction = load_instruction(address)
    channels, stride = instruction.source_channels, instruction.source_stride
    length = instruction.height * instruction.width * stride
    sums, maxima = scratch, scratch + stride
    for position in code.range(start, stop):
        source, result = instruction.source + position * length, instruction.result + position * instruction.stride
        for column in code.range(0, stride, LANES):
            total, maximum = Variable(code.create_vector(0.0)), Variable(source.load(column))
            for offset in code.range(column, length, stride):
                total.value += source.load(offset)
                maximum.value = maximum.value.maximum(source.load(offset))
            sums.store(column, total.value)
            maxima.store(column, maximum.value)
        for statistic in code.range(0, instruction.channels // channels):
            for channel in code.range(0, channels):
                result[statistic * channels + channel] = sums[channel] * instruction.weights[statistic]
        if has_maximum:
            for channel in code.range(0, channels):
                result[2 * channels + channel] = maxima[channel]
        clear_padding(code, instruction, result)


def emit_group_pool(code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value) -> None:
    """A unit is a position. The operand is the field `planes` of the Inputs records."""
    instruction = load_instruction(address)
    stride, zero = instruction.stride, code.create_vector(0.0)
    for position in code.range(start, stop):
        planes = (instruction.operand + position * instruction.operand_position_stride).cast(INT64)
        source, result = (
            value + position * instruction.points * stride for value in (instruction.source, instruction.result)
        )
        for offset in code.range(0, GROUP_COUNT * stride, LANES):
            scratch.store(offset, zero)
        max_group = Variable(code.create_integer(NO_GROUP))
        for point in code.range(0, instruction.points):
            group = planes[point] // 2**GROUP_SHIFT % GROUP_COUNT
            sums, max_group.value = scratch + group * stride, max_group.value.maximum(group)
            for column in code.range(0, stride, LANES):
                sums.store(column, sums.load(column) + source.load(point * stride + column))
        for offset in code.range(0, (max_group.value + 1) * stride, LANES):
            compressed = (scratch.load(offset).maximum(0.0) + 1.0).sqrt().sqrt() * 4.0 - 4.0
            scratch.store(offset, (offset >= stride).select(compressed, zero))  # the first row is that of NO_GROUP
        for point in code.range(0, instruction.points):
            sums = scratch + planes[point] // 2**GROUP_SHIFT % GROUP_COUNT * stride
            for column in code.range(0, stride, LANES):
                result.store(point * stride + column, sums.load(column))
