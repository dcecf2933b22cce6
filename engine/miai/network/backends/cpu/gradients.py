"""Kernels for the backward pass of a convolution and its epilogue."""

from typing import Any

from miai.network.backends.cpu.emitter import LANES, Emitter, Pointer, Value
from miai.network.backends.cpu.instruction import PANEL, load_instruction
from miai.network.backends.cpu.matrices import Matrix, multiply_matrices
from miai.network.backends.cpu.winograd import count_spectrum_rows


def emit_relu_gradient(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value
) -> None:
    """The gradient before an epilogue whose activation is relu. A unit is a row.

    `source` is the gradient of `activated`, and `operand` that of the value before the bias. The gradient of the bias
    is added to `bias`.
    """
    instruction = load_instruction(address)
    for row in code.range(start, stop):
        offset, operand = row * instruction.stride, instruction.operand + row * instruction.operand_row_stride
        for column in code.range(0, instruction.stride, LANES):
            is_active = instruction.activated.load(offset + column) > 0.0
            gradient = is_active.select(instruction.source.load(offset + column), 0.0)
            instruction.bias.store(column, instruction.bias.load(column) + gradient)
            instruction.result.store(offset + column, gradient + operand.load(column))


def _accumulate_outer_products(
    code: Emitter, instruction: Any, inputs: Pointer, gradients: Pointer, row_count: Value, result: Pointer
) -> None:
    """`result += inputs.T @ gradients`"""
    channels, stride = instruction.source_stride, instruction.stride

    def accumulate(row: Value, column: Value, vector: Value) -> None:
        result.store(row * stride + column, result.load(row * stride + column) + vector)

    left, right = Matrix(inputs, 1, channels), Matrix(gradients, PANEL, stride)
    multiply_matrices(code, left, right, channels, row_count, stride, accumulate)


def emit_pointwise_gradient(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value
) -> None:
    """Add to the result, [in, out], the gradient of a 1x1 kernel. A unit is a row, but threads cannot share units.

    `source` is the convolution's input, and `operand` the gradient of its output.
    """
    instruction = load_instruction(address)
    inputs = instruction.source + start * instruction.source_stride
    gradients = instruction.operand + start * instruction.stride
    _accumulate_outer_products(code, instruction, inputs, gradients, stop - start, instruction.result)


def emit_spectrum_gradient(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, start: Value, stop: Value
) -> None:
    """Add to the result, [frequency, in, out], the gradient of a transformed 3x3 kernel. A unit is a frequency.

    `spectrum` is that of the convolution's input, and `operand` that of the gradient of its output.
    """
    instruction = load_instruction(address)
    for frequency in code.range(start, stop):
        offset = frequency * instruction.frequency_stride
        inputs, gradients = instruction.spectrum + offset, instruction.operand + offset
        result = instruction.result + frequency * instruction.source_stride * instruction.stride
        row_count = count_spectrum_rows(instruction, frequency, count)
        _accumulate_outer_products(code, instruction, inputs, gradients, row_count, result)
