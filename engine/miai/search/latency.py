"""Estimate the duration of a batch on this machine, so that a search can stop before a deadline."""

from collections import deque
from statistics import median_low

SAMPLE_COUNT = 7
MAX_LATENCY_RATIO = 12  # of a full batch to a batch of one leaf, on any device


class BatchLatencyEstimator:
    """Uses medians, so that one stall does not shorten later searches."""

    def __init__(self) -> None:
        self._samples = deque([(0.0, 0.0)], SAMPLE_COUNT)  # seconds per batch, and per board point in the batch

    def add_sample(self, point_count: int, seconds: float) -> None:
        self._samples.append((seconds, seconds / point_count))

    def estimate_seconds(self, point_count: int) -> float:
        batch_seconds, point_seconds = map(median_low, zip(*self._samples.copy(), strict=True))
        return min(point_count * point_seconds, MAX_LATENCY_RATIO * batch_seconds)
