"""The record that a network reads, and the scratch space for encoding it, shared by all feature sets."""

import numpy as np

from miai.go.board import Board
from miai.go.coordinates import BLACK, MAX_AREA, POINTS
from miai.go.ladders import Ladder
from miai.go.pass_alive import PassAliveState
from miai.go.position import Position, get_area_komi
from miai.jit import Array, Record, field, kernel
from miai.network.features.groups import Groups

MAX_GLOBALS = 32
KOMI_MARGIN = 20  # komi is clipped at this many points beyond the board's area


class Inputs(Record):
    planes: Array = field(np.int64, MAX_AREA)  # by point index; bit n is plane n, and the group is at GROUP_SHIFT
    globals: Array = field(np.float32, MAX_GLOBALS)


class Scratch(Record):
    ladder: Ladder = field(Ladder)
    life: PassAliveState = field(PassAliveState)
    groups: Groups = field(Groups)
    earlier: Board = field(Board)
    marks: Array = field(np.uint8, POINTS)


@kernel
def get_relative_komi(position: Position) -> float:
    """The points that are added to the area lead of the side to move."""
    limit = position.board.width * position.board.height + KOMI_MARGIN
    komi = min(max(get_area_komi(position), -limit), limit)
    return -komi if position.side_to_move == BLACK else komi
