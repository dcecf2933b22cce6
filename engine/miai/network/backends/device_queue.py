"""Merge the batches of many threads into the large batches that use a GPU efficiently."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from miai.go.coordinates import BoardSize
from miai.jit import view_as_bytes
from miai.network.backends.interface import Backend, Batch, SynchronousBackend

STREAM_COUNT = 2  # one batch is merged and transferred while the other is computed


class Request(NamedTuple):
    batch: Batch
    row_count: int
    future: Future[None]


class DeviceQueue(Backend):
    """Runs `device` on background threads. Waiting requests travel in the unused rows of the oldest one's batch."""

    batches_in_flight = 2

    def __init__(self, device: SynchronousBackend) -> None:
        super().__init__()
        self.name, self.output_dtype, self._device = device.name, device.output_dtype, device
        self._requests: deque[Request] = deque()
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1 if device.name == "mps" else STREAM_COUNT, "device")  # MPS has one stream

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        return max(self._device.get_batch_size(size) // max(threads // STREAM_COUNT, 1), 1)

    def allocate_batch(self, size: BoardSize) -> Batch:
        return self._device.allocate_batch(size)

    def submit_batch(self, batch: Batch, count: int) -> Future[None]:
        request = Request(batch, count, Future())
        self._requests.append(request)
        self._executor.submit(self._serve_requests)
        return request.future

    def _take_requests(self) -> list[Request]:
        """Remove the oldest request, and those after it that have its board size and fit in its batch."""
        with self._lock:
            if not self._requests:
                return []
            requests = [self._requests.popleft()]
            size, free_rows = requests[0].batch.size, len(requests[0].batch.inputs) - requests[0].row_count
            while self._requests and self._requests[0].batch.size == size and self._requests[0].row_count <= free_rows:
                requests.append(self._requests.popleft())
                free_rows -= requests[-1].row_count
        return requests

    def _serve_requests(self) -> None:
        if not (requests := self._take_requests()):
            return
        try:
            self._evaluate_merged(*requests)
        except Exception as error:
            for request in requests:
                request.future.set_exception(error)
        else:
            for request in requests:
                request.future.set_result(None)

    def _evaluate_merged(self, first: Request, *others: Request) -> None:
        inputs, outputs, end = view_as_bytes(first.batch.inputs), view_as_bytes(first.batch.outputs), first.row_count
        row_ranges = [slice(end, end := end + request.row_count) for request in others]
        for (batch, row_count, _), rows in zip(others, row_ranges, strict=True):
            inputs[rows] = view_as_bytes(batch.inputs)[:row_count]
        self._device.evaluate_batch(first.batch, end)
        for (batch, row_count, _), rows in zip(others, row_ranges, strict=True):
            view_as_bytes(batch.outputs)[:row_count] = outputs[rows]
