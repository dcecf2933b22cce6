"""Expansion of the paths that a user names into game files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from miai.go.sgf import GAME_FILE_SUFFIXES

IGNORED_STEM = re.compile(r"\.review(-\d+)?(\.problems)?$|^\._")  # earlier reviews, and macOS resource forks


def list_game_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Yield each file in `paths`, and the game files under each directory."""
    for path in map(Path, paths):
        if path.is_dir():
            files = (file for file in path.rglob("*") if file.suffix.lower() in GAME_FILE_SUFFIXES and file.is_file())
            yield from sorted(file for file in files if not IGNORED_STEM.search(file.stem))
        else:
            yield path
