"""The handle of a search that a scheduler runs."""

from collections.abc import Callable

import numpy as np

from miai.jit import Array
from miai.search.analysis import Analysis
from miai.search.handle import SearchHandle
from miai.search.jobs import SearchJob
from miai.search.request import SearchRequest
from miai.search.scheduler import SearchScheduler
from miai.search.snapshot import RootSnapshot, average_ownership, get_visit_margin, take_snapshot


class ScheduledSearch(SearchHandle):
    """Submits `request` to `scheduler`. It reads the tree while it is active, and a snapshot afterwards."""

    def __init__(self, scheduler: SearchScheduler, request: SearchRequest) -> None:
        super().__init__(request, None)
        self._scheduler, self._tree = scheduler, scheduler.tree
        self._job = SearchJob(
            request.positions, np.full(1, np.nan), request.options, request.size, self._store_snapshot,
            request.priority, request.seconds,
        )  # fmt: skip
        scheduler.add_job(self._job)

    @property
    def is_done(self) -> bool:
        return self._job.is_done

    def wait(self, should_continue: Callable[[SearchHandle], bool] | None = None) -> Analysis:
        is_cancelled = False

        def poll() -> bool:
            nonlocal is_cancelled
            with self._scheduler.lock:
                is_ready = self._get_ready_slot() is not None
            if should_continue and is_ready and not is_cancelled and not should_continue(self):
                is_cancelled = True
                self.cancel()
            return True

        try:
            self._scheduler.wait_for_jobs([self._job], poll if should_continue else lambda: True)
        finally:
            self.cancel()  # after an error, the search must not go on taking batches from later ones
        return self.get_analysis()

    def cancel(self) -> None:
        self._scheduler.cancel_job(self._job)

    @property
    def visits(self) -> int:
        with self._scheduler.lock:
            if (slot := self._get_ready_slot()) is not None:
                return int(self._tree.roots["visits"][slot])
        return super().visits

    @property
    def visit_margin(self) -> int:
        with self._scheduler.lock:
            return 0 if (slot := self._get_ready_slot()) is None else get_visit_margin(self._tree, slot)

    @property
    def expected_batch_seconds(self) -> float:
        with self._scheduler.lock:
            slot = self._get_ready_slot()
            return 0.0 if slot is None else self._scheduler.estimate_batch_seconds(slot, self._request.size)

    def _get_ready_slot(self) -> int | None:
        """The result is valid only while the caller holds the scheduler's lock."""
        slots = self._job.slots
        return slots[0] if slots and self._tree.roots["is_ready"][slots[0]] else None

    def _store_snapshot(self, slots: list[int]) -> None:
        self._final_snapshot = take_snapshot(self._tree, slots[0], self._request.size)

    def _get_snapshot(self) -> RootSnapshot:
        while True:
            with self._scheduler.lock:
                if self._final_snapshot is not None:
                    return self._final_snapshot
                if (slot := self._get_ready_slot()) is not None:
                    return take_snapshot(self._tree, slot, self._request.size)
            self._scheduler.wait_for_jobs([self._job], lambda: self._get_ready_slot() is None)

    def _get_ownership_moments(self, move: int) -> Array:
        snapshot = self._get_snapshot()
        for key in snapshot.moves["child_key"][snapshot.moves["move"] == move]:
            with self._scheduler.lock:
                return average_ownership(self._tree, key, self._request.options.tree_salt, snapshot.ownership_moments)
        return snapshot.ownership_moments
