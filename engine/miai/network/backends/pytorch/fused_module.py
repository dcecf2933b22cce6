"""GraphModule with its element-wise layers lowered to Triton kernels, for CUDA."""

from typing import Self

import torch
from torch import Tensor

from miai.network.backends.pytorch import triton_kernels
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.triton_kernels import FusedActivation


class FusedGraphModule(GraphModule):
    """Vectors stay in float32. A layer that needs a gradient which its kernel lacks uses the plain lowering."""

    def get_vector_dtype(self) -> torch.dtype:
        return torch.float32

    def prepare_inference(self) -> Self:
        """Freeze the weights, and store spatial kernels in `map_type` and in cuDNN's channels-last layout."""
        for layer, weights in zip(self.graph.layers, self.requires_grad_(False).weights, strict=True):
            if layer.op == "conv" and layer.is_spatial:
                kernel = weights["kernel"].data.to(self.map_type)
                weights["kernel"].data = kernel.permute(3, 0, 1, 2).contiguous().permute(1, 2, 3, 0)
        return self

    def apply_epilogue(self, index: int, source: Tensor, addend: Tensor | None) -> tuple[Tensor, Tensor]:
        function, weights = self.ops[index], self.weights[index]
        is_differentiable = function == "relu" and "scale" not in weights
        is_supported = function in FusedActivation.FUNCTIONS and (
            is_differentiable or not weights["bias"].requires_grad
        )
        if not (is_supported and self.graph.layers[index].is_spatial):
            return super().apply_epilogue(index, source, addend)
        if addend is not None and addend.shape != source.shape:
            source, addend = source + addend, None
        total, activated = FusedActivation.apply(function, source, addend, weights.get("scale"), weights["bias"])
        return source if total is None else total, activated

    def apply_rms_norm(self, index: int, source: Tensor) -> Tensor:
        if source.requires_grad or self.attributes[index]["spatial"]:
            return super().apply_rms_norm(index, source)
        return triton_kernels.normalise_rows(source, self.attributes[index]["epsilon"])

    def apply_swiglu(self, index: int, source: Tensor) -> Tensor:
        return super().apply_swiglu(index, source) if source.requires_grad else triton_kernels.apply_swiglu(source)

    def rotate_heads(self, heads: Tensor, tables: Tensor) -> Tensor:
        return (
            super().rotate_heads(heads, tables) if heads.requires_grad else triton_kernels.rotate_heads(heads, tables)
        )
