"""The inputs of miai's networks: the paper's 48 planes, plus the features needed for any rules and komi."""

import numpy as np

from miai.go.board import (
    MAX_COUNTED_LIBERTIES,
    count_liberties,
    count_liberties_after,
    count_stones_after,
    count_stones_in_atari,
    is_eye,
)
from miai.go.coordinates import ADJACENT, BLACK, EMPTY, PASS, get_opponent, get_point, get_row_indices
from miai.go.ladders import CAPTURES, ESCAPES, LADDERED, mark_ladders
from miai.go.pass_alive import find_pass_alive
from miai.go.position import LEGAL, RECENT_MOVES, REPETITION, SIMPLE_KO, Position, check_legality, is_plainly_legal
from miai.jit import kernel
from miai.network.features.groups import GROUP_SHIFT, find_groups
from miai.network.features.inputs import Inputs, Scratch, get_relative_komi
from miai.network.graph import SCORE_UNIT

WRAPAROUND = False  # kernels here use no negative index
NAME = "alphago-1"
RANKED_NAME = "alphago-1-ranked"  # with the rank to imitate as well
BIN_COUNT = 8  # a count is one-hot, and its last bin open-ended
FEATURES = {
    "own stone": 1,
    "opponent's stone": 1,
    "empty": 1,
    "ones": 1,
    "turns since": BIN_COUNT,
    "liberties": BIN_COUNT,
    "capture size": BIN_COUNT,
    "self-atari size": BIN_COUNT,
    "liberties after": BIN_COUNT,
    "ladder capture": 1,
    "ladder escape": 1,
    "sensible": 1,
    "zeros": 1,
    # Beyond the paper:
    "ko": 1,
    "own pass-alive area": 1,
    "opponent's pass-alive area": 1,
    "laddered": 1,
}
(
    OWN_STONE, OPPONENT_STONE, EMPTY_POINT, ONES, TURNS_SINCE, LIBERTIES, CAPTURE_SIZE, SELF_ATARI_SIZE,
    LIBERTIES_AFTER, LADDER_CAPTURE, LADDER_ESCAPE, SENSIBLE, ZEROS, KO, OWN_AREA, OPPONENT_AREA, IN_LADDER,
    PLANE_COUNT,
) = np.cumsum([0, *FEATURES.values()]).tolist()  # fmt: skip

KOMI, IS_BLACK, TERRITORY, SUPERKO, SUICIDE, RECENT_PASSES = range(6)
GLOBAL_COUNT = RANK = RECENT_PASSES + RECENT_MOVES
RANK_UNIT = 4.0  # stones


@kernel
def encode_count(first_plane: int, count: int) -> int:
    """The one-hot bit for `count`, which starts at 0."""
    return 1 << (first_plane + min(int(count), BIN_COUNT - 1))


@kernel
def encode_stone(position: Position, point: int, mark: int) -> int:
    board = position.board
    bits = 1 << (OWN_STONE if board.stones[point] == position.side_to_move else OPPONENT_STONE)
    age = position.turn - position.placed_at[point]
    bits |= encode_count(TURNS_SINCE, age if position.placed_at[point] > 0 else BIN_COUNT)
    bits |= encode_count(LIBERTIES, count_liberties(board, point) - 1)
    return bits | int(mark & LADDERED > 0) << IN_LADDER


@kernel
def encode_empty_point(position: Position, point: int, mark: int) -> int:
    board, side_to_move = position.board, position.side_to_move
    legality = LEGAL if is_plainly_legal(position, point) else check_legality(position, point)
    bits = 1 << EMPTY_POINT | int(legality == REPETITION) << KO
    if legality != LEGAL:
        return bits
    empty_count, has_friend, has_atari = 0, False, False
    for offset in ADJACENT:
        neighbour = point + offset
        empty_count += board.stones[neighbour] == EMPTY
        has_friend |= board.stones[neighbour] == side_to_move
        has_atari |= board.liberties[board.chain[neighbour]] == 1
    capture_size = count_stones_in_atari(board, get_opponent(side_to_move), point) if has_atari else 0
    bits |= encode_count(CAPTURE_SIZE, capture_size)
    liberties = empty_count
    if has_friend or capture_size:
        liberties = count_liberties_after(board, side_to_move, point, MAX_COUNTED_LIBERTIES)
    if liberties > 0:
        is_sensible = empty_count > 0 or not is_eye(board, side_to_move, point)
        bits |= encode_count(LIBERTIES_AFTER, liberties - 1) | int(is_sensible) << SENSIBLE
    if liberties == 1:
        bits |= encode_count(SELF_ATARI_SIZE, count_stones_after(board, side_to_move, point) - 1)
    return bits | int(mark & CAPTURES > 0) << LADDER_CAPTURE | int(mark & ESCAPES > 0) << LADDER_ESCAPE


@kernel
def encode(position: Position, symmetry: int, scratch: Scratch, inputs: Inputs) -> None:
    board, side_to_move = position.board, position.side_to_move
    mark_ladders(board, side_to_move, scratch.ladder, scratch.marks)
    find_pass_alive(board, position.suicide, scratch.life)
    find_groups(board, scratch.groups)
    for row in range(board.height):
        start, stride = get_row_indices(row, board.width, board.height, symmetry)
        for column in range(board.width):
            point = get_point(column, row)
            mark, safe = scratch.marks[point], scratch.life.safe[point]
            if board.stones[point] == EMPTY:
                bits = encode_empty_point(position, point, mark)
            else:
                bits = encode_stone(position, point, mark)
            if safe != EMPTY:
                bits |= 1 << (OWN_AREA if safe == side_to_move else OPPONENT_AREA)
            group = np.int64(scratch.groups.numbers[point])
            inputs.planes[start + stride * column] = bits | 1 << ONES | group << GROUP_SHIFT

    inputs.globals[KOMI] = get_relative_komi(position) / SCORE_UNIT
    inputs.globals[IS_BLACK] = side_to_move == BLACK
    inputs.globals[TERRITORY] = position.territory
    inputs.globals[SUPERKO] = position.ko_rule != SIMPLE_KO
    inputs.globals[SUICIDE] = position.suicide
    for age in range(RECENT_MOVES):
        is_pass = age < position.recent_count and position.recent[age] == PASS
        # These networks know only passes that count towards the end of the game.
        inputs.globals[RECENT_PASSES + age] = is_pass and position.turn - age != position.button_turn
