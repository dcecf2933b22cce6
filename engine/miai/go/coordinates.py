"""Colours, points and their notations.

Every board occupies the top left of one padded grid, so a point has the same number on every board size.

| on 19x19    | column, row | point | index | GTP  | SGF |
| top left    | 0, 0        | 44    | 0     | A19  | aa  |
| lower right | 18, 18      | 440   | 360   | T1   | ss  |
| pass        |             | 0     | 361   | pass |     |

An *index* numbers only the points of the board, in row-major order, as network inputs and outputs do.
"""

from functools import cache
from numbers import Integral
from typing import NamedTuple

import numpy as np

import gtp
from miai.errors import InputError
from miai.jit import Array, kernel

EMPTY, BLACK, WHITE, EDGE = range(4)
COLOUR_LETTERS = {BLACK: "B", WHITE: "W"}
COLOUR_NAMES = {BLACK: "Black", WHITE: "White"}

MIN_SIDE, MAX_SIDE = 2, 19
MAX_AREA = MAX_SIDE * MAX_SIDE
MAX_MOVES = MAX_AREA + 1  # every point, and pass
MARGIN = 2  # rollout patterns read points up to distance 2
STRIDE = MAX_SIDE + MARGIN
ROWS = MAX_SIDE + 2 * MARGIN
POINTS = 488
PASS = 0
RESIGN = -1

ADJACENT = (-STRIDE, 1, STRIDE, -1)  # clockwise from north
DIAGONAL = (1 - STRIDE, 1 + STRIDE, STRIDE - 1, -STRIDE - 1)  # clockwise from north-east
COLUMN_LETTERS = "ABCDEFGHJKLMNOPQRST"


@kernel
def get_opponent(colour: int) -> int:
    return BLACK + WHITE - colour


@kernel
def get_sign(colour: int) -> int:
    """Return +1 for Black, -1 for White and 0 otherwise: the sign convention of scores and ownership."""
    return int(colour == BLACK) - int(colour == WHITE)


@kernel
def get_point(column: int, row: int) -> int:
    return (row + MARGIN) * STRIDE + column + MARGIN


@kernel
def get_coordinates(point: int) -> tuple[int, int]:
    return point % STRIDE - MARGIN, point // STRIDE - MARGIN


@kernel
def get_index(point: int, width: int, height: int, symmetry: int) -> int:
    """Return the index of `point` after `symmetry` (0 to 7, in KataGo's numbering) is applied."""
    if point == PASS:
        return width * height
    column, row = get_coordinates(point)
    if symmetry & 1:
        row = height - 1 - row
    if symmetry & 2:
        column = width - 1 - column
    if symmetry & 4 and width == height:
        column, row = row, column
    return row * width + column


@kernel
def get_row_indices(row: int, width: int, height: int, symmetry: int) -> tuple[int, int]:
    """Return the start and stride of the indices that `get_index` gives to the points of `row`."""
    start = get_index(get_point(0, row), width, height, symmetry)
    return start, get_index(get_point(1, row), width, height, symmetry) - start


class Move(NamedTuple):
    colour: int
    point: int


class BoardSize(NamedTuple):
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    def check(self) -> None:
        if not all(isinstance(side, Integral) and MIN_SIDE <= int(side) <= MAX_SIDE for side in self):
            raise InputError(
                f"board size {self.width!r}x{self.height!r} is invalid: "
                f"each side must be an integer from {MIN_SIDE} to {MAX_SIDE}"
            )

    @cache  # noqa: B019
    def list_points(self) -> list[int]:
        """Every point, in index order."""
        return [get_point(column, row) for row in range(self.height) for column in range(self.width)]

    @cache  # noqa: B019 (there are few sizes)
    def get_symmetries(self) -> Array:
        """The transformed index, in an array of shape [symmetry, index]."""
        return np.array([[get_index(point, *self, symmetry) for point in self.list_points()] for symmetry in range(8)])

    def contains(self, column: int, row: int) -> bool:
        return 0 <= column < self.width and 0 <= row < self.height

    def to_vertex(self, point: int) -> str:
        if point in (PASS, RESIGN):
            return "pass" if point == PASS else "resign"
        column, row = get_coordinates(int(point))
        return f"{COLUMN_LETTERS[column]}{self.height - row}"

    def from_vertex(self, text: str) -> int:
        """Raises InputError unless `text` is `pass` or a point of this board."""
        if text.lower() == "pass":
            return PASS
        vertex = text.isascii() and len(text) <= len("A19") and gtp.parse_vertex(text)
        if not vertex or not self.contains(vertex[0] - 1, self.height - vertex[1]):
            raise InputError(f"{text!r} is not a point of the {self.width}x{self.height} board")
        return get_point(vertex[0] - 1, self.height - vertex[1])


def list_rectangle_points(corners: list[int]) -> list[int]:
    """Return every point in the bounding box of `corners`."""
    columns, rows = zip(*map(get_coordinates, corners), strict=True)
    return [get_point(x, y) for y in range(min(rows), max(rows) + 1) for x in range(min(columns), max(columns) + 1)]


def to_sgf_point(point: int) -> str:
    return "" if point == PASS else "".join(chr(ord("a") + offset) for offset in get_coordinates(int(point)))


def parse_colour(text: str) -> int:
    colour = gtp.parse_color(text)
    if not colour:
        raise InputError(f"{text!r} is not a colour")
    return BLACK if colour == gtp.BLACK else WHITE
