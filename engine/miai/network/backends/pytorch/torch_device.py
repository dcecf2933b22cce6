"""Evaluate batches with torch: on a GPU in float16, with channels last throughout."""

import threading
from bisect import bisect_left
from functools import partial
from importlib.util import find_spec
from shutil import which
from typing import Any

import numpy as np
import torch
from torch import Tensor

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.backends.interface import Batch, SynchronousBackend
from miai.network.backends.pytorch.cuda_graphs import CudaGraphRunner
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.tensors import split_fields, to_rows
from miai.network.evaluation import allocate_outputs, get_output_dtype, store_outputs
from miai.network.features.inputs import Inputs
from miai.network.graph import Graph

GPU_BATCH_SIZES = (8, 16, *range(32, 257, 32))  # a batch is padded to one of these, since each needs a capture
HIGH_PRIORITY = -1
MIN_TRITON_CAPABILITY = (8, 0)


def supports_triton(device: torch.device) -> bool:
    """Triton builds its kernel launchers with the system's C compiler."""
    is_available = device.type == "cuda" and find_spec("triton") is not None and any(map(which, ("gcc", "clang")))
    return is_available and torch.cuda.get_device_capability(device) >= MIN_TRITON_CAPABILITY


def create_inference_module(graph: Graph, device: torch.device) -> GraphModule:
    if not supports_triton(device):
        return GraphModule(graph).requires_grad_(False).to(torch.float32 if device.type == "cpu" else torch.float16)
    from miai.network.backends.pytorch.fused_module import FusedGraphModule

    return FusedGraphModule(graph, map_type=torch.float16).prepare_inference()


def evaluate_rows(
    module: GraphModule, dtype: np.dtype[Any], defaults: Tensor, size: BoardSize, inputs: Tensor
) -> Tensor:
    """Map rows of Inputs to rows of `dtype`. `defaults` is one such row, for the outputs that the graph lacks."""
    fields, outputs = split_fields(inputs, Inputs.dtype), split_fields(defaults.expand(len(inputs), -1), dtype)
    store_outputs(module(fields["planes"], fields["globals"], size), outputs, size.area)
    return torch.cat([output.view(torch.uint8) for output in outputs.values()], 1)


class TorchDevice(SynchronousBackend):
    """Each calling thread has its own CUDA stream and captures, so two threads overlap transfers with computation."""

    def __init__(self, graph: Graph, device: str, module: GraphModule | None = None) -> None:
        super().__init__()
        self.name, self.output_dtype = device, get_output_dtype(graph)
        module = (module or create_inference_module(graph, torch.device(device))).to(device)
        defaults = to_rows(allocate_outputs(1, self.output_dtype)).to(device)
        self._evaluate_rows = partial(evaluate_rows, module, self.output_dtype, defaults)
        self._device, self._thread_state = defaults.device, threading.local()

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        return GPU_BATCH_SIZES[-1]

    def allocate_batch(self, size: BoardSize) -> Batch:
        batch = super().allocate_batch(size)
        return (
            Batch(size, _pin_records(batch.inputs), _pin_records(batch.outputs))
            if self._device.type == "cuda"
            else batch
        )

    def evaluate_batch(self, batch: Batch, count: int) -> None:
        state = self._thread_state
        if not hasattr(state, "runner"):
            state.runner = CudaGraphRunner(self._evaluate_rows, self._device)
            if self._device.type == "cuda":
                torch.cuda.set_stream(torch.cuda.Stream(self._device, HIGH_PRIORITY))
        padded_count = count if self._device.type == "cpu" else GPU_BATCH_SIZES[bisect_left(GPU_BATCH_SIZES, count)]
        to_rows(batch.outputs[:count]).copy_(state.runner(batch.size, to_rows(batch.inputs[:padded_count]))[:count])


def _pin_records(records: Array) -> Array:
    return to_rows(records).pin_memory().numpy().view(records.dtype)[:, 0]
