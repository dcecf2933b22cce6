"""Records of the games in which the engine moves, with one SGF file for each game."""

import time
from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from uuid import uuid4

from miai.filesystem import write_atomically
from miai.go.game import Game
from miai.go.sgf import to_sgf
from miai.protocols.gtp.log import logger

MAX_RESUMABLE_RECORDS = 64  # a pooled process alternates between several games
MAX_TAKEBACK_MOVES = 4  # undoing more moves starts a new record, so that the old one is kept

type Properties = dict[str, str]


@dataclass
class SavedRecord:
    game: Game
    game_id: str = field(default_factory=lambda: f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid4().hex[:6]}")
    properties: Properties = field(default_factory=lambda: {"DT": time.strftime("%Y-%m-%d")})
    move_properties: dict[int, Properties] = field(default_factory=dict)  # by index in `game.moves`

    def is_continued_by(self, game: Game, max_takeback_moves: int = 0) -> bool:
        common_moves = self.game.moves[: max(len(self.game.moves) - max_takeback_moves, 1)]
        has_same_setup = (game.size, game.setup) == (self.game.size, self.game.setup)
        return has_same_setup and bool(common_moves) and game.moves[: len(common_moves)] == common_moves

    def get_properties(self, game: Game) -> Properties:
        """Return the root properties, without the result if `game` differs from the game that it was recorded for."""
        is_unchanged = (game.moves, game.komi, game.rules) == (self.game.moves, self.game.komi, self.game.rules)
        return {name: text for name, text in self.properties.items() if name != "RE" or is_unchanged}

    def get_move_properties(self, game: Game) -> dict[int, Properties]:
        """Return the properties of the moves up to the first one in which `game` differs."""
        pairs = zip(game.moves, self.game.moves, strict=False)
        common_count = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return {index: properties for index, properties in self.move_properties.items() if index < common_count}


class GameRecorder:
    """Some controllers clear the board and replay the game before each move, so games are identified by their moves."""

    def __init__(self, output_directory: Path | None = None) -> None:
        self._output_directory = output_directory
        self._records: deque[SavedRecord] = deque(maxlen=MAX_RESUMABLE_RECORDS)
        self._open_record: SavedRecord | None = None

    def get_game_id(self) -> str | None:
        """Return the stem of the current game's file, or None from a reset until its record is opened."""
        return self._open_record.game_id if self._open_record else None

    def close_record(self) -> None:
        """Call when the board is reset. Only an exact replay reopens the record."""
        self._open_record = None

    def reopen_record(self, game: Game) -> None:
        """Call once any replay is complete. During one, `game` may match a shorter game with the same opening."""
        self._open_record = self._find_record(game)

    def serialise_game(self, game: Game) -> bytes:
        """Return `game` as SGF, with whatever has been recorded about it."""
        record = self._find_record(game)
        return to_sgf(game, record.get_properties(game), record.get_move_properties(game)) if record else to_sgf(game)

    def record_engine_move(self, game: Game, root_properties: Properties, move_properties: Properties) -> None:
        """Save `game`, starting a record if it has none. `move_properties`, if any, describe its last move."""
        record = self._find_record(game)
        if record is None:
            record = SavedRecord(game.copy())
            self._records.appendleft(record)
        self._save_record(record, game, root_properties, move_properties)

    def record_controller_move(self, game: Game) -> None:
        if self._open_record:
            self.update_record(game)

    def update_record(self, game: Game, result: str | None = None) -> None:
        """Save `game`, and `result` if given, provided that the engine has moved in it."""
        if record := self._find_record(game):
            self._save_record(record, game, {"RE": result} if result else {}, {})

    def _find_record(self, game: Game) -> SavedRecord | None:
        record = self._open_record
        if record and (record.game.moves == game.moves or record.is_continued_by(game, MAX_TAKEBACK_MOVES)):
            return record
        records = (record for record in self._records if record.is_continued_by(game))
        return max(records, key=lambda record: len(record.game.moves), default=None)

    def _save_record(
        self, record: SavedRecord, game: Game, root_properties: Properties, move_properties: Properties
    ) -> None:
        record.properties = _remove_empty_values(record.get_properties(game) | root_properties)
        record.move_properties = record.get_move_properties(game)
        if move_properties:
            record.move_properties[len(game.moves) - 1] = _remove_empty_values(move_properties)
        record.game, self._open_record = game.copy(), record
        if self._output_directory:
            try:
                write_atomically(self._output_directory / f"{record.game_id}.sgf", self.serialise_game(game))
            except OSError as error:  # a full disk must not also forfeit the game
                logger.error("cannot save the game: %s", error)


def _remove_empty_values(properties: Properties) -> Properties:
    return {name: text for name, text in properties.items() if text}
