"""A board with its rules and the history that superko and the network inputs require."""

import numpy as np

from miai.go.board import Board, compute_hash_after, count_adjacent, get_point_range, is_suicide, play_stone
from miai.go.coordinates import ADJACENT, BLACK, EMPTY, PASS, POINTS, WHITE, get_opponent, get_sign
from miai.go.rules import Ko, Tax
from miai.jit import Array, Record, field, kernel

WRAPAROUND = False  # kernels here use no negative index
SUPERKO_HISTORY_LENGTH = 1024  # moves
RECENT_MOVES = 5
EARLIER_BOARDS = 2
SET_UP = -1  # the `placed_at` value of a setup stone
LEGAL, OCCUPIED, SUICIDE, REPETITION = range(4)
SIMPLE_KO, POSITIONAL_KO = int(Ko.SIMPLE), int(Ko.POSITIONAL)
NO_TAX, SEKI_TAX, GROUP_TAX = int(Tax.NONE), int(Tax.SEKI), int(Tax.ALL)
BUTTON_VALUE = 0.5  # points
NO_HASH = -1  # equals no board's hash


class Position(Record):
    board: Board = field(Board)
    side_to_move: int = field(np.int64)
    turn: int = field(np.int64)  # moves played
    passes: int = field(np.int64)  # consecutive passes at the end of the move sequence, except one that took the button
    komi: float = field(np.float64)  # with White's handicap bonus
    doubling_advantage: float = field(np.float64)  # KataGo's playoutDoublingAdvantage for Black, a network input
    ko_rule: int = field(np.int64)
    territory: bool = field(np.bool_)
    suicide: bool = field(np.bool_)
    friendly_pass: bool = field(np.bool_)
    has_button: bool = field(np.bool_)
    button_holder: int = field(np.uint8)  # the colour that took the button, else EMPTY
    stated_tax: int = field(np.uint8)  # `Rules.tax`, with 0 for None; read it with `get_tax`
    button_turn: int = field(np.int64)  # the turn that took the button, from 1; else 0
    stone_balance: int = field(np.int64)  # stones placed by Black minus stones placed by White
    recent_count: int = field(np.int64)  # valid entries of `recent`: alternating moves in the current phase
    recent: Array = field(np.int64, RECENT_MOVES)  # latest first
    passed_on: Array = field(np.int64, 3)  # by colour, the inverted hash of the board at its last pass
    placed_at: Array = field(np.int32, POINTS)  # the last turn that put a stone here, from 1; else 0
    earlier_stones: Array = field(np.uint8, EARLIER_BOARDS, POINTS)  # ring buffer indexed by turn
    earlier_ko: Array = field(np.int64, EARLIER_BOARDS)
    earlier_hashes: Array = field(np.int64, SUPERKO_HISTORY_LENGTH)  # ring buffer indexed by turn
    earlier_colours: Array = field(np.uint8, SUPERKO_HISTORY_LENGTH)


@kernel
def violates_ko(position: Position, point: int, suicide: bool) -> bool:
    """Return whether playing `point` would violate the ko rule. `suicide` is whether that move is a suicide."""
    if point == position.board.ko:
        return True
    if position.ko_rule == SIMPLE_KO or (position.placed_at[point] == 0 and not suicide):
        return False
    next_hash = compute_hash_after(position.board, position.side_to_move, point)
    for turn in range(min(position.turn, SUPERKO_HISTORY_LENGTH)):
        if position.earlier_hashes[turn] == next_hash and (
            position.ko_rule == POSITIONAL_KO or position.earlier_colours[turn] != position.side_to_move
        ):
            return True
    return False


@kernel
def check_legality(position: Position, point: int) -> int:
    """Return LEGAL, OCCUPIED, SUICIDE or REPETITION for a move at `point` by the side to move."""
    board = position.board
    if point == PASS:
        return LEGAL
    if board.stones[point] != EMPTY:
        return OCCUPIED
    suicide = is_suicide(board, position.side_to_move, point)
    if suicide and not (position.suicide and count_adjacent(board, point, position.side_to_move) > 0):
        return SUICIDE
    return REPETITION if violates_ko(position, point, suicide) else LEGAL


