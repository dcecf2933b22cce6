"""Propagate results from a leaf to its root. Values and rollout outcomes are backed up separately, as they arrive."""

import math

import numpy as np

from miai.jit import kernel
from miai.search.leaf import Leaf
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import (
    LEAD,
    NONE,
    OUTCOME,
    OUTCOME_SQUARED,
    SCORE,
    SCORE_SQUARED,
    VALUE_COUNT,
    BiasBucket,
    Node,
    Tree,
)
from miai.search.roots import update_root
from miai.search.settings import Settings
from miai.search.tree import get_edge_range
from miai.search.utility import compute_score_utility

WRAPAROUND = False  # kernels here use no negative index
BIAS_EXPONENT = 0.85
ADD_VALUE, ADD_ROLLOUT, END_DESCENT = 1, 2, 4  # flags for `back_up`


@kernel
def update_bias(bucket: BiasBucket, node: Node, visits: int, outcome: float, score: float) -> None:
    """Record how far the mean `outcome` and `score` of the node's edges are from its own values."""
    weight = math.pow(visits * 1.0, BIAS_EXPONENT)
    terms = weight, weight * (outcome - node.own_values[OUTCOME]), weight * (score - node.own_values[SCORE])
    acquire_lock(bucket)
    for index in range(len(terms)):
        bucket.sums[index] -= node.bias_terms[index]
        node.bias_terms[index] = terms[index]
        bucket.sums[index] += node.bias_terms[index]
    release_lock(bucket)


@kernel
def update_node(tree: Tree, settings: Settings, node: Node) -> None:
    """Recompute the node's means from its edges, which stays correct when other paths share its children.

    An edge whose utility is clearly below the mean would not be played, so its weight is less than its visits.
    """
    start, end = get_edge_range(node)
    visits, utility_sum = 0, 0.0
    for edge_index in range(start, end):
        edge = tree.edges[edge_index]
        visits += edge.visits
        utility_sum += edge.visits * (edge.values[OUTCOME] + edge.score_utility)
    mean_utility = utility_sum / max(visits, 1)
    weight_sum = outcome = outcome_squared = score = score_squared = lead = 0.0
    for edge_index in range(start, end):
        edge = tree.edges[edge_index]
        values, edge_visits = edge.values, edge.visits * 1.0
        advantage = node.sign * (values[OUTCOME] + edge.score_utility - mean_utility)
        advantage *= math.sqrt(1.5 * math.sqrt(edge_visits))
        plausibility = 0.5 + 0.5 * advantage / math.sqrt(advantage * advantage + 1.6)  # a heavy-tailed CDF
        weight = edge_visits * math.pow(np.float32(plausibility), np.float32(settings.value_weighting))
        weight_sum += weight
        outcome += weight * values[OUTCOME]
        outcome_squared += weight * values[OUTCOME_SQUARED]
        score += weight * values[SCORE]
        score_squared += weight * values[SCORE_SQUARED]
        lead += weight * values[LEAD]
    edge_scale = visits / weight_sum if weight_sum > 0 else 0.0

    own, bucket = node.own_values, tree.bias[node.bias_bucket]  # `own` is zero until the node is evaluated
    is_evaluated, correction = node.is_evaluated, 0.0
    if is_evaluated and node.bias_bucket != NONE:
        if weight_sum > 0:
            update_bias(bucket, node, visits, outcome / weight_sum, score / weight_sum)
        bias_weight = bucket.sums[0]
        correction = settings.subtree_bias / bias_weight if bias_weight > 0.5 else 0.0
    own_outcome = min(max(own[OUTCOME] + correction * bucket.sums[1], -1.0), 1.0)
    shift, scale = correction * bucket.sums[2], 1 / max(visits + is_evaluated, 1)

    acquire_lock(node)
    if is_evaluated == node.is_evaluated:  # else the thread that has just evaluated it does this update
        values = node.values
        values[OUTCOME] = scale * (edge_scale * outcome + own_outcome)
        values[OUTCOME_SQUARED] = scale * (edge_scale * outcome_squared + own_outcome * own_outcome)
        values[SCORE] = scale * (edge_scale * score + own[SCORE] + shift)
        values[SCORE_SQUARED] = scale * (
            edge_scale * score_squared + own[SCORE_SQUARED] + shift * (2 * own[SCORE] + shift)
        )
        values[LEAD] = scale * (edge_scale * lead + own[LEAD] + shift)
    release_lock(node)


@kernel
def back_up(tree: Tree, leaf: Leaf, flags: int) -> None:
    """Update every edge on the leaf's path. END_DESCENT reverts the virtual losses and counts the root's visit."""
    root = tree.roots[leaf.root]
    settings, child = root.options.settings, tree.nodes[leaf.node]
    for depth in range(leaf.depth - 1, -1, -1):
        node = tree.nodes[leaf.path_nodes[depth]]
        acquire_lock(node)
        edge = tree.edges[node.first_edge + leaf.path_offsets[depth]]
        if flags & ADD_VALUE:
            node.visits += 1
            edge.visits += 1
            # An edge has more visits than its child if the child was pruned. Those visits keep their weight.
            rate = 1 / (1 + max(edge.visits - child.visits, 0))
            for index in range(VALUE_COUNT):
                edge.values[index] += rate * (child.values[index] * 1.0 - edge.values[index])
            edge.score_utility = compute_score_utility(settings, root.side_length, node.expected_score, edge.values)
        if flags & ADD_ROLLOUT:
            edge.rollouts += 1
            edge.rollout_sum += leaf.rollout_outcome
        if flags & END_DESCENT:
            edge.in_flight -= 1
        release_lock(node)
        if flags & ADD_VALUE:
            update_node(tree, settings, node)
        child = node
    if flags & END_DESCENT:
        update_root(tree, root, 1, int(leaf.is_visit and leaf.depth > 0))
