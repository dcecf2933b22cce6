"""Triton kernels that fuse element-wise layers, which are limited by memory bandwidth, into one pass.

Tensors are contiguous, with channels last. Arithmetic is in float32 whatever their dtype.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE_ELEMENTS = 4096


@triton.jit
def _locate_tile(row_count: tl.tensor, CHANNELS: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tuple:
    """Return the rows, columns, offsets and mask of this program's [ROWS, COLUMNS] tile."""
    rows, columns = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    return rows, columns, rows * CHANNELS + columns, (rows < row_count) & (columns < CHANNELS)


@triton.jit
def _activate(
    source: tl.tensor,
    residual: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    total: tl.tensor,
    output: tl.tensor,
    row_count: tl.tensor,
    FUNCTION: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, columns, offsets, mask = _locate_tile(row_count, CHANNELS, ROWS, COLUMNS)
    x = tl.load(source + offsets, mask, 0).to(tl.float32)
    if residual is not None:
        x += tl.load(residual + offsets, mask, 0).to(tl.float32)
        tl.store(total + offsets, x, mask)
    if scale is not None:
        x *= tl.load(scale + columns, columns < CHANNELS, 0).to(tl.float32)
    x += tl.load(bias + columns, columns < CHANNELS, 0).to(tl.float32)
    if FUNCTION == "relu":
        x = tl.maximum(x, 0.0)
    elif FUNCTION == "silu":
        x *= tl.sigmoid(x)
    else:  # mish: x tanh(softplus(x)), which equals x n / (n + 2) with n = e^x (e^x + 2)
        exponential = tl.exp(tl.minimum(x, 20.0))
        numerator = exponential * (exponential + 2.0)
        x *= numerator / (numerator + 2.0)
    tl.store(output + offsets, x, mask)


@triton.jit
def _backpropagate_relu(
    output: tl.tensor,
    output_gradient: tl.tensor,
    total_gradient: tl.tensor,
    gradient: tl.tensor,
    bias_gradients: tl.tensor,
    row_count: tl.tensor,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, columns, offsets, mask = _locate_tile(row_count, CHANNELS, ROWS, COLUMNS)
    x = tl.load(output_gradient + offsets, mask, 0).to(tl.float32)
    x = tl.where(tl.load(output + offsets, mask, 0).to(tl.float32) > 0, x, 0.0)
    tl.store(bias_gradients + tl.program_id(0) * CHANNELS + columns, tl.sum(x, 0)[None, :], columns < CHANNELS)
    if total_gradient is not None:
        x += tl.load(total_gradient + offsets, mask, 0).to(tl.float32)
    tl.store(gradient + offsets, x, mask)


@triton.jit
def _normalise_rows(
    source: tl.tensor,
    output: tl.tensor,
    epsilon: tl.tensor,
    row_count: tl.tensor,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, _, offsets, mask = _locate_tile(row_count, CHANNELS, ROWS, COLUMNS)
    x = tl.load(source + offsets, mask, 0).to(tl.float32)
    tl.store(output + offsets, x * tl.rsqrt(tl.sum(x * x, 1)[:, None] / CHANNELS + epsilon), mask)


@triton.jit
def _apply_swiglu(
    source: tl.tensor,
    output: tl.tensor,
    row_count: tl.tensor,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    rows, _, offsets, mask = _locate_tile(row_count, CHANNELS, ROWS, COLUMNS)
    gates = source + offsets + rows * CHANNELS  # a source row has twice the channels
    gate = tl.load(gates, mask, 0).to(tl.float32)
    tl.store(output + offsets, gate * tl.sigmoid(gate) * tl.load(gates + CHANNELS, mask, 0).to(tl.float32), mask)


@triton.jit
def _rotate_heads(
    source: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    output: tl.tensor,
    point_count: tl.tensor,
    row_count: tl.tensor,
    SOURCE_STRIDE: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    rows, columns, offsets, mask = _locate_tile(row_count, CHANNELS, ROWS, COLUMNS)
    x = tl.load(source + rows * SOURCE_STRIDE + columns, mask, 0).to(tl.float32)
    even, odd = tl.split(tl.reshape(x, (ROWS, COLUMNS // 2, 2)))
    swapped, table_offsets = tl.interleave(odd, even), rows % point_count * CHANNELS + columns
    x = x * tl.load(cosines + table_offsets, mask, 0) + swapped * tl.load(sines + table_offsets, mask, 0)
    tl.store(output + offsets, x, mask)


def _plan_tiles(tensor: Tensor) -> tuple[int, dict[str, int]]:
    """Return the number of programs, and the kernel arguments that describe their tiles."""
    channels, columns = tensor.shape[-1], triton.next_power_of_2(tensor.shape[-1])
    row_count, rows = tensor.numel() // channels, max(TILE_ELEMENTS // columns, 1)
    return triton.cdiv(row_count, rows), {
        "row_count": row_count,
        "CHANNELS": channels,
        "ROWS": rows,
        "COLUMNS": columns,
    }


def normalise_rows(source: Tensor, epsilon: float) -> Tensor:
    """Divide each point's channels by their root mean square."""
    output, (program_count, tiles) = source.new_empty(source.shape), _plan_tiles(source)
    _normalise_rows[(program_count,)](source.contiguous(), output, epsilon, **tiles)
    return output


def apply_swiglu(source: Tensor) -> Tensor:
    output = source.new_empty((*source.shape[:-1], source.shape[-1] // 2))
    program_count, tiles = _plan_tiles(output)
    _apply_swiglu[(program_count,)](source.contiguous(), output, **tiles)
    return output


def rotate_heads(heads: Tensor, tables: Tensor) -> Tensor:
    """`heads` is the first channels of a contiguous [batch, point, channel]; `tables` is [2, point, channel]."""
    output, (program_count, tiles) = heads.new_empty(heads.shape), _plan_tiles(heads)
    _rotate_heads[(program_count,)](
        heads, *tables.contiguous(), output, heads.shape[1], SOURCE_STRIDE=heads.stride(1), **tiles
    )
    return output


class FusedActivation(torch.autograd.Function):
    """Computes `total = source + residual` and `function(total * scale + bias)`, and returns both.

    `residual` and `scale` may be None; without a residual, `total` is None. Only a ReLU without scale has a gradient.
    """

    FUNCTIONS = ("relu", "silu", "mish")

    @staticmethod
    def forward(
        context: Any, function: str, source: Tensor, residual: Tensor | None, scale: Tensor | None, bias: Tensor
    ) -> tuple[Tensor | None, Tensor]:
        source, residual = source.contiguous(), None if residual is None else residual.contiguous()
        total, output = None if residual is None else torch.empty_like(source), torch.empty_like(source)
        program_count, tiles = _plan_tiles(source)
        _activate[(program_count,)](source, residual, scale, bias, total, output, FUNCTION=function, **tiles)
        context.save_for_backward(output)
        context.set_materialize_grads(False)
        context.has_residual = residual is not None
        return total, output

    @staticmethod
    def backward(context: Any, total_gradient: Tensor | None, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        (output,) = context.saved_tensors
        program_count, tiles = _plan_tiles(output)
        gradient = torch.empty_like(output)
        bias_gradients = output.new_empty((program_count, output.shape[-1]), dtype=torch.float32)
        total_gradient = None if total_gradient is None else total_gradient.contiguous()
        _backpropagate_relu[(program_count,)](
            output, output_gradient.contiguous(), total_gradient, gradient, bias_gradients, **tiles
        )
        return None, gradient, gradient if context.has_residual else None, None, bias_gradients.sum(0)
