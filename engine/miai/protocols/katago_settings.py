"""The KataGo search keys that a configuration file or a query's `overrideSettings` may set."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from miai.errors import InputError
from miai.go.coordinates import BLACK, WHITE, get_sign, parse_colour
from miai.go.game import Game
from miai.go.rank import MAX_RANK, parse_rank
from miai.protocols.values import parse_boolean, parse_integer, parse_number

MAX_VISITS = 2**50
MAX_PV_LENGTH = 1000
DOUBLING_ADVANTAGE_ERROR = "playoutDoublingAdvantage requires a KataGo network"


@dataclass(frozen=True)
class KataGoSettings:
    perspective: int | None = None  # the colour that values are reported for; None is the side to move
    max_visits: int = MAX_VISITS
    max_playouts: int = MAX_VISITS
    max_seconds: float = math.inf
    pv_length: int = 15  # moves after the first
    prunes_symmetries: bool = True
    doubling_advantage: float = 0.0
    doubling_advantage_colour: int | None = None  # None is the side to move
    human_ranks: Mapping[int, int] | None = None  # by colour


def apply_doubling_advantage(game: Game, settings: KataGoSettings, default_colour: int) -> Game:
    """Return a copy of `game` with the advantage of `settings`, for `default_colour` unless they name a colour."""
    game, colour = game.copy(), settings.doubling_advantage_colour or default_colour
    game.position.doubling_advantage = get_sign(colour) * settings.doubling_advantage
    return game


def _parse_perspective(text: str) -> int | None:
    return None if text.upper() == "SIDETOMOVE" else parse_colour(text)


def _parse_human_profile(text: str) -> dict[int, int] | None:
    """Parse a profile such as `rank_5k`, `preaz_2d_1k` (Black's rank, then White's) or `proyear_1990`."""
    if not text:
        return None
    if re.fullmatch(r"proyear_\d{4}", text):
        return {BLACK: MAX_RANK, WHITE: MAX_RANK}
    if match := re.fullmatch(r"(?:rank|preaz)_(\d+[kd])(?:_(\d+[kd]))?", text):
        return {BLACK: parse_rank(match[1]), WHITE: parse_rank(match[2] or match[1])}
    raise InputError(f"{text!r} is not a profile such as rank_5k, preaz_1d or proyear_2000")


_parse_visit_limit = partial(parse_integer, minimum=1, maximum=MAX_VISITS)
# By key: the field of KataGoSettings, and its parser. A key without a field is validated but has no effect.
SETTING_KEYS: dict[str, tuple[str | None, Callable[[str], Any]]] = {
    "reportAnalysisWinratesAs": ("perspective", _parse_perspective),
    "maxVisits": ("max_visits", _parse_visit_limit),
    "maxPlayouts": ("max_playouts", _parse_visit_limit),
    "maxTime": ("max_seconds", partial(parse_number, maximum=1e20)),
    "analysisPVLen": ("pv_length", partial(parse_integer, minimum=1, maximum=MAX_PV_LENGTH)),
    "rootSymmetryPruning": ("prunes_symmetries", parse_boolean),
    "playoutDoublingAdvantage": ("doubling_advantage", partial(parse_number, minimum=-3, maximum=3)),
    "playoutDoublingAdvantagePla": ("doubling_advantage_colour", parse_colour),
    "humanSLProfile": ("human_ranks", _parse_human_profile),
    "wideRootNoise": (None, partial(parse_number, maximum=5)),
    "ignorePreRootHistory": (None, parse_boolean),
    "conservativePass": (None, parse_boolean),
}


def apply_settings(settings: KataGoSettings, values: Mapping[str, Any]) -> KataGoSettings:
    """Return `settings` updated with the keys of `values` that are in SETTING_KEYS. Raises InputError."""
    for key in sorted(values.keys() & SETTING_KEYS.keys()):
        field_name, parse = SETTING_KEYS[key]
        try:
            value = parse(str(values[key]))
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        settings = replace(settings, **{field_name: value}) if field_name else settings
    return settings
