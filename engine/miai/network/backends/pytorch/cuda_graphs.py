"""CUDA graphs: a pass is hundreds of short kernels, which Python launches more slowly than a GPU runs them."""

import gc
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

MAX_CAPTURES = 128
_capture_lock = threading.Lock()  # a capture owns the device's random generator, which a replay also updates
_get_capture_stream = cache(torch.cuda.Stream)


class Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    arguments: list[Any]
    result: Any


class CudaGraphRunner[Result]:
    """Runs `function` on `device`, asynchronously. Not thread-safe; a result is valid until the next call.

    On CUDA, the function is captured once for each shape of its tensors and each value of its other arguments.
    """

    def __init__(self, function: Callable[..., Result], device: torch.device) -> None:
        self._function, self._device = function, device
        self._captures: dict[tuple[Any, ...], Capture] = {}
        self._memory_pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def __call__(self, *arguments: Any) -> Result:
        if self._memory_pool is None:
            return self._function(*self._copy_to_device(arguments))
        key = tuple(argument.shape if isinstance(argument, Tensor) else argument for argument in arguments)
        if key not in self._captures:
            return self._run_and_capture(key, self._copy_to_device(arguments))
        graph, buffers, result = self._captures[key]
        for buffer, argument in zip(buffers, arguments, strict=True):
            if isinstance(argument, Tensor):
                buffer.copy_(argument, non_blocking=True)
        with _capture_lock:
            graph.replay()
        return result

    def _copy_to_device(self, arguments: tuple[Any, ...]) -> list[Any]:
        return [value.to(self._device, copy=True) if isinstance(value, Tensor) else value for value in arguments]

    def _run_and_capture(self, key: tuple[Any, ...], arguments: list[Any]) -> Result:
        """Capturing executes nothing, and needs the libraries to have run these shapes on its stream."""
        with _capture_lock:
            graph, stream = torch.cuda.CUDAGraph(), _get_capture_stream(self._device)
            torch.cuda.synchronize(self._device)
            with torch.cuda.stream(stream):
                result = self._function(*arguments)
            gc.disable()  # collecting another graph would invalidate the capture
            try:
                with torch.cuda.graph(graph, self._memory_pool, stream, "thread_local"):
                    self._captures[key] = Capture(graph, arguments, self._function(*arguments))
            finally:
                gc.enable()
            if len(self._captures) > MAX_CAPTURES:
                del self._captures[next(iter(self._captures))]
        return result
