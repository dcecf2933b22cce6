"""The CPU back end's convolutions and their epilogue as a torch function, with its gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from miai.jit import Array
from miai.network.backends.cpu import gradients, matrices, winograd
from miai.network.backends.cpu.compiler import compile_kernel
from miai.network.backends.cpu.elementwise import ACTIVATION_FUNCTIONS
from miai.network.backends.cpu.executor import run_instructions
from miai.network.backends.cpu.instruction import Instruction
from miai.training.learning.tensor_pool import TensorPool

TO_SPECTRUM = torch.from_numpy(winograd.KERNEL_TO_SPECTRUM)
RELU = list(ACTIVATION_FUNCTIONS).index("relu")
POOL = TensorPool()
# Of an Instruction. A tensor of four dimensions is indexed by position; any other is the same for all positions.
Fields = dict[str, int | Tensor]


class ChunkedProgram:
    """Kernels on contiguous tensors with the board size and positions of `source`, and at most `max_channels`.

    All kernels run on a chunk of positions before the next chunk starts, so that their operands stay in the cache.
    The chunks are one table of instructions, which releases the GIL once.
    """

    def __init__(self, source: Tensor, max_channels: int, precision: str) -> None:
        self._position_count, height, width, _ = source.shape
        self._area, self._tile_count, self._precision = width * height, winograd.count_tiles(width, height), precision
        self._chunk_size = matrices.MAX_ROWS // self._tile_count
        self._frequency_stride = winograd.get_frequency_stride(matrices.MAX_ROWS, max_channels)
        self._scratch = POOL.allocate(2 * winograd.get_scratch_size(max_channels))
        self._spectrum, zeros = self._allocate_spectrum(), torch.zeros(max_channels)
        self._steps: list[Fields] = []
        self._shared_fields: Fields = {
            "height": height, "width": width, "points": self._area, "frequency_stride": self._frequency_stride,
            "spectrum": self._spectrum, "zeros": zeros, "operand": zeros, "bias": zeros,
            "scale": torch.ones(max_channels),
        }  # fmt: skip

    def append_convolution(self, source: Tensor, kernel: Tensor, epilogue: Fields) -> None:
        """`epilogue` has at least the fields `result` and `activated`."""
        kernel_size, _, channels, result_channels = kernel.shape
        fields: Fields = {**_describe_source(source), "stride": result_channels}
        if kernel_size == 1:
            weights = _pack_weights(kernel[0], "float32")
            self._append_rows((matrices.emit_pointwise_conv, "float32"), fields | epilogue | {"weights": weights})
            return
        spectrum = torch.mm(
            TO_SPECTRUM, kernel.reshape(9, -1), out=POOL.allocate(len(TO_SPECTRUM), kernel[0, 0].numel())
        )
        weights = _pack_weights(spectrum.view(-1, channels, result_channels), self._precision)
        self._append_tiles((winograd.emit_input_transform, False), fields)
        self._append_frequencies((winograd.emit_spectrum_product, self._precision), fields | {"weights": weights})
        self._append_tiles((winograd.emit_output_transform,), fields | epilogue)

    def append_kernel_gradient(self, source: Tensor, gradient: Tensor, kernel_size: int) -> Tensor:
        """Return the tensor that `run` fills: [1 or frequency, in * out]."""
        total = POOL.allocate(1 if kernel_size == 1 else winograd.FREQUENCIES, source.shape[3] * gradient.shape[3])
        fields: Fields = {**_describe_source(source), "stride": gradient.shape[3], "result": total.zero_()}
        if kernel_size == 1:
            self._append_rows((gradients.emit_pointwise_gradient,), fields | {"operand": gradient})
            return total
        spectrum = self._allocate_spectrum()
        self._append_tiles((winograd.emit_input_transform, False), fields)
        self._append_tiles((winograd.emit_input_transform, True), _describe_source(gradient) | {"spectrum": spectrum})
        self._append_frequencies((gradients.emit_spectrum_gradient,), fields | {"operand": spectrum})
        return total

    def append_relu_gradient(
        self, activated: Tensor, activated_gradient: Tensor, total_gradient: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return the tensors that `run` fills: the whole gradient of the total, and that of the bias."""
        gradient, bias_gradient = POOL.allocate(*activated.shape), torch.zeros(activated.shape[3])
        fields = _describe_source(activated_gradient) | _describe_operand(total_gradient)
        fields |= {"stride": activated.shape[3], "activated": activated, "result": gradient, "bias": bias_gradient}
        self._append_rows((gradients.emit_relu_gradient,), fields)
        return gradient, bias_gradient

    def run(self) -> None:
        starts = np.arange(0, self._position_count, self._chunk_size, dtype=np.uint64)
        table = np.zeros((len(starts), len(self._steps)), Instruction.dtype)
        for instructions, fields in [(table, self._shared_fields), *zip(table.T, self._steps, strict=True)]:
            for name, value in fields.items():
                instructions[name] = _locate_chunks(value, starts) if isinstance(value, Tensor) else value
        full_count, last_size = divmod(self._position_count, self._chunk_size)
        run_instructions(table[:full_count], self._scratch.data_ptr(), self._chunk_size)
        if last_size:
            run_instructions(table[full_count:], self._scratch.data_ptr(), last_size)

    def _allocate_spectrum(self) -> Tensor:
        return POOL.allocate(winograd.FREQUENCIES * self._frequency_stride)

    def _append(self, kernel: tuple[Any, ...], fields: Fields, **units: int) -> None:
        self._steps.append(fields | units | {"kernel": compile_kernel(*kernel).address})

    def _append_rows(self, kernel: tuple[Any, ...], fields: Fields) -> None:
        self._append(kernel, fields, units_per_position=self._area, units_per_task=matrices.MAX_ROWS)

    def _append_tiles(self, kernel: tuple[Any, ...], fields: Fields) -> None:
        self._append(kernel, fields, units_per_position=self._tile_count, units_per_task=matrices.MAX_ROWS)

    def _append_frequencies(self, kernel: tuple[Any, ...], fields: Fields) -> None:
        self._append(kernel, fields, fixed_units=winograd.FREQUENCIES, units_per_task=winograd.FREQUENCIES)


