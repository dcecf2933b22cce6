"""Patterns around a point as integer keys, and the hash table that maps them to features.

     8           Cells 0-3 and the centre hold a *cell code*: empty, edge, or a colour with 1, 2 or more liberties.
   7 0 4         Cells 4-11 hold a *colour code*: empty, edge or a colour.
11 3 * 1 9       In both codes, the lowest bit of a stone is set for White.
   6 2 5         A *3x3 pattern* is cells 0-7, and a *diamond* is all cells. A *response* is the diamond around the
     10          last move, with one feature for a reply on each cell. Keys are normalised to Black to move.
"""

import numpy as np

from miai.go.board import Board, count_liberties
from miai.go.coordinates import ADJACENT, DIAGONAL, EDGE, EMPTY, WHITE, get_coordinates, get_point
from miai.jit import Array, kernel

CELL_OFFSETS = (*ADJACENT, *DIAGONAL, *(2 * offset for offset in ADJACENT))
CELL_COUNT, CELL_COUNT_3X3, ADJACENT_CELL_COUNT = 12, 8, 4
SHIFTS = (0, 3, 6, 9, 12, 14, 16, 18, 20, 22, 24, 26)
CENTRE_SHIFT, KIND_SHIFT = 28, 31
PATTERN_COUNT_3X3 = 1 << SHIFTS[CELL_COUNT_3X3]
PATTERN_3X3, DIAMOND, RESPONSE = (kind << KIND_SHIFT for kind in (1, 2, 3))
LOW_BITS = sum(1 << shift for shift in (*SHIFTS, CENTRE_SHIFT))
LIBERTY_CELL_LOW_BITS = sum(1 << shift for shift in (*SHIFTS[:ADJACENT_CELL_COUNT], CENTRE_SHIFT))
SYMMETRY_BITS, ENTRY_BITS = 3, 24  # a slot holds key, first feature and symmetry
UNKNOWN = 0


def _compute_cell_images() -> Array:
    """Return the image of each cell, as [symmetry, cell]."""
    centre = get_point.py_func(2, 2)  # type: ignore[attr-defined]
    cells = [np.subtract(get_coordinates.py_func(centre + offset), 2).tolist() for offset in CELL_OFFSETS]  # type: ignore[attr-defined]
    flips = [(x, y, order) for x in (1, -1) for y in (1, -1) for order in (1, -1)]
    return np.array([[cells.index([x * dx, y * dy][::order]) for dx, dy in cells] for x, y, order in flips])


CELL_IMAGES = _compute_cell_images()
CELL_SOURCES = np.argsort(CELL_IMAGES, axis=1)


@kernel
def get_cell_code(board: Board, point: int) -> int:
    content = board.stones[point]
    if content == EMPTY or content == EDGE:
        return int(content == EDGE)
    return 2 * min(count_liberties(board, point), 3) + (content == WHITE)


@kernel
def get_colour_code(cell_code: int) -> int:
    return (cell_code & 1) | (cell_code > 1) << 1


@kernel
def normalise_colours(side_to_move: int, key: int) -> int:
    """Swap the colours in `key` if White is to move."""
    return key ^ ((key >> 1 & LOW_BITS) | (key >> 2 & LIBERTY_CELL_LOW_BITS)) if side_to_move == WHITE else key


@kernel
def transform_key(key: int, symmetry: int) -> int:
    result = key >> CENTRE_SHIFT << CENTRE_SHIFT
    for cell in range(CELL_COUNT):
        content = key >> SHIFTS[cell] & (7 if cell < ADJACENT_CELL_COUNT else 3)
        result |= content << SHIFTS[CELL_IMAGES[symmetry, cell]]
    return result


@kernel
def canonicalise_key(key: int) -> int:
    min_key = key
    for symmetry in range(8):
        min_key = min(min_key, transform_key(key, symmetry))
    return min_key


@kernel
def find_slot(dictionary: Array, key: int) -> int:
    """Return the slot that holds `key`, or the free slot for it. The dictionary's length is a power of two."""
    mask = len(dictionary) - 1
    slot = (key * 0x1E3779B1 >> 20) & mask
    while dictionary[slot] != UNKNOWN and dictionary[slot] >> ENTRY_BITS != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def find_pattern(dictionary: Array, key: int) -> tuple[int, int]:
    """Return the pattern's first feature, or UNKNOWN, and the symmetry that maps its canonical form to `key`."""
    entry = dictionary[find_slot(dictionary, key)] & ((1 << ENTRY_BITS) - 1)
    return entry >> SYMMETRY_BITS, entry & 7


@kernel
def fill_dictionary(dictionary: Array, keys: Array, features: Array) -> None:
    for i in range(len(keys)):
        for symmetry in range(8):
            key = transform_key(keys[i], symmetry)
            dictionary[find_slot(dictionary, key)] = key << ENTRY_BITS | features[i] << SYMMETRY_BITS | symmetry
