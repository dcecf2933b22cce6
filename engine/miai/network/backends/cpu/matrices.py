"""Matrix products in float32 and int16, and the packing of their weights.

In int16, each row of the left matrix and each column of the right one has its own scale, which limits its Euclidean
norm. By the Cauchy-Schwarz inequality, no sum of products can then overflow an int32, whatever the inputs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from miai.jit import Array
from miai.network.backends.cpu.compiler import compile_kernel
from miai.network.backends.cpu.elementwise import ROUNDING_OFFSET, apply_epilogue, sum_squares
from miai.network.backends.cpu.emitter import FLOAT, INT16, INT32, LANES, Emitter, Pointer, Value, Variable
from miai.network.backends.cpu.instruction import (
    CACHE_LINE_FLOATS,
    PANEL,
    create_instruction,
    load_instruction,
    pad_channels,
    pad_columns,
)

BLOCK_ROWS = 6  # with two vectors each, the sums fill 12 of AVX2's 16 registers
SHORT_BLOCK_ROWS = 4
MAX_ROWS = 48  # of the left matrix in one product, so that it stays in the first-level cache
MAX_ELEMENT = 32_000  # also the maximum norm of a row of activations
MAX_WEIGHT_NORM = 65_000  # the product of the two norms is 3% under 2 ** 31, which leaves room for rounding
MIN_NORM = 1e-15


class Matrix(NamedTuple):
    """An operand of a product. A word is a float or a pair of int16 values, and strides count words."""

    start: Pointer
    outer_stride: Value | int  # between rows of the left matrix, or between panels of the right one
    depth_stride: Value | int

    def skip(self, count: Value) -> "Matrix":
        """The matrix without its first `count` rows or panels."""
        return self._replace(start=self.start + count * self.outer_stride)


def _split_panels(matrices: Array) -> Array:
    """[..., depth, columns] as [..., panel, depth, PANEL], so that a product reads each panel sequentially."""
    return pad_columns(matrices).reshape(*matrices.shape[:-1], -1, PANEL).swapaxes(-2, -3)


def pack_matrices(matrices: Array, precision: str) -> Array:
    """[matrix, depth, columns] as [matrix, word]. In int16, the columns' scales precede the panels."""
    if precision == "float32":
        return _split_panels(matrices).reshape(len(matrices), -1)
    count, depth, stride = len(matrices), matrices.shape[1], pad_channels(matrices.shape[2])
    source = np.ascontiguousarray(pad_columns(matrices) if stride > matrices.shape[2] else matrices, np.float32)
    zeros = np.zeros(stride, np.float32)
    addresses = {"source": source.ctypes.data, "zeros": zeros.ctypes.data}
    instruction = create_instruction(
        addresses | {"source_channels": depth, "source_stride": pad_channels(depth), "stride": stride}
    )
    packed = np.empty((count, get_packed_size(instruction[0], precision)), np.float32)
    instruction["result"] = packed.ctypes.data
    compile_kernel(emit_weight_packing).call(instruction.ctypes.data, None, 0, 0, count)
    return packed


