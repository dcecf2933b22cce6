"""A board that incrementally updates every point's 3x3 pattern and every move's sampling weight."""

from typing import Any

import numpy as np

from miai.go.board import NO_CHAIN, Board, count_adjacent, get_point_range, is_eye, is_suicide, play_stone
from miai.go.coordinates import BLACK, EMPTY, MAX_AREA, PASS, POINTS, ROWS, STRIDE, WHITE, get_opponent
from miai.go.position import Position
from miai.jit import Array, Record, copy, field, kernel
from miai.rollout.patterns import (
    ADJACENT_CELL_COUNT,
    CELL_COUNT,
    CELL_COUNT_3X3,
    CELL_OFFSETS,
    CENTRE_SHIFT,
    SHIFTS,
    get_cell_code,
    get_colour_code,
    normalise_colours,
)

unsigned: Any = np.uint64  # an index of this type needs no test for wraparound
MAX_RESPONSE_FEATURES = 160
MULTIPLIER = 2083801278  # of a multiply-with-carry generator that stays within 63 bits


class Playout(Record):
    board: Board = field(Board)
    side_to_move: int = field(np.int64)
    last_move: int = field(np.int64)
    previous_move: int = field(np.int64)
    random: int = field(np.int64)
    cell_codes: Array = field(np.uint8, POINTS)
    patterns_3x3: Array = field(np.uint32, POINTS)
    weights: Array = field(np.int32, 2, POINTS)  # by colour - 1; integers, so that the sums never drift
    row_weights: Array = field(np.int64, 2, ROWS)
    total_weights: Array = field(np.int64, 2)
    stale_count: int = field(np.int64)
    stale: Array = field(np.uint16, POINTS + 1)  # points whose weights must be recomputed
    is_stale: Array = field(np.uint8, POINTS)
    # The features that depend on the last move, as (point, feature) pairs, and the adjusted weights.
    response_count: int = field(np.int64)
    response_points: Array = field(np.uint16, MAX_RESPONSE_FEATURES)
    response_features: Array = field(np.uint32, MAX_RESPONSE_FEATURES)
    adjusted_weights: Array = field(np.float32, POINTS)
    rescues: Array = field(np.int16, 8)
    owners: Array = field(np.int8, MAX_AREA)  # by index, after a rollout: +1 for Black, -1 for White


def seed_playout(playout: Playout, rng: np.random.Generator) -> None:
    playout.random = int(rng.integers(1, 2**60))


@kernel
def sample_uniform(playout: Playout) -> float:
    playout.random = MULTIPLIER * (playout.random & 0xFFFFFFFF) + (playout.random >> 32)
    return (playout.random & 0xFFFFFFFF) / 2.0**32


@kernel
def get_diamond_key(playout: Playout, point: int) -> int:
    key = playout.patterns_3x3[point] + playout.cell_codes[point] * (1 << CENTRE_SHIFT)
    for cell in range(CELL_COUNT_3X3, CELL_COUNT):
        key |= get_colour_code(playout.cell_codes[point + CELL_OFFSETS[cell]]) << SHIFTS[cell]
    return normalise_colours(playout.side_to_move, key)


