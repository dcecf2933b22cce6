"""Review games: write an interactive page, an annotated SGF and SGF problems for each file, and print a summary."""

import os
import sys
from argparse import ArgumentParser, Namespace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from miai.cli.options import add_engine_options, create_engine, create_number_parser, parse_existing_path
from miai.cli.output_directory import create_writable_directory
from miai.errors import InputError
from miai.go.sgf import GAME_FILE_SUFFIXES, GameRecord, parse_records, read_game_file
from miai.play.levels import FULL_STRENGTH, LEVEL_RANGE, parse_level
from miai.play.precompile import ensure_kernels_compiled, is_cache_complete
from miai.review import report
from miai.review.analysis import DEFAULT_SECONDS, review_game
from miai.review.game_files import list_game_files
from miai.review.index_page import GameIndex
from miai.review.store import STORE_DIRECTORY_NAME, ReviewStore
from miai.review.students import PlayerNotFound
from miai.review.templates import render_page

DEFAULT_NETWORK_KEY = "miai's default network"  # part of the keys of stored reviews
RESULT_OPTIONS = ("seconds", "player", "level", "rollout_weight", "set", "precision")  # with the network, a store's key


def add_arguments(parser: ArgumentParser) -> None:
    add, parse_seconds = parser.add_argument, create_number_parser(float, 0.01)
    add("games", nargs="+", type=parse_existing_path, metavar="GAME", help="game files or directories")
    add("--seconds", type=parse_seconds, default=DEFAULT_SECONDS, metavar="S", help="per game (default: %(default)g)")
    add("--player", metavar="NAME", help="whose mistakes count: a name, black or white (default: both players')")
    add("--level", metavar="RANK", help=f"the player's rank, {LEVEL_RANGE} or {FULL_STRENGTH} (default: the file's)")
    add("--out", type=Path, metavar="DIR", help="output directory (default: that of each game)")
    add_engine_options(parser)


def get_url(path: Path, base_directory: Path) -> str:
    """Return a relative URL, or an absolute one for a path on another Windows drive."""
    path, base_directory = path.resolve(), base_directory.resolve()
    if path.anchor != base_directory.anchor:
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(base_directory, walk_up=True).as_posix()))


class ReviewRun:
    """One run of the command. Only a run over many games keeps its reviews for later runs, and writes an index."""

    def __init__(self, options: Namespace, index_directory: Path) -> None:
        self._options, self._index_directory, self._index = options, index_directory, GameIndex()
        self._engine, model = create_engine(options), options.model
        network_name = model.name if model else DEFAULT_NETWORK_KEY
        network_version = model and (model.stat().st_size, model.stat().st_mtime_ns)
        self._settings = [network_name, network_version, *(getattr(options, name) for name in RESULT_OPTIONS)]
        self._has_many_games = len(options.games) > 1 or options.games[0].is_dir()
        self.has_failed = False

    def review_file(self, path: Path, output_directory: Path) -> None:
        """Review every game in `path`. An interrupt still writes the finished ones."""
        records = parse_records(read_game_file(path))
        first_records = list(islice(records, 2))
        self._has_many_games |= len(first_records) > 1
        with TemporaryDirectory(prefix="miai-") as temporary_directory:
            store, keys = self._open_store(output_directory if self._has_many_games else Path(temporary_directory)), []
            try:
                for game_number, record in enumerate(chain(first_records, records), 1):
                    if game_number > 1:
                        print(f"{path}, game {game_number}")
                    try:
                        keys.append(self._review_record(store, record, game_number))
                    except InputError as error:
                        print(f"miai: skipped game {game_number} of {path}: {error}", file=sys.stderr)
                        self.has_failed |= not isinstance(error, PlayerNotFound)
            finally:
                if keys:
                    page_path, written_paths = store.write_outputs(keys, output_directory, path.stem)
                    print(f"Wrote {', '.join(map(str, written_paths))}\n" if written_paths else f"See {page_path}\n")
                    for key in keys:
                        self._index.add_game(store.read_summary(key), get_url(page_path, self._index_directory))

    def _open_store(self, parent_directory: Path) -> ReviewStore:
        return ReviewStore(parent_directory / STORE_DIRECTORY_NAME, self._settings)

    def _review_record(self, store: ReviewStore, record: GameRecord | InputError, game_number: int) -> str:
        """Return the key of the record's review in `store`."""
        if isinstance(record, InputError):
            raise record
        key, options = store.compute_key(record, game_number), self._options
        if store.has_review(key):
            print("Unchanged since its last review.")
            return key
        columns = SpinnerColumn(), f"reviewing for {options.seconds:g} s", TimeElapsedColumn()
        with Progress(*columns, transient=True) as progress:
            progress.add_task("review")
            review = review_game(self._engine, record, options.seconds, options.player, options.level)
        store.add_review(key, review, game_number)
        Console().print(report.create_summary(review))
        return key

    def finish(self) -> None:
        """Write the index. The run has failed if it reviewed no game."""
        self.has_failed |= not self._index
        if self._has_many_games and self._index:
            title = f"Games of {self._options.player}" if self._options.player else "Reviewed games"
            page = b"".join(render_page(title, [self._index.render(title)]))
            print(f"Wrote {self._open_store(self._index_directory).write_index(self._index_directory, page)}")


def run(options: Namespace) -> int:
    if options.level is not None:
        parse_level(options.level)
    output_directories = {path: options.out or path.parent for path in list_game_files(options.games)}
    if not output_directories:
        raise InputError(f"found no file to review with a suffix of {', '.join(GAME_FILE_SUFFIXES)}")
    first_path = options.games[0]
    index_directory = options.out or (first_path if first_path.is_dir() else first_path.parent)
    for directory in {index_directory, *output_directories.values()}:
        create_writable_directory(directory, "--out")
    review_run = ReviewRun(options, index_directory)
    if not is_cache_complete():
        print("Compiling the kernels for this processor. This happens only once.")
    ensure_kernels_compiled()
    for path, output_directory in output_directories.items():
        print(path)
        try:
            review_run.review_file(path, output_directory)
        except (InputError, OSError) as error:
            print(f"miai: skipped {path}: {error}", file=sys.stderr)
            review_run.has_failed = True
    review_run.finish()
    return int(review_run.has_failed)
