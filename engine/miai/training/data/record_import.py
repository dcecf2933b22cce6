"""Parse a game file into games labelled with their results and ranks."""

from typing import NamedTuple

from miai.errors import InputError
from miai.go.coordinates import get_sign
from miai.go.game import Game
from miai.go.rank import parse_rank
from miai.go.sgf import GameRecord, parse_records
from miai.training.data.dataset import UNKNOWN, UNRANKED


class LabelledGame(NamedTuple):
    game: Game
    outcome: float  # for Black, as is the margin
    margin: float
    ranks: tuple[int, int] = (UNRANKED, UNRANKED)  # Black's and White's


def parse_games(data: bytes) -> tuple[list[LabelledGame], list[Exception]]:
    """The file's valid games, and an error for each invalid one."""
    games, errors = [], list[Exception]()
    for record in parse_records(data):
        try:
            if isinstance(record, InputError):
                raise record
            games.append(_label_game(record))
        except InputError as error:
            errors.append(error)
    return games, errors


def _label_game(record: GameRecord) -> LabelledGame:
    game, winner, margin = record.game(), record.winner, record.margin
    if not game.moves:
        raise InputError("the game has no moves")
    ranks = _parse_optional_rank(record.text("BR")), _parse_optional_rank(record.text("WR"))
    if record.komi is None or winner is None:
        return LabelledGame(game, UNKNOWN, UNKNOWN, ranks)
    return LabelledGame(game, get_sign(winner), UNKNOWN if margin is None else margin, ranks)


def _parse_optional_rank(text: str) -> int:
    try:
        return parse_rank(text)
    except InputError:
        return UNRANKED
