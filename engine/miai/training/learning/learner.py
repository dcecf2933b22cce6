"""Gradient steps on a graph, on a GPU or on every CPU core."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.backends.pytorch.cuda_graphs import CudaGraphRunner
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.tensors import split_fields, to_rows
from miai.network.backends.pytorch.torch_device import supports_triton
from miai.network.evaluator import get_board_size
from miai.network.graph import Graph
from miai.training.learning.cpu_module import CpuGraphModule
from miai.training.learning.losses import compute_losses, sum_losses
from miai.training.learning.optimiser import Optimiser
from miai.training.recipe import Learning

POINTS_PER_PASS = 64 * 361  # for one CPU thread; each pass transforms and packs the weights again
MAX_QUEUED_STEPS = 2  # that a GPU has not finished
Metrics = dict[str, float]
MetricTensors = dict[str, Tensor]  # reading one waits for the device


def _compute_part_gradient(
    module: GraphModule, parameters: list[Tensor], value_weight: float, compiled_sides: list[int],
    rows: Tensor, dtype: np.dtype[Any], size: BoardSize, batch_fraction: float, rate_fraction: Tensor,
) -> tuple[list[str], Tensor, Tensor]:  # fmt: skip
    """Return the names and values of the metrics, and the gradient of the mean loss times `batch_fraction`."""
    is_compiled = size.width == size.height and size.width in compiled_sides
    loss_function = torch.compile(compute_losses, dynamic=False) if is_compiled else compute_losses
    metrics = loss_function(module, split_fields(rows, dtype), size)
    loss = sum_losses(metrics, value_weight, rate_fraction) * batch_fraction
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return list(metrics), torch.stack([*metrics.values()]).detach(), torch.cat([part.flatten() for part in gradients])


def _create_module(graph: Graph, device: torch.device, is_compiled: bool) -> GraphModule:
    if device.type != "cuda":
        return CpuGraphModule(graph) if device.type == "cpu" else GraphModule(graph)
    torch.backends.cuda.matmul.allow_tf32 = True  # for the optimiser
    if is_compiled or not supports_triton(device):
        return GraphModule(graph, map_type=torch.bfloat16)
    from miai.network.backends.pytorch.fused_module import FusedGraphModule

    return FusedGraphModule(graph, map_type=torch.bfloat16)


class Learner:
    """On a CPU each thread takes whole examples through the network, which is faster than splitting each layer."""

    def __init__(self, graph: Graph, settings: Learning, device: str, threads: int) -> None:
        self.settings, self.threads, self._device = settings, threads, torch.device(device)
        self._on_cpu, self._on_cuda = self._device.type == "cpu", self._device.type == "cuda"
        compiled_sides = settings.compiled_sides if self._on_cuda else []
        self.module = _create_module(graph, self._device, bool(compiled_sides)).to(device)
        self.optimiser = Optimiser(self.module.parameters(), settings.optimiser)
        arguments = self.module, self.optimiser.parameters, settings.value_weight, compiled_sides
        self._compute_part_gradient = CudaGraphRunner(partial(_compute_part_gradient, *arguments), self._device)
        self._update = CudaGraphRunner(self.optimiser.step, self._device)
        self._step_events: deque[torch.cuda.Event] = deque()
        torch.set_num_threads(1)
        self._executor = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))

    def step(self, examples: Array, rate_fraction: float) -> MetricTensors:
        """Update the weights from examples of one board size, at `rate_fraction` of the learning rate."""
        fraction = torch.full((), rate_fraction, dtype=torch.float32, device=self._device)
        metrics, gradient = self.compute_gradient(examples, len(examples), fraction)
        self._update(gradient, self.settings.rate * fraction)
        if self._on_cuda:
            self._step_events.append(torch.cuda.current_stream(self._device).record_event())
            if len(self._step_events) > MAX_QUEUED_STEPS:
                self._step_events.popleft().synchronize()
        return metrics

    def compute_gradient(self, examples: Array, batch_size: int, rate_fraction: Tensor) -> tuple[MetricTensors, Tensor]:
        """Return the metrics of `examples`, and their contribution to the mean gradient of `batch_size` examples."""

        def process_part(part: Array) -> tuple[list[str], Tensor, Tensor]:
            rows = to_rows(part).pin_memory() if self._on_cuda else to_rows(part)
            return self._compute_part_gradient(
                rows, part.dtype, get_board_size(part), len(part) / batch_size, rate_fraction
            )

        names, values, gradients = zip(*self._map_parts(process_part, examples), strict=True)
        return dict(zip(names[0], torch.stack(values).mean(0), strict=True)), sum(gradients[1:], gradients[0])

    def test(self, examples: Array) -> Metrics:
        @torch.no_grad()
        def process_part(part: Array) -> MetricTensors:
            fields = split_fields(to_rows(part).to(self._device), part.dtype)
            return compute_losses(self.module, fields, get_board_size(part))

        return average_metrics(self._map_parts(process_part, examples))

    def _map_parts[Result](self, function: Callable[[Array], Result], examples: Array) -> list[Result]:
        if not self._on_cpu:
            return [function(examples)]
        pass_count = -(-len(examples) * get_board_size(examples).area // (POINTS_PER_PASS * self.threads))
        parts = np.array_split(examples, min(pass_count * self.threads, len(examples)))
        return list(self._executor.map(function, parts))


def average_metrics(batches: Sequence[MetricTensors]) -> Metrics:
    return {name: torch.stack([metrics[name] for metrics in batches]).mean().item() for name in batches[0]}
