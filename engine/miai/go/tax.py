"""The seki tax and the group tax on a board as it stands, without life-and-death search."""

from miai.go.board import Board, count_liberties, get_point_range
from miai.go.coordinates import ADJACENT, BLACK, EMPTY, WHITE, get_sign
from miai.go.pass_alive import PassAliveState, compute_area_lead, find_pass_alive
from miai.go.position import GROUP_TAX, NO_TAX, Position, get_tax
from miai.jit import kernel

WRAPAROUND = False  # kernels here use no negative index
TAX_PER_GROUP = 2  # points


@kernel
def list_group(state: PassAliveState, seed: int) -> int:
    """Write the connected points that have the owner of `seed` to `state.members`, and return their count."""
    state.members[0], state.visited[seed] = seed, True
    queue_head, count = 0, 1
    while queue_head < count:
        for offset in ADJACENT:
            point = state.members[queue_head] + offset
            if state.owner[point] == state.owner[seed] and not state.visited[point]:
                state.members[count], state.visited[point] = point, True
                count += 1
        queue_head += 1
    return count


@kernel
def indicates_seki(board: Board, state: PassAliveState, point: int) -> bool:
    """Whether `point` touches an empty point that has no owner, or holds its owner's stone in atari."""
    for offset in ADJACENT:
        if board.stones[point + offset] == EMPTY and state.owner[point + offset] == EMPTY:
            return True
    return board.stones[point] == state.owner[point] and count_liberties(board, point) == 1


@kernel
def apply_seki_tax(board: Board, state: PassAliveState) -> int:
    """Clear `state.owner` in the eyes of groups in seki. Returns Black's count of other groups minus White's."""
    group_lead = 0
    state.visited[:] = False
    for seed in range(*get_point_range(board)):
        colour = state.owner[seed]
        if state.visited[seed] or not BLACK <= colour <= WHITE:
            continue
        points, is_seki = state.members[: list_group(state, seed)], False
        for point in points:
            is_seki = is_seki or indicates_seki(board, state, point)
        group_lead += 0 if is_seki else get_sign(colour)
        for point in points:
            if is_seki and board.stones[point] != colour:
                state.owner[point] = EMPTY  # a group's empty points border no other group
    return group_lead


@kernel
def find_scored_area(board: Board, position: Position, state: PassAliveState) -> int:
    """Fill `state.owner` for `board` under the rules of `position`. Returns Black's group tax minus White's."""
    find_pass_alive(board, position.suicide, state)
    if get_tax(position) == NO_TAX:
        return 0
    group_lead = apply_seki_tax(board, state)
    return TAX_PER_GROUP * group_lead if get_tax(position) == GROUP_TAX else 0


@kernel
def compute_taxed_area_lead(position: Position, state: PassAliveState) -> int:
    """Fill `state.owner`, and return Black's area lead after tax."""
    group_tax = find_scored_area(position.board, position, state)
    return compute_area_lead(state) - group_tax


@kernel
def compute_group_tax(board: Board, position: Position, state: PassAliveState) -> int:
    """Return Black's group tax minus White's on `board`, the end of a rollout from `position`."""
    return find_scored_area(board, position, state) if get_tax(position) == GROUP_TAX else 0
