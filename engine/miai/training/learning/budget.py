"""The length of a training stage. The learning-rate schedule, the log and the checkpoints all follow it."""

import time


class TrainingBudget:
    """A budget of wall-clock seconds."""

    def __init__(self, total_seconds: float) -> None:
        self.total_seconds, self.elapsed_seconds = total_seconds, 0.0
        self.reset_clock()

    @property
    def progress(self) -> float:
        """The consumed fraction, from 0 to 1. Rounded, so that accumulated floating-point error adds no iteration."""
        return min(round(self.elapsed_seconds / self.total_seconds, 9), 1.0)

    def reset_clock(self) -> None:
        """Exclude the time since the last `update` from the budget."""
        self._update_time = time.monotonic()

    def update(self, iteration_count: int) -> float:
        """Charge the work since the last call, which was `iteration_count` iterations. Returns the seconds charged."""
        seconds = self._compute_cost(iteration_count)
        self.elapsed_seconds += seconds
        self.reset_clock()
        return seconds

    def _compute_cost(self, iteration_count: int) -> float:
        return time.monotonic() - self._update_time


class StepBudget(TrainingBudget):
    """A budget of `step_count` iterations of the stage's loop, for results that do not depend on machine load."""

    def __init__(self, total_seconds: float, step_count: int) -> None:
        super().__init__(total_seconds)
        self._seconds_per_step = total_seconds / step_count

    def _compute_cost(self, iteration_count: int) -> float:
        return iteration_count * self._seconds_per_step
