"""Kernels that read Inputs records. `source` points to a field of the first, and `source_stride` is their size."""

from miai.network.backends.cpu.elementwise import apply_epilogue, clear_padding
from miai.network.backends.cpu.emitter import INT64, LANES, Emitter, Pointer, Value, Variable
from miai.network.backends.cpu.instruction import load_instruction

MAX_BLOCK_VECTORS = 12  # the sums that fit the registers


def emit_globals(code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value) -> None:
    """Copy the global features into a value. A unit is a position."""
    instruction = load_instruction(address)
    for position in code.range(start, stop):
        result = instruction.result + position * instruction.stride
        for channel in code.range(0, instruction.channels):
            result[channel] = instruction.source[position * instruction.source_stride + channel]
        clear_padding(code, instruction, result)


def get_block_vectors(stride: int) -> int:
    return max(count for count in range(1, MAX_BLOCK_VECTORS + 1) if stride // LANES % count == 0)


def get_scratch_size(area: int, plane_count: int, stride: int) -> int:
    return stride + 2 * (area + 1) * (plane_count + 1)


def emit_stem(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value,
    kernel_size: int, block_vectors: int,
) -> None:  # fmt: skip
    """Convolve the binary planes by adding the weights of the few bits that are set, with the epilogue.

    A unit is a position. The weights are [kernel_size, kernel_size, plane, stride].
    """
    instruction = load_instruction(address)
    height, width, stride, margin = instruction.height, instruction.width, instruction.stride, kernel_size // 2
    tap_stride = instruction.source_channels * stride
    # For each set bit, in the order of points, `offsets` has the offset of its weights in a kernel row at column 0.
    finished, first_bits = scratch, (scratch + stride).cast(INT64)
    offsets = first_bits + (instruction.points + 1)
    bits, bit_count = Variable(code.create_integer(0)), Variable(code.create_integer(0))
    for position in code.range(start, stop):
        planes = (instruction.source + position * instruction.source_stride).cast(INT64)
        bit_count.value = code.create_integer(0)
        for point in code.range(0, instruction.points):
            first_bits[point] = bit_count.value
            bits.value = planes[point] & (code.create_integer(1) << instruction.source_channels) - 1
            column_offset = point % width * tap_stride
            for _ in code.loop_while(lambda: bits.value.differs_from(0)):
                offsets[bit_count.value] = column_offset + bits.value.count_trailing_zeros() * stride
                bits.value &= bits.value - 1
                bit_count.value += 1
        first_bits[instruction.points] = bit_count.value

        for point in code.range(0, instruction.points):
            y, x = point // width, point % width
            left, right = (x - margin).maximum(0), (x + margin + 1).minimum(width)
            for block in code.range(0, stride, block_vectors * LANES):
                totals = [Variable(code.create_vector(0.0)) for _ in range(block_vectors)]
                for row in code.range((y - margin).maximum(0), (y + margin + 1).minimum(height)):
                    weights = instruction.weights + (
                        ((row - y + margin) * kernel_size + margin - x) * tap_stride + block
                    )
                    for bit in code.range(first_bits[row * width + left], first_bits[row * width + right]):
                        terms = weights + offsets[bit]
                        for index, total in enumerate(totals):
                            total.value += terms.load(index * LANES)
                for index, total in enumerate(totals):
                    finished.store(block + index * LANES, total.value)
            result_row = position * instruction.points + point
            apply_epilogue(code, instruction, finished, result_row, result_row + 1)