def emit_weight_packing(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value
) -> None:
    """Quantise matrices of `source_channels` rows. A unit is a matrix, and a pair is the rows r and r + LANES."""
    instruction = load_instruction(address)
    depth, stride, word_count = instruction.source_channels, instruction.stride, instruction.source_stride // 2
    for index in code.range(start, stop):
        scales = instruction.result + index * get_packed_size(instruction, "int16")
        for column in code.range(0, stride, LANES):
            source = instruction.source + (index * depth * stride + column)
            total, largest = Variable(code.create_vector(0.0)), Variable(code.create_vector(MIN_NORM**2))
            for row in code.range(0, depth):
                square = source.load(row * stride) * source.load(row * stride)
                total.value, largest.value = total.value + square, largest.value.maximum(square)
            scale = (total.value.sqrt() * (1 / MAX_WEIGHT_NORM)).maximum(largest.value.sqrt() * (1 / MAX_ELEMENT))
            scales.store(column, scale)
            panel, factor = scales + (stride + column // PANEL * word_count * PANEL + column % PANEL), 1.0 / scale
            for word in code.range(0, word_count):
                rows = [word // LANES * PANEL + word % LANES + offset for offset in (0, LANES)]
                low, high = ((row < depth).select(source + row * stride, instruction.zeros).load() for row in rows)
                panel.store(word * PANEL, pack_pairs(low, high, factor))


def get_packed_size(instruction: Any, precision: str) -> Any:
    """The number of words of one packed matrix. `instruction` is a record, or an emitted one."""
    depth = instruction.source_channels if precision == "float32" else instruction.source_stride // 2 + 1
    return depth * instruction.stride


def _multiply_pairs(first: Value, second: Value) -> Value:
    """Multiply int16 pairs and add each pair's products. LLVM selects vpmaddwd or VNNI's vpdpwssd for it on x86."""
    first, second = (vector.reinterpret(INT16, 2 * LANES).convert(INT32) for vector in (first, second))
    products = first * second
    return products.shuffle(range(0, 2 * LANES, 2)) + products.shuffle(range(1, 2 * LANES, 2))


def _multiply_block(
    code: Emitter, left: Matrix, right: Matrix, row_count: int, depth: Value | int
) -> list[list[Value]]:
    """The two vectors of each of the first `row_count` rows times the first panel. It prefetches the next panel."""
    is_integer, zero = left.start.element_type == INT32, code.create_vector(0, left.start.element_type)
    totals = [[Variable(zero), Variable(zero)] for _ in range(row_count)]
    rows = [left.start + row * left.outer_stride for row in range(row_count)]
    for step in code.range(0, depth):
        address = right.start + step * right.depth_stride
        weights = [address.load(0), address.load(LANES)]
        for offset in range(0, PANEL, CACHE_LINE_FLOATS):
            address.prefetch(right.outer_stride + offset)
        for row_start, row_totals in zip(rows, totals, strict=True):
            factor = row_start[step * left.depth_stride].broadcast()
            for total, weight in zip(row_totals, weights, strict=True):
                total.value += _multiply_pairs(factor, weight) if is_integer else factor * weight
    return [[total.value for total in row_totals] for row_totals in totals]


def multiply_matrices(
    code: Emitter, left: Matrix, right: Matrix, row_count: Value, depth: Value | int, column_count: Value | int,
    store: Callable[[Value, Value, Value], None],
) -> None:  # fmt: skip
    """Call `store(row, column, vector)` for each vector of the product. Pointers to int32 select int16 arithmetic."""
    remainder = row_count % BLOCK_ROWS
    splits_evenly = remainder.equals(2) & (row_count > BLOCK_ROWS)  # two short blocks are faster than 6 + 1 + 1 rows
    full_end = row_count - splits_evenly.select(remainder + BLOCK_ROWS, remainder)
    short_end = row_count - (row_count - full_end) % SHORT_BLOCK_ROWS
    row_ranges = ((0, full_end, BLOCK_ROWS), (full_end, short_end, SHORT_BLOCK_ROWS), (short_end, row_count, 1))
    for column in code.range(0, column_count, PANEL):
        panel = right.skip(column // PANEL)
        for start, stop, block_rows in row_ranges:
            for first_row in code.range(start, stop, block_rows):
                for row, vectors in enumerate(_multiply_block(code, left.skip(first_row), panel, block_rows, depth)):
                    for half, vector in enumerate(vectors):
                        store(first_row + row, column + half * LANES, vector)


def pack_pairs(low: Value, high: Value, factor: Value) -> Value:
    """Round `low * factor` and `high * factor` to the two int16 halves of each word."""
    low, high = ((vector * factor + ROUNDING_OFFSET).reinterpret(INT32) for vector in (low, high))
    return low & 0xFFFF | high << 16


def quantise_rows(
    code: Emitter, source: Pointer, row_count: Value, stride: Value, pairs: Pointer, scales: Pointer
) -> None:
    for row in code.range(0, row_count):  # a loop of its own, so that the latencies of several rows overlap
        scales[row] = sum_squares(code, source + row * stride, stride).sqrt().maximum(MIN_NORM) * (1 / MAX_ELEMENT)
    for row in code.range(0, row_count):
        factor = (1.0 / scales[row]).broadcast()
        floats, words = source + row * stride, pairs + row * (stride // 2)
        for column in code.range(0, stride // 2, LANES):
            words.store(column, pack_pairs(floats.load(2 * column), floats.load(2 * column + LANES), factor))


def get_product_scratch_size(source_stride: int) -> int:
    return MAX_ROWS * (source_stride + 1)


def multiply_by_weights(
    code: Emitter, instruction: Any, source: Pointer, row_count: Value, weights: Pointer, result: Pointer,
    scratch: Pointer, precision: str,
) -> None:  # fmt: skip
    """`result = source @ weights`, for at most MAX_ROWS rows. `result` may overlap `source`, which is copied first."""
    source_stride, stride = instruction.source_stride, instruction.stride
    row_scales, rows = scratch, scratch + MAX_ROWS
    if precision == "float32":
        for offset in code.range(0, row_count * source_stride, LANES):
            rows.store(offset, source.load(offset))
        depth, left, panels = instruction.source_channels, Matrix(rows, source_stride, 1), weights
    else:
        quantise_rows(code, source, row_count, source_stride, rows.cast(INT32), row_scales)
        depth = source_stride // 2
        left, panels = Matrix(rows.cast(INT32), depth, 1), (weights + stride).cast(INT32)

    def store(row: Value, column: Value, vector: Value) -> None:
        if precision == "int16":
            vector = vector.convert(FLOAT) * row_scales[row] * weights.load(column)
        result.store(row * stride + column, vector)

    multiply_matrices(code, left, Matrix(panels, depth * PANEL, PANEL), row_count, depth, stride, store)


def emit_pointwise_conv(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value, precision: str
) -> None:
    """A 1x1 convolution and its epilogue. A unit is a row, and a task has at most MAX_ROWS."""
    instruction = load_instruction(address)
    source, product = instruction.source + start * instruction.source_stride, scratch
    product_scratch = scratch + (stop - start) * instruction.stride
    multiply_by_weights(
        code, instruction, source, stop - start, instruction.weights, product, product_scratch, precision
    )
    apply_epilogue(code, instruction, product, start, stop)
