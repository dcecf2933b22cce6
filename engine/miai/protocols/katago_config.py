"""KataGo's configuration files and `-override-config` lists."""

import re
from collections.abc import Iterable
from pathlib import Path

from miai.errors import InputError

MAX_FILE_BYTES = 2**20
MAX_FILE_COUNT = 100  # including those named by @include
INCLUDE_LINE = re.compile(r"@include[\s=]+(.+)")
UNCOMMENTED_TEXT = re.compile(r'(?:[^#"]|"[^"]*"|")*+')


def read_config(paths: Iterable[Path], overrides: Iterable[str]) -> dict[str, str]:
    """Return the values by key. Later files replace earlier ones, and `overrides` replace files."""
    config: dict[str, str] = {}
    visited_paths: list[Path] = []
    for path in paths:
        _read_file(path, config, visited_paths)
    for override in overrides:
        config.update(_parse_assignment(item, "-override-config") for item in override.split(",") if item.strip())
    return config


def _read_file(path: Path, config: dict[str, str], visited_paths: list[Path]) -> None:
    visited_paths.append(path)
    if len(visited_paths) > MAX_FILE_COUNT:
        raise InputError(f"{path}: @include is circular, or names more than {MAX_FILE_COUNT} files")
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: a configuration file may have at most {MAX_FILE_BYTES} bytes")
    for line_number, line in enumerate(data.decode("utf-8-sig", "surrogateescape").splitlines(), 1):
        text = UNCOMMENTED_TEXT.findall(line)[0].strip()
        if include := INCLUDE_LINE.fullmatch(text):
            _read_file(path.parent / include[1].strip("\"'"), config, visited_paths)
        elif text:
            config.update([_parse_assignment(text, f"{path}, line {line_number}")])


def _parse_assignment(text: str, location: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator or not key.strip():
        raise InputError(f"{location}: expected key = value, not {text[:80]!r}")
    return key.strip(), value.strip().removeprefix('"').removesuffix('"')
