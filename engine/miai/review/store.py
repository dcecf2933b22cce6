"""Finished reviews on disk, so that a later run skips unchanged games and memory does not grow with a collection."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from miai import __version__
from miai.filesystem import replace_atomically
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import serialise_tree
from miai.review.annotation import annotate_tree, create_problem
from miai.review.index_page import GameSummary, summarise_review
from miai.review.report import render_game
from miai.review.results import Review
from miai.review.templates import render_page

STORE_DIRECTORY_NAME = ".miai-review"
FORMAT_VERSION = 1
SGF_SUFFIX, PAGE_SUFFIX, PROBLEMS_SUFFIX = OUTPUT_SUFFIXES = (".sgf", ".html", ".problems.sgf")
SUMMARY_SUFFIX = ".json"
INDEX_STEM = "review-index"


def _iterate_names(stem: str) -> Iterator[str]:
    return (stem + (f"-{version}" if version > 1 else "") for version in count(1))


def _compute_digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=repr).encode()).hexdigest()[:32]


def _write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(chunks)


class ReviewStore:
    """`directory` has one archive for each reviewed game. `settings` describe whatever else affects a review."""

    def __init__(self, directory: Path, settings: object) -> None:
        directory.mkdir(exist_ok=True)
        self._directory, self._settings = directory, settings

    def compute_key(self, record: GameRecord, game_number: int) -> str:
        trees, branches = [record.tree], []
        while trees:
            tree = trees.pop()
            branches.append((tree.sequence, len(tree.children)))
            trees += tree.children
        versions = __version__, FORMAT_VERSION
        return _compute_digest(versions, self._settings, game_number, record.uncertain_encoding, branches)

    def has_review(self, key: str) -> bool:
        """False also if the archive is damaged."""
        try:
            with ZipFile(self._directory / f"{key}.zip") as archive:
                return archive.testzip() is None
        except (OSError, BadZipFile, zlib.error):
            return False

    def add_review(self, key: str, review: Review, game_number: int) -> None:
        problems = [create_problem(review, lesson) for lesson in review.lessons if lesson.move.comparison]
        parts = {
            SGF_SUFFIX: serialise_tree(annotate_tree(review), review.record.uncertain_encoding),
            PAGE_SUFFIX: render_game(review, game_number).encode(errors="replace"),
            PROBLEMS_SUFFIX: b"".join(map(serialise_tree, problems)),
            SUMMARY_SUFFIX: json.dumps(summarise_review(review, game_number)).encode(),
        }
        with replace_atomically(self._directory / f"{key}.zip") as path, ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for suffix, data in parts.items():
                archive.writestr(f"review{suffix}", data)

    def _read_part(self, key: str, suffix: str) -> bytes:
        with ZipFile(self._directory / f"{key}.zip") as archive:
            return archive.read(f"review{suffix}")

    def read_summary(self, key: str) -> GameSummary:
        summary: GameSummary = json.loads(self._read_part(key, SUMMARY_SUFFIX))
        return summary

    def write_outputs(self, keys: Sequence[str], output_directory: Path, stem: str) -> tuple[Path, list[Path]]:
        """Write the files for the games `keys`, unless they exist. Return the page's path and the paths written.

        An earlier review may have been edited, so it is never overwritten.
        """
        for name in _iterate_names(f"{stem}.review"):
            paths = {suffix: output_directory / f"{name}{suffix}" for suffix in OUTPUT_SUFFIXES}
            marker_path = self._directory / f"{_compute_digest(name)}.output"
            is_current = marker_path.exists() and marker_path.read_bytes() == _compute_digest(keys).encode()
            if is_current and paths[SGF_SUFFIX].exists() and paths[PAGE_SUFFIX].exists():
                return paths[PAGE_SUFFIX], []
            if not any(path.exists() for path in paths.values()):
                break
        if not any(self._read_part(key, PROBLEMS_SUFFIX) for key in keys):
            del paths[PROBLEMS_SUFFIX]
        title = self.read_summary(keys[0])["title"] if len(keys) == 1 else stem
        for suffix, path in paths.items():
            parts = (self._read_part(key, suffix) for key in keys)
            _write_chunks(path, render_page(title, map(bytes.decode, parts)) if suffix == PAGE_SUFFIX else parts)
        _write_chunks(marker_path, [_compute_digest(keys).encode()])
        return paths[PAGE_SUFFIX], list(paths.values())

    def write_index(self, output_directory: Path, page: bytes) -> Path:
        """Write `page`, replacing an earlier index only if that is unedited, and return its path."""

        def get_marker_path(data: bytes) -> Path:
            return self._directory / f"{hashlib.sha256(data).hexdigest()[:32]}.index"

        paths = (output_directory / f"{name}.html" for name in _iterate_names(INDEX_STEM))
        path = next(path for path in paths if not path.exists() or get_marker_path(path.read_bytes()).exists())
        get_marker_path(page).touch()
        _write_chunks(path, [page])
        return path


def write_review(review: Review, output_directory: str | Path, stem: str = "game") -> list[Path]:
    """Write the files that `miai review` writes for STEM.sgf, and return their paths. No file is overwritten."""
    Path(output_directory).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="miai-") as temporary_directory:
        store = ReviewStore(Path(temporary_directory), settings=None)
        store.add_review(key := store.compute_key(review.record, 1), review, 1)
        return store.write_outputs([key], Path(output_directory), stem)[1]
