"""The life cycle of a root: activation, preparation from its evaluation, visit accounting and completion."""

import math

from miai.go.coordinates import MAX_AREA, POINTS
from miai.jit import Array, copy, kernel
from miai.search.keys import compute_rules_salt
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import NONE, OUTCOME, SCORE, RootOptions, RootState, Tree
from miai.search.selection import get_noisy_prior
from miai.search.tree import EXCLUDED, get_edge_range
from miai.search.utility import DYNAMIC_SCORE_SCALE, compute_score_utility

EXPECTED_SCORE_FRACTION = 0.8  # shrinks the root's score towards 0


@kernel
def activate_roots(roots: Array, slots: Array, positions: Array, expected_scores: Array, options: RootOptions) -> None:
    """Start a search of `positions[i]` in the inactive root `slots[i]`, for every i."""
    for index in range(len(slots)):
        root, position = roots[slots[index]], positions[index]
        copy(root.position, position)
        copy(root.options, options)
        root.rules_salt = compute_rules_salt(position)
        root.side_length = math.sqrt(position.board.width * position.board.height)
        root.expected_score = expected_scores[index]
        acquire_lock(root)
        root.node, root.visits, root.in_flight, root.is_ready, root.is_active = NONE, 0, 0, False, True
        release_lock(root)


@kernel
def prepare_root(tree: Tree, root: RootState, moves: Array, priors: Array, ownership: Array) -> None:
    """Make `root` ready, given its legal `moves` and their `priors` by point. Its node must be evaluated."""
    node, min_depths = tree.nodes[root.node], root.options.min_depths[root.position.side_to_move]
    for point in range(POINTS):
        root.priors[point] = root.untried_priors[point] = EXCLUDED
    has_moves = False
    for move in moves:
        root.priors[move] = priors[move]
        if min_depths[move] == 0:
            root.untried_priors[move], has_moves = get_noisy_prior(root, move), True
    root.known_edge_count = -1
    for index in range(MAX_AREA):
        root.ownership[index] = ownership[index]
    if math.isnan(root.expected_score):
        score, max_shift = node.values[SCORE], DYNAMIC_SCORE_SCALE * root.side_length
        root.expected_score = min(max(EXPECTED_SCORE_FRACTION * score, score - max_shift), score + max_shift)
    visits = 1
    start, end = get_edge_range(node)
    for edge_index in range(start, end):
        visits += tree.edges[edge_index].visits if min_depths[tree.edges[edge_index].move] == 0 else 0
    acquire_lock(root)
    root.visits, root.is_ready = visits, True
    if node.is_terminal or not has_moves:
        root.options.visit_limit = 1
    release_lock(root)


@kernel
def reserve_descent(root: RootState, max_in_flight: int, width: int, height: int) -> bool:
    """Count one more descent as in flight, if the root's limits allow it and its board is `width` by `height`."""
    acquire_lock(root)
    board = root.position.board
    is_reserved = (
        root.is_active
        and root.in_flight < (max_in_flight if root.is_ready else 1)
        and root.visits + root.in_flight < root.options.visit_limit
        and board.width == width  # the slot may have been reused since the caller listed it
        and board.height == height
    )
    root.in_flight += is_reserved
    release_lock(root)
    return is_reserved


@kernel
def update_root(tree: Tree, root: RootState, descent_count: int, visit_count: int) -> None:
    """Account for completed descents, and deactivate the root if it has reached its visit limit."""
    acquire_lock(root)
    root.in_flight -= descent_count
    root.visits += visit_count
    if root.is_active and root.in_flight == 0 and root.visits >= root.options.visit_limit:
        values = tree.nodes[root.node].values
        score_utility = compute_score_utility(root.options.settings, root.side_length, root.expected_score, values)
        root.outcome, root.utility = values[OUTCOME], values[OUTCOME] + score_utility
        acquire_lock(tree.state)
        root.is_active = False
        tree.state.finished_count += 1
        release_lock(tree.state)
    release_lock(root)
