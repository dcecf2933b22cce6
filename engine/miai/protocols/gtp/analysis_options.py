"""The arguments of Leela Zero's and KataGo's analysis commands."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import gtp
from miai.errors import InputError
from miai.go.coordinates import MAX_MOVES, PASS, BoardSize, list_rectangle_points, parse_colour
from miai.protocols.values import parse_boolean, parse_integer, parse_number
from miai.search.restrictions import MoveRestriction, restrict_to_moves

OPTIONAL_FIELDS = (
    "rootInfo", "ownership", "ownershipStdev", "movesOwnership", "movesOwnershipStdev",
    "pvVisits", "pvEdgeVisits", "noResultValue",
)  # fmt: skip
MIN_INTERVAL_SECONDS = 0.01


@dataclass
class AnalysisOptions:
    is_katago_format: bool
    colour: str | None = None
    interval_seconds: float = math.inf
    min_moves: int = 1
    max_moves: int = MAX_MOVES
    restrictions: list[MoveRestriction] = field(default_factory=list)
    optional_fields: set[str] = field(default_factory=set)


def parse_analysis_options(is_katago_format: bool, size: BoardSize, arguments: tuple[str, ...]) -> AnalysisOptions:
    options, words = AnalysisOptions(is_katago_format), deque(arguments)
    if words and gtp.parse_color(words[0]):
        options.colour = words.popleft()
    if words and not words[0][0].isalpha():
        words.appendleft("interval")
    allowed_points: dict[tuple[int, int], list[int]] = {}
    while words:
        key = words.popleft()
        value_count = 3 if key in ("allow", "avoid") else 1
        if len(words) < value_count:
            raise InputError(f"syntax error: {key} lacks a value")
        values = [words.popleft() for _ in range(value_count)]
        if key == "interval":
            options.interval_seconds = max(parse_number(values[0]) / 100, MIN_INTERVAL_SECONDS)
        elif key == "minmoves":
            options.min_moves = max(parse_integer(values[0]), 1)
        elif key == "maxmoves":
            options.max_moves = parse_integer(values[0]) or MAX_MOVES
        elif key in ("allow", "avoid"):
            colour, depth = parse_colour(values[0]), parse_integer(values[2], 1)
            points = list(_parse_vertex_list(size, values[1]))
            if key == "avoid":
                options.restrictions.append(MoveRestriction(colour, points, depth))
            else:
                allowed_points.setdefault((colour, depth), []).extend(points)
        elif key in OPTIONAL_FIELDS and is_katago_format:
            options.optional_fields |= {key} if parse_boolean(values[0]) else set()
        else:
            raise InputError(f"syntax error: unknown option {key!r}")
    for (colour, depth), points in allowed_points.items():
        options.restrictions.append(restrict_to_moves(colour, points, size, depth))
    return options


def _parse_vertex_list(size: BoardSize, text: str) -> Iterator[int]:
    """Parse a list such as `D4,pass,A1:C3`. Leela Zero also accepts `resign`, which is ignored."""
    for item in text.split(","):
        if item.lower() not in ("", "resign"):
            corners = [size.from_vertex(corner) for corner in item.split(":")]
            yield from corners[:1] if PASS in corners else list_rectangle_points(corners)
