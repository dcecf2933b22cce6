"""Select the edge that a descent follows: the one with the highest utility plus exploration bonus, Q + u."""

import math

from miai.go.coordinates import POINTS
from miai.jit import Array, kernel
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import OUTCOME, OUTCOME_SQUARED, Node, RootState
from miai.search.settings import Settings
from miai.search.tree import EXCLUDED
from miai.search.utility import compute_edge_outcome, compute_score_utility, mix_outcomes

WRAPAROUND = False  # kernels here use no negative index
NO_MOVE = -1
EXPLORATION_BASE = 500  # visits
PRIOR_DEVIATION, PRIOR_DEVIATION_WEIGHT = 0.4, 2.0  # of a node's outcomes, and its weight in visits


@kernel
def compute_exploration_rate(settings: Settings, node: Node, visits: int) -> float:
    variance = max(node.values[OUTCOME_SQUARED] - node.values[OUTCOME] * node.values[OUTCOME], 0.0)
    deviation = math.sqrt(
        (PRIOR_DEVIATION * PRIOR_DEVIATION * PRIOR_DEVIATION_WEIGHT + variance * node.visits)
        / (PRIOR_DEVIATION_WEIGHT + max(node.visits - 1, 0))
    )
    rate = settings.exploration + settings.exploration_growth * math.log(1 + visits / EXPLORATION_BASE)
    return rate * (1 + settings.exploration_by_spread * (deviation / PRIOR_DEVIATION - 1)) * math.sqrt(visits + 0.01)


@kernel
def compute_first_play_utility(
    root: RootState, node: Node, depth: int, visited_prior: float, rollout_sum: float, rollouts: int
) -> float:
    """Return the mover's utility of an unvisited move. `visited_prior` is the total prior of the visited moves."""
    settings = root.options.settings
    subtree_weight = min(visited_prior * visited_prior, 1.0) if node.is_evaluated else 1.0
    value = subtree_weight * node.values[OUTCOME] + (1 - subtree_weight) * node.own_values[OUTCOME]
    subtree_utility = compute_score_utility(settings, root.side_length, root.expected_score, node.values)
    own_utility = compute_score_utility(settings, root.side_length, root.expected_score, node.own_values)
    score_utility = subtree_weight * subtree_utility + (1 - subtree_weight) * own_utility
    reduction = settings.first_play_reduction * math.sqrt(visited_prior) / (2 if depth == 0 else 1)
    return node.sign * (mix_outcomes(settings, value, rollout_sum, rollouts) + score_utility) - reduction


@kernel
def get_noisy_prior(root: RootState, move: int) -> float:
    """Return the prior that `root` selects by. Noise is never stored in the node, which other roots share."""
    return root.priors[move] + root.options.settings.root_noise * (root.options.noise[move] - root.priors[move])


@kernel
def update_untried_moves(edges: Array, root: RootState, node: Node) -> None:
    """Bring `root.best_untried_move` up to date with the edges of the root's node, whose lock the caller holds."""
    priors = root.untried_priors
    for offset in range(max(root.known_edge_count, 0), node.edge_count):
        priors[edges[node.first_edge + offset].move] = EXCLUDED
    best_move, best_prior = NO_MOVE, EXCLUDED
    for point in range(POINTS):
        if priors[point] > best_prior:
            best_move, best_prior = point, priors[point]
    root.best_untried_move, root.known_edge_count = best_move, node.edge_count


@kernel
def select_move(edges: Array, root: RootState, node: Node, depth: int, min_depths: Array) -> tuple[int, float]:
    """Return the move to play from `node` and its network prior, or NO_MOVE if none is available."""
    settings = root.options.settings
    acquire_lock(node)
    start, end = node.first_edge + 0, node.first_edge + node.edge_count
    if node.expected_score != root.expected_score:
        node.expected_score = root.expected_score
        for edge_index in range(start, end):
            edge = edges[edge_index]
            edge.score_utility = compute_score_utility(settings, root.side_length, node.expected_score, edge.values)
    if depth == 0:
        if root.known_edge_count != node.edge_count:
            update_untried_moves(edges, root, node)
        best_move = root.best_untried_move
        best_prior = root.untried_priors[best_move] if best_move != NO_MOVE else EXCLUDED
    else:
        best_move, best_prior = node.candidate_moves[0] if node.candidate_count else NO_MOVE, node.candidate_priors[0]
    release_lock(node)

    visits = rollouts = 0
    visited_prior = rollout_sum = 0.0
    for edge_index in range(start, end):
        edge = edges[edge_index]
        visits += max(edge.visits, edge.rollouts) + edge.in_flight
        visited_prior += edge.prior if edge.visits > 0 else 0.0
        rollouts, rollout_sum = rollouts + edge.rollouts, rollout_sum + edge.rollout_sum
    rate = compute_exploration_rate(settings, node, visits)
    first_play_utility = compute_first_play_utility(root, node, depth, visited_prior, rollout_sum, rollouts)
    loss_utility = -1 - settings.static_score_weight - settings.dynamic_score_weight

    best_score = first_play_utility + rate * best_prior if best_move != NO_MOVE else -math.inf
    for edge_index in range(start, end):
        edge = edges[edge_index]
        if depth < min_depths[edge.move]:
            continue
        count = max(edge.visits, edge.rollouts) * 1.0
        utility = first_play_utility
        if edge.visits > 0:
            utility = node.sign * (compute_edge_outcome(settings, edge) + edge.score_utility)
        if edge.in_flight > 0:
            virtual_count = edge.in_flight * settings.virtual_loss
            utility += (loss_utility - utility) * virtual_count / (virtual_count + max(count, 0.25))
            count += max(virtual_count, edge.in_flight)
        puct_score = utility + rate * (get_noisy_prior(root, edge.move) if depth == 0 else edge.prior) / (1 + count)
        if puct_score > best_score:
            best_move, best_prior, best_score = edge.move, edge.prior, puct_score
    return best_move, root.priors[best_move] if depth == 0 and best_move != NO_MOVE else best_prior
