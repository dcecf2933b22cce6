"""The fast policies in the search: provisional priors for a node that awaits the network, and rollouts from leaves."""

from miai.go.position import get_area_komi
from miai.go.tax import compute_group_tax
from miai.jit import Array, kernel
from miai.rollout.policy import Tables, compute_logits
from miai.rollout.simulation import finish_playout
from miai.rollout.state import start_playout
from miai.search.backup import ADD_ROLLOUT, END_DESCENT, back_up
from miai.search.descent import replay_path
from miai.search.expansion import apply_softmax, store_logits
from miai.search.leaf import Leaf, Workspace
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import RootState, Tree
from miai.search.tree import set_priors


@kernel
def start_leaf_playout(root: RootState, leaf: Leaf, tables: Tables, workspace: Workspace) -> None:
    """Set `workspace.position` and `workspace.playout` to the leaf's position."""
    replay_path(root, leaf, workspace.position)
    start_playout(workspace.playout, tables.weights_3x3, workspace.position)


@kernel
def apply_tree_policy(tree: Tree, leaves: Array, tables: Tables, workspaces: Array) -> None:
    """Give each new node the tree policy's priors, so that descents can pass it before its evaluation arrives."""
    workspace = workspaces[0]
    for leaf in leaves:
        if leaf.needs_network and leaf.needs_rollout:
            root, node, moves = tree.roots[leaf.root], tree.nodes[leaf.node], leaf.moves[: leaf.move_count]
            start_leaf_playout(root, leaf, tables, workspace)
            compute_logits(workspace.playout, tables.dictionary, tables.tree_weights, True, workspace.tree_logits)
            store_logits(moves, workspace.tree_logits.by_point, workspace.evaluation)
            apply_softmax(moves, workspace.evaluation, 1.0, workspace.priors)
            acquire_lock(node)
            set_priors(
                tree.edges, node, moves, workspace.priors, root.options.min_depths[leaf.side_to_move], leaf.depth
            )
            release_lock(node)


@kernel
def run_rollouts(tree: Tree, leaves: Array, tables: Tables, workspaces: Array) -> None:
    """Play and back up one rollout from each leaf that needs one. A leaf that awaits the network stays in flight."""
    workspace = workspaces[0]
    for leaf in leaves:
        if leaf.needs_rollout:
            start_leaf_playout(tree.roots[leaf.root], leaf, tables, workspace)
            score = finish_playout(workspace.playout, tables) - get_area_komi(workspace.position)
            score -= compute_group_tax(workspace.playout.board, workspace.position, workspace.scratch.life)
            leaf.rollout_outcome = 1.0 * (score > 0) - 1.0 * (score < 0)
            back_up(tree, leaf, ADD_ROLLOUT + END_DESCENT * (not leaf.needs_network))
