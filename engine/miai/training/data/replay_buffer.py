"""A ring buffer of the latest training examples, stored in a file."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array, take_records, view_as_bytes
from miai.training.data.examples import Example, apply_random_symmetry

CANDIDATES_PER_SAMPLE = 16  # random slots tried before scanning the buffer for examples of a rare board size


class ReplayBuffer:
    """Thread-safe. `count` is the number of examples ever added, which a resumed run passes back in."""

    def __init__(self, path: Path, capacity: int, count: int = 0, dtype: np.dtype[Any] = Example.dtype) -> None:
        self._file, self.capacity = path.open("r+b" if path.exists() else "w+b"), capacity
        self.count = count if path.stat().st_size >= min(count, capacity) * dtype.itemsize else 0
        self._file.truncate(capacity * dtype.itemsize)
        # Read-only: on a full disk, a write through the mapping would raise SIGBUS instead of OSError.
        self._stored, self._lock = np.asarray(np.memmap(self._file, dtype, "r")), threading.Lock()
        self._size_codes = np.zeros(capacity, np.int16)
        stored = self._stored[: len(self)]
        self._size_codes[: len(self)] = _encode_size(stored["width"], stored["height"])

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    def add(self, examples: Array) -> None:
        with self._lock:
            while len(examples):
                slot = self.count % self.capacity
                part, examples = np.split(examples, [self.capacity - slot])
                self._file.seek(slot * part.itemsize)
                self._file.write(view_as_bytes(part).data)
                self._size_codes[slot : slot + len(part)] = _encode_size(part["width"], part["height"])
                self.count += len(part)
            self._file.flush()

    def read(self, slots: Array) -> Array:
        return take_records(self._stored, slots)

    def find_slots(self, size: BoardSize) -> Array:
        return np.flatnonzero(self._size_codes[: len(self)] == _encode_size(*size))

    def sample(self, count: int, size: BoardSize, rng: np.random.Generator) -> Array:
        """Sample `count` examples of `size` with replacement, under random symmetries; none if there are none."""
        with self._lock:
            slots = rng.integers(max(len(self), 1), size=CANDIDATES_PER_SAMPLE * count)
            slots = slots[self._size_codes[slots] == _encode_size(*size)][:count]
            if len(slots) < count and len(slots := self.find_slots(size)):
                slots = rng.choice(slots, count)
            examples = self.read(slots)
        return apply_random_symmetry(examples, rng) if len(examples) else examples


def _encode_size(width: Any, height: Any) -> Any:
    return np.int16(256) * width + height
