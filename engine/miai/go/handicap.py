"""The fixed handicap points of the GTP specification."""

from miai.errors import InputError
from miai.go.coordinates import BoardSize, get_point


def get_max_fixed_handicap(size: BoardSize) -> int:
    if min(size) < 7:
        return 0
    return 9 if min(size) >= 9 and size.width % 2 == size.height % 2 == 1 else 4


def get_fixed_handicap(size: BoardSize, count: int) -> list[int]:
    if not 2 <= count <= get_max_fixed_handicap(size):
        raise InputError("invalid number of stones")
    (left, centre, right), (top, middle, bottom) = map(_get_star_lines, size)
    corners = [(left, bottom), (right, top), (left, top), (right, bottom)]
    stars = [*corners, (left, middle), (right, middle), (centre, bottom), (centre, top)]
    selected = [*stars[: count - 1], (centre, middle)] if count > 4 and count % 2 else stars[:count]
    return [get_point(*star) for star in selected]


def _get_star_lines(side: int) -> tuple[int, int, int]:
    inset = 3 if side >= 13 else 2
    return inset, side // 2, side - 1 - inset
