"""The binary features of the rollout and tree policies. A move's logit is the sum of their weights."""

import numpy as np

from miai.go.board import (
    count_adjacent,
    count_liberties_after,
    count_stones_after,
    find_liberties,
    find_rescues,
    get_adjacent_chains,
)
from miai.go.coordinates import EMPTY, PASS, get_coordinates, get_opponent
from miai.jit import Array, kernel
from miai.rollout import patterns
from miai.rollout.patterns import (
    ADJACENT_CELL_COUNT,
    CELL_COUNT,
    CELL_OFFSETS,
    CELL_SOURCES,
    UNKNOWN,
    find_pattern,
    normalise_colours,
)
from miai.rollout.state import Playout, get_diamond_key
from miai.rollout.tactics import MAX_NAKADE_SIZE, MIN_NAKADE_SIZE, NAKADE_SHAPE_COUNT, classify_nakade, is_self_atari

DISTANCE_BIN_COUNT = 17
SIZE_BIN_COUNT = 3
FEATURES = {
    "unknown pattern": 1,
    "neighbour": 3,  # adjacent, diagonal, or two points from the last move
    "save atari": 3 * SIZE_BIN_COUNT,  # by liberties gained and stones saved
    "capture the last move": SIZE_BIN_COUNT,
    "nakade": NAKADE_SHAPE_COUNT,
    "self-atari": SIZE_BIN_COUNT,  # only in the tree policy, like distances and diamond patterns
    "distance": 2 * DISTANCE_BIN_COUNT,
}
_, NEIGHBOUR, SAVE_ATARI, CAPTURE, NAKADE, SELF_ATARI, DISTANCE, FIRST_PATTERN = np.cumsum(
    [0, *FEATURES.values()]
).tolist()
MAX_POINT_FEATURES = 5


@kernel
def add_feature(playout: Playout, point: int, feature: int) -> None:
    """Append a response feature, unless the move at `point` has weight 0."""
    count = np.uint64(playout.response_count)
    playout.response_points[count], playout.response_features[count] = point, feature
    playout.response_count += playout.weights[np.uint64(playout.side_to_move - 1), np.uint64(point)] > 0


@kernel
def add_atari_features(playout: Playout) -> None:
    board, last_move = playout.board, playout.last_move
    for chain in get_adjacent_chains(board, last_move):
        if board.stones[chain] == playout.side_to_move and board.liberties[chain] == 1:
            size_bin = min(board.chain_size[chain], SIZE_BIN_COUNT) - 1
            for rescue in playout.rescues[: find_rescues(board, chain, playout.rescues)]:
                liberties = max(count_liberties_after(board, playout.side_to_move, rescue, 3), 1)
                add_feature(playout, rescue, SAVE_ATARI + (liberties - 1) * SIZE_BIN_COUNT + size_bin)
    chain = board.chain[last_move]
    if board.stones[last_move] == get_opponent(playout.side_to_move) and board.liberties[chain] == 1:
        add_feature(
            playout, find_liberties(board, chain)[0], CAPTURE + min(board.chain_size[chain], SIZE_BIN_COUNT) - 1
        )


@kernel
def add_nakade_features(playout: Playout) -> None:
    board = playout.board
    degree_sum = 0
    for point in board.removed[: board.removed_count]:
        degree_sum += count_adjacent(board, point, EMPTY)
    for point in board.removed[: board.removed_count]:
        add_feature(playout, point, NAKADE + classify_nakade(board, point, degree_sum // 2))


@kernel
def list_response_features(playout: Playout, dictionary: Array) -> None:
    """List the features that depend on the last move, in `playout.response_points` and `response_features`."""
    playout.response_count = 0
    last_move = playout.last_move
    if last_move == PASS:
        return
    response, symmetry = find_pattern(dictionary, patterns.RESPONSE | get_diamond_key(playout, last_move))
    for cell in range(CELL_COUNT):
        add_feature(playout, last_move + CELL_OFFSETS[cell], NEIGHBOUR + cell // ADJACENT_CELL_COUNT)
    if response != UNKNOWN:
        for cell in range(CELL_COUNT):
            add_feature(playout, last_move + CELL_OFFSETS[cell], response + CELL_SOURCES[symmetry, cell])
    add_atari_features(playout)
    if MIN_NAKADE_SIZE <= playout.board.removed_count <= MAX_NAKADE_SIZE:
        add_nakade_features(playout)


@kernel
def get_3x3_key(side_to_move: int, pattern_3x3: int) -> int:
    return patterns.PATTERN_3X3 | normalise_colours(side_to_move, pattern_3x3)


@kernel
def list_point_features(playout: Playout, dictionary: Array, point: int, for_tree: bool, features: Array) -> int:
    """Write the features that `list_response_features` does not list, and return their count."""
    board, side_to_move = playout.board, playout.side_to_move
    features[0] = find_pattern(dictionary, get_3x3_key(side_to_move, playout.patterns_3x3[point]))[0]
    if not for_tree:
        return 1
    features[1] = find_pattern(dictionary, patterns.DIAMOND | get_diamond_key(playout, point))[0]
    count = 2
    if is_self_atari(board, side_to_move, point):
        features[count] = SELF_ATARI + min(count_stones_after(board, side_to_move, point), SIZE_BIN_COUNT) - 1
        count += 1
    column, row = get_coordinates(point)
    for age, move in enumerate((playout.last_move, playout.previous_move)):
        if move != PASS:
            x, y = get_coordinates(move)
            features[count] = (
                DISTANCE + age * DISTANCE_BIN_COUNT + min(abs(x - column) + abs(y - row), DISTANCE_BIN_COUNT - 1)
            )
            count += 1
    return count
