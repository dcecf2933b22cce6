"""Openings that differ under every symmetry, sampled from the default network's policy or read from game files.

An opening is its GTP vertices, separated by spaces. Colours alternate from the starting position's side to move.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import Move
from miai.go.game import Game
from miai.go.sgf import GameRecord, parse_records, read_game_file
from miai.network import storage
from miai.network.evaluator import Evaluator

ATTEMPTS_PER_LENGTH = 10
MAX_ATTEMPTS = 300


def play_opening(start: Game, opening: str) -> Game:
    game = start.copy()
    for vertex in opening.split():
        game.add(Move(game.side_to_move, game.size.from_vertex(vertex)))
    return game


def _format_opening(game: Game) -> str:
    return " ".join(game.size.to_vertex(move.point) for move in game.moves)


def _get_canonical_board(game: Game) -> bytes:
    stones = game.position.board.stones[game.size.list_points()]
    return min(stones[order].tobytes() for order in game.size.get_symmetries())


def sample_openings(start: Game, count: int, move_count: int, seed: int, existing: Sequence[str] = ()) -> list[str]:
    """Extend `existing` to `count` openings. They grow beyond `move_count` once the short ones are exhausted."""
    evaluator, points, openings = Evaluator(storage.load().graph), start.size.list_points(), list(existing)
    boards = {_get_canonical_board(play_opening(start, opening)) for opening in openings}
    for index in range(len(openings), count):
        rng = np.random.default_rng([seed, index])
        for attempt in range(MAX_ATTEMPTS):
            game = start.copy()
            for _ in range(move_count + attempt // ATTEMPTS_PER_LENGTH):
                policy = evaluator.predict(np.array([game.position])).policy[0, :-1].astype(float)
                if policy.sum() > 0:
                    game.add(Move(game.side_to_move, points[rng.choice(len(points), p=policy / policy.sum())]))
            if (board := _get_canonical_board(game)) not in boards:
                boards.add(board)
                openings.append(_format_opening(game))
                break
        else:
            raise InputError(f"found only {index} distinct openings on this board, and --games needs {count}")
    return openings


def read_openings(start: Game, paths: Iterable[Path], move_count: int | None) -> list[str]:
    """Return the first `move_count` moves, or all, of each game in the files `paths`, without duplicates."""
    openings: dict[bytes, str] = {}
    for path in paths:
        try:
            for record in parse_records(read_game_file(path)):
                if isinstance(record, InputError):
                    raise record
                game = _replay_record(start, record, move_count)
                openings.setdefault(_get_canonical_board(game), _format_opening(game))
        except InputError as error:
            raise InputError(f"cannot take an opening from {path}: {error}") from None
    if not openings:
        raise InputError("--openings names no game file")
    return list(openings.values())


def _replay_record(start: Game, record: GameRecord, move_count: int | None) -> Game:
    if record.size != start.size:
        raise InputError(f"its board is {record.size.width}x{record.size.height}, and --size is {start.size.width}")
    recorded_game, game = record.game(move_count), start.copy()
    if recorded_game.setup != start.setup:
        raise InputError("its setup stones differ from those of --handicap")
    for move_number, move in enumerate(recorded_game.moves, 1):
        if move.colour != game.side_to_move:
            raise InputError(f"move {move_number} is out of turn")
        game.add(move)
    if move_count is None and (game.is_over or record.text("RE")[:2].upper() in ("B+", "W+")):
        raise InputError("it is a finished game, so --opening-moves must say how many moves to take")
    return game
