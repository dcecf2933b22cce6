"""Parsing of an analysis query."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from miai.errors import InputError
from miai.go.coordinates import BoardSize
from miai.go.game import Game
from miai.protocols.json_analysis.fields import (
    FieldError,
    FieldReader,
    check_integer,
    check_integers,
    check_number,
    check_type,
    parse_location,
    parse_player,
)
from miai.protocols.json_analysis.game_setup import read_game
from miai.protocols.katago_settings import MAX_PV_LENGTH, MAX_VISITS, SETTING_KEYS, KataGoSettings, apply_settings
from miai.search.restrictions import MoveRestriction, restrict_to_moves

OUTPUT_FLAGS = (
    "includePolicy", "includeOwnership", "includeOwnershipStdev", "includeMovesOwnership",
    "includeMovesOwnershipStdev", "includePVVisits", "includeNoResultValue",
)  # fmt: skip
UNSUPPORTED_FIELD_RANGES = {"rootPolicyTemperature": (0.01, 100.0), "rootFpuReductionMax": (0.0, 2.0)}
MAX_PRIORITY = 2**63 - 1
MAX_RESTRICTION_DEPTH = 10**9


@dataclass(frozen=True)
class Query:
    id: str
    game: Game  # after all of its moves
    priorities: dict[int, int]  # by turn, for each turn to analyse
    settings: KataGoSettings
    restrictions: list[MoveRestriction]
    output_flags: frozenset[str]
    first_report_seconds: float
    report_interval_seconds: float
    warnings: list[tuple[str, str]]  # field name and message


def parse_query(request: Mapping[str, Any], default_settings: KataGoSettings, warns_of_unused: bool = True) -> Query:
    """Raises FieldError for the first invalid field."""
    fields, warnings = FieldReader(request), list[tuple[str, str]]()
    game = read_game(fields)
    priorities = _read_priorities(fields, len(game.moves))
    settings = _read_settings(fields, default_settings, warnings)
    restrictions = _read_restrictions(fields, game.size)
    flags = frozenset(
        name for name in OUTPUT_FLAGS if fields.read(name, partial(check_type, expected_type=bool), False)
    )
    parse_seconds = partial(check_number, minimum=0.001, maximum=1e6)
    interval_seconds = fields.read("reportDuringSearchEvery", parse_seconds, math.inf)
    first_seconds = fields.read("firstReportDuringSearchAfter", parse_seconds, interval_seconds)
    if warns_of_unused:
        warnings += [(name, "Unknown field, which is ignored") for name in fields.list_unread_names()]
    return Query(
        request["id"], game, priorities, settings, restrictions, flags, first_seconds, interval_seconds, warnings
    )


def _read_priorities(fields: FieldReader, move_count: int) -> dict[int, int]:
    turns = fields.read("analyzeTurns", partial(check_integers, minimum=0, maximum=move_count), [move_count])
    priority = fields.read("priority", partial(check_integer, minimum=-MAX_PRIORITY, maximum=MAX_PRIORITY), 0)
    if "priorities" not in fields:
        return dict.fromkeys(turns, priority)
    priorities = fields.read("priorities", partial(check_integers, minimum=-MAX_PRIORITY, maximum=MAX_PRIORITY))
    if "priority" in fields:
        raise FieldError("priority", "Cannot be combined with priorities")
    if "analyzeTurns" not in fields or len(priorities) != len(turns):
        raise FieldError("priorities", "Must have one entry for each entry of analyzeTurns")
    return dict(zip(turns, priorities, strict=True))


def _read_settings(fields: FieldReader, defaults: KataGoSettings, warnings: list[tuple[str, str]]) -> KataGoSettings:
    def apply_overrides(value: Any) -> KataGoSettings:
        if unused_keys := sorted(check_type(value, dict).keys() - SETTING_KEYS.keys()):
            warnings.append(("overrideSettings", f"Unsupported keys, which are ignored: {', '.join(unused_keys)}"))
        return apply_settings(defaults, value)

    settings = fields.read("overrideSettings", apply_overrides, defaults)
    for name, (minimum, maximum) in UNSUPPORTED_FIELD_RANGES.items():
        if name in fields:
            fields.read(name, partial(check_number, minimum=minimum, maximum=maximum))
            warnings.append((name, "Unsupported field, which is ignored"))
    max_visits = fields.read("maxVisits", partial(check_integer, minimum=1, maximum=MAX_VISITS), settings.max_visits)
    pv_length = fields.read(
        "analysisPVLen", partial(check_integer, minimum=1, maximum=MAX_PV_LENGTH), settings.pv_length
    )
    return replace(settings, max_visits=max_visits, pv_length=pv_length)


def _read_restrictions(fields: FieldReader, size: BoardSize) -> list[MoveRestriction]:
    if "allowMoves" in fields and "avoidMoves" in fields:
        raise FieldError("allowMoves", "Cannot be combined with avoidMoves")
    allowed: list[MoveRestriction] = fields.read("allowMoves", partial(_parse_move_sets, size=size), [])
    if len({entry.colour for entry in allowed}) < len(allowed):
        raise FieldError("allowMoves", "May have at most one entry for each player")
    avoided: list[MoveRestriction] = fields.read("avoidMoves", partial(_parse_move_sets, size=size), [])
    return avoided + [restrict_to_moves(colour, points, size, depth) for colour, points, depth in allowed]


def _parse_move_sets(value: Any, size: BoardSize) -> list[MoveRestriction]:
    entries = check_type(value, list)
    if not all(isinstance(entry, dict) and entry.keys() >= {"player", "moves", "untilDepth"} for entry in entries):
        raise InputError("Each entry must be an object with player, moves and untilDepth")
    return [
        MoveRestriction(
            parse_player(entry["player"]),
            [parse_location(location, size) for location in check_type(entry["moves"], list)],
            check_integer(entry["untilDepth"], 1, MAX_RESTRICTION_DEPTH),
        )
        for entry in entries
    ]
