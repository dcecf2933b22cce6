"""An exact life-and-death solver for one chain, with both sides playing only inside a region.

The prover must reach its goal by force; the other side wins every endless game. There are no ko threats outside the
region, and a pass lifts a ko ban. So a chain in seki can be neither captured nor given two eyes, and bent four in the
corner can be captured.

The search is depth-first, with iterative deepening and a transposition table. The goal is assumed to be out of reach
at the horizon and in a position that is already on the stack. A proof never depends on these assumptions. A disproof
is an iteration that needed no position at the horizon, and refuted no assumption about a position on the stack.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from miai.go.board import (
    ZOBRIST,
    Board,
    count_adjacent,
    count_stones_in_atari,
    get_adjacent_chains,
    is_adjacent_to_chain,
    is_playable,
    play_stone,
)
from miai.go.coordinates import BLACK, EDGE, EMPTY, PASS, POINTS, WHITE, get_opponent
from miai.jit import Array, Record, copy, field, kernel

BOTH_COLOURS = BLACK | WHITE
MAX_MOVES = 64  # per position
MAX_DEPTH = 96
HORIZONS = (6, 10, 14, 20, 28, 40, 60, *[MAX_DEPTH - 1] * 8)  # plies, by iteration
MAX_NODES = 100_000
TABLE_SIZE = 2**17  # a power of two above MAX_NODES
MAX_NAKADE_SIZE = 6  # capturing more stones at once makes room for two eyes
CAPTURE_PRIORITY = 2**20  # added to the ordering score of a capture
HINT_PRIORITY = 2**21  # added to that of the last move tried in an earlier iteration
# A search result is PROVED, ABORTED, or a number of plies within which the goal is out of reach.
PROVED, ABORTED, DISPROVED = -1, -2, 1000


class Goal(IntEnum):
    CAPTURE = 0  # for the opponent of the target chain
    TWO_EYES = 1  # for its owner; a liberty that the opponent may not fill is as good


class Solution(NamedTuple):
    is_proved: bool | None  # None if the search exceeded MAX_NODES, MAX_DEPTH or MAX_MOVES
    move: int = PASS  # the first player's winning move, if it wins


class Entry(Record):
    """A position in the transposition table."""

    key: int = field(np.int64)  # 0 if the slot is free
    result: int = field(np.int16)
    move: int = field(np.int16)  # the last move tried, which is the winning move if there is one
    iteration: int = field(np.int16)  # that wrote `result`
    is_assumed: int = field(np.int16)  # whether `result` has been read since the position was pushed


class Frame(Record):
    """A position on the stack."""

    board: Board = field(Board)
    moves: Array = field(np.int16, MAX_MOVES)
    move_count: int = field(np.int64)  # of untried moves
    slot: int = field(np.int64)
    result: int = field(np.int64)  # the best so far for the side to move


class SolverState(Record):
    stack: Array = field(Frame, MAX_DEPTH)
    table: Array = field(Entry, TABLE_SIZE)
    players: Array = field(np.uint8, POINTS)  # by point: the colours that may play there, as a bit mask
    history: Array = field(np.int64, EDGE, POINTS)  # by colour and move: how often it has won
    eye_keys: Array = field(np.int64, POINTS)  # scratch: a hash of the chains around each eye
    target: int = field(np.int64)
    owner: int = field(np.int64)
    prover: int = field(np.int64)
    ko_winner: int = field(np.int64)
    node_count: int = field(np.int64)


@kernel
def is_safe(state: SolverState, region: Array, board: Board) -> bool:
    """Whether the target has a liberty that cannot be filled, or two one-point eyes formed by the same chains."""
    chain, opponent = board.chain[state.target], get_opponent(state.owner)
    liberty_count = eye_count = 0
    for point in region:
        if board.stones[point] != EMPTY or not is_adjacent_to_chain(board, point, chain):
            continue
        liberty_count += int(state.players[point] != state.owner)
        if count_adjacent(board, point, EMPTY) + count_adjacent(board, point, opponent) == 0:
            key = 0
            for neighbour in get_adjacent_chains(board, point):
                key ^= ZOBRIST[EMPTY, neighbour] * int(neighbour > 0)
            for index in range(eye_count):
                if state.eye_keys[index] == key:
                    return True
            state.eye_keys[eye_count] = key
            eye_count += 1
    return bool(liberty_count < board.liberties[chain])


@kernel
def list_moves(state: SolverState, region: Array, frame: Frame, colour: int) -> int:
    """Fill `frame.moves`, and return a lower bound of the result. With no moves it is the exact result."""
    board, is_capture_goal = frame.board, state.prover != state.owner
    frame.move_count = 0
    if board.stones[state.target] != state.owner:
        return PROVED if is_capture_goal else DISPROVED
    if (colour != state.owner and board.removed_count > MAX_NAKADE_SIZE) or is_safe(state, region, board):
        return DISPROVED if is_capture_goal else PROVED
    chain = board.chain[state.target]
    frame.moves[0] = PASS
    count = int(colour != state.prover or board.ko != PASS)
    for point in region:
        is_allowed = state.players[point] == BOTH_COLOURS or (
            state.players[point] == colour and count_adjacent(board, point, get_opponent(colour)) > 0
        )
        if is_allowed and is_playable(board, colour, point):
            if colour != state.owner and board.liberties[chain] == 1 and is_adjacent_to_chain(board, point, chain):
                frame.moves[0], frame.move_count = point, 1
                return 0
            if count == MAX_MOVES:
                return ABORTED
            frame.moves[count] = point
            count += 1
    frame.move_count = count
    if count == 0:
        return DISPROVED
    return 2 * board.liberties[chain] - 2 if is_capture_goal else 0  # a capture takes a move for each liberty


@kernel
def pop_best_move(state: SolverState, frame: Frame, colour: int, hint: int) -> int:
    """Remove and return the untried move with the highest ordering score."""
    best_index, best_score = 0, -1
    for index in range(frame.move_count):
        move = frame.moves[index]
        score = state.history[colour, move] + HINT_PRIORITY * int(move == hint)
        if move != PASS:
            score += count_adjacent(frame.board, move, EMPTY)
            score += CAPTURE_PRIORITY * int(count_stones_in_atari(frame.board, get_opponent(colour), move) > 0)
        if score > best_score:
            best_index, best_score = index, score
    move = frame.moves[best_index]
    frame.move_count -= 1
    frame.moves[best_index] = frame.moves[frame.move_count]
    return int(move)


@kernel
def run_iteration(state: SolverState, region: Array, first_colour: int, horizon: int, iteration: int) -> int:
    """Search the position of `state.stack[0]` to a depth of `horizon` plies, and return the result."""
    depth, is_new_node, result, is_refuted = 0, True, 0, False
    while depth >= 0:
        frame, hint = state.stack[depth], -1
        colour = get_opponent(first_colour) if depth % 2 else first_colour
        is_prover, plies_left = colour == state.prover, horizon - depth
        if is_new_node:
            is_new_node = False
            if colour == state.ko_winner:
                frame.board.ko = PASS
            key = frame.board.hash ^ ZOBRIST[EMPTY, frame.board.ko] ^ ZOBRIST[EDGE, colour]
            slot = key & (TABLE_SIZE - 1)
            while state.table[slot].key != 0 and state.table[slot].key != key:
                slot = (slot + 1) & (TABLE_SIZE - 1)
            entry, frame.slot = state.table[slot], slot
            if entry.key == key:
                hint, result = entry.move, entry.result
                if result == PROVED or (result >= plies_left and entry.iteration == iteration):
                    entry.is_assumed = True
                    depth -= 1
                    continue
            result = list_moves(state, region, frame, colour)
            state.node_count += 1
            if result == ABORTED or state.node_count > MAX_NODES:
                return ABORTED
            if frame.move_count == 0 or result >= plies_left:
                depth -= 1
                continue
            entry.key, entry.result, entry.iteration, entry.is_assumed = key, DISPROVED, iteration, False
            frame.result = DISPROVED if is_prover else PROVED
        else:
            result += int(PROVED < result < DISPROVED)
            frame.result = min(frame.result, result) if is_prover else max(frame.result, result)
        entry = state.table[frame.slot]
        if (frame.result == PROVED) == is_prover:
            state.history[colour, entry.move] += 1
        elif frame.move_count > 0:
            entry.move = pop_best_move(state, frame, colour, hint)
            copy(state.stack[depth + 1].board, frame.board)
            play_stone(state.stack[depth + 1].board, colour, entry.move)
            depth, is_new_node = depth + 1, True
            continue
        result = entry.result = frame.result
        is_refuted |= result != DISPROVED and entry.is_assumed != 0
        depth -= 1
    return horizon if is_refuted and result == DISPROVED else result


class LifeSolver:
    """Reuses one stack and one transposition table. Not thread-safe."""

    def __init__(self) -> None:
        self._state = SolverState.new()

    def solve(
        self, board: Board, region: dict[int, int], target: int, goal: Goal, first_colour: int, ko_winner: int = EMPTY
    ) -> Solution:
        """Solve `goal` for the chain that has a stone at `target`.

        `region` maps each playable point, occupied or not, to the colours that may play there. A point for one colour
        only serves to fill a liberty of the other. `ko_winner` is a colour with unlimited ko threats, or EMPTY.
        """
        state, points = self._state, np.array(sorted(region), np.int16)
        root = state.stack[0].board
        copy(root, board)
        root.ko, root.removed_count = PASS, 0
        state.table.view(np.uint8)[:] = state.history[:] = state.node_count = 0
        state.players[list(region)] = list(region.values())
        state.target, state.owner, state.ko_winner = target, board.stones[target], ko_winner
        state.prover = state.owner if goal == Goal.TWO_EYES else get_opponent(state.owner)
        for iteration, horizon in enumerate(HORIZONS):
            result = run_iteration(state, points, first_colour, horizon, iteration)
            if result == ABORTED:
                break
            if result in (PROVED, DISPROVED):
                return Solution(result == PROVED, int(state.table[state.stack[0].slot].move))
        return Solution(None)
