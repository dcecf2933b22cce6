"""The records that all search threads share, and their allocation within a memory limit.

A record's `lock` guards writes to it, and a node's lock also guards its edges. Statistics are read without a lock:
a stale value only changes which edge one descent selects. Memory is reused only while no descent is in flight.
"""

import math
from typing import NamedTuple

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import MAX_AREA, MAX_MOVES, POINTS
from miai.go.position import Position
from miai.jit import Array, Record, field, view_as_bytes
from miai.search.settings import SETTINGS_DTYPE, Settings

NONE = 0  # the null node index: node 0 is never allocated
OUTCOME, OUTCOME_SQUARED, SCORE, SCORE_SQUARED, LEAD, VALUE_COUNT = range(6)  # indices of values, all Black's
CANDIDATE_COUNT = 8  # the untried moves that a node stores; further ones are loaded from the evaluation cache
OWNERSHIP_SCALE = 127
LOGIT_SCALE = 1024
BIAS_BUCKET_COUNT = 1 << 17

CACHE_LINE_BYTES = 64
MIN_MEMORY, DEFAULT_MEMORY = 1, 350  # MB
CACHE_FRACTION = 0.42  # of the memory; the nodes and edges have the rest
EDGES_PER_NODE = 2.5  # including spare capacity and outgrown blocks
EDGES_PER_ROOT = 1024  # twice the largest block, so that pruning can always keep every root and free half the edges
MAX_ROOTS = 1024
INDEX_SLOTS_PER_ENTRY = 4


class Edge(Record):
    move: int = field(np.int16)
    in_flight: int = field(np.int16)  # descents in progress, each a virtual loss
    prior: float = field(np.float32)
    child: int = field(np.int32)
    visits: int = field(np.int32)  # Nv
    values: Array = field(np.float32, VALUE_COUNT)  # means, so that OUTCOME is Wv / Nv
    score_utility: float = field(np.float32)  # of `values`, relative to the parent's `expected_score`
    rollouts: int = field(np.int32)  # Nr
    rollout_sum: float = field(np.float32)  # Wr, Black's


class Node(Record):
    key: int = field(np.int64)
    next_in_bucket: int = field(np.int32)
    lock: int = field(np.int32)
    first_edge: int = field(np.int32)  # of a contiguous block whose capacity is a power of two
    edge_count: int = field(np.int16)
    sign: int = field(np.int8)  # of the side to move
    is_terminal: bool = field(np.bool_)
    is_evaluated: bool = field(np.bool_)
    is_requested: bool = field(np.bool_)  # a descent is obtaining its evaluation
    has_more_candidates: bool = field(np.bool_)  # untried moves exist beyond `candidate_moves`
    candidate_count: int = field(np.int8)
    visits: int = field(np.int32)  # its own evaluation and its edges' visits
    cache_entry: int = field(np.int32)  # valid while the entry's key matches
    expected_score: float = field(np.float32)
    own_values: Array = field(np.float32, VALUE_COUNT)  # from its evaluation
    values: Array = field(np.float32, VALUE_COUNT)  # means over its subtree
    bias_bucket: int = field(np.int32)
    bias_terms: Array = field(np.float32, 3)  # its contribution to the bucket's `sums`
    candidate_moves: Array = field(np.int16, CANDIDATE_COUNT)  # moves without an edge, by descending prior
    candidate_priors: Array = field(np.float32, CANDIDATE_COUNT)


class HashBucket(Record):
    lock: int = field(np.int32)
    first_node: int = field(np.int32)


class BiasBucket(Record):
    """The error of the network's values in similar positions."""

    lock: int = field(np.int32)
    sums: Array = field(np.float64, 3)  # weight, weighted outcome error and weighted score error


class NodeEvaluation(Record):
    """The network's result for one position, independent of the search settings."""

    key: int = field(np.int64)
    values: Array = field(np.float32, VALUE_COUNT)
    logits: Array = field(np.int16, MAX_MOVES)  # in the order of `list_legal`, less the maximum, times LOGIT_SCALE
    ownership: Array = field(np.int8, MAX_AREA)  # Black's, by index, times OWNERSHIP_SCALE


class CacheEntry(Record):
    lock: int = field(np.int32)
    node: int = field(np.int32)  # its latest user
    evaluation: NodeEvaluation = field(NodeEvaluation)


class RootOptions(Record):
    settings: Settings = SETTINGS_DTYPE  # type: ignore[assignment]
    visit_limit: int = field(np.int64)
    tree_salt: int = field(np.int64)  # a node's key is its position's key XOR this hash of settings and restrictions
    min_depths: Array = field(np.int16, 3, POINTS)  # by colour and point: the depth from which a move is allowed
    noise: Array = field(np.float32, POINTS)


