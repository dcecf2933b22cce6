"""The record that tells a kernel what to compute, and the layout of the values that it points to.

A value is a row-major matrix of floats, with a row for each point of each position (for a vector, one row for each
position). Its stride is its channel count padded to a multiple of PANEL, and the padding holds zeros.
"""

from typing import Any

import numpy as np

from miai.jit import Array, Record, field
from miai.network.backends.cpu.emitter import LANES, Pointer

PANEL = 2 * LANES  # the columns of a block of a matrix product
CACHE_LINE_FLOATS = 16


class Instruction(Record):
    """One call of a kernel computes the units from `start` to `stop`, for a batch of `count` positions.

    Each kernel defines its unit, such as a row or a tile. Units are independent, so threads can share them.
    """

    kernel: int = field(np.int64)  # its address
    fixed_units: int = field(np.int64)
    units_per_position: int = field(np.int64)
    units_per_task: int = field(np.int64)
    height: int = field(np.int64)
    width: int = field(np.int64)
    points: int = field(np.int64)  # the result's rows for each position
    source: int = field(np.uint64)
    source_channels: int = field(np.int64)
    source_stride: int = field(np.int64)
    weights: int = field(np.uint64)
    result: int = field(np.uint64)
    channels: int = field(np.int64)
    stride: int = field(np.int64)
    zeros: int = field(np.uint64)  # at least one row of any value
    spectrum: int = field(np.uint64)  # Winograd's matrices, one for each frequency
    frequency_stride: int = field(np.int64)
    # The epilogue adds the operand before it stores `result`, and then stores f(result * scale + bias) in `activated`.
    operand: int = field(np.uint64)
    operand_row_stride: int = field(np.int64)  # an operand's row is at row * this + position * the next
    operand_position_stride: int = field(np.int64)
    activation: int = field(np.int64)  # the index of f in elementwise.ACTIVATION_FUNCTIONS
    scale: int = field(np.uint64)
    bias: int = field(np.uint64)
    activated: int = field(np.uint64)  # may equal `result`


def create_instruction(fields: dict[str, int]) -> Array:
    """An array of one Instruction, whose other fields are 0."""
    instruction = Instruction.array(1)
    instruction[list(fields)] = tuple(fields.values())
    return instruction


def load_instruction(address: Pointer) -> Any:
    return address.load_record(Instruction.dtype)


def round_up[Integer: Any](number: Integer, multiple: Any) -> Integer:
    """Works on Python integers and on emitted ones."""
    return (number + multiple - 1) // multiple * multiple


def pad_channels(channels: int) -> int:
    return round_up(channels, PANEL)


def pad_columns(array: Array) -> Array:
    """Pad the last axis with zeros to a multiple of PANEL."""
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % PANEL)])


def allocate_aligned(count: int) -> Array:
    """`count` float zeros that start on a cache line."""
    floats = np.zeros(count + CACHE_LINE_FLOATS, np.float32)
    return floats[-floats.ctypes.data // floats.itemsize % CACHE_LINE_FLOATS :][:count]
