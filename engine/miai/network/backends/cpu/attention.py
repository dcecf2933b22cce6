"""Attention with rotary positions. Queries go in blocks, so that their scores stay in the cache.

In int16, queries and keys are scaled by their norms. A row of probabilities sums to at most MAX_WEIGHT_NORM and a
value is at most MAX_ELEMENT, so the weighted sums cannot overflow an int32 either.
"""

import operator

from miai.network.backends.cpu.elementwise import LOG2_E, clear_padding, compute_exp2
from miai.network.backends.cpu.emitter import FLOAT, INT32, LANES, Emitter, Pointer, Value, Variable
from miai.network.backends.cpu.instruction import PANEL, load_instruction, pad_channels, round_up
from miai.network.backends.cpu.matrices import (
    MAX_ELEMENT,
    MAX_WEIGHT_NORM,
    MIN_NORM,
    Matrix,
    multiply_matrices,
    pack_pairs,
    quantise_rows,
)
from miai.network.ops import AttentionShape

QUERY_BLOCK = 12
KEY_BLOCK = 8  # divides PANEL, and fits in the buffer of queries
MASKED_SCORE = -1e30


def get_scratch_size(shape: AttentionShape, area: int) -> int:
    row_size = pad_channels(shape.key_size) + pad_channels(shape.value_size)
    return (pad_channels(area) + QUERY_BLOCK + 1) * (row_size + 1) + QUERY_BLOCK * (pad_channels(area) + PANEL + 1)


def _apply_softmax(code: Emitter, scores: Pointer, length: Value, scale: Value | float, degree: int) -> Value:
    """Replace `scores * scale`, base-2 logits, by unnormalised probabilities, and return their sum.

    It overwrites PANEL more floats.
    """
    for offset in (0, LANES):
        scores.store(length + offset, code.create_vector(MASKED_SCORE))
    maxima = [Variable(code.create_vector(MASKED_SCORE)) for _ in range(2)]
    for column in code.range(0, length, PANEL):
        for index, maximum in enumerate(maxima):
            maximum.value = maximum.value.maximum(scores.load(column + index * LANES))
    shift = (maxima[0].value.maximum(maxima[1].value).reduce(Value.maximum) * scale).broadcast()
    total = Variable(code.create_vector(0.0))
    for column in code.range(0, length, PANEL):
        first, second = (compute_exp2(scores.load(column + offset) * scale - shift, degree) for offset in (0, LANES))
        scores.store(column, first)
        scores.store(column + LANES, second)
        total.value += first + second
    return total.value.reduce(operator.add)


