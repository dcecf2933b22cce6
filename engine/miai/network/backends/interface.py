"""The interface between a search and a device: batch buffers that the back end owns."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array, view_as_bytes
from miai.network.evaluation import Outputs, allocate_outputs
from miai.network.features.inputs import Inputs

MAX_POOLED_SIZES = 8  # beyond this many board sizes, the pool frees its batches
COMPLETED: Future[None] = Future()
COMPLETED.set_result(None)


@dataclass(eq=False)
class Batch:
    """Buffers for positions of one board size. A back end may subclass it to attach its own workspace."""

    size: BoardSize
    inputs: Array  # Inputs records; the length is the batch's capacity
    outputs: Array  # as many records of the back end's `output_dtype`


class Backend(ABC):
    """Evaluates one graph. Every method is thread-safe; a batch belongs to one caller from acquisition to release."""

    name: str
    batches_in_flight = 1  # the number of batches that each search thread should keep submitted
    output_dtype: np.dtype[Any] = Outputs.dtype

    def __init__(self) -> None:
        self._free_batches: defaultdict[BoardSize, deque[Batch]] = defaultdict(deque)

    @abstractmethod
    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        """The most efficient `count` when `threads` threads submit. With `threads=1` it is the capacity."""

    @abstractmethod
    def submit_batch(self, batch: Batch, count: int) -> Future[None]:
        """Evaluate `batch.inputs[:count]` into `batch.outputs[:count]`, for `count` from 1 to the capacity.

        The caller must not touch the buffers until the future is done, and may then refill and resubmit them.
        It must not write to `batch.outputs`, which holds the defaults of the outputs that the graph lacks.
        """

    def allocate_batch(self, size: BoardSize) -> Batch:
        """Create a batch for the pool. Override it for pinned memory or a workspace."""
        capacity = self.get_batch_size(size)
        return Batch(size, Inputs.array(capacity), allocate_outputs(capacity, self.output_dtype))

    def acquire_batch(self, size: BoardSize) -> Batch:
        """Take a batch from the pool, or allocate one. Never blocks. The buffers may hold stale records."""
        try:
            return self._free_batches[size].pop()
        except IndexError:
            if len(self._free_batches) > MAX_POOLED_SIZES:
                self._free_batches.clear()
            return self.allocate_batch(size)

    def release_batch(self, batch: Batch) -> None:
        """Return a batch that is not in flight to the pool."""
        self._free_batches[batch.size].append(batch)

    def evaluate_inputs(self, size: BoardSize, inputs: Array) -> Array:
        """Evaluate any number of Inputs records, blocking, into a new array of `output_dtype`."""
        outputs, batch = np.empty(len(inputs), self.output_dtype), self.acquire_batch(size)
        for start in range(0, len(inputs), len(batch.inputs)):
            count = min(len(inputs) - start, len(batch.inputs))
            view_as_bytes(batch.inputs)[:count] = view_as_bytes(inputs)[start : start + count]
            self.submit_batch(batch, count).result()
            view_as_bytes(outputs)[start : start + count] = view_as_bytes(batch.outputs)[:count]
        self.release_batch(batch)
        return outputs


class SynchronousBackend(Backend):
    """A back end that evaluates in the calling thread."""

    @abstractmethod
    def evaluate_batch(self, batch: Batch, count: int) -> None:
        """Evaluate `batch.inputs[:count]` into `batch.outputs[:count]`."""

    def submit_batch(self, batch: Batch, count: int) -> Future[None]:
        self.evaluate_batch(batch, count)
        return COMPLETED
