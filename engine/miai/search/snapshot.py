"""Read a root's statistics out of the tree, while other threads may be searching it."""

from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array, Record, field, kernel
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import NONE, OUTCOME, OWNERSHIP_SCALE, VALUE_COUNT, Edge, RootState, Tree
from miai.search.tree import find_node, get_edge_range
from miai.search.utility import compute_edge_outcome, compute_score_utility

MAX_LINE_LENGTH = 20
MIN_VISIT_FRACTION = 0.15  # of the most visited move's visits, for a move to be chosen by its lower bound
MIN_OWNERSHIP_WEIGHT = 0.003  # the fraction of the visits below which a subtree counts as its parent
FALLBACK_OWNERSHIP_WEIGHT = 1e-6  # of the root's own ownership, which decides only if the cache has no other
OWNERSHIP_STACK_SIZE = int(1 / MIN_OWNERSHIP_WEIGHT) + 2


class MoveStatistics(Record):
    """A visited root move. Values are Black's."""

    move: int = field(np.int64)
    visits: int = field(np.int64)
    child_key: int = field(np.int64)
    outcome: float = field(np.float64)  # mixed with the rollouts
    utility: float = field(np.float64)
    rollouts: int = field(np.int64)
    rollout_sum: float = field(np.float64)
    values: Array = field(np.float32, VALUE_COUNT)
    line_length: int = field(np.int64)
    line_moves: Array = field(np.int16, MAX_LINE_LENGTH)
    line_visits: Array = field(np.int32, MAX_LINE_LENGTH)


class RootSnapshot(NamedTuple):
    """Independent of the tree. Values are Black's."""

    own_values: Array
    own_utility: float
    priors: Array  # by point
    moves: Array  # MoveStatistics
    ownership_moments: Array  # [2, area]: mean and mean square


@kernel
def compute_edge_utility(root: RootState, edge: Edge) -> float:
    settings = root.options.settings
    score_utility = compute_score_utility(settings, root.side_length, root.expected_score, edge.values)
    return compute_edge_outcome(settings, edge) + score_utility


@kernel
def get_visit_margin(tree: Tree, slot: int) -> int:
    """Return the most visited move's lead in visits, or 0 if a well visited runner-up has the higher utility."""
    root = tree.roots[slot]
    node, min_depths = tree.nodes[root.node], root.options.min_depths[root.position.side_to_move]
    first = second = first_visits = second_visits = 0
    start, end = get_edge_range(node)
    for edge_index in range(start, end):
        edge = tree.edges[edge_index]
        visits = edge.visits + 0 if min_depths[edge.move] == 0 else 0
        if visits > first_visits:
            first, first_visits, second, second_visits = edge_index, visits, first, first_visits
        elif visits > second_visits:
            second, second_visits = edge_index, visits
    if second_visits > 0 and second_visits >= MIN_VISIT_FRACTION * first_visits:
        advantage = compute_edge_utility(root, tree.edges[second]) - compute_edge_utility(root, tree.edges[first])
        if node.sign * advantage > 0:
            return 0
    return first_visits - second_visits


@kernel
def extract_principal_variation(tree: Tree, edge_index: int, statistics: MoveStatistics) -> None:
    length = 0
    while edge_index >= 0 and length < MAX_LINE_LENGTH:
        edge = tree.edges[edge_index]
        statistics.line_moves[length], statistics.line_visits[length] = edge.move, edge.visits
        length, edge_index, max_visits = length + 1, -1, 0
        start, end = get_edge_range(tree.nodes[edge.child]) if edge.child != NONE else (0, 0)
        for index in range(start, end):
            if tree.edges[index].visits > max_visits:
                edge_index, max_visits = index, tree.edges[index].visits
    statistics.line_length = length


@kernel
def list_visited_moves(tree: Tree, slot: int, moves: Array) -> tuple[int, float]:
    """Write the statistics of the allowed, visited root moves. Returns their number and the root's own utility."""
    root, count = tree.roots[slot], 0
    node, settings = tree.nodes[root.node], root.options.settings
    start, end = get_edge_range(node)
    for edge_index in range(start, end):
        edge = tree.edges[edge_index]
        if edge.visits > 0 and root.options.min_depths[root.position.side_to_move, edge.move] == 0:
            statistics = moves[count]
            statistics.move, statistics.visits = edge.move, edge.visits
            statistics.child_key = tree.nodes[edge.child].key
            statistics.outcome = compute_edge_outcome(settings, edge)
            statistics.utility = compute_edge_utility(root, edge)
            statistics.rollouts, statistics.rollout_sum = edge.rollouts, edge.rollout_sum
            for index in range(VALUE_COUNT):
                statistics.values[index] = edge.values[index]
            extract_principal_variation(tree, edge_index, statistics)
            count += 1
    score_utility = compute_score_utility(settings, root.side_length, root.expected_score, node.own_values)
    return count, node.own_values[OUTCOME] + score_utility


@kernel
def sum_ownership(tree: Tree, key: int, tree_salt: int, stack: Array, weights: Array, sums: Array) -> float:
    """Add the ownership and its square, over the subtree of the node with `key`, to `sums`. Returns their weight."""
    bucket = tree.buckets[key % len(tree.buckets)]
    acquire_lock(bucket)
    stack[0], weights[0] = find_node(tree, key), 1.0
    release_lock(bucket)
    stack_size, weight_sum = int(stack[0] != NONE), 0.0
    while stack_size > 0:
        stack_size -= 1
        node, subtree_weight = tree.nodes[stack[stack_size]], weights[stack_size]
        weight = subtree_weight
        start, end = get_edge_range(node)
        for edge_index in range(start, end):
            edge = tree.edges[edge_index]
            edge_weight = subtree_weight * edge.visits / max(node.visits, 1)
            if edge_weight >= MIN_OWNERSHIP_WEIGHT and edge.child != NONE and stack_size < len(stack):
                stack[stack_size], weights[stack_size] = edge.child, edge_weight
                stack_size, weight = stack_size + 1, weight - edge_weight
        entry = tree.cache[node.cache_entry]
        acquire_lock(entry)
        if entry.evaluation.key == node.key ^ tree_salt and weight > 0:
            weight_sum += weight
            for index in range(sums.shape[1]):
                owner = entry.evaluation.ownership[index] * (1 / OWNERSHIP_SCALE)
                sums[0, index] += weight * owner
                sums[1, index] += weight * owner * owner
        release_lock(entry)
    return weight_sum


def average_ownership(tree: Tree, key: int, tree_salt: int, fallback_moments: Array) -> Array:
    """Return the ownership moments below the node with `key`, or `fallback_moments` if the cache holds none."""
    sums, stack = FALLBACK_OWNERSHIP_WEIGHT * fallback_moments, np.zeros(OWNERSHIP_STACK_SIZE, np.int64)
    weight = sum_ownership(tree, key, tree_salt, stack, np.zeros(len(stack)), sums)
    return sums / (weight + FALLBACK_OWNERSHIP_WEIGHT)


def take_snapshot(tree: Tree, slot: int, size: BoardSize) -> RootSnapshot:
    """The root in `slot` must be ready, and the tree must not be pruned or cleared during the call."""
    root = tree.roots[slot]
    node, moves = tree.nodes[root.node], MoveStatistics.array(size.area + 1)
    move_count, own_utility = list_visited_moves(tree, slot, moves)
    ownership = root.ownership[: size.area] / OWNERSHIP_SCALE
    moments = average_ownership(tree, node.key, root.options.tree_salt, np.array([ownership, ownership**2]))
    return RootSnapshot(node.own_values.copy(), own_utility, root.priors.copy(), moves[:move_count], moments)