@kernel
def set_weight(playout: Playout, colour: int, point: int, weight: int) -> None:
    side, index = unsigned(colour - 1), np.uint32(point)
    change = weight - playout.weights[side, index]
    playout.weights[side, index] = weight
    playout.row_weights[side, index // np.uint32(STRIDE)] += change
    playout.total_weights[side] += change


@kernel
def mark_stale(playout: Playout, point: int, condition: bool) -> None:
    """Add `point` to the stale list if `condition` holds. A branch here would be mispredicted half the time."""
    index = unsigned(point)
    is_new = condition & (playout.is_stale[index] == 0)
    playout.stale[unsigned(playout.stale_count)] = point
    playout.stale_count += is_new
    playout.is_stale[index] |= is_new


@kernel
def refresh_weights(playout: Playout, weights_3x3: Array) -> None:
    board = playout.board
    for point in playout.stale[: playout.stale_count]:
        playout.is_stale[point] = False
        is_empty = board.stones[point] == EMPTY
        is_enclosed = is_empty and count_adjacent(board, point, EMPTY) == 0
        for colour in (BLACK, WHITE):
            weight = weights_3x3[playout.patterns_3x3[point], colour - 1] if is_empty else 0
            if is_enclosed and (is_eye(board, colour, point) or is_suicide(board, colour, point)):
                weight = 0
            set_weight(playout, colour, point, weight)
    playout.stale_count = 0


@kernel
def set_cell_code(playout: Playout, point: int, cell_code: int) -> None:
    old_code = playout.cell_codes[point]
    playout.cell_codes[point] = cell_code
    change, colour_change = old_code ^ cell_code, get_colour_code(old_code) ^ get_colour_code(cell_code)
    for cell in range(ADJACENT_CELL_COUNT):
        centre = unsigned(point - CELL_OFFSETS[cell])
        playout.patterns_3x3[centre] ^= change << SHIFTS[cell]
        mark_stale(playout, centre, playout.board.stones[centre] == EMPTY)
    if colour_change:
        mark_stale(playout, point, True)
        for cell in range(ADJACENT_CELL_COUNT, CELL_COUNT_3X3):
            centre = unsigned(point - CELL_OFFSETS[cell])
            playout.patterns_3x3[centre] ^= colour_change << SHIFTS[cell]
            mark_stale(playout, centre, playout.board.stones[centre] == EMPTY)


@kernel
def refresh_chain(playout: Playout, chain: int) -> None:
    board = playout.board
    cell_code, stone = get_cell_code(board, chain), chain
    for _ in range(board.chain_size[chain]):
        if playout.cell_codes[stone] != cell_code:
            set_cell_code(playout, stone, cell_code)
        stone = board.next_stone[stone]


@kernel
def refresh_around(playout: Playout, point: int) -> None:
    """Update the chains adjacent to a changed `point` whose cell codes are out of date."""
    board = playout.board
    for cell in range(ADJACENT_CELL_COUNT):
        neighbour = point + CELL_OFFSETS[cell]
        if board.chain[neighbour] != NO_CHAIN and playout.cell_codes[neighbour] != get_cell_code(board, neighbour):
            refresh_chain(playout, board.chain[neighbour])


@kernel
def play_playout_move(playout: Playout, weights_3x3: Array, point: int) -> None:
    board = playout.board
    play_stone(board, playout.side_to_move, point)
    playout.side_to_move = get_opponent(playout.side_to_move)
    playout.previous_move, playout.last_move = playout.last_move, point
    if point != PASS:
        set_cell_code(playout, point, get_cell_code(board, point))
        refresh_around(playout, point)
    for stone in board.removed[: board.removed_count]:
        set_cell_code(playout, stone, get_cell_code(board, stone))
        refresh_around(playout, stone)
    refresh_weights(playout, weights_3x3)


@kernel
def start_playout(playout: Playout, weights_3x3: Array, position: Position) -> None:
    board = playout.board
    copy(board, position.board)
    playout.side_to_move = position.side_to_move
    playout.last_move = position.recent[0] if position.recent_count > 0 else PASS
    playout.previous_move = position.recent[1] if position.recent_count > 1 else PASS
    playout.weights[:] = 0
    playout.row_weights[:] = 0
    playout.total_weights[:] = 0
    for point in range(POINTS):
        playout.cell_codes[point] = get_cell_code(board, point)
    for point in range(*get_point_range(board)):
        pattern_3x3 = 0
        for cell in range(CELL_COUNT_3X3):
            cell_code = playout.cell_codes[point + CELL_OFFSETS[cell]] * 1
            pattern_3x3 |= (cell_code if cell < ADJACENT_CELL_COUNT else get_colour_code(cell_code)) << SHIFTS[cell]
        playout.patterns_3x3[point] = pattern_3x3
        mark_stale(playout, point, board.stones[point] == EMPTY)
    refresh_weights(playout, weights_3x3)
