"""Recycled memory for large CPU tensors. malloc returns freed blocks to the system, so each use would fault again."""

import math
import threading
import weakref
from collections import defaultdict

import torch
from torch import Tensor

from miai.jit import Array
from miai.network.backends.cpu.instruction import allocate_aligned


class TensorPool(threading.local):
    """Each thread has its own buffers, and reuses the most recently freed one, which is the likeliest to be cached."""

    def __init__(self) -> None:
        self._free_buffers: dict[int, list[Array]] = defaultdict(list)  # by capacity, a power of two

    def allocate(self, *shape: int) -> Tensor:
        """An uninitialised float32 tensor, whose memory returns to the pool when its last view is freed."""
        size = math.prod(shape)
        free_buffers = self._free_buffers[capacity := 1 << size.bit_length()]
        buffer = free_buffers.pop() if free_buffers else allocate_aligned(capacity)
        array = buffer[:size].reshape(shape)
        weakref.finalize(array, free_buffers.append, buffer)
        return torch.from_numpy(array)
