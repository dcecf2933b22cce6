"""Stones, chains and liberties, updated incrementally. History and rules are in `position.py`."""

import numpy as np

from miai.go.coordinates import ADJACENT, DIAGONAL, EDGE, EMPTY, MAX_AREA, PASS, POINTS, get_opponent, get_point
from miai.jit import Array, Record, field, kernel

WRAPAROUND = False  # kernels here use no negative index
NO_CHAIN = 0
MAX_COUNTED_LIBERTIES = 8  # `count_liberties_after` counts no further
ZOBRIST = np.random.default_rng(2016).integers(2**62, size=(4, POINTS))


class Board(Record):
    width: int = field(np.int64)
    height: int = field(np.int64)
    hash: int = field(np.int64)  # of the stones alone
    ko: int = field(np.int64)  # the point that simple ko forbids to the next player, else PASS
    stones: Array = field(np.uint8, POINTS)
    chain: Array = field(np.int16, POINTS)  # by stone: its chain's representative stone
    next_stone: Array = field(np.int16, POINTS)  # a circular linked list per chain
    liberties: Array = field(np.int16, POINTS)  # by chain
    chain_size: Array = field(np.int16, POINTS)  # by chain
    removed_count: int = field(np.int64)
    removed: Array = field(np.int16, MAX_AREA)  # the stones that the last move removed
    found: Array = field(np.int16, MAX_COUNTED_LIBERTIES + 4)  # scratch buffer for lists of points


@kernel
def clear(board: Board, width: int, height: int) -> None:
    board.width, board.height = width, height
    board.hash = board.removed_count = 0
    board.ko = PASS
    board.stones[:] = EDGE
    board.chain[:] = NO_CHAIN
    for row in range(height):
        for column in range(width):
            board.stones[get_point(column, row)] = EMPTY


@kernel
def get_point_range(board: Board) -> tuple[int, int]:
    """Return a half-open range of points that covers the board. It includes some EDGE points."""
    return get_point(0, 0), get_point(board.width, board.height - 1)


@kernel
def count_liberties(board: Board, stone: int) -> int:
    return int(board.liberties[board.chain[stone]])


@kernel
def count_adjacent(board: Board, point: int, content: int) -> int:
    count = 0
    for offset in ADJACENT:
        count += int(board.stones[point + offset] == content)
    return count


@kernel
def is_adjacent_to_chain(board: Board, point: int, chain: int) -> bool:
    is_adjacent = False
    for offset in ADJACENT:
        is_adjacent |= board.chain[point + offset] == chain
    return is_adjacent


@kernel
def get_adjacent_chains(board: Board, point: int) -> tuple[int, int, int, int]:
    """Return the distinct chains adjacent to `point`, padded with NO_CHAIN."""
    north, east = board.chain[point + ADJACENT[0]], board.chain[point + ADJACENT[1]]
    south, west = board.chain[point + ADJACENT[2]], board.chain[point + ADJACENT[3]]
    return (
        north * 1,  # widened like the rest, so that Numba can loop over the tuple
        east * (east != north),
        south * ((south != north) & (south != east)),
        west * ((west != north) & (west != east) & (west != south)),
    )


@kernel
def merge_chains(board: Board, target: int, source: int) -> int:
    """Merge two chains, and return the representative of the result."""
    if board.chain_size[target] < board.chain_size[source]:
        target, source = source, target
    stone = source
    for _ in range(board.chain_size[source]):
        for offset in ADJACENT:
            if board.stones[stone + offset] == EMPTY and not is_adjacent_to_chain(board, stone + offset, target):
                board.liberties[target] += 1
        board.chain[stone] = target
        stone = board.next_stone[stone]
    board.chain_size[target] += board.chain_size[source]
    board.next_stone[target], board.next_stone[source] = board.next_stone[source], board.next_stone[target]
    return target


