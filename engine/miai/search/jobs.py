"""Assign submitted searches to root slots, order them by priority, and retire them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.search.records import RootOptions, Tree
from miai.search.roots import activate_roots


@dataclass(eq=False)
class SearchJob:
    """Searches of one or more `positions` of one size, with the same options."""

    positions: Array
    expected_scores: Array  # Black's; NaN derives one from the position's evaluation
    options: RootOptions
    size: BoardSize
    on_finish: Callable[[list[int]], None]  # reads the results from the root slots, before they are reused
    priority: float = 0
    seconds: float = math.inf
    deadline: float = math.inf  # set on activation
    slots: list[int] = field(default_factory=list)  # empty unless it is active
    is_done: bool = False
    error: BaseException | None = None


class JobTable:
    """Not thread-safe: the scheduler calls it under its lock."""

    def __init__(self, tree: Tree) -> None:
        self._roots, self._state = tree.roots, tree.state
        self._is_active = tree.roots["is_active"]
        self._free_slots = list(range(len(tree.roots)))
        self._jobs: list[SearchJob] = []
        self._has_changed, self._finished_count, self._next_deadline = False, 0, math.inf

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: SearchJob) -> None:
        self._jobs.append(job)
        self._has_changed = True

    def cancel(self, job: SearchJob) -> None:
        """End `job` as soon as its roots are evaluated and no descent is in flight."""
        if job.is_done:
            return
        job.options.visit_limit = self._roots["options"]["visit_limit"][job.slots] = 1
        job.priority = job.seconds = job.deadline = math.inf
        self._has_changed = True

    def needs_update(self) -> bool:
        """Cheap enough to call for every batch, and safe without the lock."""
        return (
            self._has_changed
            or self._state["finished_count"] != self._finished_count  # type: ignore[index]
            or (self._next_deadline < math.inf and time.monotonic() >= self._next_deadline)
        )

    def update(self) -> dict[BoardSize, tuple[list[int], int]]:
        """Retire finished jobs, cancel expired ones and activate waiting ones.

        Returns, for each board size with a job of the highest priority, its slots and how many have that priority.
        """
        self._finished_count, is_active = int(self._state.finished_count), self._is_active.tolist()
        now = time.monotonic() if self._next_deadline < math.inf else -math.inf
        for job in self._jobs:
            if job.slots and not any(map(is_active.__getitem__, job.slots)):
                job.on_finish(job.slots)
                self._retire(job)
            elif now >= job.deadline:
                self.cancel(job)
        self._jobs = sorted((job for job in self._jobs if not job.is_done), key=lambda job: -job.priority)
        for job in self._jobs:
            if not job.slots and len(job.positions) <= len(self._free_slots):
                self._activate(job)
        self._has_changed, self._next_deadline = False, min((job.deadline for job in self._jobs), default=math.inf)

        active_jobs = [job for job in self._jobs if job.slots]
        queues: dict[BoardSize, tuple[list[int], int]] = {}
        for job in active_jobs:
            is_top = job.priority == active_jobs[0].priority
            if is_top or job.size in queues:
                slots, top_count = queues.get(job.size, ([], 0))
                slots += job.slots
                queues[job.size] = slots, top_count + is_top * len(job.slots)
        return queues

    def fail_all(self, error: BaseException) -> None:
        """No thread may be searching."""
        for job in self._jobs:
            if not job.is_done:
                self._is_active[job.slots], self._roots["in_flight"][job.slots], job.error = False, 0, error
                self._retire(job)
        self._jobs, self._has_changed = [], True

    def _activate(self, job: SearchJob) -> None:
        self._free_slots.sort()  # low slots first, so that unused ones are never committed
        slots, self._free_slots = self._free_slots[: len(job.positions)], self._free_slots[len(job.positions) :]
        activate_roots(self._roots, np.array(slots, np.int64), job.positions, job.expected_scores, job.options)
        job.slots, job.deadline = slots, time.monotonic() + job.seconds

    def _retire(self, job: SearchJob) -> None:
        self._free_slots += job.slots
        job.slots, job.is_done = [], True
