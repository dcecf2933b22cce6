"""The training loop of one stage: budget, learning-rate schedule, logging and checkpoints."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from miai.go.coordinates import BoardSize
from miai.network.graph import Graph
from miai.training.distributed.data_parallel import create_learner
from miai.training.learning.checkpoint import StageProgress, restore_checkpoint, save_checkpoint
from miai.training.learning.learner import Metrics, MetricTensors, average_metrics
from miai.training.recipe import Learning
from miai.training.run import Run

MAX_CHECKPOINT_INTERVAL = 30.0  # seconds
MIN_CHECKPOINT_COUNT = 4  # per stage
MIN_LOG_COUNT, MAX_LOG_COUNT = 6, 16  # per stage
MAX_EVALUATION_FRACTION = 0.1  # of the budget, if MIN_LOG_COUNT allows
WARM_UP_STEPS = 50
DECAY_FRACTION = 0.7  # the learning rate falls linearly to 0 over this last fraction of the budget
MAX_BATCH_SCALE = 2
PREFETCHED_BATCH_COUNT = 16


class Trainer:
    """Resumes from the stage's checkpoint if there is one. `counts` holds a stage's counters, and is checkpointed."""

    def __init__(self, run: Run, stage: str, graph: Graph, settings: Learning) -> None:
        self.run, self.stage, self.settings = run, stage, settings
        self.learner = create_learner(graph, settings, run.device, run.threads)
        self.counts: Counter[str] = Counter()
        self.budget = run.create_budget(stage, 60 * settings.minutes * run.time_scale)
        self._unlogged_metrics: list[MetricTensors] = []
        self._has_stepped = False
        self._checkpoint_path = run.get_checkpoint_path(stage)
        if self._checkpoint_path.exists():
            self.budget.elapsed_seconds, self.counts = restore_checkpoint(self._checkpoint_path, self.learner)
        self.rng = run.create_rng(stage, self.counts["steps"])
        self._show_progress = run.add_progress_bar(stage)

    def get_batch_size(self, size: BoardSize) -> int:
        """`settings.batch` on the recipe's largest board, scaled up for smaller boards."""
        max_area = max(run_size.area for run_size in self.run.sizes)
        return int(self.settings.batch * min(max(max_area / size.area, 1), MAX_BATCH_SCALE))

    def iterate_until_done(self, evaluate: Callable[[], Metrics], end_fraction: float = 1.0) -> Iterator[None]:
        """Yield until `end_fraction` of the budget is consumed, logging and checkpointing between iterations.

        An iteration that overruns `end_fraction` takes nothing from the rest of the budget.
        """
        budget, total_seconds = self.budget, self.budget.total_seconds
        log_time = checkpoint_time = budget.elapsed_seconds
        log_interval = total_seconds / MAX_LOG_COUNT
        budget.reset_clock()
        while budget.progress < end_fraction:
            yield
            budget.update(1)
            is_done = budget.progress >= end_fraction
            if is_done or budget.elapsed_seconds - log_time >= log_interval:
                self._log_metrics(evaluate())
                log_time, evaluation_seconds = budget.elapsed_seconds, 0.0 if is_done else budget.update(0)
                log_interval = np.clip(
                    evaluation_seconds / MAX_EVALUATION_FRACTION,
                    total_seconds / MAX_LOG_COUNT,
                    total_seconds / MIN_LOG_COUNT,
                )
            budget.elapsed_seconds = min(budget.elapsed_seconds, end_fraction * total_seconds)
            self._show_progress(budget.progress)
            checkpoint_interval = min(MAX_CHECKPOINT_INTERVAL, total_seconds / MIN_CHECKPOINT_COUNT)
            if budget.elapsed_seconds - checkpoint_time >= checkpoint_interval:
                checkpoint_time = budget.elapsed_seconds
                save_checkpoint(self._checkpoint_path, self.learner, StageProgress(checkpoint_time, self.counts.copy()))
            if is_done:
                return

    @contextmanager
    def prefetch_batches[Batch](
        self, create_batch: Callable[[np.random.Generator], Batch], threads: int = 1
    ) -> Iterator[Iterator[Batch]]:
        """An endless iterator of batches, which `threads` background threads create ahead of use."""
        pool = ThreadPoolExecutor(threads, "loader")
        futures = deque(pool.submit(create_batch, rng) for rng in self.rng.spawn(PREFETCHED_BATCH_COUNT))

        def iterate_batches() -> Iterator[Batch]:
            while True:
                futures.append(pool.submit(create_batch, *self.rng.spawn(1)))
                yield futures.popleft().result()

        try:
            yield iterate_batches()
        finally:
            pool.shutdown(cancel_futures=True)

    def step(self, batch: Any, training_fraction: float = 1.0) -> None:
        """Pass `batch`, which must have a length, to the learner at the scheduled learning rate.

        `training_fraction` is the last fraction of the budget, in which the stage takes all of its steps.
        """
        self.counts.update(steps=1, samples=len(batch))
        decay = (1 - self.budget.progress) / (DECAY_FRACTION * training_fraction)
        self._unlogged_metrics.append(self.learner.step(batch, min(self.counts["steps"] / WARM_UP_STEPS, 1, decay)))
        if not self._has_stepped:  # the first step includes compilation, which can take minutes on a GPU
            self._has_stepped = True
            self.budget.reset_clock()

    def evaluate(self, test_sets: dict[BoardSize, Any]) -> Metrics:
        return {
            f"held-out {name} {size.width}x{size.height}": value
            for size, examples in test_sets.items()
            for name, value in self.learner.test(examples).items()
        }

    def get_graph(self) -> Graph:
        """The graph with a copy of the current weights."""
        return self.learner.module.to_graph()

    def _log_metrics(self, evaluation: Metrics) -> None:
        training = average_metrics(self._unlogged_metrics) if self._unlogged_metrics else {}
        progress = {"minutes": self.budget.elapsed_seconds / 60, "samples": self.counts["samples"]}
        self.run.log_metrics(self.stage, progress | training | evaluation)
        self._unlogged_metrics = []
