"""What a caller asks of one search, converted to the records that kernels read."""

import hashlib
import math
from collections.abc import Iterable

import numpy as np

from miai.go.coordinates import MAX_MOVES, POINTS, BoardSize
from miai.go.position import Position, list_legal
from miai.jit import Array, copy
from miai.search.records import RootOptions
from miai.search.restrictions import MoveRestriction, compute_min_depths, find_symmetries
from miai.search.settings import Settings

MAX_VISITS = 2**30
NOISE_CONCENTRATION = 10.83  # AlphaZero's 0.03 for each of 361 moves


def create_root_options(settings: Settings, visits: int | None, extra_salt: bytes = b"") -> RootOptions:
    """Searches share nodes only if their `settings` and `extra_salt` are equal."""
    options = RootOptions.new()
    copy(options.settings, settings.to_record())
    options.visit_limit = max(min(visits or MAX_VISITS, MAX_VISITS), 1)
    digest = hashlib.blake2b(repr(settings).encode() + extra_salt, digest_size=7).digest()
    options.tree_salt = int.from_bytes(digest)
    return options


class SearchRequest:
    """A copy of a position with its settings, limits and restrictions. `seconds` counts from the first batch."""

    def __init__(
        self, position: Position, settings: Settings, rng: np.random.Generator, *, visits: int | None = None,
        seconds: float = math.inf, restrictions: Iterable[MoveRestriction] = (), priority: int = 0,
    ) -> None:  # fmt: skip
        self.settings, self.seconds, self.priority = settings, seconds, priority
        self.size = BoardSize(int(position.board.width), int(position.board.height))
        self.side_to_move = int(position.side_to_move)
        self.positions = Position.array(1)
        copy(root_position := self.positions[0], position)
        if position.passes:  # the caller decides whether a pass ends the actual game, and how that is scored
            root_position.passes = root_position.recent_count = root_position.passed_on[:] = 0

        moves, is_legal = np.zeros(MAX_MOVES, np.int16), np.zeros(POINTS, bool)
        moves = moves[: list_legal(root_position, moves)]
        is_legal[moves] = True
        min_depths = compute_min_depths(restrictions)
        has_deep_restrictions = min_depths.max() > 1
        extra_salt = min_depths.tobytes() + str(position.turn).encode() if has_deep_restrictions else b""
        self.options = create_root_options(settings, visits, extra_salt)

        self.symmetries: dict[int, Array] = {}  # those that preserve the root, with the image of every point
        if settings.root_symmetry:
            self.symmetries = find_symmetries(self.size, position.board.stones, is_legal, *min_depths)
        root_depths = min_depths[self.side_to_move]
        for images in self.symmetries.values():
            root_depths[(images < np.arange(POINTS)) & (root_depths == 0)] = 1
        self.options.min_depths[:] = min_depths
        self.is_allowed = is_legal & (root_depths == 0)  # by point, at the root
        if settings.root_noise:
            self.options.noise[moves] = rng.dirichlet(np.full(len(moves), NOISE_CONCENTRATION / len(moves)))
