"""Divide a board into groups, over which the op `group_pool` sums.

A group is a connected set of one colour's stones and uncontested liberties, which are the empty points that are
adjacent to that colour alone. Diagonal stones are connected if both points between them are empty.
"""

import numpy as np

from miai.go.board import Board
from miai.go.coordinates import ADJACENT, BLACK, EMPTY, POINTS, WHITE, get_point
from miai.jit import Array, Record, field, kernel

GROUP_SHIFT = 56  # the first bit of a point's group in Inputs.planes
PLANE_MASK = (1 << GROUP_SHIFT) - 1
NO_GROUP, GROUP_COUNT = 0, 128  # NO_GROUP is one of that count


class Groups(Record):
    numbers: Array = field(np.uint8, POINTS)  # by point
    colours: Array = field(np.uint8, POINTS)  # of the points that belong to a group and are not yet numbered
    stack: Array = field(np.int16, POINTS)


@kernel
def find_groups(board: Board, groups: Groups) -> None:
    """Number the groups from 1. Neutral points, and groups beyond GROUP_COUNT, get NO_GROUP."""
    for point in range(POINTS):
        groups.numbers[point], groups.colours[point] = NO_GROUP, EMPTY
    for row in range(board.height):
        for point in range(get_point(0, row), get_point(board.width, row)):
            has_black = has_white = False
            for offset in ADJACENT:
                has_black |= board.stones[point + offset] == BLACK
                has_white |= board.stones[point + offset] == WHITE
            liberty_colour = (BLACK * has_black + WHITE * has_white) * (has_black != has_white)
            groups.colours[point] = liberty_colour if board.stones[point] == EMPTY else board.stones[point]
    number = 1
    for point in range(POINTS):
        if groups.colours[point] != EMPTY and number < GROUP_COUNT:
            fill_group(board, groups, point, number)
            number += 1


@kernel
def fill_group(board: Board, groups: Groups, start: int, number: int) -> None:
    colour, depth = groups.colours[start], 1
    groups.stack[0], groups.colours[start] = start, EMPTY
    while depth:
        depth -= 1
        point = groups.stack[depth]
        groups.numbers[point] = number
        for direction in range(len(ADJACENT)):
            side, next_side = point + ADJACENT[direction], point + ADJACENT[(direction + 1) % len(ADJACENT)]
            if groups.colours[side] == colour:
                groups.stack[depth], groups.colours[side] = side, EMPTY
                depth += 1
            corner = side + next_side - point
            is_open = board.stones[side] == EMPTY and board.stones[next_side] == EMPTY
            if is_open and board.stones[point] == board.stones[corner] == groups.colours[corner] == colour:
                groups.stack[depth], groups.colours[corner] = corner, EMPTY
                depth += 1