@kernel
def remove_chain(board: Board, chain: int) -> None:
    """Remove `chain`, and append its stones to `board.removed`."""
    colour = board.stones[chain]
    stone = chain
    for _ in range(board.chain_size[chain]):
        board.stones[stone] = EMPTY
        board.chain[stone] = NO_CHAIN
        board.hash ^= ZOBRIST[colour, stone]
        board.removed[board.removed_count] = stone
        board.removed_count += 1
        for neighbour in get_adjacent_chains(board, stone):
            board.liberties[neighbour] += neighbour != NO_CHAIN
        stone = board.next_stone[stone]


@kernel
def add_stone(board: Board, colour: int, point: int) -> None:
    """Add a stone on the empty `point`, without resolving captures."""
    neighbours = get_adjacent_chains(board, point)
    board.stones[point] = colour
    board.hash ^= ZOBRIST[colour, point]
    board.chain[point] = board.next_stone[point] = point
    board.chain_size[point] = 1
    board.liberties[point] = count_adjacent(board, point, EMPTY)
    own = point
    for neighbour in neighbours:
        board.liberties[neighbour] -= neighbour != NO_CHAIN
        if board.stones[neighbour] == colour:
            own = merge_chains(board, neighbour, own)


@kernel
def play_stone(board: Board, colour: int, point: int) -> None:
    """Pass, or play on an empty point with its captures or suicide. Legality is not checked."""
    board.ko = PASS
    board.removed_count = 0
    if point == PASS:
        return
    add_stone(board, colour, point)
    for offset in ADJACENT:
        if board.stones[point + offset] == get_opponent(colour) and count_liberties(board, point + offset) == 0:
            remove_chain(board, board.chain[point + offset])
    own = board.chain[point]
    if board.liberties[own] == 0:
        remove_chain(board, own)
    elif board.removed_count == 1 and board.chain_size[own] == 1 and board.liberties[own] == 1:
        board.ko = board.removed[0]


@kernel
def set_stones(board: Board, width: int, height: int, stones: Array) -> None:
    """Rebuild `board` from `stones`, an array of colours by point."""
    clear(board, width, height)
    for point in range(*get_point_range(board)):
        if EMPTY < stones[point] < EDGE:
            add_stone(board, stones[point], point)


@kernel
def is_suicide(board: Board, colour: int, point: int) -> bool:
    for offset in ADJACENT:
        content = board.stones[point + offset]
        if content == EMPTY:
            return False
        if content != EDGE and (content == colour) != (count_liberties(board, point + offset) == 1):
            return False
    return True


@kernel
def is_playable(board: Board, colour: int, point: int) -> bool:
    """Legal under simple ko without suicide, if it is this colour's turn."""
    return board.stones[point] == EMPTY and point != board.ko and not is_suicide(board, colour, point)


@kernel
def is_eye(board: Board, colour: int, point: int) -> bool:
    """Whether the empty `point` is a real eye of `colour` with no adjacent chain in atari."""
    edge_penalty = 0
    for offset in ADJACENT:
        content = board.stones[point + offset]
        if content == EDGE:
            edge_penalty = 1
        elif content != colour or count_liberties(board, point + offset) == 1:
            return False
    opponent_diagonals = 0
    for offset in DIAGONAL:
        opponent_diagonals += int(board.stones[point + offset] == get_opponent(colour))
    return opponent_diagonals + edge_penalty < 2


@kernel
def count_stones_in_atari(board: Board, colour: int, point: int) -> int:
    """Count the stones of `colour` whose only liberty is `point`."""
    count = 0
    for chain in get_adjacent_chains(board, point):
        if board.stones[chain] == colour and board.liberties[chain] == 1:
            count += board.chain_size[chain]
    return count


@kernel
def count_stones_after(board: Board, colour: int, point: int) -> int:
    count = 1
    for chain in get_adjacent_chains(board, point):
        if board.stones[chain] == colour:
            count += board.chain_size[chain]
    return count


