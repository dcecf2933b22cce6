"""Validation of the numeric arguments of the Python API."""

import math
from numbers import Integral, Real

from miai.errors import InputError


def check_number(name: str, value: float, minimum: float, maximum: float = math.inf) -> None:
    """Raise InputError, naming the argument `name`, unless `value` is finite and within the limits."""
    if not (isinstance(value, Real) and minimum <= value <= maximum and value != math.inf):
        raise InputError(f"{name} must be {describe_range(minimum, maximum)}, not {value!r}")


def check_integer(name: str, value: int, minimum: int, maximum: float = math.inf) -> None:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be an integer, not {value!r}")
    check_number(name, value, minimum, maximum)


def describe_range(minimum: float, maximum: float) -> str:
    return f"at least {minimum:.10g}" + (f" and at most {maximum:.10g}" if maximum < math.inf else "")
