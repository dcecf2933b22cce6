"""A finished game: its SGF file, which is the stored result, and the summary that is read from it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from miai.arena.referee import Outcome
from miai.errors import InputError
from miai.go.coordinates import BLACK, WHITE
from miai.go.game import Game
from miai.go.sgf import GameRecord, to_sgf
from miai.go.sgf_tree import get_comments

FILE_NAME_PATTERN = re.compile(r"(\d{4,})-(\d+)v(\d+)\.sgf")
TIMING_PROPERTIES = {BLACK: "XTB", WHITE: "XTW"}  # private SGF properties: "MOVE_COUNT SECONDS"
TIMING_PATTERN = re.compile(r"(\d+) (\d+\.\d+)")
BLACK_SCORES = {"B": 1.0, "W": 0.0, "0": 0.5}  # by the first character of RE


class Pairing(NamedTuple):
    """Indices of an opening and of two engines."""

    opening: int
    black: int
    white: int

    @classmethod
    def parse_file_name(cls, name: str) -> Self | None:
        match = FILE_NAME_PATTERN.fullmatch(name)
        return cls(*(int(number) - 1 for number in match.groups())) if match else None

    @property
    def file_name(self) -> str:
        return f"{self.opening + 1:04}-{self.black + 1}v{self.white + 1}.sgf"


class Timing(NamedTuple):
    """The `genmove` commands of one engine in one game."""

    move_count: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class GameResult:
    result: str  # in the form of SGF's RE property
    reason: str  # for a forfeit, or that the referee counted
    stderr_tail: str  # of an engine that failed
    move_count: int
    timings: dict[int, Timing]  # by colour

    @classmethod
    def parse(cls, data: bytes) -> Self:
        record = GameRecord.parse(data)
        if record.text("RE")[:1] not in BLACK_SCORES:
            raise InputError("it has no result")
        timings = {}
        for colour, identifier in TIMING_PROPERTIES.items():
            match = TIMING_PATTERN.fullmatch(record.text(identifier))
            timings[colour] = Timing(int(match[1]), float(match[2])) if match else Timing()
        move_count = sum("B" in node or "W" in node for node in record.nodes)
        return cls(record.text("RE"), record.text("GC"), "".join(get_comments(record.nodes[0])), move_count, timings)

    @property
    def black_score(self) -> float:
        return BLACK_SCORES[self.result[0]]

    @property
    def is_forfeit(self) -> bool:
        """Whether the loser failed or ran out of time."""
        return self.result.endswith(("+F", "+T"))


def serialise_game(
    game: Game, names: dict[int, str], outcome: Outcome, timings: dict[int, Timing], stderr_tail: str
) -> bytes:
    """`names` and `timings` are by colour."""
    properties = {"PB": names[BLACK], "PW": names[WHITE], "RE": outcome.result, "GC": outcome.reason, "C": stderr_tail}
    for colour, timing in timings.items():
        properties[TIMING_PROPERTIES[colour]] = f"{timing.move_count} {timing.seconds:.4f}"
    return to_sgf(game, {identifier: text for identifier, text in properties.items() if text})
