"""One search thread's loop body: collect a batch of leaves, submit it, play rollouts, and back up the results."""

import time
from collections import deque
from concurrent.futures import Future, wait
from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.backends.interface import Backend, Batch
from miai.network.evaluator import Evaluator
from miai.rollout.policy import FastPolicies
from miai.rollout.state import seed_playout
from miai.search.batches import back_up_evaluations, collect_leaves
from miai.search.latency import BatchLatencyEstimator
from miai.search.leaf import Leaf, Workspace
from miai.search.records import Tree
from miai.search.rollouts import apply_tree_policy, run_rollouts

# A root's visits for each descent in flight. A CPU gains little from large batches, and a device gains much.
VISITS_PER_LEAF_ON_CPU, VISITS_PER_LEAF_ON_DEVICE = 40, 4


class RootQueue(NamedTuple):
    """The active roots of one board size."""

    size: BoardSize
    slots: Array  # by descending priority
    top_count: int  # of roots with the highest priority
    batch_size: int


class PendingBatch(NamedTuple):
    batch: Batch
    buffer: Array  # of Leaf
    leaf_count: int
    future: Future[None] | None  # None if the leaves need only rollouts
    start_time: float


class SearchWorker:
    """The state of one thread. Python runs once per batch here, and the kernels release the GIL."""

    def __init__(
        self, tree: Tree, fast_policies: FastPolicies | None, latency: BatchLatencyEstimator, rng: np.random.Generator
    ) -> None:
        self.workspaces, self.evaluation_count = Workspace.array(1), 0
        seed_playout(self.workspaces[0].playout, rng)
        self._tree, self._fast_policies, self._latency = tree, fast_policies, latency
        self._pending: deque[PendingBatch] = deque()
        self._free_buffers: list[Array] = []
        self._step_count = 0

    def configure(self, evaluator: Evaluator, thread_count: int) -> None:
        self._backend: Backend = evaluator.backend
        batches_in_flight, workspace = self._backend.batches_in_flight, self.workspaces[0]
        workspace.feature_set, workspace.stream_count = evaluator.feature_set, thread_count * batches_in_flight
        workspace.visits_per_leaf = VISITS_PER_LEAF_ON_DEVICE if batches_in_flight > 1 else VISITS_PER_LEAF_ON_CPU

    def step(self, queues: list[RootQueue]) -> bool:
        """Submit a batch from the next of `queues`, and complete one if due. Returns False if there was no work."""
        self._step_count += 1
        has_progress = bool(queues) and self._submit_batch(queues[self._step_count % len(queues)])
        if self._pending and (not has_progress or len(self._pending) >= self._backend.batches_in_flight):
            self._complete_batch()
            return True
        return has_progress

    def drain(self) -> None:
        while self._pending:
            self._complete_batch()

    def discard_batches(self) -> None:
        """Drop the pending batches after an error, without backing them up."""
        wait([pending.future for pending in self._pending if pending.future])
        self._pending.clear()

    def _submit_batch(self, queue: RootQueue) -> bool:
        (size, slots, top_count, batch_size), tree, workspaces = queue, self._tree, self.workspaces
        buffer = self._free_buffers.pop() if self._free_buffers else None
        if buffer is None or len(buffer) != 2 * batch_size:
            buffer = Leaf.array(2 * batch_size)
        batch, start_time = self._backend.acquire_batch(size), time.monotonic()
        leaf_count, input_count, rollout_count, completed_count = collect_leaves(
            tree, slots, top_count, size.width, size.height, buffer, workspaces, batch.inputs
        )
        if not leaf_count:
            self._backend.release_batch(batch)
            self._free_buffers.append(buffer)
            return completed_count > 0
        tables = self._fast_policies.tables if rollout_count and self._fast_policies else None
        if tables:
            apply_tree_policy(tree, buffer[:leaf_count], tables, workspaces)
        future = self._backend.submit_batch(batch, input_count) if input_count else None
        self._pending.append(PendingBatch(batch, buffer, leaf_count, future, start_time))
        self.evaluation_count += input_count
        if tables:
            run_rollouts(tree, buffer[:leaf_count], tables, workspaces)
        return True

    def _complete_batch(self) -> None:
        batch, buffer, leaf_count, future, start_time = self._pending.popleft()
        if future:
            future.result()
            back_up_evaluations(self._tree, buffer[:leaf_count], self.workspaces, batch.outputs)
        self._latency.add_sample(leaf_count * batch.size.area, time.monotonic() - start_time)
        self._backend.release_batch(batch)
        self._free_buffers.append(buffer)
