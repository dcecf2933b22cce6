"""Moves that a search excludes: those that its caller forbids, and symmetric copies of other moves."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from miai.go.coordinates import PASS, POINTS, BoardSize
from miai.jit import Array

MAX_RESTRICTION_DEPTH = 1000


class MoveRestriction(NamedTuple):
    """Forbids `colour` to play `points` in the first `depth` plies from the root."""

    colour: int
    points: Sequence[int]
    depth: int = 1


def restrict_to_moves(colour: int, points: Iterable[int], size: BoardSize, depth: int = 1) -> MoveRestriction:
    return MoveRestriction(colour, sorted({*size.list_points(), PASS} - set(points)), depth)


def compute_min_depths(restrictions: Iterable[MoveRestriction]) -> Array:
    """Return, by colour and point, the depth from which a move is allowed."""
    min_depths = np.zeros((3, POINTS), np.int16)
    for colour, points, depth in restrictions:
        min_depths[colour, list(points)] = np.maximum(
            min_depths[colour, list(points)], min(depth, MAX_RESTRICTION_DEPTH)
        )
    return min_depths


def find_symmetries(size: BoardSize, *patterns: Array) -> dict[int, Array]:
    """Return the image of every point under each non-identity symmetry that preserves all `patterns`, by point."""
    points, permutations = np.array(size.list_points()), size.get_symmetries()
    symmetries = np.arange(1, 8)
    for pattern in patterns:
        values = pattern[points]
        symmetries = symmetries[(values[permutations[symmetries]] == values).all(1)]
        if not len(symmetries):
            return {}
    images = np.tile(np.arange(POINTS), (8, 1))
    images[:, points] = points[permutations]
    return {symmetry: images[symmetry] for symmetry in symmetries.tolist()}
