"""Obtain a node's evaluation, from the network's outputs or by counting a finished game, and apply it."""

import math
from typing import Any

import numpy as np

from miai.go.coordinates import PASS, get_point, get_row_indices, get_sign
from miai.go.pass_alive import PassAliveState
from miai.go.position import Position, get_area_komi
from miai.go.tax import compute_taxed_area_lead
from miai.jit import Array, kernel
from miai.network.evaluation import Outputs, read_evaluation
from miai.search.backup import update_node
from miai.search.leaf import Leaf, Workspace
from miai.search.locks import acquire_lock, release_lock
from miai.search.records import (
    LEAD,
    LOGIT_SCALE,
    OUTCOME,
    OUTCOME_SQUARED,
    OWNERSHIP_SCALE,
    SCORE,
    SCORE_SQUARED,
    VALUE_COUNT,
    NodeEvaluation,
    Tree,
)
from miai.search.roots import prepare_root
from miai.search.tree import set_priors

WRAPAROUND = False  # kernels here use no negative index
MIN_LOGIT = -31.0  # relative to the maximum; it fits an int16 after scaling
TANH_RANGE: tuple[Any, ...] = tuple(map(np.float32, (-4, 4)))
TANH_COEFFICIENTS: tuple[Any, ...] = tuple(map(np.float32, (10395, 1260, 21, 4725, 210)))


@kernel
def set_values(values: Array, outcome: float, score: float, deviation: float, lead: float) -> None:
    values[OUTCOME], values[OUTCOME_SQUARED] = outcome, outcome * outcome
    values[SCORE], values[SCORE_SQUARED], values[LEAD] = score, score * score + deviation * deviation, lead


@kernel
def store_logits(moves: Array, logits: Array, evaluation: NodeEvaluation) -> None:
    """Quantise the `logits`, indexed by point, of the legal `moves`."""
    max_logit = logits[PASS]
    for move in moves:
        max_logit = max(max_logit, logits[move])
    for index in range(len(moves)):
        logit = logits[moves[index]] - max_logit
        evaluation.logits[index] = int(LOGIT_SCALE * (logit if logit > MIN_LOGIT else MIN_LOGIT) - 0.5)


@kernel
def apply_softmax(moves: Array, evaluation: NodeEvaluation, temperature: float, priors: Array) -> None:
    """Write the probabilities of the legal `moves` to `priors`, by point."""
    scale, total = np.float32(1 / (LOGIT_SCALE * temperature)), np.float32(0)
    for index in range(len(moves)):
        weight = math.exp(np.float32(evaluation.logits[index]) * scale)
        priors[moves[index]] = weight
        total += weight
    normaliser = np.float32(1) / total
    for move in moves:
        priors[move] *= normaliser


@kernel
def approximate_tanh(x: float) -> float:
    """A Padé approximant, within 0.001 of tanh, in vectorisable float32 arithmetic."""
    x = x if x > TANH_RANGE[0] else TANH_RANGE[0]
    x = x if x < TANH_RANGE[1] else TANH_RANGE[1]
    square, (a, b, c, d, e) = x * x, TANH_COEFFICIENTS
    return x * (a + square * (b + square * c)) / (a + square * (d + square * (e + square)))


@kernel
def decode_outputs(outputs: Outputs, leaf: Leaf, width: int, height: int, workspace: Workspace) -> None:
    """Fill `workspace.evaluation` from the network's `outputs`, undoing the leaf's symmetry."""
    evaluation, decoded, logits = workspace.evaluation, workspace.decoded_values, workspace.priors
    sign = get_sign(leaf.side_to_move)
    read_evaluation(outputs, leaf.can_be_void, decoded)
    outcome = decoded.win - decoded.loss
    set_values(evaluation.values, sign * outcome, sign * decoded.score, decoded.deviation, sign * decoded.lead)
    scale, owners = np.float32(sign * (OWNERSHIP_SCALE + 0.5)), workspace.owners
    for index in range(width * height):
        owners[index] = np.int32(scale * approximate_tanh(outputs.ownership[index]))
    logits[PASS] = outputs.policy[width * height]
    for row in range(height):
        start, stride = get_row_indices(row, width, height, leaf.symmetry)
        for column in range(width):
            logits[get_point(column, row)] = outputs.policy[start + stride * column]
            evaluation.ownership[row * width + column] = owners[start + stride * column]
    store_logits(leaf.moves[: leaf.move_count], logits, evaluation)


@kernel
def is_countable(position: Position) -> bool:
    """Whether the game is over under rules that remove no dead stones. The network evaluates other endings."""
    return position.passes >= 2 and not position.territory and not position.friendly_pass


@kernel
def count_final_position(position: Position, life: PassAliveState, evaluation: NodeEvaluation) -> None:
    """Fill `evaluation` with the area score. All but the provably dead stones count as alive."""
    board = position.board
    score = compute_taxed_area_lead(position, life) - get_area_komi(position)
    set_values(evaluation.values, 1.0 * (score > 0) - 1.0 * (score < 0), score, 0.0, score)
    for index in range(len(evaluation.logits)):
        evaluation.logits[index] = 0
    for row in range(board.height):
        for column in range(board.width):
            owner = get_sign(life.owner[get_point(column, row)])
            evaluation.ownership[row * board.width + column] = OWNERSHIP_SCALE * owner


@kernel
def apply_evaluation(tree: Tree, leaf: Leaf, workspace: Workspace) -> None:
    """Give the leaf's node the priors of `workspace.evaluation`, and its values unless the node has them already."""
    root, node, evaluation = tree.roots[leaf.root], tree.nodes[leaf.node], workspace.evaluation
    moves, temperature = leaf.moves[: leaf.move_count], root.options.settings.prior_temperature
    apply_softmax(moves, evaluation, temperature, workspace.priors)
    acquire_lock(node)
    # Restrictions of depth 1 apply to the root alone, so they must not filter the candidates of its shared node.
    set_priors(
        tree.edges, node, moves, workspace.priors, root.options.min_depths[leaf.side_to_move], max(leaf.depth, 1)
    )
    is_new = not node.is_evaluated
    if is_new:
        for value_index in range(VALUE_COUNT):
            node.own_values[value_index] = node.values[value_index] = evaluation.values[value_index]
        node.visits += 1
    node.is_evaluated, node.is_requested = True, False
    release_lock(node)
    if is_new:
        update_node(tree, root.options.settings, node)
    if leaf.depth == 0:
        apply_softmax(moves, evaluation, temperature, workspace.priors)
        prepare_root(tree, root, moves, workspace.priors, evaluation.ownership)
