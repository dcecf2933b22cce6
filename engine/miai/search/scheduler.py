"""AlphaGo's asynchronous search, for any number of roots at once.

Every thread repeats three steps (`worker.py`, `batches.py`):

1. descend from the active roots (`descent.py`, `selection.py`), leaving virtual losses, until a batch is full;
2. submit the batch to the network, and play rollouts while it is evaluated (`rollouts.py`);
3. expand the leaves (`expansion.py`) and back up their values (`backup.py`).

Like an event loop, the scheduler runs only while a thread waits for it. That thread is the first worker, and the only
one that starts and retires jobs, prunes the tree and calls back. With one thread, a seed reproduces every result.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.evaluator import Evaluator, get_board_size
from miai.rollout.policy import FastPolicies
from miai.search.batches import get_leaves_per_batch
from miai.search.jobs import JobTable, SearchJob
from miai.search.latency import BatchLatencyEstimator
from miai.search.pruning import prune
from miai.search.records import DEFAULT_MEMORY, clear_tree, create_tree
from miai.search.request import create_root_options
from miai.search.settings import Settings
from miai.search.worker import RootQueue, SearchWorker

POLL_SECONDS = 0.002
JOBS_PER_ROOT_POOL = 4  # `search_positions` splits its positions, so that slots are refilled while others search


class SearchScheduler:
    """Thread-safe. `memory` limits the tree and the evaluation cache together, in MB.

    Rollouts need `fast_policies`: without them, `rollout_weight` is ignored.
    """

    def __init__(
        self, evaluator: Evaluator, fast_policies: FastPolicies | None = None, *, threads: int = 1,
        memory: float = DEFAULT_MEMORY, rng: np.random.Generator | None = None,
    ) -> None:  # fmt: skip
        self.evaluator, self.tree, self.latency = evaluator, create_tree(memory), BatchLatencyEstimator()
        self.lock = threading.RLock()  # guards the jobs, and keeps node indices valid
        self._has_rollouts, self._jobs = fast_policies is not None, JobTable(self.tree)
        generators = np.random.default_rng(rng).spawn(threads)
        self._workers = [SearchWorker(self.tree, fast_policies, self.latency, generator) for generator in generators]
        self._executor = ThreadPoolExecutor(threads, "search")
        self._queues: list[RootQueue] = []
        self._driver_lock, self._driver_id = threading.Lock(), 0
        self._progress, self._idle_workers = threading.Condition(threading.Lock()), set[SearchWorker]()
        self._is_stopping = self._needs_clearing = False

    @property
    def evaluation_count(self) -> int:
        return sum(worker.evaluation_count for worker in self._workers)

    def search_positions(
        self, positions: Array, settings: Settings, visits: int, expected_scores: Array | float = np.nan
    ) -> tuple[Array, Array]:
        """Search `positions` of one size until each has `visits`. Returns Black's mean outcomes and utilities.

        `expected_scores` are Black's, and centre the score utility. By default they are the positions' own scores.
        """
        outcomes, utilities = np.zeros((2, len(positions)))
        scores = np.broadcast_to(expected_scores, len(positions)).astype(np.float64)
        size, options = get_board_size(positions["board"]), create_root_options(settings, visits)
        self.evaluator.check_size(size)

        def store_results(rows: slice, slots: list[int]) -> None:
            outcomes[rows], utilities[rows] = self.tree.roots["outcome"][slots], self.tree.roots["utility"][slots]

        job_size = max(len(self.tree.roots) // JOBS_PER_ROOT_POOL, 1)
        slices = [slice(start, start + job_size) for start in range(0, len(positions), job_size)]
        jobs = [
            SearchJob(positions[rows], scores[rows], options, size, partial(store_results, rows)) for rows in slices
        ]
        for job in jobs:
            self.add_job(job)
        self.wait_for_jobs(jobs)
        return outcomes, utilities

    def add_job(self, job: SearchJob) -> None:
        job.options.settings.rollout_weight *= self._has_rollouts  # type: ignore[misc]
        with self.lock:
            self._jobs.add(job)

    def cancel_job(self, job: SearchJob) -> None:
        with self.lock:
            self._jobs.cancel(job)

    def wait_for_jobs(self, jobs: list[SearchJob], should_continue: Callable[[], bool] = lambda: True) -> None:
        """Run until all `jobs` are done or `should_continue` returns False. Raises the error that failed a job."""
        unfinished_jobs = list(jobs)

        def is_waiting() -> bool:
            while unfinished_jobs and unfinished_jobs[-1].is_done:
                unfinished_jobs.pop()
            return bool(unfinished_jobs) and should_continue()

        self.run(is_waiting)
        for job in jobs:
            if job.error:
                raise job.error

    def run(self, should_continue: Callable[[], bool]) -> None:
        """Advance all searches until none is left or `should_continue`, called between batches, returns False.

        An error in any thread, including one in `should_continue`, ends all searches and discards the tree.
        """
        while len(self._jobs) and should_continue():
            if self._driver_id == threading.get_ident():
                raise RuntimeError("should_continue must not wait for a search")
            if self._driver_lock.acquire(timeout=POLL_SECONDS):
                try:
                    self._driver_id = threading.get_ident()
                    while self._drive(should_continue):
                        pass
                    return
                finally:
                    self._driver_id = 0
                    self._driver_lock.release()

    def clear(self) -> None:
        """Discard the tree and the cached evaluations before the next batch. Active searches start again."""
        self._needs_clearing = True

    def estimate_batch_seconds(self, slot: int, size: BoardSize) -> float:
        leaf_count = get_leaves_per_batch(self.tree.roots, slot, self._workers[0].workspaces)
        return self.latency.estimate_seconds(min(leaf_count, self._get_batch_size(size)) * size.area)

    def _get_batch_size(self, size: BoardSize) -> int:
        return self.evaluator.backend.get_batch_size(size, len(self._workers))

    def _update_jobs(self) -> None:
        if self._jobs.needs_update():
            with self.lock:
                self._queues = [
                    RootQueue(size, np.array(slots, np.int64), top_count, self._get_batch_size(size))
                    for size, (slots, top_count) in self._jobs.update().items()
                ]

    def _needs_memory(self) -> bool:
        return self._needs_clearing or self.tree.state["is_full"]  # type: ignore[index]

    def _drive(self, should_continue: Callable[[], bool]) -> bool:
        """Search with all threads, and return with nothing in flight: True if only to prune or clear the tree."""
        worker, helpers = self._workers[0], list[Future[None]]()
        try:
            with self.lock:
                if self._needs_clearing:
                    self._needs_clearing = False
                    clear_tree(self.tree)
                elif self._needs_memory():
                    prune(self.tree)
            self._is_stopping, is_waiting = False, True
            self._update_jobs()
            worker.configure(self.evaluator, len(self._workers))
            while is_waiting and not self._is_stopping and not self._needs_memory():
                self._step(worker)
                self._update_jobs()
                is_waiting = bool(len(self._jobs)) and should_continue()
                if is_waiting and not helpers:
                    helpers = [self._executor.submit(self._run_helper, helper) for helper in self._workers[1:]]
            self._stop_helpers()
            worker.drain()
            for helper in helpers:
                helper.result()
            self._update_jobs()
            return is_waiting
        except BaseException as error:
            self._stop_helpers()
            wait(helpers)
            for stopped_worker in self._workers:
                stopped_worker.discard_batches()
            with self.lock:
                self._jobs.fail_all(error)
                self.clear()  # virtual losses and unevaluated nodes remain
            raise

    def _run_helper(self, worker: SearchWorker) -> None:
        try:
            worker.configure(self.evaluator, len(self._workers))
            while not self._is_stopping:
                self._step(worker)
            worker.drain()
        finally:
            self._is_stopping = True

    def _stop_helpers(self) -> None:
        self._is_stopping = True
        with self._progress:
            self._progress.notify_all()

    def _step(self, worker: SearchWorker) -> None:
        """Process one batch, or sleep until another thread has."""
        if worker.step(self._queues):
            if self._idle_workers:
                with self._progress:
                    self._progress.notify_all()
        elif worker is not self._workers[0] or not (self._jobs.needs_update() or self._needs_memory()):
            with self._progress:
                if not self._is_stopping:
                    self._idle_workers.add(worker)
                    self._progress.wait(POLL_SECONDS)
                    self._idle_workers.discard(worker)
