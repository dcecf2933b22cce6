"""Thread-safe operations on nodes and edges.

Nodes are found by the key of their position, so one hash table serves transpositions and reuse between searches.
A key includes the move number, which rules out cycles.
"""

from miai.go.coordinates import get_sign
from miai.go.position import Position
from miai.jit import Array, copy, kernel
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import CANDIDATE_COUNT, NONE, VALUE_COUNT, Node, Tree

WRAPAROUND = False  # kernels here use no negative index
NO_EDGE = -1
EXCLUDED = -1.0  # replaces the prior of a move that must not be selected


@kernel
def find_node(tree: Tree, key: int) -> int:
    """Return the index of the node with `key`, or NONE. The caller holds the bucket's lock."""
    node_index = tree.buckets[key % len(tree.buckets)].first_node
    while node_index != NONE and tree.nodes[node_index].key != key:
        node_index = tree.nodes[node_index].next_in_bucket
    return int(node_index)


@kernel
def find_or_add_node(tree: Tree, key: int, position: Position, bias_bucket: int) -> int:
    """Return the index of the node with `key`, or NONE if it is new and the tree is full."""
    state, bucket = tree.state, tree.buckets[key % len(tree.buckets)]
    acquire_lock(bucket)
    node_index = find_node(tree, key)
    if node_index == NONE:
        acquire_lock(state)
        if state.node_count < len(tree.nodes):
            node_index = state.node_count
            state.node_count += 1
        else:
            state.is_full = True
        release_lock(state)
        if node_index != NONE:
            node = tree.nodes[node_index]
            copy(node, tree.nodes[NONE])  # all zeros
            node.key, node.sign, node.is_terminal = key, get_sign(position.side_to_move), position.passes >= 2
            node.bias_bucket, node.next_in_bucket = bias_bucket, bucket.first_node
            bucket.first_node = node_index
    release_lock(bucket)
    return node_index


@kernel
def get_edge_range(node: Node) -> tuple[int, int]:
    """Return the start and end of the node's edges. If they move meanwhile, the old block remains readable."""
    acquire_lock(node)
    start, end = node.first_edge + 0, node.first_edge + node.edge_count
    release_lock(node)
    return start, end


@kernel
def find_or_add_edge(tree: Tree, node: Node, move: int, prior: float) -> int:
    """Return the offset of the edge for `move`, or NO_EDGE if the tree is full. The caller holds the node's lock."""
    state, edges, edge_count = tree.state, tree.edges, node.edge_count + 0
    for offset in range(edge_count):
        if edges[node.first_edge + offset].move == move:
            return offset
    if edge_count & (edge_count - 1) == 0:  # the block is full
        acquire_lock(state)
        start = state.edge_count
        end = start + max(2 * edge_count, 1)
        if end <= len(edges):
            state.edge_count = end
        else:
            state.is_full = True
        release_lock(state)
        if end > len(edges):
            return NO_EDGE
        for offset in range(edge_count):
            copy(edges[start + offset], edges[node.first_edge + offset])
        node.first_edge = start
    edge = edges[node.first_edge + edge_count]
    edge.move, edge.prior, edge.child = move, prior, NONE
    edge.visits = edge.rollouts = edge.in_flight = 0
    edge.rollout_sum = edge.score_utility = 0.0
    for value_index in range(VALUE_COUNT):
        edge.values[value_index] = 0.0
    node.edge_count += 1

    remaining_count = 0
    for index in range(node.candidate_count):
        node.candidate_moves[remaining_count] = node.candidate_moves[index]
        node.candidate_priors[remaining_count] = node.candidate_priors[index]
        remaining_count += node.candidate_moves[index] != move
    node.candidate_count = remaining_count
    return edge_count


@kernel
def set_priors(edges: Array, node: Node, moves: Array, priors: Array, min_depths: Array, depth: int) -> None:
    """Set the priors of the node's edges, and select its candidates from the other `moves` allowed at `depth`.

    `priors` and `min_depths` are indexed by point, and `priors` is overwritten. The caller holds the node's lock.
    """
    for edge_index in range(node.first_edge, node.first_edge + node.edge_count):
        edge = edges[edge_index]
        edge.prior, priors[edge.move] = priors[edge.move], EXCLUDED
    untried_count, threshold = 0, EXCLUDED
    for move in moves:
        prior = priors[move]
        if prior == EXCLUDED or depth < min_depths[move]:
            continue
        if prior > threshold:
            index = min(untried_count, CANDIDATE_COUNT - 1)
            while index > 0 and node.candidate_priors[index - 1] < prior:
                node.candidate_moves[index] = node.candidate_moves[index - 1]
                node.candidate_priors[index] = node.candidate_priors[index - 1]
                index -= 1
            node.candidate_moves[index], node.candidate_priors[index] = move, prior
            if untried_count >= CANDIDATE_COUNT - 1:
                threshold = node.candidate_priors[CANDIDATE_COUNT - 1]
        untried_count += 1
    node.candidate_count = min(untried_count, CANDIDATE_COUNT)
    node.has_more_candidates = untried_count > CANDIDATE_COUNT