def _locate_chunks(tensor: Tensor, starts: Array) -> Array | int:
    if tensor.ndim < 4:
        return tensor.data_ptr()
    return tensor.data_ptr() + starts * (tensor.stride(0) * tensor.element_size())


def _pack_weights(weights: Tensor, precision: str) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(matrices.pack_matrices(weights.detach().numpy(), precision)))


def _describe_source(source: Tensor) -> Fields:
    return {"source": source.contiguous(), "source_channels": source.shape[3], "source_stride": source.shape[3]}


def _describe_operand(operand: Tensor | None) -> Fields:
    if operand is None:
        return {}
    stride_field = "operand_position_stride" if operand.shape[1:3] == (1, 1) else "operand_row_stride"
    return {"operand": operand.contiguous(), stride_field: operand.shape[3]}


class FusedConvolution(torch.autograd.Function):
    """Computes `total = conv(source, kernel) + addend` and `activated = relu(total + bias)`.

    `addend` may be a vector or None. `activated` is None without `bias`, and `total` is None unless `needs_total`.
    The kernel is 1x1 or 3x3, and its channel counts are multiples of PANEL.
    """

    @staticmethod
    def forward(
        context: Any, source: Tensor, kernel: Tensor, addend: Tensor | None, bias: Tensor | None, needs_total: bool,
        precision: str,
    ) -> tuple[Tensor | None, Tensor | None]:  # fmt: skip
        shape = (*source.shape[:3], kernel.shape[3])
        total, activated = (
            POOL.allocate(*shape) if is_needed else None for is_needed in (needs_total, bias is not None)
        )
        results = [result for result in (total, activated) if result is not None]
        epilogue = _describe_operand(addend) | {"result": results[0], "activated": results[-1]}
        if bias is not None:
            epilogue |= {"activation": RELU, "bias": bias}
        program = ChunkedProgram(source, max(kernel.shape[2:]), precision)
        program.append_convolution(source, kernel, epilogue)
        program.run()
        context.save_for_backward(source, kernel, activated)
        context.set_materialize_grads(False)
        context.precision, context.addend_shape = precision, None if addend is None else addend.shape
        return total, activated

    @staticmethod
    def backward(context: Any, gradient: Tensor, activated_gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        source, kernel, activated = context.saved_tensors
        program = ChunkedProgram(source, max(kernel.shape[2:]), context.precision)
        source_gradient = bias_gradient = None
        if activated_gradient is not None:
            gradient, bias_gradient = program.append_relu_gradient(activated, activated_gradient, gradient)
        gradient = gradient.contiguous()
        kernel_gradient = program.append_kernel_gradient(source, gradient, len(kernel))
        if context.needs_input_grad[0]:
            source_gradient, mirrored = POOL.allocate(*source.shape), kernel.flip(0, 1).transpose(2, 3)
            program.append_convolution(gradient, mirrored, {"result": source_gradient, "activated": source_gradient})
        program.run()
        if len(kernel) == 3:
            kernel_gradient = TO_SPECTRUM.T @ kernel_gradient
        addend_gradient = None if context.addend_shape is None else gradient.sum_to_size(context.addend_shape)
        return source_gradient, kernel_gradient.view(kernel.shape), addend_gradient, bias_gradient, None, None
