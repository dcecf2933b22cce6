"""Memory-mapped games, at two bytes per move, with random access to any position."""

from functools import cached_property
from pathlib import Path

import numpy as np

from miai.errors import InputError
from miai.go.board import add_stone, clear
from miai.go.coordinates import BLACK, WHITE, BoardSize, get_sign
from miai.go.position import SET_UP, Position, replay, set_side_to_move
from miai.jit import Array, Record, field, kernel

DATASET_FILES = HEADERS_FILE, MOVES_FILE, RANKS_FILE = "games.bin", "moves.bin", "ranks.bin"
UNKNOWN = np.nan
UNRANKED = -128


class GameHeader(Record):
    """One record of HEADERS_FILE. The order and types of the fields are the stored format."""

    start: int = field(np.int64)  # the offset in MOVES_FILE of the setup stones, which the moves follow
    setup: int = field(np.int32)  # the number of setup stones
    length: int = field(np.int32)  # the number of moves
    width: int = field(np.int8)
    height: int = field(np.int8)
    ko_rule: int = field(np.int8)
    territory: bool = field(np.bool_)
    held_out: bool = field(np.bool_)
    komi: float = field(np.float32)
    outcome: float = field(np.float32)  # for Black; UNKNOWN if the record lacks the result or the komi
    margin: float = field(np.float32)


@kernel
def restore_position(header: GameHeader, moves: Array, turn: int, position: Position) -> int:
    """Set a zeroed `position` to the game before move `turn`. Returns that move's point, or 0 at the game's end."""
    clear(position.board, header.width, header.height)
    position.komi, position.ko_rule, position.territory = header.komi, header.ko_rule, header.territory
    position.side_to_move = BLACK
    offset = header.start + header.setup
    for stone in moves[header.start : offset]:
        colour, point = BLACK if stone > 0 else WHITE, abs(stone) - 1
        add_stone(position.board, colour, point)
        position.placed_at[point] = SET_UP
        position.stone_balance += get_sign(colour)
    replay(position, moves[offset : offset + turn])
    if turn == header.length:
        return 0
    set_side_to_move(position, BLACK if moves[offset + turn] > 0 else WHITE)
    return abs(moves[offset + turn]) - 1


@kernel
def restore_positions(headers: Array, moves: Array, turns: Array, positions: Array, played_points: Array) -> None:
    for i in range(len(headers)):
        played_points[i] = restore_position(headers[i], moves, turns[i], positions[i])


class GameDataset:
    def __init__(self, directory: Path) -> None:
        self.headers = np.asarray(np.memmap(directory / HEADERS_FILE, GameHeader.dtype, "c"))
        self._moves = np.asarray(np.memmap(directory / MOVES_FILE, np.int16, "c"))
        self._selections: dict[tuple[BoardSize | None, bool], tuple[Array, Array]] = {}
        self._ranks_path = directory / RANKS_FILE

    @cached_property
    def ranks(self) -> Array:
        """[game, colour]: Black's rank and White's."""
        if not self._ranks_path.exists():
            return np.full((len(self.headers), 2), UNRANKED)
        return np.fromfile(self._ranks_path, np.int8).reshape(-1, 2)

    def select_games(self, size: BoardSize | None, held_out: bool = False) -> tuple[Array, Array]:
        """The indices of the games of `size`, or of any size if it is None, and their cumulative move counts.

        If `size` has only training games or only held-out games, they serve as both.
        """
        if (size, held_out) not in self._selections:
            headers, mask = self.headers, np.ones(len(self.headers), bool)
            if size:
                mask = (headers["width"] == size.width) & (headers["height"] == size.height)
            if (in_partition := mask & (headers["held_out"] == held_out)).any():
                mask = in_partition
            self._selections[size, held_out] = np.flatnonzero(mask), np.cumsum(headers["length"][mask])
        return self._selections[size, held_out]

    def sample_turns(
        self, rng: np.random.Generator, count: int, size: BoardSize | None, held_out: bool = False
    ) -> tuple[Array, Array]:
        """Sample positions uniformly. Returns their game indices and turns."""
        games, cumulative_counts = self.select_games(size, held_out)
        if not len(games):
            raise InputError(f"the recipe's sizes include {size and size.width}, but there is no game of that size")
        position_indices = rng.integers(cumulative_counts[-1], size=count)
        rows = np.searchsorted(cumulative_counts, position_indices, "right")
        return games[rows], cumulative_counts[rows] - 1 - position_indices

    def get_positions(self, games: Array, turns: Array) -> tuple[Array, Array]:
        """The positions, and the point that was played in each."""
        positions, played_points = Position.array(len(games)), np.zeros(len(games), np.int64)
        restore_positions(self.headers[games], self._moves, turns.astype(np.int64), positions, played_points)
        return positions, played_points