def _quantise_values(code: Emitter, values: Pointer, scales: Pointer, point_count: Value) -> None:
    """Pack one panel in place, pairing the points p and p + LANES, and store each channel's scale."""
    for half in (0, LANES):
        maximum = Variable(code.create_vector(MIN_NORM))
        for point in code.range(0, point_count):
            vector = values.load(point * PANEL + half)
            maximum.value = maximum.value.maximum(vector).maximum(0.0 - vector)
        scales.store(half, maximum.value * (1 / MAX_ELEMENT))
        factor = MAX_ELEMENT / maximum.value
        for pair in code.range(0, point_count // 2):
            low = values + ((pair + pair // LANES * LANES) * PANEL + half)
            values.cast(INT32).store(pair * PANEL + half, pack_pairs(low.load(), low.load(LANES * PANEL), factor))


def _quantise_probabilities(code: Emitter, probabilities: Pointer, length: Value, total: Value) -> Value:
    """Pack a row, whose largest element is 1 and whose sum is `total`, in place. Return the factor applied."""
    factor = (MAX_WEIGHT_NORM / total).minimum(MAX_ELEMENT)
    for column in code.range(0, length // 2, LANES):
        low, high = (probabilities.load(2 * column + offset) for offset in (0, LANES))
        probabilities.cast(INT32).store(column, pack_pairs(low, high, factor))
    return factor


def emit_attention(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value,
    shape: AttentionShape, precision: str,
) -> None:  # fmt: skip
    """A unit is an equal part of the queries of one head of one position. The weights are the rotary tables."""
    instruction = load_instruction(address)
    points, key_size, value_size = instruction.points, shape.key_size, shape.value_size
    padded_points, key_stride, value_stride = round_up(points, PANEL), pad_channels(key_size), pad_channels(value_size)
    is_int16 = precision == "int16" and key_size == key_stride and value_size == value_stride
    word_type, key_words = (INT32, key_size // 2) if is_int16 else (FLOAT, key_size)
    score_stride, part_count = padded_points + PANEL, instruction.units_per_position // shape.query_heads
    keys = scratch  # transposed, in panels: [point // PANEL, word, point % PANEL]
    values = keys + padded_points * key_stride  # in panels: [channel // PANEL, point, channel % PANEL]
    queries = values + padded_points * value_stride
    averages = queries + QUERY_BLOCK * key_stride
    scores = averages + QUERY_BLOCK * value_stride
    key_scales = scores + QUERY_BLOCK * score_stride
    value_scales = key_scales + padded_points
    row_scales = value_scales + value_stride

    def rotate_rows(source: Pointer, key_head: Value, first: Value, row_count: Value | int, scales: Pointer) -> None:
        """Rotate the heads of `row_count` points into `queries`. Points past the last one repeat it."""
        for row in code.range(0, row_count):
            point = (first + row).minimum(points - 1)
            vector = source.load(point * instruction.source_stride, key_size)
            cosines = instruction.weights + (point * shape.key_heads + key_head) * key_size
            sines = cosines + points * (shape.key_heads * key_size)
            swapped = vector.shuffle([lane ^ 1 for lane in range(key_size)])
            queries.store(row * key_size, vector * cosines.load(0, key_size) + swapped * sines.load(0, key_size))
        if is_int16:
            row_count, stride = code.create_integer(row_count), code.create_integer(key_size)
            quantise_rows(code, queries, row_count, stride, queries.cast(INT32), scales)

    def store_scores(row: Value, column: Value, vector: Value) -> None:
        scores.store(
            row * score_stride + column, vector.convert(FLOAT) * key_scales.load(column) if is_int16 else vector
        )

    def store_averages(row: Value, column: Value, vector: Value) -> None:
        vector = vector.convert(FLOAT) * value_scales.load(column) if is_int16 else vector
        averages.store(row * value_stride + column, vector * row_scales[row])

    for unit in code.range(start, stop):
        position, head = unit // instruction.units_per_position, unit // part_count % shape.query_heads
        key_head, part = head // (shape.query_heads // shape.key_heads), unit % part_count
        source = instruction.source + position * points * instruction.source_stride
        for first in code.range(0, padded_points, KEY_BLOCK):
            rotate_rows(
                source + (shape.key_offset + key_head * key_size), key_head, first, KEY_BLOCK, key_scales + first
            )
            for row in code.range(0, KEY_BLOCK):
                key_column = keys + (first // PANEL * (PANEL * key_words) + first % PANEL + row)
                for word in range(key_words):
                    key_column.cast(word_type)[word * PANEL] = queries.cast(word_type)[row * key_words + word]
        for point in code.range(0, padded_points):  # a partial panel also takes what follows the head, and ignores it
            offset = point.minimum(points - 1) * instruction.source_stride + shape.value_offset + key_head * value_size
            for channel in range(0, value_stride, PANEL):
                values.store(padded_points * channel + point * PANEL, source.load(offset + channel, PANEL))
        for channel in range(0, value_stride if is_int16 else 0, PANEL):
            _quantise_values(code, values + padded_points * channel, value_scales + channel, padded_points)

        end = points * (part + 1) // part_count
        for first in code.range(points * part // part_count, end, QUERY_BLOCK):
            row_count = (end - first).minimum(QUERY_BLOCK)
            rotate_rows(source + head * key_size, key_head, first, row_count, row_scales)
            left, right = (
                Matrix(queries.cast(word_type), key_words, 1),
                Matrix(keys.cast(word_type), key_words * PANEL, PANEL),
            )
            multiply_matrices(code, left, right, row_count, key_words, padded_points, store_scores)
            for row in code.range(0, row_count):
                scale, row_scores = LOG2_E / key_size**0.5, scores + row * score_stride
                if is_int16:
                    total = _apply_softmax(code, row_scores, points, row_scales[row] * scale, degree=3)
                    total *= _quantise_probabilities(code, row_scores, padded_points, total)
                else:
                    total = _apply_softmax(code, row_scores, points, scale, degree=5)
                row_scales[row] = 1.0 / total
            left = Matrix(scores.cast(word_type), score_stride, 1)
            right = Matrix(values.cast(word_type), padded_points * PANEL, PANEL)
            depth = padded_points // 2 if is_int16 else points
            multiply_matrices(code, left, right, row_count, depth, value_stride, store_averages)
            for row in code.range(0, row_count):
                result = instruction.result + (position * points + first + row) * instruction.stride
                result.store(head * value_size, averages.load(row * value_stride, value_size))
                with code.when(head.equals(0)):
                    clear_padding(code, instruction, result)