@kernel
def is_plainly_legal(position: Position, point: int) -> bool:
    """A fast, sufficient test for an empty `point`: it has an empty neighbour, and never held a stone."""
    has_liberty = False
    for offset in ADJACENT:
        has_liberty |= position.board.stones[point + offset] == EMPTY
    return has_liberty & (position.placed_at[point] == 0) & (point != position.board.ko)


@kernel
def list_legal(position: Position, moves: Array) -> int:
    """Write the legal moves to `moves`, with pass last, and return their count."""
    count = 0
    for point in range(*get_point_range(position.board)):
        if position.board.stones[point] == EMPTY and (
            is_plainly_legal(position, point) or check_legality(position, point) == LEGAL
        ):
            moves[count] = point
            count += 1
    moves[count] = PASS
    return count + 1


@kernel
def get_tax(position: Position) -> int:
    return int(position.stated_tax) if position.stated_tax else SEKI_TAX if position.territory else NO_TAX


@kernel
def is_button_available(position: Position) -> bool:
    return position.has_button and position.button_holder == EMPTY


@kernel
def pass_would_end(position: Position) -> bool:
    passed_here = position.passed_on[position.side_to_move] == ~position.board.hash
    return position.passes > 0 or (position.ko_rule == SIMPLE_KO and passed_here)


@kernel
def set_side_to_move(position: Position, colour: int) -> None:
    if colour != position.side_to_move:
        position.side_to_move = colour
        position.board.ko = PASS
        position.recent_count = position.passes = 0


@kernel
def play_move(position: Position, point: int) -> None:
    """Play `point` for the side to move. Legality is not checked."""
    board, side_to_move, turn = position.board, position.side_to_move, position.turn
    position.earlier_hashes[turn % SUPERKO_HISTORY_LENGTH] = board.hash
    position.earlier_colours[turn % SUPERKO_HISTORY_LENGTH] = side_to_move
    position.earlier_ko[turn % EARLIER_BOARDS] = board.ko
    snapshot, stones = position.earlier_stones[turn % EARLIER_BOARDS], board.stones
    for grid_point in range(POINTS):
        snapshot[grid_point] = stones[grid_point]
    for age in range(RECENT_MOVES - 1, 0, -1):
        position.recent[age] = position.recent[age - 1]
    position.recent[0] = point
    position.recent_count = min(position.recent_count + 1, RECENT_MOVES)
    if point == PASS and is_button_available(position):
        position.button_holder, position.button_turn = side_to_move, turn + 1
        position.earlier_hashes[:] = NO_HASH  # no position with the button available can recur
    elif point == PASS:
        if pass_would_end(position):
            position.recent_count = 1
        position.passed_on[side_to_move] = ~board.hash
        position.passes += 1
    else:
        position.passes = 0
        position.placed_at[point] = turn + 1
        position.stone_balance += get_sign(side_to_move)
    play_stone(board, side_to_move, point)
    position.side_to_move = get_opponent(side_to_move)
    position.turn = turn + 1


@kernel
def replay(position: Position, moves: Array) -> int:
    """Play `moves` (see `pack_move`), stopping at an occupied point. Return the count of moves played."""
    for count in range(len(moves)):
        point = abs(moves[count]) - 1
        if point != PASS and position.board.stones[point] != EMPTY:
            return count
        set_side_to_move(position, BLACK if moves[count] > 0 else WHITE)
        play_move(position, point)
    return len(moves)


def pack_move(colour: int, point: int) -> int:
    """Encode a move for `replay`: positive for Black, negative for White."""
    return point + 1 if colour == BLACK else -point - 1


@kernel
def get_area_komi(position: Position) -> float:
    """Return the value to subtract from Black's area lead to get the score. An available button counts for nobody."""
    komi = position.komi - BUTTON_VALUE * get_sign(position.button_holder)
    return komi + (position.stone_balance if position.territory else 0)
