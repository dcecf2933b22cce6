"""Commands that get and set engine parameters."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

from miai.errors import InputError
from miai.go.coordinates import COLOUR_LETTERS
from miai.play.levels import FULL_STRENGTH, parse_level
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.katago_settings import DOUBLING_ADVANTAGE_ERROR, MAX_VISITS, apply_settings
from miai.protocols.values import DEFAULT_MAXIMUM, normalise_limit, parse_boolean, parse_integer, parse_number


class Parameter(NamedTuple):
    get_value: Callable[[Session], Any]
    set_value: Callable[[Session, str], None]  # parses the text
    is_boolean: bool = False


def _parse_visit_limit(text: str) -> int:
    return normalise_limit(parse_integer(text, maximum=math.inf))


def _set_visits(session: Session, text: str) -> None:
    session.set_visit_limits(_parse_visit_limit(text), session.max_playouts)


def _set_playouts(session: Session, text: str) -> None:
    session.set_visit_limits(session.max_visits, _parse_visit_limit(text))


def _set_seconds(session: Session, text: str) -> None:
    session.player.seconds = normalise_limit(parse_number(text, maximum=math.inf)) or None


def _set_resign_threshold(session: Session, text: str) -> None:
    session.player.resign_below = parse_number(text, maximum=1)


def _set_level(session: Session, text: str) -> None:
    session.player.level = parse_level(text)


def _set_pondering(session: Session, text: str) -> None:
    session.is_pondering_enabled = parse_boolean(text)


def _set_live_graphics(session: Session, text: str) -> None:
    session.is_live_graphics_enabled = parse_boolean(text)


def _ignore_thread_count(session: Session, text: str) -> None:
    """The thread count is fixed at launch, and affects only speed."""
    parse_integer(text, 1)


def _set_doubling_advantage(session: Session, text: str) -> None:
    settings = apply_settings(session.settings, {"playoutDoublingAdvantage": text})
    if settings.doubling_advantage and not session.engine.supports_doubling_advantage:
        raise InputError(DOUBLING_ADVANTAGE_ERROR)
    session.settings, session.player.has_automatic_advantage = settings, False


def _get_doubling_advantage_colour(session: Session) -> str:
    colour = session.settings.doubling_advantage_colour
    return COLOUR_LETTERS[colour] if colour else ""


def _set_doubling_advantage_colour(session: Session, text: str) -> None:
    session.settings = apply_settings(session.settings, {"playoutDoublingAdvantagePla": text})


def _require_zero(session: Session, text: str) -> None:
    if parse_number(text, -DEFAULT_MAXIMUM):
        raise InputError("miai supports only the value 0 for this parameter")


def _create_search_parameter(key: str, is_boolean: bool = False) -> Parameter:
    def set_value(session: Session, text: str) -> None:
        session.engine.update_settings({key: parse_boolean(text) if is_boolean else parse_number(text)})

    return Parameter(lambda session: asdict(session.engine.settings)[key], set_value, is_boolean)


NUMERIC_SEARCH_KEYS = (
    "rollout_weight", "prior_temperature", "virtual_loss", "expansion_threshold", "exploration", "exploration_growth",
    "exploration_by_spread", "first_play_reduction", "static_score_weight", "dynamic_score_weight", "subtree_bias",
    "value_weighting", "lower_bound_deviations", "root_noise",
)  # fmt: skip
BOOLEAN_SEARCH_KEYS = ("transpositions", "root_symmetry")
PARAMETERS = {
    "visits": Parameter(lambda session: session.max_visits, _set_visits),
    "seconds": Parameter(lambda session: session.player.seconds or 0, _set_seconds),
    "resign_below": Parameter(lambda session: session.player.resign_below, _set_resign_threshold),
    "level": Parameter(lambda session: str(session.player.level or FULL_STRENGTH), _set_level),
    "ponder": Parameter(lambda session: session.is_pondering_enabled, _set_pondering, is_boolean=True),
    "live_graphics": Parameter(lambda session: session.is_live_graphics_enabled, _set_live_graphics, is_boolean=True),
    **{key: _create_search_parameter(key) for key in NUMERIC_SEARCH_KEYS},
    **{key: _create_search_parameter(key, is_boolean=True) for key in BOOLEAN_SEARCH_KEYS},
}
KATAGO_PARAMETERS = PARAMETERS | {
    "maxVisits": Parameter(lambda session: session.max_visits or str(MAX_VISITS), _set_visits),
    "maxPlayouts": Parameter(lambda session: session.max_playouts or str(MAX_VISITS), _set_playouts),
    "maxTime": PARAMETERS["seconds"],
    "ponderingEnabled": PARAMETERS["ponder"],
    "numSearchThreads": Parameter(lambda session: session.engine.thread_count, _ignore_thread_count),
    "playoutDoublingAdvantage": Parameter(
        lambda session: str(session.settings.doubling_advantage), _set_doubling_advantage
    ),
    "playoutDoublingAdvantagePla": Parameter(_get_doubling_advantage_colour, _set_doubling_advantage_colour),
    "analysisWideRootNoise": Parameter(lambda session: "0.0", _require_zero),
}


def _find_parameter(parameters: dict[str, Parameter], name: str) -> Parameter:
    if name not in parameters:
        raise InputError(f"unknown parameter {name!r}")
    return parameters[name]


def _format_parameter(session: Session, parameter: Parameter) -> str:
    value = parameter.get_value(session)
    return value if isinstance(value, str) else f"{value:.15g}"


@register_command("miai-param")
def get_or_set_parameter(session: Session, name: str | None = None, value: str | None = None) -> str | None:
    """With no arguments, list the parameters in GoGui's format."""
    if name is None:
        return "\n".join(
            f"[{'bool' if parameter.is_boolean else 'string'}] {key} {_format_parameter(session, parameter)}"
            for key, parameter in PARAMETERS.items()
        )
    if value is None:
        return _format_parameter(session, _find_parameter(PARAMETERS, name))
    _find_parameter(PARAMETERS, name).set_value(session, value)
    return None


@register_command("kata-get-param")
def get_katago_parameter(session: Session, name: str) -> str:
    return _format_parameter(session, _find_parameter(KATAGO_PARAMETERS, name))


@register_command("kata-set-param")
def set_katago_parameter(session: Session, name: str, value: str) -> None:
    _find_parameter(KATAGO_PARAMETERS, name).set_value(session, value)
