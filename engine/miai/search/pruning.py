"""Free memory in a full tree. An edge keeps its statistics when the nodes below it are removed."""

import numpy as np

from miai.jit import Array, copy, kernel
from miai.search.records import NONE, Tree, reset_allocation

THRESHOLD_GROWTH = 3


def prune(tree: Tree) -> None:
    """Keep at most half of the tree: what the active roots reach through their most visited edges.

    No descent may be in flight. Node indices change.
    """
    active_slots = np.flatnonzero(tree.roots["is_active"])
    root_nodes = np.setdiff1d(tree.roots["node"][active_slots], [NONE])
    new_indices, queue = np.zeros(len(tree.nodes), np.int32), np.zeros(len(tree.nodes) // 2, np.int32)
    min_visits = 1
    while not mark_nodes(tree, root_nodes, min_visits, queue, new_indices):
        min_visits *= THRESHOLD_GROWTH
        new_indices[:] = NONE
    kept_nodes = np.flatnonzero(new_indices)
    new_indices[kept_nodes] = np.arange(NONE + 1, NONE + 1 + len(kept_nodes))
    reset_allocation(tree)
    compact_edges(tree, kept_nodes[np.argsort(tree.nodes["first_edge"][kept_nodes])], new_indices)
    compact_nodes(tree, kept_nodes)
    tree.roots["node"][active_slots] = new_indices[tree.roots["node"][active_slots]]


@kernel
def get_block_capacity(edge_count: int) -> int:
    capacity = min(edge_count, 1)
    while capacity < edge_count:
        capacity *= 2
    return capacity


@kernel
def mark_nodes(tree: Tree, root_nodes: Array, min_visits: int, queue: Array, marks: Array) -> bool:
    """Mark the nodes reached through edges with `min_visits`. Returns False if they exceed half of the tree."""
    for index in range(len(root_nodes)):
        queue[index], marks[root_nodes[index]] = root_nodes[index], 1
    head, tail, edge_count = 0, len(root_nodes), 0
    while head < tail:
        node = tree.nodes[queue[head]]
        head, edge_count = head + 1, edge_count + get_block_capacity(node.edge_count)
        for edge_index in range(node.first_edge, node.first_edge + node.edge_count):
            edge = tree.edges[edge_index]
            if edge.visits >= min_visits and edge.child != NONE and not marks[edge.child]:
                if tail == len(queue):
                    return False
                queue[tail], marks[edge.child] = edge.child, 1
                tail += 1
    return 2 * edge_count <= len(tree.edges)


@kernel
def compact_edges(tree: Tree, kept_nodes: Array, new_indices: Array) -> None:
    """Move the edges of `kept_nodes`, which is sorted by `first_edge`, to the start of the array."""
    state = tree.state
    for node_index in kept_nodes:
        node = tree.nodes[node_index]
        for offset in range(node.edge_count):
            edge = tree.edges[state.edge_count + offset]
            if state.edge_count != node.first_edge:
                copy(edge, tree.edges[node.first_edge + offset])
            edge.child = new_indices[edge.child]
        node.first_edge = state.edge_count
        state.edge_count += get_block_capacity(node.edge_count)


@kernel
def compact_nodes(tree: Tree, kept_nodes: Array) -> None:
    """Move the ascending `kept_nodes` to the start of the array, and rebuild the hash table and the bias sums."""
    state = tree.state
    for old_index in kept_nodes:
        node_index = state.node_count
        state.node_count += 1
        node = tree.nodes[node_index]
        if node_index != old_index:
            copy(node, tree.nodes[old_index])
        bucket, entry = tree.buckets[node.key % len(tree.buckets)], tree.cache[node.cache_entry]
        node.next_in_bucket, bucket.first_node = bucket.first_node, node_index
        if entry.node == old_index:
            entry.node = node_index
        for index in range(len(node.bias_terms)):
            tree.bias[node.bias_bucket].sums[index] += node.bias_terms[index]
