"""Training under `torchrun`. Rank 0 runs the stages; the other ranks only compute gradients for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from miai.jit import Array
from miai.network.graph import Graph
from miai.training.learning.learner import Learner, MetricTensors
from miai.training.recipe import Learning

TIMEOUT = timedelta(days=365)  # the other ranks wait while rank 0 generates games


class DistributedLearner(Learner):
    def __init__(self, graph: Graph, settings: Learning, device: str, threads: int) -> None:
        super().__init__(graph, settings, device, threads)
        _scatter([(graph, settings)] * distributed.get_world_size())

    def compute_gradient(self, examples: Array, batch_size: int, rate_fraction: Tensor) -> tuple[MetricTensors, Tensor]:
        parts = np.array_split(examples, distributed.get_world_size())
        return _reduce_gradient(self, *_scatter([(part, batch_size, rate_fraction.cpu()) for part in parts]))


def create_learner(graph: Graph, settings: Learning, device: str, threads: int) -> Learner:
    return (DistributedLearner if distributed.is_available() and distributed.is_initialized() else Learner)(
        graph, settings, device, threads
    )


@contextmanager
def join_process_group(device: str, threads: int) -> Iterator[bool]:
    """Yield whether this process runs the stages. On other ranks, it yields after training has ended."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield True
        return
    if device == "cuda":
        torch.cuda.set_device(distributed.get_node_local_rank())
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device == "cuda" else "gloo", timeout=TIMEOUT)
    if is_primary := distributed.get_rank() == 0:
        yield is_primary
        _scatter([None] * distributed.get_world_size())
    else:
        _serve_gradients(device, threads)
        yield is_primary
    distributed.destroy_process_group()


def _serve_gradients(device: str, threads: int) -> None:
    while message := _scatter():
        if isinstance(message[0], Graph):
            learner = Learner(message[0], message[1], device, threads)
        else:
            _reduce_gradient(learner, *message)


def _scatter(messages: list[Any] | None = None) -> Any:
    """Rank 0 passes one message per rank; every rank returns its own."""
    own = [None]
    distributed.scatter_object_list(own, messages)
    return own[0]


def _reduce_gradient(
    learner: Learner, part: Array, batch_size: int, rate_fraction: Tensor
) -> tuple[MetricTensors, Tensor]:
    weights = learner.optimiser.weights
    distributed.broadcast(weights, 0)
    metrics, total = (
        Learner.compute_gradient(learner, part, batch_size, rate_fraction) if len(part) else ({}, weights * 0)
    )
    distributed.reduce(total, 0)
    return metrics, total
