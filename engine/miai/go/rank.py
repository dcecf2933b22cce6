"""A player's rank as a number of stones: 1 dan is 0, 1 kyu is -1, and 9 dan is 8."""

import re

from miai.errors import InputError

MAX_RANK, MIN_RANK = 8, -50


def parse_rank(text: str) -> int:
    """Parse a rank such as `5k`, `3 dan` or KGS's `2d?`. A professional counts as 9 dan. Raises InputError."""
    match = re.fullmatch(r"([1-9]\d?)[ -]?(k|kyu|级|級|급|d|dan|段|단|p)[?*]?", text.strip().lower())
    if not match:
        raise InputError(f"{text!r} is not a rank such as 5k or 1d")
    if match[2] in ("k", "kyu", "级", "級", "급"):
        return max(-int(match[1]), MIN_RANK)
    return MAX_RANK if match[2] == "p" else min(int(match[1]) - 1, MAX_RANK)


def format_rank(rank: int) -> str:
    return f"{-rank}k" if rank < 0 else f"{rank + 1}d"
