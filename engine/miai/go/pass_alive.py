"""Benson's algorithm for pass-alive chains, and the area ownership that follows without life-and-death search."""

import numpy as np

from miai.go.board import NO_CHAIN, Board, count_adjacent, get_adjacent_chains, get_point_range, is_adjacent_to_chain
from miai.go.coordinates import ADJACENT, BLACK, EDGE, EMPTY, MAX_AREA, POINTS, STRIDE, WHITE, get_sign
from miai.jit import Array, Record, field, kernel

WRAPAROUND = False  # kernels here use no negative index
BOTH_FLOODS = 0b0101  # times a colour: that colour's two bits


class PassAliveState(Record):
    safe: Array = field(np.uint8, POINTS)  # the colour that keeps the point even if it always passes
    owner: Array = field(np.uint8, POINTS)  # `safe`, else the stone, else the only colour that borders the region
    # A region is a connected set of points that are not stones of the colour being analysed.
    visited: Array = field(np.uint8, POINTS)
    members: Array = field(np.int16, MAX_AREA)  # the points of all regions, concatenated
    starts: Array = field(np.int16, MAX_AREA + 1)  # by region, into `members`
    vital_to: Array = field(np.int16, MAX_AREA, 4)  # by region: chains
    enclosed: Array = field(np.uint8, MAX_AREA)  # by region: no bordering chain has been eliminated
    vital_region_count: Array = field(np.int16, POINTS)  # by chain: vital regions that are still enclosed
    # For `flood_open_regions`. Bits 0 and 1 concern Black's and White's regions, and so do bits 2 and 3.
    passable: Array = field(np.uint8, POINTS)
    flooded: Array = field(np.uint8, POINTS)
    previous: Array = field(np.uint8, POINTS)


@kernel
def combine_neighbours(bits: Array, point: int) -> int:
    return bits[point - STRIDE] | bits[point - 1] | bits[point + 1] | bits[point + STRIDE]


@kernel
def flood_open_regions(board: Board, state: PassAliveState) -> None:
    """Find, for both colours at once and in vectorisable loops, the regions that can be neither vital nor owned.

    In `state.flooded`, the low bits mark regions with two adjacent empty points that touch no stone of the colour,
    and the high bits mark regions that contain an opponent's stone.
    """
    stones, passable, flooded, previous = board.stones, state.passable, state.flooded, state.previous
    start, end = get_point_range(board)
    for point in range(POINTS):
        previous[point] = 0
        passable[point] = (EDGE ^ stones[point]) * BOTH_FLOODS
        flooded[point] = stones[point] if stones[point] != EDGE else EMPTY
    for point in range(start, end):
        previous[point] = EDGE ^ combine_neighbours(flooded, point) if stones[point] == EMPTY else 0
    for point in range(start, end):
        opponents = passable[point] & (EDGE << 2) if stones[point] != EMPTY else 0
        flooded[point] = previous[point] & combine_neighbours(previous, point) | opponents
    changes = np.uint8(1)
    while changes:
        changes = np.uint8(0)
        for point in range(start, end):
            previous[point] = flooded[point] | combine_neighbours(flooded, point) & passable[point]
        for point in range(start, end):
            flooded[point] = previous[point] | combine_neighbours(previous, point) & passable[point]
        for point in range(start, end):
            changes = np.uint8(changes | flooded[point] ^ previous[point])


