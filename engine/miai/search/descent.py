"""Descend from a root to a leaf, leaving a virtual loss on every edge."""

from miai.go.position import Position, list_legal, play_move
from miai.jit import copy, kernel
from miai.search.evaluation_cache import load_evaluation, store_evaluation
from miai.search.expansion import apply_evaluation, count_final_position, is_countable
from miai.search.keys import compute_bias_bucket, compute_position_key
from miai.search.leaf import MAX_DEPTH, Leaf, Workspace
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import NONE, Node, RootState, Tree
from miai.search.selection import NO_MOVE, select_move
from miai.search.tree import NO_EDGE, find_or_add_edge, find_or_add_node

WRAPAROUND = False  # kernels here use no negative index


@kernel
def replay_path(root: RootState, leaf: Leaf, position: Position) -> None:
    """Set `position` to the leaf's."""
    copy(position, root.position)
    for depth in range(leaf.depth):
        play_move(position, leaf.path_moves[depth])


@kernel
def attach_node(tree: Tree, leaf: Leaf, workspace: Workspace) -> None:
    """Set `leaf.node` to the node of the current position, or NONE if the tree is full, and link it to its parent."""
    root, position = tree.roots[leaf.root], workspace.position
    options = root.options
    leaf.move_count = list_legal(position, leaf.moves)
    moves, with_history = leaf.moves[: leaf.move_count], options.settings.transpositions == 0
    key = compute_position_key(position, moves, root.rules_salt, with_history) ^ options.tree_salt
    leaf.node = find_or_add_node(
        tree, key, position, compute_bias_bucket(position, root.rules_salt ^ options.tree_salt)
    )
    if leaf.depth == 0:
        root.node = leaf.node
    elif leaf.node != NONE:
        parent = tree.nodes[leaf.path_nodes[leaf.depth - 1]]
        acquire_lock(parent)
        tree.edges[parent.first_edge + leaf.path_offsets[leaf.depth - 1]].child = leaf.node
        release_lock(parent)


@kernel
def claim_evaluation(node: Node) -> bool:
    """Return True if the caller is the one descent that must obtain the node's evaluation."""
    acquire_lock(node)
    is_claimed, node.is_requested = not node.is_requested, True
    release_lock(node)
    return is_claimed


@kernel
def evaluate_without_network(tree: Tree, leaf: Leaf, workspace: Workspace) -> bool:
    """Evaluate the leaf's node from the cache or by counting. Returns False if it needs the network."""
    position, evaluation = workspace.position, workspace.evaluation
    if leaf.move_count == 0:
        leaf.move_count = list_legal(position, leaf.moves)
    leaf.side_to_move = position.side_to_move
    key = tree.nodes[leaf.node].key ^ tree.roots[leaf.root].options.tree_salt
    if not load_evaluation(tree, leaf.node, key, evaluation):
        if not is_countable(position):
            return False
        count_final_position(position, workspace.scratch.life, evaluation)
        evaluation.key = key
        store_evaluation(tree, leaf.node, evaluation)
    apply_evaluation(tree, leaf, workspace)
    return True


@kernel
def descend(tree: Tree, leaf: Leaf, workspace: Workspace) -> None:
    """Fill `leaf`, whose `root` is set, and leave its position in `workspace.position`.

    If the tree is full, the leaf is neither a visit nor a collision and needs nothing.
    """
    root, position = tree.roots[leaf.root], workspace.position
    settings = root.options.settings
    has_rollouts = settings.rollout_weight > 0
    copy(position, root.position)
    leaf.node, leaf.depth = root.node, 0
    leaf.needs_network = leaf.needs_rollout = leaf.is_visit = leaf.is_collision = False
    edge_visits, is_below_threshold = 0, False  # of the last edge, including other descents in flight
    while True:
        leaf.move_count = 0
        if leaf.node == NONE:
            attach_node(tree, leaf, workspace)
            if leaf.node == NONE:
                return
        node = tree.nodes[leaf.node]
        if not root.is_ready:
            if claim_evaluation(node):
                leaf.needs_network = not evaluate_without_network(tree, leaf, workspace)
            else:
                leaf.is_collision = True
            return

        # A child with more visits than its edge was reached by a transposition, and its mean is backed up as it is.
        is_transposed = leaf.depth > 0 and node.visits > edge_visits
        is_last = node.is_terminal or is_transposed or is_below_threshold or leaf.depth == MAX_DEPTH
        needs_candidates = leaf.depth > 0 and node.candidate_count == 0 and node.has_more_candidates and not is_last
        if (needs_candidates or not node.is_evaluated) and claim_evaluation(node):
            leaf.is_visit = not node.is_evaluated
            leaf.needs_network = not evaluate_without_network(tree, leaf, workspace)
            if leaf.is_visit:
                break
            if leaf.needs_network:
                return

        move, prior = NO_MOVE, 0.0
        if not is_last and (node.is_evaluated or has_rollouts):
            move, prior = select_move(
                tree.edges, root, node, leaf.depth, root.options.min_depths[position.side_to_move]
            )
        if move == NO_MOVE:
            leaf.is_visit = node.is_evaluated
            break
        acquire_lock(node)
        offset, child = find_or_add_edge(tree, node, move, prior), NONE
        if offset != NO_EDGE:
            edge = tree.edges[node.first_edge + offset]
            child, edge_visits = edge.child, edge.visits + edge.in_flight
            is_below_threshold = has_rollouts and edge.rollouts + edge.in_flight < settings.expansion_threshold
            edge.in_flight += 1
        release_lock(node)
        if offset == NO_EDGE:
            return
        leaf.path_nodes[leaf.depth], leaf.path_offsets[leaf.depth], leaf.path_moves[leaf.depth] = (
            leaf.node,
            offset,
            move,
        )
        leaf.node, leaf.depth = child, leaf.depth + 1
        play_move(position, move)
    leaf.needs_rollout = has_rollouts and not is_countable(position)
    leaf.is_collision = not leaf.is_visit and not leaf.needs_rollout
