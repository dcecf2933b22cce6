"""Win rates, Elo ratings and the sequential test. A draw counts as half a win.

A *histogram* counts independent samples by score, from 0 to 1 in equal steps. It has five bins for pairs of
games with one opening (the pentanomial model), and three for single games.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from miai.jit import Array

Z_95 = 1.96
ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_DRAWS = 0.5  # between every two engines, so that winning every game gives a finite rating
PRIOR_COUNT = 1e-3  # in every bin of a histogram, so that every mean score is possible
INTERVAL_PRIOR_COUNT = 0.1  # likewise, so that an interval from few samples still has 95% coverage
MAX_ELO = 2000.0
SPRT_ERROR_RATE = 0.05
SPRT_BOUND = math.log((1 - SPRT_ERROR_RATE) / SPRT_ERROR_RATE)
NEWTON_STEPS = 100
BISECTION_STEPS = 40


def compute_win_rate_interval(win_count: float, game_count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval."""
    centre, total = win_count + Z_95**2 / 2, game_count + Z_95**2
    half_width = Z_95 * math.sqrt(win_count * (game_count - win_count) / game_count + Z_95**2 / 4)
    return max((centre - half_width) / total, 0), (centre + half_width) / total


def compute_elo_ratings(wins: Array) -> tuple[Array, Array]:
    """From [winner, loser] counts, return maximum-likelihood ratings, with the last at 0, and their 95% margins."""
    wins = wins + PRIOR_DRAWS / 2 * (1 - np.eye(len(wins)))
    games, strengths = wins + wins.T, np.zeros(len(wins))
    for _ in range(NEWTON_STEPS):
        expected = 1 / (1 + np.exp(strengths[None] - strengths[:, None]))
        curvature = games * expected * (1 - expected)
        covariance = np.linalg.inv((np.diag(curvature.sum(1)) - curvature)[:-1, :-1])
        strengths[:-1] += (covariance @ (wins - games * expected).sum(1)[:-1]).clip(-1, 1)
    return ELO_PER_LOGIT * strengths, ELO_PER_LOGIT * Z_95 * np.sqrt(np.append(covariance.diagonal(), 0))


def compute_expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


def _find_root(function: Callable[[float], float], positive_end: float, negative_end: float) -> float:
    for _ in range(BISECTION_STEPS):
        middle = (positive_end + negative_end) / 2
        positive_end, negative_end = (middle, negative_end) if function(middle) > 0 else (positive_end, middle)
    return middle


def _compute_log_likelihood(histogram: Sequence[float], elo: float) -> float:
    """The log-likelihood of the likeliest distribution whose mean score is that of `elo`, less its overall maximum.

    That distribution weights each bin by count / (1 + multiplier * deviation), with one Lagrange multiplier.
    """
    mean = compute_expected_score(elo)
    bins = [(count + PRIOR_COUNT, index / (len(histogram) - 1) - mean) for index, count in enumerate(histogram)]

    def compute_slope(multiplier: float) -> float:
        return sum(count * deviation / (1 + multiplier * deviation) for count, deviation in bins)

    multiplier = _find_root(compute_slope, -1 / (1 - mean), 1 / mean)
    return -sum(count * math.log1p(multiplier * deviation) for count, deviation in bins)


def estimate_elo(histogram: Sequence[int]) -> tuple[float, float, float]:
    """Return the Elo lead and the ends of its 95% likelihood-ratio interval, all within ±MAX_ELO."""
    counts = [count + INTERVAL_PRIOR_COUNT for count in histogram]
    mean = float(np.average(np.linspace(0, 1, len(counts)), weights=counts))
    elo = _find_root(lambda lead: mean - compute_expected_score(lead), -MAX_ELO, MAX_ELO)
    low, high = (
        _find_root(lambda lead: _compute_log_likelihood(counts, lead) + Z_95**2 / 2, elo, limit)
        for limit in (-MAX_ELO, MAX_ELO)
    )
    return elo, low, high


class Sprt:
    """A generalised sequential probability ratio test between two Elo leads."""

    def __init__(self, low_elo: float, high_elo: float, games_per_sample: int) -> None:
        self.low_elo, self.high_elo = low_elo, high_elo
        self.trace: list[float] = []  # the log-likelihood ratio after each sample
        self._histogram = [0] * (2 * games_per_sample + 1)

    @property
    def accepted_elo(self) -> float | None:
        if not self.trace or abs(self.trace[-1]) <= SPRT_BOUND:
            return None
        return self.high_elo if self.trace[-1] > 0 else self.low_elo

    def add_sample(self, win_count: float) -> None:
        self._histogram[round(2 * win_count)] += 1
        low, high = (_compute_log_likelihood(self._histogram, elo) for elo in (self.low_elo, self.high_elo))
        self.trace.append(high - low)