@kernel
def append_unique(points: Array, count: int, point: int) -> int:
    """Append `point` to the first `count` of `points` unless it is there. Returns the new count."""
    for index in range(count):
        if points[index] == point:
            return count
    points[count] = point
    return count + 1


@kernel
def find_liberties(board: Board, chain: int) -> tuple[int, int]:
    """Return the liberties of a chain that has one or two. With one, the second value is PASS."""
    first = PASS
    stone = chain
    while True:
        for offset in ADJACENT:
            liberty = stone + offset
            if board.stones[liberty] == EMPTY and liberty != first:
                if board.liberties[chain] == 1:
                    return liberty, PASS
                if first != PASS:
                    return first, liberty
                first = liberty
        stone = board.next_stone[stone]


@kernel
def find_rescues(board: Board, chain: int, moves: Array) -> int:
    """Write the moves that may save `chain` from atari to `moves`, captures first. Returns their count."""
    count = 0
    opponent = get_opponent(board.stones[chain])
    stone = chain
    for _ in range(board.chain_size[chain]):
        for offset in ADJACENT:
            neighbour = board.chain[stone + offset]
            is_in_atari = (board.liberties[neighbour] == 1) & (neighbour != chain)
            if is_in_atari and board.stones[neighbour] == opponent and count < len(moves) - 1:
                count = append_unique(moves, count, find_liberties(board, neighbour)[0])
        stone = board.next_stone[stone]
    return append_unique(moves, count, find_liberties(board, chain)[0])


@kernel
def would_connect(board: Board, colour: int, point: int, other: int) -> bool:
    """Whether `other` is, or would be connected to, a stone of `colour` played at `point`."""
    return other == point or (board.stones[other] == colour and is_adjacent_to_chain(board, point, board.chain[other]))


@kernel
def count_liberties_after(board: Board, colour: int, point: int, limit: int) -> int:
    """Count the liberties of the chain that the move would form, up to `limit` (at most MAX_COUNTED_LIBERTIES)."""
    neighbours = get_adjacent_chains(board, point)
    # Start from the count of the adjacent own chain with the most liberties, and list only additional liberties.
    base_chain, base_count = -1, 0
    for chain in neighbours:
        if board.stones[chain] == colour and board.liberties[chain] > base_count:
            base_chain, base_count = chain, board.liberties[chain] - 1
    if base_count >= limit:
        return limit
    count = 0
    for offset in ADJACENT:
        if board.stones[point + offset] == EMPTY and not is_adjacent_to_chain(board, point + offset, base_chain):
            board.found[count] = point + offset
            count += 1
    for chain in neighbours:
        is_own = board.stones[chain] == colour
        if chain == NO_CHAIN or chain == base_chain or is_own == (board.liberties[chain] == 1):
            continue
        stone = chain
        for _ in range(board.chain_size[chain]):
            if base_count + count >= limit:
                return limit
            for offset in ADJACENT:
                neighbour = stone + offset
                if not is_own:
                    if would_connect(board, colour, point, neighbour):
                        count = append_unique(board.found, count, stone)
                elif (
                    board.stones[neighbour] == EMPTY
                    and neighbour != point
                    and not is_adjacent_to_chain(board, neighbour, base_chain)
                ):
                    count = append_unique(board.found, count, neighbour)
            stone = board.next_stone[stone]
    return min(base_count + count, limit)


@kernel
def compute_hash_after(board: Board, colour: int, point: int) -> int:
    suicide = is_suicide(board, colour, point)
    removed_colour = colour if suicide else get_opponent(colour)
    result = board.hash if suicide else board.hash ^ ZOBRIST[colour, point]
    for chain in get_adjacent_chains(board, point):
        if board.stones[chain] == removed_colour and board.liberties[chain] == 1:
            stone = chain
            for _ in range(board.chain_size[chain]):
                result ^= ZOBRIST[removed_colour, stone]
                stone = board.next_stone[stone]
    return result
