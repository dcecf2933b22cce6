"""The records that belong to one search thread."""

import numpy as np

from miai.go.coordinates import MAX_MOVES, POINTS
from miai.go.position import Position
from miai.jit import Array, Record, field
from miai.network.evaluation import Evaluation
from miai.network.features.inputs import Scratch
from miai.rollout.policy import Logits
from miai.rollout.state import Playout
from miai.search.records import NodeEvaluation

MAX_DEPTH = 200


class Leaf(Record):
    """A descent, from its start until it is backed up."""

    root: int = field(np.int64)
    node: int = field(np.int64)
    depth: int = field(np.int64)
    needs_network: bool = field(np.bool_)
    needs_rollout: bool = field(np.bool_)
    is_visit: bool = field(np.bool_)  # it backs up a value, now or when the network's result arrives
    is_collision: bool = field(np.bool_)  # it ended at a node whose evaluation another descent has requested
    can_be_void: bool = field(np.bool_)
    side_to_move: int = field(np.int64)
    symmetry: int = field(np.int64)
    rollout_outcome: float = field(np.float64)  # Black's
    path_nodes: Array = field(np.int32, MAX_DEPTH)
    path_offsets: Array = field(np.int16, MAX_DEPTH)  # within each node's edges, which may move
    path_moves: Array = field(np.int16, MAX_DEPTH)
    move_count: int = field(np.int64)
    moves: Array = field(np.int16, MAX_MOVES)  # the legal moves, if it evaluates its node


class Workspace(Record):
    """A thread's parameters and scratch space."""

    feature_set: int = field(np.int64)
    stream_count: int = field(np.int64)  # the batches that all threads together keep in flight
    visits_per_leaf: int = field(np.int64)  # a root's visits for each descent that it may have in flight
    cursor: int = field(np.int64)  # for the round robin over roots
    position: Position = field(Position)
    evaluation: NodeEvaluation = field(NodeEvaluation)
    decoded_values: Evaluation = field(Evaluation)
    priors: Array = field(np.float32, POINTS)
    owners: Array = field(np.int32, POINTS)  # the network's ownership, before its symmetry is undone
    tree_logits: Logits = field(Logits)
    playout: Playout = field(Playout)
    scratch: Scratch = field(Scratch)
