"""Produce teacher labels in the background, ahead of the training steps that consume them."""

import threading
from collections import defaultdict, deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.evaluator import Evaluator
from miai.training.data.position_sampler import PositionSampler
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.games.student_games import LabellingTask, label_positions
from miai.training.learning.trainer import Trainer
from miai.training.recipe import Distillation

MIN_TASK_POSITIONS, MAX_TASK_POSITIONS = 96, 256
OPENINGS_PER_TASK = 8
PENDING_TASKS_PER_WORKER = 2
# The first labels stay in the buffer longest, so reuse rises from INITIAL_REUSE while this fraction of it fills.
INITIAL_REUSE, RAMP_FRACTION = 1.5, 0.2
MIN_RECORDED_POSITIONS = 100_000  # a size with fewer takes SPARSE_OWN_GAMES of its labels from the student's games
SPARSE_OWN_GAMES = 0.875


class LabelProducer:
    """Schedules labelling so that each label is sampled about `settings.reuse` times, per board size. Thread-safe."""

    def __init__(
        self, trainer: Trainer, buffer: ReplayBuffer, settings: Distillation, teacher: Evaluator, student: Evaluator
    ) -> None:
        self._trainer, self._buffer, self._settings, self._teacher = trainer, buffer, settings, teacher
        self._task_size = int(np.clip(settings.batch, MIN_TASK_POSITIONS, MAX_TASK_POSITIONS))
        self._worker_count, self._lock = trainer.run.workers.count, threading.Lock()
        self._executor = ThreadPoolExecutor(self._worker_count, "labeller")
        self._pending: deque[Future[None]] = deque()
        self._idle_games: dict[BoardSize, deque[Array]] = defaultdict(deque)
        self._lead_errors: dict[BoardSize, list[float]] = defaultdict(list)
        self.set_student(student)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def set_student(self, student: Evaluator) -> None:
        """Choose the network that plays the games and whose errors decide which labels are repeated."""
        self._job = partial(label_positions, self._teacher, student)

    def take_lead_errors(self) -> dict[BoardSize, float]:
        """The student's mean lead error in its own games since the last call, before it has trained on them."""
        errors, self._lead_errors = self._lead_errors, defaultdict(list)
        return {size: float(np.mean(values)) for size, values in list(errors.items()) if values}

    def sample_batch(self, size: BoardSize, rng: np.random.Generator) -> Array:
        counts, batch_size = self._trainer.counts, self._trainer.get_batch_size(size)
        credit_key, reuse = f"credit {size.width}x{size.height}", self._settings.reuse
        ramp = [0, RAMP_FRACTION * self._buffer.capacity], [min(reuse, INITIAL_REUSE), reuse]
        with self._lock:
            counts[credit_key] -= batch_size
            while counts[credit_key] < 0:
                counts[credit_key] += int(np.ceil(self._task_size * np.interp(len(self._buffer), *ramp)))
                self._pending.append(self._executor.submit(self._run_task, size, *rng.spawn(1)))
            max_pending = PENDING_TASKS_PER_WORKER * self._worker_count
            while self._pending and (self._pending[0].done() or len(self._pending) > max_pending):
                self._pending.popleft().result()
        while not len(examples := self._buffer.sample(batch_size, size, rng)):
            self._run_task(size, rng)
        return examples

    def _run_task(self, size: BoardSize, rng: np.random.Generator) -> None:
        run = self._trainer.run
        sampler = PositionSampler(run.dataset, run.fast_policies.tables, rng)
        is_sparse = run.dataset.select_games(size)[1][-1:].sum() < MIN_RECORDED_POSITIONS
        own_fraction = max(self._settings.own_games, SPARSE_OWN_GAMES * is_sparse)
        game_count = int(np.clip(own_fraction * self._task_size, 1, self._task_size - 1))
        try:
            games = self._idle_games[size].popleft()
        except IndexError:
            games = sampler.sample_positions(game_count, size)
        recorded = sampler.sample_positions(self._task_size - game_count, size)
        task = LabellingTask(games, recorded, sampler.sample_openings(OPENINGS_PER_TASK, size))
        (result,) = run.workers.map(self._job, [task], [rng])
        self._idle_games[size].append(result.games)
        self._lead_errors[size].append(result.lead_errors.mean())
        self._buffer.add(result.examples)
        self._trainer.counts["labels"] = self._buffer.count
