"""`match.json`: the settings that every game of a match directory shares, and its openings."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from miai.arena.referee import Conditions
from miai.arena.results import Pairing
from miai.errors import InputError
from miai.filesystem import write_atomically

FILE_NAME = "match.json"
FORMAT = 1
# For each section of the file, its keys and the attributes of MatchSettings that they store.
# A key is also the name of its command-line option.
STORED_KEYS = {
    "conditions": {
        "size": "conditions.size",
        "komi": "conditions.komi",
        "rules": "conditions.rules",
        "handicap": "conditions.handicap",
        "clock": "conditions.clock",
        "lag": "conditions.lag",
        "always_referee": "conditions.always_referee",
    },
    "options": {
        "openings": "has_opening_files",
        "opening_moves": "opening_moves",
        "seed": "seed",
        "referee": "referee",
        "fixed_colours": "fixed_colours",
    },
}


@dataclass(frozen=True)
class MatchSettings:
    """The settings that must not change once a game has finished."""

    engines: dict[str, str]  # commands by name
    conditions: Conditions
    has_opening_files: bool
    opening_moves: int | None
    seed: int
    referee: str | None
    fixed_colours: bool


def serialise_settings(settings: MatchSettings) -> dict[str, Any]:
    return {"engines": list(map(list, settings.engines.items()))} | {
        section: {key: attrgetter(attribute)(settings) for key, attribute in keys.items()}
        for section, keys in STORED_KEYS.items()
    }


def write_match_file(directory: Path, settings: MatchSettings, openings: list[str]) -> None:
    contents = {"format": FORMAT, **serialise_settings(settings), "openings": openings}
    write_atomically(directory / FILE_NAME, json.dumps(contents, indent=1).encode())


def read_stored_openings(directory: Path, settings: MatchSettings, finished: Collection[Pairing]) -> list[str]:
    """Return the openings of a match with `finished` games. Raises InputError if its settings are not `settings`."""
    path = directory / FILE_NAME
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path} has format {stored['format']}, which needs a newer miai")
        openings = [" ".join(opening.split()) for opening in stored["openings"]]
        stored.setdefault("options", _infer_options(openings, finished))
        differences = _list_differences(stored, serialise_settings(settings))
    except InputError:
        raise
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{directory} holds games, but its {FILE_NAME} is missing or damaged") from None
    if differences:
        raise InputError(f"cannot resume the match in {directory}: {'; '.join(differences)}. Choose another --out")
    return openings


def _infer_options(openings: list[str], finished: Collection[Pairing]) -> dict[str, Any]:
    """Early files of format 1 have no `options`. The seed and the referee cannot be inferred."""
    options: dict[str, Any] = {"openings": False, "opening_moves": len(openings[0].split())}
    if any(pairing.black < pairing.white for pairing in finished):
        options["fixed_colours"] = False
    elif len(finished) > 1:
        options["fixed_colours"] = True
    return options


def _list_differences(stored: dict[str, Any], requested: dict[str, Any]) -> list[str]:
    differences = []
    if stored["engines"] != requested["engines"]:
        differences.append("its engines are " + ", ".join(f"`{name}={command}`" for name, command in stored["engines"]))
    for section in STORED_KEYS:
        for key, value in requested[section].items():
            if (stored_value := stored[section].get(key, value)) != value:
                option = "--" + key.replace("_", "-")
                differences.append(f"{option} was {_format_value(stored_value)} and is now {_format_value(value)}")
    return differences


def _format_value(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "given" if value else "not given"
    return repr(value)
