"""The two fast policies: their stored weights, and the lookup tables that kernels use."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BLACK, PASS, POINTS, WHITE
from miai.jit import Array, Record, field, kernel
from miai.rollout import patterns
from miai.rollout.features import (
    FIRST_PATTERN,
    MAX_POINT_FEATURES,
    get_3x3_key,
    list_point_features,
    list_response_features,
)
from miai.rollout.state import Playout

UNIT_WEIGHT = 4096  # the sampling weight of a 3x3 pattern whose logit is 0
MAX_LOGIT = 12.0
EXCLUDED_LOGIT = -12.0  # the tree policy's logit for a pass or for filling an eye


class Tables(NamedTuple):
    dictionary: Array  # int64: see `patterns.find_pattern`
    weights_3x3: Array  # int32 [3x3 pattern, colour - 1]
    factors: Array  # float32 by feature: exp(rollout weight)
    tree_weights: Array  # float32 by feature


class Logits(Record):
    by_point: Array = field(np.float32, POINTS)
    features: Array = field(np.int64, MAX_POINT_FEATURES)


@dataclass
class FastPolicies:
    keys: Array  # the known patterns, in canonical form
    rollout_weights: Array  # by feature
    tree_weights: Array

    def __post_init__(self) -> None:
        if not len(self.rollout_weights) == len(self.tree_weights) == compute_feature_offsets(self.keys)[-1]:
            raise ValueError("the lengths of rollout_weights and tree_weights do not match the pattern keys")

    @classmethod
    def untrained(cls, keys: Array) -> "FastPolicies":
        return cls(keys, *np.zeros((2, compute_feature_offsets(keys)[-1]), np.float32))

    @cached_property
    def tables(self) -> Tables:
        dictionary = np.zeros(1 << (12 * len(self.keys) + 1).bit_length(), np.int64)
        patterns.fill_dictionary(dictionary, self.keys, compute_feature_offsets(self.keys))
        factors = np.exp(self.rollout_weights.astype(np.float32).clip(-MAX_LOGIT, MAX_LOGIT))
        weights_3x3 = np.zeros((patterns.PATTERN_COUNT_3X3, 2), np.int32)
        fill_3x3_weights(dictionary, factors, weights_3x3)
        return Tables(dictionary, weights_3x3, factors, self.tree_weights.astype(np.float32))


def compute_feature_offsets(keys: Array) -> Array:
    """Return each pattern's first feature, followed by the total number of features."""
    return np.cumsum(np.append(FIRST_PATTERN, np.where(keys >= patterns.RESPONSE, patterns.CELL_COUNT, 1)))


@kernel
def fill_3x3_weights(dictionary: Array, factors: Array, weights_3x3: Array) -> None:
    for pattern_3x3 in range(len(weights_3x3)):
        weight = 1 + UNIT_WEIGHT * factors[patterns.find_pattern(dictionary, get_3x3_key(BLACK, pattern_3x3))[0]]
        weights_3x3[pattern_3x3, BLACK - 1] = weights_3x3[patterns.normalise_colours(WHITE, pattern_3x3), WHITE - 1] = (
            weight
        )


@kernel
def compute_logits(playout: Playout, dictionary: Array, weights: Array, for_tree: bool, logits: Logits) -> None:
    """Write every move's logit: the tree policy's if `for_tree`, else the rollout policy's, for training."""
    logits.by_point[:] = EXCLUDED_LOGIT
    for point in range(PASS + 1, POINTS):
        if playout.weights[playout.side_to_move - 1, point] > 0:
            total = 0.0
            for i in range(list_point_features(playout, dictionary, point, for_tree, logits.features)):
                total += weights[logits.features[i]]
            logits.by_point[point] = total
    list_response_features(playout, dictionary)
    for i in range(playout.response_count):
        logits.by_point[playout.response_points[i]] += weights[playout.response_features[i]]
