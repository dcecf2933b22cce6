"""The kernels that a search thread calls for each batch: collect its leaves, and back up the network's results.

They take the thread's Workspace as an array of one: passing a large record from Python holds the GIL for 20 µs.
"""

from miai.go.position import Position
from miai.jit import Array, copy, kernel
from miai.network.evaluation import can_be_void, encode
from miai.rollout.state import sample_uniform
from miai.search.backup import ADD_ROLLOUT, ADD_VALUE, END_DESCENT, back_up
from miai.search.descent import descend, replay_path
from miai.search.evaluation_cache import store_evaluation
from miai.search.expansion import apply_evaluation, decode_outputs, is_countable
from miai.search.leaf import Leaf, Workspace
from miai.search.records import OUTCOME, RootState, Tree
from miai.search.roots import reserve_descent, update_root

DESCENTS_PER_LEAF = 16  # bounds the time of one collection when few descents need the network
MIN_VISIT_LIMIT_PER_LEAF = 10  # a root never has more than a tenth of its visit limit in flight...
MIN_VISIT_LIMIT_PER_THREAD = 4  # ...or a quarter, to occupy threads that have no other work


@kernel
def get_max_in_flight(root: RootState, workspace: Workspace) -> int:
    """Descents in flight cannot use each other's results, so a small tree is allowed few of them."""
    return max(min(root.visits // workspace.visits_per_leaf, root.options.visit_limit // MIN_VISIT_LIMIT_PER_LEAF), 1)


@kernel
def get_leaves_per_batch(roots: Array, slot: int, workspaces: Array) -> int:
    """Return the most leaves that one batch may take from the root in `slot`."""
    return max(get_max_in_flight(roots[slot], workspaces[0]) // workspaces[0].stream_count, 1)


@kernel
def back_up_known_results(tree: Tree, leaf: Leaf, position: Position) -> None:
    """Back up a leaf at `position` that does not need the network. It stays in flight if it needs a rollout."""
    flags = ADD_VALUE * leaf.is_visit + END_DESCENT * (not leaf.needs_rollout)
    if leaf.is_visit and is_countable(position) and tree.roots[leaf.root].options.settings.rollout_weight > 0:
        leaf.rollout_outcome, flags = tree.nodes[leaf.node].own_values[OUTCOME], flags + ADD_ROLLOUT
    back_up(tree, leaf, flags)


@kernel
def encode_leaves(tree: Tree, leaves: Array, workspace: Workspace, inputs: Array) -> int:
    """Encode the leaves that need the network, each under a random symmetry, and return their number."""
    position, row = workspace.position, 0
    for leaf in leaves:
        if leaf.needs_network:
            replay_path(tree.roots[leaf.root], leaf, position)
            leaf.symmetry, leaf.can_be_void = int(8 * sample_uniform(workspace.playout)), can_be_void(position)
            encode(workspace.feature_set, position, leaf.symmetry, workspace.scratch, inputs[row])
            row += 1
    return row


@kernel
def collect_leaves(
    tree: Tree, slots: Array, top_count: int, width: int, height: int, leaves: Array, workspaces: Array, inputs: Array
) -> tuple[int, int, int, int]:
    """Fill up to half of `leaves` with descents that need the network or a rollout, from the roots in `slots`.

    The first `top_count` slots take turns, and the others get the remaining capacity in order.
    Returns the numbers of leaves, of encoded `inputs`, of rollouts needed, and of descents completed at once.
    """
    workspace, capacity = workspaces[0], len(leaves) // 2
    leaf_count = rollout_count = completed_count = collision_count = 0
    first_turn = workspace.cursor
    for turn in range(len(slots)):
        if leaf_count == capacity or collision_count == capacity or completed_count >= DESCENTS_PER_LEAF * capacity:
            break
        slot = slots[(first_turn + turn) % top_count if turn < top_count else turn]
        workspace.cursor += turn < top_count
        root = tree.roots[slot]
        if not root.is_active:
            continue
        if root.visits >= root.options.visit_limit:
            update_root(tree, root, 0, 0)  # completes a cancelled root
        max_in_flight = get_max_in_flight(root, workspace)
        end = min(leaf_count + get_leaves_per_batch(tree.roots, slot, workspaces), capacity)
        while leaf_count < end and collision_count < capacity and completed_count < DESCENTS_PER_LEAF * capacity:
            limit = max_in_flight if leaf_count else 1 + root.options.visit_limit // MIN_VISIT_LIMIT_PER_THREAD
            if tree.state.is_full or not reserve_descent(root, limit, width, height):
                break
            leaf = leaves[leaf_count]
            leaf.root = slot
            descend(tree, leaf, workspace)
            if not leaf.needs_network and not leaf.is_collision:
                back_up_known_results(tree, leaf, workspace.position)
            if leaf.is_collision:
                # Keep the virtual loss until the batch is collected, so that later descents select other edges.
                copy(leaves[capacity + collision_count], leaf)
                collision_count += 1
                max_in_flight += 1
            elif leaf.needs_network or leaf.needs_rollout:
                leaf_count += 1
                rollout_count += leaf.needs_rollout
            else:
                completed_count += 1
            if leaf.depth == 0:  # let the caller see the root's evaluation before any visit is spent
                break
    for index in range(capacity, capacity + collision_count):
        back_up(tree, leaves[index], END_DESCENT)
    # Encoding comes last, so that the descents run in one burst and shared nodes seldom move between cores' caches.
    input_count = encode_leaves(tree, leaves[:leaf_count], workspace, inputs)
    return leaf_count, input_count, rollout_count, completed_count


@kernel
def back_up_evaluations(tree: Tree, leaves: Array, workspaces: Array, outputs: Array) -> None:
    """Apply `outputs`, which has one row for each of the `leaves` that needs the network, and end those descents."""
    workspace, row = workspaces[0], 0
    for leaf in leaves:
        if leaf.needs_network:
            root = tree.roots[leaf.root]
            decode_outputs(outputs[row], leaf, root.position.board.width, root.position.board.height, workspace)
            workspace.evaluation.key = tree.nodes[leaf.node].key ^ root.options.tree_salt
            store_evaluation(tree, leaf.node, workspace.evaluation)
            apply_evaluation(tree, leaf, workspace)
            back_up(tree, leaf, ADD_VALUE * leaf.is_visit + END_DESCENT)
            row += 1
