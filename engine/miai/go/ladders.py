"""Ladder reading, by the rules that KataGo's networks were trained on."""

import numpy as np

from miai.go.board import (
    Board,
    count_adjacent,
    count_liberties,
    count_liberties_after,
    count_stones_in_atari,
    find_liberties,
    find_rescues,
    get_point_range,
    is_playable,
    play_stone,
)
from miai.go.coordinates import ADJACENT, EDGE, EMPTY, MAX_AREA, PASS, STRIDE, get_opponent
from miai.jit import Array, Record, copy, field, kernel

WRAPAROUND = False  # kernels here use no negative index
MAX_DEPTH = MAX_AREA * 3 // 2 + 2
MAX_CANDIDATES = 16
MAX_NODES = 25_000
CAPTURED, ESCAPED = -1, -2  # terminal results, returned instead of a candidate count
LADDERED, CAPTURES, ESCAPES = 1, 2, 4  # bits of a mark: on a stone, on an attack, on a defence


class Ladder(Record):
    """The stack of the depth-first search. The defender moves at even depths."""

    boards: Array = field(Board, MAX_DEPTH)
    candidates: Array = field(np.int16, MAX_DEPTH, MAX_CANDIDATES)
    board_index: Array = field(np.int64, MAX_DEPTH)  # by depth, into `boards`
    candidate_count: Array = field(np.int64, MAX_DEPTH)
    next_index: Array = field(np.int64, MAX_DEPTH)


@kernel
def list_defences(board: Board, target: int, moves: Array) -> int:
    if count_liberties(board, target) > 1 or board.ko != PASS:
        return ESCAPED
    count = find_rescues(board, board.chain[target], moves)
    defender, last = board.stones[target], moves[count - 1]
    captures, min_liberties = 0, count_adjacent(board, last, EMPTY)
    for offset in ADJACENT:
        if board.stones[last + offset] == defender:
            min_liberties = max(min_liberties, count_liberties(board, last + offset) - 1)
        elif board.stones[last + offset] == get_opponent(defender):
            captures += int(count_liberties(board, last + offset) == 1)
    return ESCAPED if captures + min_liberties >= 3 else count


@kernel
def is_ko_capture(board: Board, defender: int, point: int) -> bool:
    is_surrounded = count_adjacent(board, point, defender) + count_adjacent(board, point, EDGE) == 4
    return is_surrounded and count_stones_in_atari(board, defender, point) == 1


@kernel
def is_double_ko(board: Board, target: int, first: int, second: int) -> bool:
    defender = board.stones[target]
    for liberty in (first, second):
        if not is_ko_capture(board, defender, liberty) or count_liberties_after(board, defender, liberty, 3) > 2:
            return False
    return find_rescues(board, board.chain[target], board.found) == 1


@kernel
def estimate_escape_liberties(board: Board, defender: int, liberty: int) -> float:
    estimate = float(count_adjacent(board, liberty, EMPTY))
    for offset in ADJACENT:
        if board.stones[liberty + offset] == defender:
            estimate += max(count_liberties(board, liberty + offset) - 1.5, 0.0)
    return estimate


@kernel
def list_attacks(board: Board, target: int, moves: Array) -> int:
    liberties = count_liberties(board, target)
    if liberties != 2:
        return CAPTURED if liberties < 2 else ESCAPED
    first, second = find_liberties(board, board.chain[target])
    if is_double_ko(board, target, first, second):
        return CAPTURED
    if abs(first - second) != 1 and abs(first - second) != STRIDE:
        is_first_open = count_adjacent(board, first, EMPTY) >= 3
        is_second_open = count_adjacent(board, second, EMPTY) >= 3
        if is_first_open and is_second_open:
            return ESCAPED
        if is_first_open or is_second_open:
            moves[0] = first if is_first_open else second
            return 1
    defender = board.stones[target]
    if estimate_escape_liberties(board, defender, second) > estimate_escape_liberties(board, defender, first):
        first, second = second, first
    moves[0], moves[1] = first, second
    return 2


@kernel
def find_escape(ladder: Ladder, target: int) -> int:
    """Return a move that saves `target`, which is in atari on `boards[0]`, or PASS if none does.

    This is a depth-first search. A ply's last candidate is played in place, so a forced sequence copies no board.
    """
    start = ladder.boards[0]
    start.ko = PASS
    defender, max_depth = start.stones[target], start.width * start.height * 3 // 2
    escape = find_liberties(start, start.chain[target])[0]
    depth, is_new_node, result = 0, True, CAPTURED
    for _ in range(2 * MAX_NODES):
        board_index, moves, is_defending = ladder.board_index[depth], ladder.candidates[depth], depth % 2 == 0
        board = ladder.boards[board_index]
        win, loss = (ESCAPED, CAPTURED) if is_defending else (CAPTURED, ESCAPED)
        if is_new_node:
            count = list_defences(board, target, moves) if is_defending else list_attacks(board, target, moves)
            if depth >= max_depth:
                count = CAPTURED
            ladder.candidate_count[depth], ladder.next_index[depth] = count, 0
            result = count if count < 0 else loss
        is_new_node = False
        colour = int(defender) if is_defending else get_opponent(defender)
        while result != win and not is_new_node and ladder.next_index[depth] < ladder.candidate_count[depth]:
            move = moves[ladder.next_index[depth]]
            ladder.next_index[depth] += 1
            if is_playable(board, colour, move):
                if ladder.next_index[depth] < ladder.candidate_count[depth]:
                    board_index += 1
                    copy(ladder.boards[board_index], board)
                play_stone(ladder.boards[board_index], colour, move)
                ladder.board_index[depth + 1], is_new_node = board_index, True
                escape = move if depth == 0 else escape
        if not is_new_node and depth == 0:
            break
        depth += 1 if is_new_node else -1
    return PASS if depth == 0 and result == CAPTURED else escape


@kernel
def has_open_escape(board: Board, attack: int, escape: int) -> bool:
    """Whether extending at the liberty `escape` gains three liberties after an atari at `attack`."""
    return count_adjacent(board, escape, EMPTY) == 3 and abs(attack - escape) != 1 and abs(attack - escape) != STRIDE


@kernel
def mark_ladders(board: Board, side_to_move: int, ladder: Ladder, marks: Array) -> None:
    """Mark every laddered stone, and the mover's moves that capture in a ladder or escape from one."""
    marks[:] = 0
    for chain in range(*get_point_range(board)):
        if board.chain[chain] != chain or board.liberties[chain] > 2:
            continue
        defender = board.stones[chain]
        is_laddered = False
        if board.liberties[chain] == 1:
            copy(ladder.boards[0], board)
            escape = find_escape(ladder, chain)
            is_laddered = escape == PASS
            if not is_laddered and defender == side_to_move:
                marks[escape] |= ESCAPES
        else:
            first, second = find_liberties(board, chain)
            for attack, escape in ((first, second), (second, first)):
                if is_playable(board, get_opponent(defender), attack) and not has_open_escape(board, attack, escape):
                    copy(ladder.boards[0], board)
                    play_stone(ladder.boards[0], get_opponent(defender), attack)
                    if count_liberties(ladder.boards[0], chain) == 1 and find_escape(ladder, chain) == PASS:
                        is_laddered = True
                        marks[attack] |= CAPTURES if defender != side_to_move else 0
        stone = chain
        for _ in range(board.chain_size[chain] if is_laddered else 0):
            marks[stone] |= LADDERED
            stone = board.next_stone[stone]
