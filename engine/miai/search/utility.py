"""The utility that the search maximises: the outcome, mixed with rollouts by λ, plus a utility of the score."""

import math

from miai.jit import Array, kernel
from miai.search.records import OUTCOME, SCORE, SCORE_SQUARED, Edge
from miai.search.settings import Settings

STATIC_SCORE_SCALE, DYNAMIC_SCORE_SCALE = 2.0, 0.75  # in side lengths of the board


@kernel
def compute_score_value(score: float, variance: float, scale: float) -> float:
    """Approximate the mean of (2/π)·atan(x / scale), for a normal x with mean `score`."""
    return 2 / math.pi * math.atan(score / math.sqrt(scale * scale + 0.8 * variance))


@kernel
def compute_score_utility(settings: Settings, side_length: float, expected_score: float, values: Array) -> float:
    """Return Black's utility of the score distribution in `values`."""
    score = float(values[SCORE])
    variance = max(values[SCORE_SQUARED] - score * score, 0.0)
    static = compute_score_value(score * 1.0, variance, STATIC_SCORE_SCALE * side_length)
    dynamic = compute_score_value(score * 1.0 - expected_score, variance, DYNAMIC_SCORE_SCALE * side_length)
    return settings.static_score_weight * static + settings.dynamic_score_weight * dynamic


@kernel
def mix_outcomes(settings: Settings, value: float, rollout_sum: float, rollouts: int) -> float:
    """Return the paper's Q: the network's value and the mean rollout outcome, mixed by λ."""
    if rollouts == 0:
        return value
    return (1 - settings.rollout_weight) * value + settings.rollout_weight * rollout_sum / rollouts


@kernel
def compute_edge_outcome(settings: Settings, edge: Edge) -> float:
    """Return Black's Q for an edge that has a visit."""
    return mix_outcomes(settings, edge.values[OUTCOME] * 1.0, edge.rollout_sum * 1.0, edge.rollouts)
