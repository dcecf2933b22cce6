"""Stand-in back ends, for timing and testing the search without a network."""

import threading
import time
from typing import Any

import numpy as np

from miai.go.coordinates import MAX_MOVES, BoardSize
from miai.jit import Array, kernel
from miai.network import architectures
from miai.network.backends.interface import Backend, Batch, SynchronousBackend
from miai.network.features.groups import PLANE_MASK
from miai.network.storage import Network
from miai.play.engine import Engine
from miai.rollout.policy import FastPolicies

TABLE_ROWS = 4093  # a prime


@kernel
def look_up_outputs(inputs: Array, count: int, area: int, policies: Array, outcomes: Array, outputs: Array) -> None:
    for row in range(count):
        checksum = 0
        for index in range(0, area, 3):
            checksum += inputs[row].planes[index] & PLANE_MASK
        outputs[row].outcome[0] = outcomes[checksum % TABLE_ROWS]
        source, target = policies[checksum % TABLE_ROWS], outputs[row].policy
        for index in range(area + 1):
            target[index] = source[index]


class FreeBackend(SynchronousBackend):
    """Returns random outputs, about as sharp as a real network's, from a table indexed by a checksum of the planes."""

    name = "stand-in"

    def __init__(self, batch_size: int = 16) -> None:
        super().__init__()
        rng, self._batch_size = np.random.default_rng(0), batch_size
        self._policies = rng.normal(0, 3, (TABLE_ROWS, MAX_MOVES)).astype(np.float32)
        self._outcomes = rng.normal(0, 0.4, TABLE_ROWS)

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        return self._batch_size

    def evaluate_batch(self, batch: Batch, count: int) -> None:
        look_up_outputs(batch.inputs, count, batch.size.area, self._policies, self._outcomes, batch.outputs)


class SlowDevice(SynchronousBackend):
    """Takes `seconds` for any batch, one batch at a time, as a GPU does. Its outputs come from `source`."""

    name = "stand-in device"

    def __init__(self, source: Backend, seconds: float = 0.005, batch_size: int = 256) -> None:
        super().__init__()
        self._source, self._seconds, self._batch_size, self._lock = source, seconds, batch_size, threading.Lock()
        self.batch_sizes: list[int] = []

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        return self._batch_size

    def evaluate_batch(self, batch: Batch, count: int) -> None:
        batch.outputs[:count] = self._source.evaluate_inputs(batch.size, batch.inputs[:count])
        with self._lock:
            time.sleep(self._seconds)
            self.batch_sizes.append(count)


def create_stand_in_engine(backend: Backend, fast_policies: FastPolicies | None = None, **options: Any) -> Engine:
    """Return a seeded engine whose evaluations come from `backend`. `options` are `Engine`'s."""
    graph = architectures.build_residual(np.random.default_rng(0), blocks=1, channels=16)
    options = {"threads": 1, "seed": 0, **options}
    return Engine(Network(graph, fast_policies, {}), device=backend, **options)
