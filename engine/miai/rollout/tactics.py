"""The life-and-death tests that rollouts need: nakade shapes and self-atari."""

from miai.go.board import (
    Board,
    append_unique,
    count_adjacent,
    count_liberties_after,
    count_stones_after,
    count_stones_in_atari,
    would_connect,
)
from miai.go.coordinates import ADJACENT, EMPTY, get_opponent
from miai.jit import kernel

MIN_NAKADE_SIZE, MAX_NAKADE_SIZE = 3, 6
NAKADE_SHAPE_COUNT = (MAX_NAKADE_SIZE - MIN_NAKADE_SIZE + 1) * 3 * 5


@kernel
def classify_nakade(board: Board, point: int, link_count: int) -> int:
    """Return the shape index of `point` within the stones just removed, which have `link_count` adjacent pairs."""
    size = board.removed_count
    cycle_count = min(max(link_count - size + 1, 0), 2)
    return ((size - MIN_NAKADE_SIZE) * 3 + cycle_count) * 5 + count_adjacent(board, point, EMPTY)


@kernel
def makes_dead_shape(board: Board, colour: int, point: int, size: int) -> bool:
    """Whether the chain that a move makes, once captured, leaves space for only one eye."""
    if size <= MIN_NAKADE_SIZE or size > MAX_NAKADE_SIZE:
        return size <= MIN_NAKADE_SIZE
    stones = board.found
    stones[0], count = point, 1
    degree_sum = max_degree = 0
    for i in range(size):
        degree = 0
        for offset in ADJACENT:
            neighbour = stones[i] + offset
            if would_connect(board, colour, point, neighbour):
                degree += 1
                count = append_unique(stones, count, neighbour)
        degree_sum, max_degree = degree_sum + degree, max(max_degree, degree)
    has_square = degree_sum == 2 * size
    return max_degree == size - 1 or (has_square and max_degree == size - 2)


@kernel
def is_self_atari(board: Board, colour: int, point: int) -> bool:
    return count_adjacent(board, point, EMPTY) < 2 and count_liberties_after(board, colour, point, 2) < 2


@kernel
def is_wasteful_self_atari(board: Board, colour: int, point: int) -> bool:
    """Whether the move is a self-atari that neither captures nor kills. Rejecting such moves preserves seki."""
    return (
        is_self_atari(board, colour, point)
        and count_stones_in_atari(board, get_opponent(colour), point) == 0
        and not makes_dead_shape(board, colour, point, count_stones_after(board, colour, point))
    )