class RootState(Record):
    """One active search. Roots with the same position, settings and deep restrictions share a node."""

    lock: int = field(np.int32)
    is_active: bool = field(np.bool_)
    visits: int = field(np.int64)  # its own evaluation, and the visits of allowed moves
    in_flight: int = field(np.int64)
    padding: Array = field(np.uint8, CACHE_LINE_BYTES)  # separates the fields that every visit writes from the rest
    is_ready: bool = field(np.bool_)  # its node is evaluated, and the fields from `priors` on are set
    node: int = field(np.int64)
    rules_salt: int = field(np.int64)  # a hash of the board size, rules and komi
    expected_score: float = field(np.float32)  # Black's; NaN until derived from the node's values
    side_length: float = field(np.float64)  # the square root of the board's area
    outcome: float = field(np.float64)  # Black's, once the search has finished
    utility: float = field(np.float64)
    options: RootOptions = field(RootOptions)
    position: Position = field(Position)
    priors: Array = field(np.float32, POINTS)  # the network's; negative for an illegal move
    ownership: Array = field(np.int8, MAX_AREA)
    # Guarded by the node's lock:
    untried_priors: Array = field(np.float32, POINTS)  # with noise; negative unless allowed and without an edge
    best_untried_move: int = field(np.int64)
    known_edge_count: int = field(np.int64)  # the node's edges that `untried_priors` reflects


class TreeState(Record):
    lock: int = field(np.int32)
    is_full: bool = field(np.bool_)  # an allocation has failed
    node_count: int = field(np.int64)
    edge_count: int = field(np.int64)
    cache_cursor: int = field(np.int64)  # the next entry to consider for replacement
    finished_count: int = field(np.int64)  # of roots, ever


class Tree(NamedTuple):
    state: TreeState
    roots: Array
    nodes: Array
    edges: Array
    buckets: Array  # HashBucket, by node key
    bias: Array  # BiasBucket
    cache: Array  # CacheEntry
    cache_index: Array  # int32, by position key: the entry last stored there


PRUNING_BYTES_PER_NODE = 16  # temporary arrays
BYTES_PER_NODE = (
    Node.dtype.itemsize + EDGES_PER_NODE * Edge.dtype.itemsize + HashBucket.dtype.itemsize + PRUNING_BYTES_PER_NODE
)
BYTES_PER_ENTRY = CacheEntry.dtype.itemsize + 4 * INDEX_SLOTS_PER_ENTRY


def estimate_memory(visits: int, root_count: int) -> float:
    """Return the MB for a tree that holds `visits` in total and searches `root_count` roots at once."""
    node_count = max(visits, min(root_count, MAX_ROOTS) * EDGES_PER_ROOT / EDGES_PER_NODE)
    return max(node_count * BYTES_PER_NODE / (1 - CACHE_FRACTION) / 2**20, MIN_MEMORY)


def create_tree(memory: float) -> Tree:
    """Allocate `memory` MB, which the operating system commits on first use."""
    if not MIN_MEMORY <= memory < math.inf:
        raise InputError(f"memory must be at least {MIN_MEMORY} MB and finite, not {memory}")
    # Indices are int32.
    node_count = int(min(memory * 2**20 * (1 - CACHE_FRACTION) / BYTES_PER_NODE, (2**31 - 1) / EDGES_PER_NODE))
    edge_count, entry_count = int(EDGES_PER_NODE * node_count), int(memory * 2**20 * CACHE_FRACTION / BYTES_PER_ENTRY)
    tree = Tree(
        TreeState.new(),
        RootState.array(min(edge_count // EDGES_PER_ROOT, MAX_ROOTS)),
        Node.array(node_count),
        Edge.array(edge_count),
        HashBucket.array(node_count),
        BiasBucket.array(BIAS_BUCKET_COUNT),
        CacheEntry.array(entry_count),
        np.zeros(INDEX_SLOTS_PER_ENTRY * entry_count, np.int32),
    )
    tree.state.node_count = NONE + 1
    return tree


def reset_allocation(tree: Tree) -> None:
    """Mark every node and edge as free. No descent may be in flight."""
    view_as_bytes(tree.buckets)[:] = view_as_bytes(tree.bias)[:] = 0
    tree.state.node_count, tree.state.edge_count, tree.state.is_full = NONE + 1, 0, False


def clear_tree(tree: Tree) -> None:
    """Discard all nodes and cached evaluations, and restart the active roots. No descent may be in flight."""
    reset_allocation(tree)
    # An entry is reachable only through the index or a node, and a new node refers to entry 0.
    tree.cache_index[:] = tree.state.cache_cursor = tree.cache[0].evaluation.key = 0
    for slot in np.flatnonzero(tree.roots["is_active"]):
        root = tree.roots[slot]
        root.node, root.visits, root.in_flight, root.is_ready = NONE, 0, 0, False
