"""An SQLite database that accumulates games during import, so that memory is constant and import can resume."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from miai.errors import InputError
from miai.filesystem import replace_atomically
from miai.go.coordinates import POINTS, BoardSize
from miai.go.game import Game
from miai.go.position import pack_move
from miai.jit import Array
from miai.training.data.dataset import HEADERS_FILE, MOVES_FILE, RANKS_FILE, UNRANKED, GameHeader
from miai.training.data.record_import import LabelledGame

HELD_OUT_INTERVAL = 40  # games
COMMIT_INTERVAL = 10.0  # seconds
SCHEMA = """
CREATE TABLE IF NOT EXISTS games (identity BLOB UNIQUE, entry BLOB, moves BLOB);
CREATE TABLE IF NOT EXISTS ranks (identity BLOB PRIMARY KEY, black INTEGER, white INTEGER);
CREATE TABLE IF NOT EXISTS files (identity BLOB PRIMARY KEY, games INTEGER, skipped INTEGER);
"""
SELECT_ALL_GAMES = f"""
SELECT entry, moves, ifnull(black, {UNRANKED}), ifnull(white, {UNRANKED})
FROM games LEFT JOIN ranks USING (identity) ORDER BY games.rowid
"""


def compute_key(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()


class GameDatabase:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._commit_time = connection, time.monotonic()
        connection.executescript(SCHEMA)

    def has_file(self, file_key: bytes) -> bool:
        return bool(self._connection.execute("SELECT 1 FROM files WHERE identity = ?", [file_key]).fetchone())

    def add_file(self, file_key: bytes, games: list[LabelledGame], skipped_count: int) -> None:
        """A game that is already stored, under any symmetry, is omitted."""
        execute = self._connection.execute
        for game, outcome, margin, ranks in games:
            row = _create_row(game, outcome, margin)
            execute("INSERT OR IGNORE INTO games VALUES (?, ?, ?)", row)
            execute("INSERT OR IGNORE INTO ranks VALUES (?, ?, ?)", [row[0], *ranks])
        execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [file_key, len(games), skipped_count])
        if time.monotonic() - self._commit_time > COMMIT_INTERVAL:
            self._connection.commit()
            self._commit_time = time.monotonic()

    def write_dataset(self, directory: Path) -> dict[str, float]:
        """Write the files that GameDataset reads. Returns the metrics of the import."""
        self._connection.commit()
        move_offset = game_count = position_count = 0
        with (
            replace_atomically(directory / HEADERS_FILE) as headers_path,  # replaced last: it marks completion
            replace_atomically(directory / MOVES_FILE) as moves_path,
            replace_atomically(directory / RANKS_FILE) as ranks_path,
            headers_path.open("wb") as headers_file,
            moves_path.open("wb") as moves_file,
            ranks_path.open("wb") as ranks_file,
        ):
            for header_bytes, move_bytes, *ranks in self._connection.execute(SELECT_ALL_GAMES):
                header = np.frombuffer(bytearray(header_bytes), GameHeader.dtype)[0]
                header.start = move_offset
                headers_file.write(header.tobytes())
                ranks_file.write(np.array(ranks, np.int8).tobytes())
                move_offset += moves_file.write(move_bytes) // 2
                game_count, position_count = game_count + 1, position_count + int(header.length)
            if not game_count:
                raise InputError("--games holds no readable game")
        read_count, skipped_count = self._connection.execute("SELECT sum(games), sum(skipped) FROM files").fetchone()
        return {
            "games": game_count,
            "positions": position_count,
            "duplicates": read_count - game_count,
            "skipped": skipped_count,
        }


@contextmanager
def open_database(path: Path) -> Iterator[GameDatabase]:
    """Raises OSError if SQLite cannot write, as on a full disk, and InputError if the file is damaged."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield GameDatabase(connection)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot write the imported games to {path.parent}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}): delete it to restart the import") from None


@cache
def _get_symmetry_table(size: BoardSize) -> Array:
    """[symmetry, point]: 1 + the index of the transformed point, or 0 for a pass."""
    table = np.zeros((8, POINTS), np.int16)
    table[:, size.list_points()] = size.get_symmetries() + 1
    return table


def _create_row(game: Game, outcome: float, margin: float) -> tuple[bytes, bytes, bytes]:
    """The game's symmetry-invariant key, its GameHeader and its packed moves."""
    stones = [(colour, point) for point, colour in game.setup.items()]
    packed = np.array([pack_move(*move) for move in (*stones, *game.moves)], np.int16)
    transformed = _get_symmetry_table(game.size)[:, abs(packed) - 1] * np.sign(packed)
    transformed[:, : len(stones)].sort()
    key = compute_key(bytes(game.size) + min(moves.tobytes() for moves in transformed))
    rules, held_out = game.rules, int.from_bytes(key) % HELD_OUT_INTERVAL == 0
    fields = (0, len(stones), len(game.moves), *game.size, rules.ko, rules.territory, held_out)
    header = np.array([(*fields, game.position.komi, outcome, margin)], GameHeader.dtype)
    return key, header.tobytes(), packed.tobytes()