@kernel
def find_regions(board: Board, colour: int, state: PassAliveState) -> int:
    """List the regions of `colour`, except the open ones, and return their count."""
    open_bits, seed_count = colour * BOTH_FLOODS, 0
    for point in range(POINTS):
        is_open = state.flooded[point] & open_bits == open_bits
        state.visited[point] = is_open | (board.stones[point] == colour) | (board.stones[point] == EDGE)
        seed_count += (state.visited[point] == 0) & (board.stones[point] == EMPTY)
    region_count = count = 0
    for seed in range(POINTS if seed_count else 0):
        if state.visited[seed] or board.stones[seed] != EMPTY:
            continue
        state.starts[region_count] = queue_head = count
        state.visited[seed] = True
        state.members[count] = seed
        count += 1
        while queue_head < count:
            for offset in ADJACENT:
                point = state.members[queue_head] + offset
                if not state.visited[point]:
                    state.visited[point] = True
                    state.members[count] = point
                    count += 1
            queue_head += 1
        region_count += 1
    state.starts[region_count] = count
    return region_count


@kernel
def find_vital_chains(board: Board, colour: int, suicide: bool, state: PassAliveState, region: int) -> None:
    points = state.members[state.starts[region] : state.starts[region + 1]]
    for slot, chain in enumerate(get_adjacent_chains(board, points[0])):
        vital = board.stones[chain] == colour
        for point in points:
            if not vital:
                break
            vital = is_adjacent_to_chain(board, point, chain) or (board.stones[point] != EMPTY and not suicide)
        state.vital_to[region, slot] = chain if vital else NO_CHAIN


@kernel
def borders_eliminated_chain(board: Board, colour: int, state: PassAliveState, region: int) -> bool:
    for point in state.members[state.starts[region] : state.starts[region + 1]]:
        for offset in ADJACENT:
            if board.stones[point + offset] == colour and state.vital_region_count[board.chain[point + offset]] < 2:
                return True
    return False


@kernel
def mark_pass_alive(board: Board, colour: int, suicide: bool, state: PassAliveState) -> None:
    region_count = find_regions(board, colour, state)
    if region_count == 0 or state.starts[region_count] == board.width * board.height:
        return
    for region in range(region_count):
        find_vital_chains(board, colour, suicide, state, region)
        state.enclosed[region] = True
    changed = True
    while changed:
        changed = False
        state.vital_region_count[:] = 0
        for region in range(region_count):
            for chain in state.vital_to[region]:
                state.vital_region_count[chain] += state.enclosed[region] * (chain != NO_CHAIN)
        for region in range(region_count):
            if state.enclosed[region] and borders_eliminated_chain(board, colour, state, region):
                state.enclosed[region] = False
                changed = True
    for point in range(*get_point_range(board)):
        if board.stones[point] == colour and state.vital_region_count[board.chain[point]] >= 2:
            state.safe[point] = colour
    for region in range(region_count):
        assign_region_owner(board, colour, state, region)


@kernel
def assign_region_owner(board: Board, colour: int, state: PassAliveState, region: int) -> None:
    points = state.members[state.starts[region] : state.starts[region + 1]]
    has_opponent_stones = False
    for point in points:
        if board.stones[point] != EMPTY:
            has_opponent_stones = True
            break
    inner_points = 0
    for point in points[: len(points) if state.enclosed[region] else 0]:
        inner_points += int(count_adjacent(board, point, colour) == 0)
    safe = state.enclosed[region] != 0 and inner_points <= 1
    for point in points[: len(points) if safe or not has_opponent_stones else 0]:
        state.owner[point] = colour
        if safe:
            state.safe[point] = colour


@kernel
def find_pass_alive(board: Board, suicide: bool, state: PassAliveState) -> None:
    """Fill `state.safe` and `state.owner`."""
    for point in range(POINTS):
        state.safe[point] = EMPTY
        state.owner[point] = board.stones[point]
    flood_open_regions(board, state)
    for colour in (BLACK, WHITE):
        mark_pass_alive(board, colour, suicide, state)
    for point in range(POINTS):
        state.owner[point] = state.safe[point] if state.safe[point] != EMPTY else state.owner[point]


@kernel
def compute_area_lead(state: PassAliveState) -> int:
    """Return Black's lead in `state.owner`."""
    lead = 0
    for point in range(POINTS):
        lead += get_sign(state.owner[point])
    return lead
