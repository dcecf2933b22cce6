"""A cache of network evaluations that survives pruning and changes of settings.

Entries are replaced in ring order, except those of much visited nodes, whose policy and ownership are still in use.
A node whose entry was replaced is evaluated again if it runs out of candidate moves.
"""

from miai.jit import copy, kernel
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import NodeEvaluation, Tree

MIN_PROTECTED_VISITS = 16


@kernel
def load_evaluation(tree: Tree, node_index: int, key: int, evaluation: NodeEvaluation) -> bool:
    """Copy the entry for the position key `key` into `evaluation`. Returns False on a miss."""
    node = tree.nodes[node_index]
    entry_index = node.cache_entry
    if tree.cache[entry_index].evaluation.key != key:
        entry_index = tree.cache_index[key % len(tree.cache_index)]
    entry = tree.cache[entry_index]
    if entry.evaluation.key != key:
        return False
    acquire_lock(entry)
    copy(evaluation, entry.evaluation)
    entry.node, node.cache_entry = node_index, entry_index
    release_lock(entry)
    return evaluation.key == key


@kernel
def store_evaluation(tree: Tree, node_index: int, evaluation: NodeEvaluation) -> None:
    state, protected_visits = tree.state, MIN_PROTECTED_VISITS
    while True:
        acquire_lock(state)
        entry_index = state.cache_cursor
        state.cache_cursor = entry_index + 1 if entry_index + 1 < len(tree.cache) else 0
        release_lock(state)
        entry = tree.cache[entry_index]
        user = tree.nodes[entry.node]
        if entry.node >= state.node_count or user.cache_entry != entry_index or user.visits < protected_visits:
            break
        protected_visits += 1  # ends the loop even if every entry is in use
    acquire_lock(entry)
    copy(entry.evaluation, evaluation)
    entry.node, tree.nodes[node_index].cache_entry = node_index, entry_index
    release_lock(entry)
    tree.cache_index[evaluation.key % len(tree.cache_index)] = entry_index
