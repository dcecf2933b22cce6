"""Play a position out with the rollout policy, and score it."""

import numpy as np

from miai.go.board import count_adjacent
from miai.go.coordinates import BLACK, EMPTY, MARGIN, PASS, STRIDE, WHITE, get_point, get_sign
from miai.go.position import Position
from miai.jit import Array, kernel
from miai.rollout.features import list_response_features
from miai.rollout.policy import Tables
from miai.rollout.state import Playout, mark_stale, play_playout_move, sample_uniform, set_weight, start_playout
from miai.rollout.tactics import is_wasteful_self_atari

MAX_MOVES_PER_POINT = 3  # ends a rollout that is in a long cycle


@kernel
def sample_by_3x3_weight(playout: Playout) -> int:
    """Sample a point in proportion to its 3x3 pattern's weight: first the row, then the column."""
    side = np.uint64(playout.side_to_move - 1)
    remainder = int(sample_uniform(playout) * playout.total_weights[side])
    row = MARGIN
    while remainder >= playout.row_weights[side, row]:
        remainder -= playout.row_weights[side, row]
        row += 1
    point = row * STRIDE + MARGIN
    while remainder >= playout.weights[side, point]:
        remainder -= playout.weights[side, point]
        point += 1
    return point


@kernel
def sample_move(playout: Playout, factors: Array) -> int:
    """Sample the softmax. Points with response features use `adjusted_weights`, so the row sums stay unchanged."""
    weights, adjusted_weights = playout.weights[playout.side_to_move - 1], playout.adjusted_weights
    response_points = playout.response_points[: playout.response_count]
    other_weight, response_weight = playout.total_weights[playout.side_to_move - 1], 0.0
    for point in response_points:
        adjusted_weights[point] = weights[point]
    for i in range(len(response_points)):
        adjusted_weights[response_points[i]] *= factors[playout.response_features[i]]
    for point in response_points:
        # A point may be listed twice, so a negative sign marks it as counted.
        other_weight -= weights[point] * (adjusted_weights[point] > 0)
        response_weight += max(adjusted_weights[point], 0.0)
        adjusted_weights[point] = -abs(adjusted_weights[point])
    move = PASS
    remainder = sample_uniform(playout) * (response_weight + other_weight) - other_weight
    if remainder < 0:
        while move == PASS or adjusted_weights[move] != 0:
            move = sample_by_3x3_weight(playout)
    for point in response_points:
        if remainder >= 0 and adjusted_weights[point] != 0:
            move = point
            remainder += adjusted_weights[point]
        adjusted_weights[point] = 0
    return move


@kernel
def choose_rollout_move(playout: Playout, tables: Tables) -> int:
    """Return the rollout policy's move, or PASS if every move fills an eye or is a wasteful self-atari."""
    list_response_features(playout, tables.dictionary)
    while playout.total_weights[playout.side_to_move - 1] > 0:
        point = sample_move(playout, tables.factors)
        if point != playout.board.ko and not is_wasteful_self_atari(playout.board, playout.side_to_move, point):
            return point
        set_weight(playout, playout.side_to_move, point, 0)
        mark_stale(playout, point, True)
    return PASS


@kernel
def finish_playout(playout: Playout, tables: Tables) -> int:
    """Play to the end, fill `playout.owners`, and return Black's lead in area."""
    board = playout.board
    passes = 0
    for _ in range(MAX_MOVES_PER_POINT * board.width * board.height):
        point = choose_rollout_move(playout, tables)
        play_playout_move(playout, tables.weights_3x3, point)
        passes = passes + 1 if point == PASS else 0
        if passes == 2:
            break
    lead = 0
    for row in range(board.height):
        for column in range(board.width):
            point = get_point(column, row)
            owner = get_sign(board.stones[point])
            if board.stones[point] == EMPTY:
                owner = int(count_adjacent(board, point, BLACK) > 0) - int(count_adjacent(board, point, WHITE) > 0)
            playout.owners[row * board.width + column] = owner
            lead += owner
    return lead


@kernel
def accumulate_ownership(playout: Playout, tables: Tables, position: Position, rollouts: int, sums: Array) -> None:
    """Add the final owners of `rollouts` rollouts from `position` to `sums`, by index."""
    for _ in range(rollouts):
        start_playout(playout, tables.weights_3x3, position)
        finish_playout(playout, tables)
        for index in range(len(sums)):
            sums[index] += playout.owners[index]
