"""The players whose mistakes count, and what a player a few ranks stronger would play."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from miai.errors import InputError
from miai.go.coordinates import COLOUR_LETTERS, COLOUR_NAMES, get_index
from miai.go.rank import MAX_RANK, parse_rank
from miai.go.sgf import GameRecord
from miai.play.levels import MIN_TRAINED_RANK, parse_level, predict_human_policy
from miai.review.results import ReviewedMove

ADVICE_RANK_OFFSET = 3


class PlayerNotFound(InputError):
    """Neither player of a game has the requested name."""


def find_students(record: GameRecord, player: str | None, level: str | None) -> dict[int, int | None]:
    """Return the rank, or None, by each colour whose mistakes count.

    `player` is a name or a colour in any case, and None selects both players. `level` overrides the record's ranks.
    """
    names = {colour: record.text(f"P{letter}") for colour, letter in COLOUR_LETTERS.items()}
    colours = list(names)
    if player is not None:
        key = player.strip().casefold()
        colours = [colour for colour, name in names.items() if name.casefold() == key]
        colours = colours or [colour for colour, name in COLOUR_NAMES.items() if name.casefold() == key]
        if not colours:
            raise PlayerNotFound(f"its players are {' and '.join(map(repr, names.values()))}, not {player!r}")
    return {colour: _get_rank(record, colour, level) for colour in colours}


def _get_rank(record: GameRecord, colour: int, level: str | None) -> int | None:
    if level is not None:
        parsed_level = parse_level(level)
        return parsed_level.rank if parsed_level else None
    with suppress(InputError):
        return parse_rank(record.text(f"{COLOUR_LETTERS[colour]}R"))
    return None


def get_advice_rank(rank: int) -> int:
    return min(max(rank + ADVICE_RANK_OFFSET, MIN_TRAINED_RANK), MAX_RANK)


def add_human_policies(moves: Iterable[ReviewedMove], students: Mapping[int, int | None]) -> None:
    """Set `human_policy` for each mistake by a student of known rank."""
    for move in moves:
        rank = students.get(move.move.colour)
        if rank is not None and move.human_policy is None and move.is_mistake:
            move.human_policy = predict_human_policy(move.before.game, get_advice_rank(rank))


def get_human_probability(move: ReviewedMove, point: int) -> float:
    """Return the probability that the stronger player chooses `point`; 0 if the student's rank is unknown."""
    if move.human_policy is None:
        return 0.0
    return float(move.human_policy[get_index(point, *move.before.game.size, 0)])


def compute_avoidance(move: ReviewedMove) -> float:
    """Return the probability that the stronger player prefers the better move to the played one; 0.5 if unknown."""
    better, played = (get_human_probability(move, point) for point in (move.better_point, move.move.point))
    return better / (better + played) if better + played else 0.5
