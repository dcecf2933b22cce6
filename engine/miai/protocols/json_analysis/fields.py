"""Validated access to the fields of a JSON request."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from miai.errors import InputError
from miai.go.coordinates import BoardSize, Move, get_point, parse_colour

COORDINATE_PAIR = re.compile(r"\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)")
REQUIRED: Any = object()


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class FieldReader:
    """Tracks which fields of `request` have been read, so that the others can be reported."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self._request, self._read_names = request, {"id"}

    def __contains__(self, name: str) -> bool:
        return name in self._request

    def read[Value](self, name: str, parse: Callable[[Any], Value], default: Value = REQUIRED) -> Value:
        """Return `parse` of the field's value. Raises FieldError if it is invalid, or absent with no `default`."""
        self._read_names.add(name)
        if name not in self._request:
            if default is REQUIRED:
                raise FieldError(name, "This field is required")
            return default
        try:
            return parse(self._request[name])
        except InputError as error:
            raise FieldError(name, str(error)) from None

    def list_unread_names(self) -> list[str]:
        return [name for name in self._request if name not in self._read_names]


def check_type[Value](value: Any, expected_type: type[Value]) -> Value:
    if not isinstance(value, expected_type):
        names = {bool: "a boolean", str: "a string", list: "an array", dict: "an object"}
        raise InputError(f"Must be {names[expected_type]}")
    return value


def check_integer(value: Any, minimum: int, maximum: int) -> int:
    if type(value) is not int or not minimum <= value <= maximum:
        raise InputError(f"Must be an integer from {minimum} to {maximum}")
    return value


def check_number(value: Any, minimum: float, maximum: float) -> float:
    if type(value) not in (int, float) or not minimum <= value <= maximum:
        raise InputError(f"Must be a number from {minimum:g} to {maximum:g}")
    return float(value)


def check_integers(value: Any, minimum: int, maximum: int) -> list[int]:
    return [check_integer(item, minimum, maximum) for item in check_type(value, list)]


def parse_player(value: Any) -> int:
    return parse_colour(check_type(value, str))


def parse_location(value: Any, size: BoardSize) -> int:
    """Parse a GTP vertex, `pass`, or `(x,y)` counted from the top left."""
    text = check_type(value, str).strip()
    if (pair := COORDINATE_PAIR.fullmatch(text)) and size.contains(int(pair[1]), int(pair[2])):
        return get_point(int(pair[1]), int(pair[2]))
    return size.from_vertex(text)


def parse_moves(value: Any, size: BoardSize) -> list[Move]:
    pairs = check_type(value, list)
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError('Must be an array of pairs such as ["B", "Q16"]')
    return [Move(parse_player(player), parse_location(location, size)) for player, location in pairs]
