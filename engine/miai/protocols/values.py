"""Parsers for the numbers and booleans that clients send as text."""

import math

from miai.errors import InputError

DEFAULT_MAXIMUM = 2**31


def parse_number(text: str, minimum: float = 0, maximum: float = DEFAULT_MAXIMUM) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (minimum <= value <= maximum and math.isfinite(value)):
        raise InputError(f"syntax error: {text!r} is not a number from {minimum:.10g} to {maximum:.10g}")
    return value


def parse_integer(text: str, minimum: float = 0, maximum: float = DEFAULT_MAXIMUM) -> int:
    if not (value := parse_number(text, minimum, maximum)).is_integer():
        raise InputError(f"syntax error: {text!r} is not an integer")
    return int(value)


def parse_boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise InputError(f"syntax error: {text!r} is neither true nor false")
    return text.lower() in ("true", "1")


def normalise_limit[Number: (int, float)](limit: Number) -> Number:
    """Return 0 for no limit, which KataGo's clients express as a very large number."""
    return 0 if limit > DEFAULT_MAXIMUM else limit
