"""GraphModule with its spatial convolutions lowered to the CPU back end's kernels, for training."""

import torch
from torch import Tensor
from torch.nn import functional

from miai.network.backends.cpu.backend import DEFAULT_PRECISION
from miai.network.backends.cpu.instruction import PANEL
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.graph import PLANES, Graph
from miai.network.passes import Step
from miai.training.learning.cpu_convolution import POOL, FusedConvolution

BITS_OF_BYTES = (torch.arange(256)[:, None] >> torch.arange(8) & 1).float()


class CpuGraphModule(GraphModule):
    """`precision` is that of the 3x3 products with the weights. The gradients of the weights are always float32."""

    def __init__(self, graph: Graph, precision: str = DEFAULT_PRECISION) -> None:
        super().__init__(graph)
        self._precision = precision

    def unpack_planes(self, bits: Tensor) -> Tensor:
        """All 64 bits are planes here. `apply_conv` drops the unused ones, and `apply_step` gives them zero weights."""
        octets = bits.contiguous().view(torch.uint8).flatten().int()
        planes = torch.index_select(BITS_OF_BYTES, 0, octets, out=POOL.allocate(len(octets), 8))
        return planes.view(*bits.shape[:3], -1)

    def apply_conv(self, index: int, source: Tensor) -> Tensor:
        return super().apply_conv(index, source[..., : self.graph.channels(self.layer_inputs[index][0])])

    def apply_step(self, step: Step, values: dict[int, Tensor]) -> None:
        if not self._is_fusable(step):
            return super().apply_step(step, values)
        source, kernel = values[self.layer_inputs[step.source][0]], self.weights[step.source]["kernel"]
        if padding := source.shape[3] - kernel.shape[2]:
            kernel = functional.pad(kernel, (0, 0, 0, padding))
        addend = None if step.addend is None else values[step.addend]
        weights = {} if step.activation is None else self.weights[step.activation]
        is_relu = step.activation is not None and self.ops[step.activation] == "relu" and "scale" not in weights
        bias, needs_total = (weights["bias"], step.total not in step.expired) if is_relu else (None, True)
        total, activated = FusedConvolution.apply(source, kernel, addend, bias, needs_total, self._precision)
        values[step.source] = values[step.total] = total
        if step.activation is not None:
            values[step.activation] = activated if is_relu else self.apply_epilogue(step.activation, total, None)[1]

    def _is_fusable(self, step: Step) -> bool:
        layer = self.graph.layers[step.source]
        if not (step.computes_source and layer.op == "conv" and layer.is_spatial):
            return False
        kernel_size, _, channels, result_channels = layer.weights["kernel"].shape
        return (
            kernel_size <= 3 and result_channels % PANEL == 0 and (layer.inputs == (PLANES,) or channels % PANEL == 0)
        )
