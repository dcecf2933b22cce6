"""3x3 convolution by Winograd's F(5x5, 3x3), in three kernels: input transform, products and output transform.

A tile of 5x5 outputs costs 49 multiplications for each pair of channels instead of 225, and tiles of 5 cover 9x9,
13x13 and 19x19 with little waste. Between the kernels, the *spectrum* holds a matrix [tile, channel] for each of the
49 frequencies.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from miai.jit import Array
from miai.network.backends.cpu.elementwise import apply_epilogue
from miai.network.backends.cpu.emitter import LANES, Emitter, Pointer, Value
from miai.network.backends.cpu.instruction import CACHE_LINE_FLOATS, load_instruction, round_up
from miai.network.backends.cpu.matrices import MAX_ROWS, get_packed_size, multiply_by_weights

TILE, PATCH = 5, 7  # the side of a tile of outputs, and of the inputs that it depends on
FREQUENCIES = PATCH * PATCH
NODES = (0, 1, -1, 2, -0.5, 0.5)  # with infinity, the points at which the polynomials are evaluated


def _create_vandermonde(column_count: int) -> Array:
    return np.vstack([np.vander(NODES, column_count, increasing=True), np.eye(column_count)[-1]])


_interpolation = np.linalg.inv(_create_vandermonde(PATCH)).T
_row_scales = np.array([row[np.abs(row) > 1e-9][-1] for row in _interpolation])[:, None]
INPUT_MATRIX = (_interpolation / _row_scales).round(9)
KERNEL_MATRIX = _create_vandermonde(3) * _row_scales
OUTPUT_MATRIX = _create_vandermonde(TILE).T
KERNEL_TO_SPECTRUM = np.kron(KERNEL_MATRIX, KERNEL_MATRIX).astype(np.float32)  # [49, 9]


def transform_kernel(kernel: Array) -> Array:
    """[3, 3, in, out] as [49, in, out]."""
    return np.tensordot(KERNEL_TO_SPECTRUM, kernel.reshape(9, *kernel.shape[2:]), 1)


def count_tiles[Integer: Any](width: Integer, height: Integer) -> Integer:
    return round_up(width, TILE) * round_up(height, TILE) // TILE**2


def get_frequency_stride(tile_count: int, stride: int) -> int:
    """An odd number of cache lines, which maps the frequencies' matrices to different cache sets."""
    return (tile_count * stride // CACHE_LINE_FLOATS | 1) * CACHE_LINE_FLOATS


def get_scratch_size(stride: int) -> int:
    """Enough for each of the three kernels, where `stride` is the larger of the source's and the result's."""
    return (max(FREQUENCIES, MAX_ROWS) + 1) * stride + MAX_ROWS


def _extract_shared_terms(matrix: Array) -> tuple[list[tuple[int, int, float]], Array]:
    """Eliminate common subexpressions from `matrix @ x`, greedily.

    Return the terms (i, j, ratio), each of which appends `x[i] + ratio * x[j]` to x, and the matrix for the longer x.
    """
    terms: list[tuple[int, int, float]] = []
    while True:
        rows_by_term = defaultdict(list)
        for row, factors in enumerate(matrix):
            for first, second in combinations(np.flatnonzero(factors).tolist(), 2):
                rows_by_term[first, second, float(factors[second] / factors[first])].append(row)
        (first, second, ratio), rows = max(rows_by_term.items(), key=lambda item: len(item[1]))
        if len(rows) == 1:
            return terms, matrix
        terms.append((first, second, ratio))
        matrix = np.pad(matrix, [(0, 0), (0, 1)])
        matrix[rows, -1] = matrix[rows, first]
        matrix[np.ix_(rows, [first, second])] = 0


def _transform_rows(
    code: Emitter, matrix: Array, sources: Sequence[Pointer], results: Sequence[Pointer], stride: Value
) -> None:
    """`results = matrix @ sources`, for rows of `stride` floats."""
    shared_terms, matrix = _extract_shared_terms(matrix)
    for column in code.range(0, stride, LANES):
        vectors = [source.load(column) for source in sources]
        for first, second, ratio in shared_terms:
            vectors.append(vectors[first] + vectors[second] * ratio)
        for result, factors in zip(results, matrix.tolist(), strict=True):
            pairs = sorted(zip(factors, vectors, strict=True), key=lambda pair: pair[0] != 1)  # 1 needs no product
            first_term, *terms = (vector * factor for factor, vector in pairs if factor)
            result.store(column, sum(terms, first_term))


class Tile(NamedTuple):
    position: Value
    row: Value  # in tiles
    column: Value


def _locate_tile(instruction: Any, index: Value) -> Tile:
    tiles_per_position = count_tiles(instruction.width, instruction.height)
    tiles_per_row, local_index = round_up(instruction.width, TILE) // TILE, index % tiles_per_position
    return Tile(index // tiles_per_position, local_index // tiles_per_row, local_index % tiles_per_row)


def _locate_point(instruction: Any, tile: Tile, y: Value, x: Value | int) -> Value:
    """The row of a value for the point at the offset (y, x) from the tile's corner."""
    board_y = tile.position * instruction.height + tile.row * TILE + y
    return board_y * instruction.width + tile.column * TILE + x


def _get_tile_grid(instruction: Any, frequency_y: Value, frequency_x: Value) -> tuple[Value, Value]:
    """The rows and columns of tiles that a frequency has.

    Along each axis, the last frequency contributes only to a tile's last output. A tile that the edge of the board
    truncates therefore omits it, which saves 7% of the products on 19x19 and 14% on 9x9.
    """
    row_count, column_count = (
        frequency.equals(PATCH - 1).select(side // TILE, round_up(side, TILE) // TILE)
        for frequency, side in ((frequency_y, instruction.height), (frequency_x, instruction.width))
    )
    return row_count, column_count


def count_spectrum_rows(instruction: Any, frequency: Value, position_count: Value) -> Value:
    row_count, column_count = _get_tile_grid(instruction, frequency // PATCH, frequency % PATCH)
    return position_count * row_count * column_count


def _locate_spectrum_row(
    instruction: Any, tile: Tile, frequency_y: Value, frequency_x: Value, stride: Value, if_omitted: Pointer
) -> Pointer:
    row_count, column_count = _get_tile_grid(instruction, frequency_y, frequency_x)
    row = (tile.position * row_count + tile.row) * column_count + tile.column
    offset = (frequency_y * PATCH + frequency_x) * instruction.frequency_stride + row * stride
    return ((tile.row < row_count) & (tile.column < column_count)).select(instruction.spectrum + offset, if_omitted)


def emit_input_transform(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value, is_gradient: bool
) -> None:
    """Transform the source into the spectrum. A unit is a tile. `is_gradient` transposes the output transform."""
    instruction = load_instruction(address)
    stride = instruction.source_stride
    matrix, margin = (OUTPUT_MATRIX.T, 0) if is_gradient else (INPUT_MATRIX, 1)
    side, discarded = TILE + 2 * margin, scratch + FREQUENCIES * stride
    for index in code.range(start, stop):
        tile = _locate_tile(instruction, index)
        for x in code.range(-margin, TILE + margin):
            sources = []
            for y in map(code.create_integer, range(-margin, TILE + margin)):
                board_x, board_y = tile.column * TILE + x, tile.row * TILE + y
                is_inside = (
                    (board_x >= 0) & (board_x < instruction.width) & (board_y >= 0) & (board_y < instruction.height)
                )
                source = instruction.source + _locate_point(instruction, tile, y, x) * stride
                sources.append(is_inside.select(source, instruction.zeros))
            results = [scratch + (x + margin + row * PATCH) * stride for row in range(PATCH)]
            _transform_rows(code, matrix, sources, results, stride)
        for y in code.range(0, PATCH):
            sources = [scratch + (y * PATCH + column) * stride for column in range(side)]
            frequencies = map(code.create_integer, range(PATCH))
            results = [_locate_spectrum_row(instruction, tile, y, x, stride, discarded) for x in frequencies]
            _transform_rows(code, matrix, sources, results, stride)


def emit_spectrum_product(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value, precision: str
) -> None:
    """Multiply the spectrum, of at most MAX_ROWS tiles, by the weights in place. A unit is a frequency."""
    instruction = load_instruction(address)
    for frequency in code.range(start, stop):
        matrix = instruction.spectrum + frequency * instruction.frequency_stride
        weights = instruction.weights + frequency * get_packed_size(instruction, precision)
        row_count = count_spectrum_rows(instruction, frequency, count)
        multiply_by_weights(code, instruction, matrix, row_count, weights, matrix, scratch, precision)


def emit_output_transform(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value
) -> None:
    """Transform the spectrum into the result, with the epilogue. A unit is a tile."""
    instruction = load_instruction(address)
    stride = instruction.stride
    finished = scratch + TILE * PATCH * stride
    for index in code.range(start, stop):
        tile = _locate_tile(instruction, index)
        for x in code.range(0, PATCH):
            frequencies = map(code.create_integer, range(PATCH))
            sources = [_locate_spectrum_row(instruction, tile, y, x, stride, instruction.zeros) for y in frequencies]
            results = [scratch + (x + row * PATCH) * stride for row in range(TILE)]
            _transform_rows(code, OUTPUT_MATRIX, sources, results, stride)
        for y in code.range(0, (instruction.height - tile.row * TILE).minimum(TILE)):
            sources = [scratch + (y * PATCH + column) * stride for column in range(PATCH)]
            _transform_rows(
                code, OUTPUT_MATRIX, sources, [finished + column * stride for column in range(TILE)], stride
            )
            first_row, row_count = _locate_point(instruction, tile, y, 0), instruction.width - tile.column * TILE
            apply_epilogue(code, instruction, finished, first_row, first_row + row_count.minimum(TILE))
