"""The arguments of `kgs-time_settings` and `kata-time_settings`."""

import math
from collections.abc import Callable

from miai.errors import InputError
from miai.play.time_control import TimeControl
from miai.protocols.values import DEFAULT_MAXIMUM, parse_integer, parse_number


def _parse_limit(text: str) -> float:
    seconds = parse_number(text, -DEFAULT_MAXIMUM)
    return math.inf if seconds < 0 else seconds


def _parse_absolute(main: str) -> TimeControl:
    return TimeControl(parse_number(main))


def _parse_byo_yomi(main: str, period: str, periods: str) -> TimeControl:
    period_count = parse_integer(periods)
    period_seconds = parse_number(period) if period_count else 0
    return TimeControl(parse_number(main), period_seconds, periods=max(period_count, 1), is_byo_yomi=True)


def _parse_canadian(main: str, period: str, stones: str) -> TimeControl:
    return TimeControl.canadian(parse_number(main), parse_number(period), parse_integer(stones))


def _parse_fischer(main: str, increment: str, cap: str = "-1", max_move_time: str = "-1") -> TimeControl:
    limits = _parse_limit(cap), _parse_limit(max_move_time)
    return TimeControl.fischer(parse_number(main), parse_number(increment), *limits)


# By name: the argument count and the parser.
TIME_SYSTEMS: dict[str, tuple[int, Callable[..., TimeControl]]] = {
    "none": (0, TimeControl),
    "absolute": (1, _parse_absolute),
    "byoyomi": (3, _parse_byo_yomi),
    "canadian": (3, _parse_canadian),
    "fischer": (2, _parse_fischer),
    "fischer-capped": (4, _parse_fischer),
}


def parse_time_control(system: str, *arguments: str) -> TimeControl:
    if system.lower() not in TIME_SYSTEMS:
        raise InputError(f"syntax error: the time control must be one of {', '.join(TIME_SYSTEMS)}")
    argument_count, parse_arguments = TIME_SYSTEMS[system.lower()]
    if len(arguments) != argument_count:
        raise InputError(f"syntax error: {system} takes {argument_count} numbers")
    return parse_arguments(*arguments)


def parse_clock(text: str) -> TimeControl:
    """Parse a time control in one string, such as "byoyomi 60 10 3"."""
    return parse_time_control(*str(text).split() or ["none"])
