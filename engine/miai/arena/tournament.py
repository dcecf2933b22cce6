"""A round-robin match. Each finished game is an SGF file in the match directory, and those files are the results."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from miai.arena.gtp_client import DEFAULT_TIMEOUT
from miai.arena.match_file import FILE_NAME, MatchSettings, read_stored_openings, write_match_file
from miai.arena.openings import read_openings, sample_openings
from miai.arena.ratings import MAX_ELO, Sprt
from miai.arena.referee import Conditions
from miai.arena.results import GameResult, Pairing
from miai.arena.workers import GameTask, LocalWorker, Worker, create_ray_workers
from miai.arguments import check_integer, check_number
from miai.errors import InputError
from miai.filesystem import write_atomically
from miai.go.sgf import read_game_file

LOCK_FILE_NAME = "match.lock"
DEFAULT_OPENING_MOVES, MAX_OPENING_MOVES = 4, 100
MAX_GAMES, MAX_PARALLEL_GAMES = 100_000, 256
MIN_TIMEOUT, MAX_TIMEOUT = 0.1, 10**6  # seconds
INTERRUPT_POLL_SECONDS = 1.0  # on Windows, Ctrl-C does not interrupt a wait for a lock


@dataclass
class Tournament:
    directory: Path
    engines: dict[str, str]  # commands by name
    conditions: Conditions = field(default_factory=Conditions)
    games: int = 20  # for each pair of engines; rounded up to an even number unless `fixed_colours`
    opening_moves: int | None = None  # default: DEFAULT_OPENING_MOVES, or all moves of `opening_files`
    seed: int = 1
    parallel: int | None = None  # default: one game, or one for each core of the Ray cluster
    referee: str | None = None  # default: miai
    timeout: float = DEFAULT_TIMEOUT
    sprt_leads: tuple[float, float] | None = None  # the two hypotheses for the first engine's Elo lead
    fixed_colours: bool = False  # the earlier engine of each pair is always White, as when it gives a handicap
    opening_files: Sequence[Path] | None = None
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if len(self.engines) < 2:
            raise InputError("a match needs at least two engines")
        self._check_ranges()
        if self.sprt_leads and (len(self.engines) != 2 or self.sprt_leads[0] >= self.sprt_leads[1]):
            raise InputError("--sprt needs exactly two engines, and LOW below HIGH")
        self._start = self.conditions.create_game()
        self.conditions.parse_clock()
        has_files = self.opening_files is not None
        move_count = DEFAULT_OPENING_MOVES if self.opening_moves is None and not has_files else self.opening_moves
        self.settings = MatchSettings(
            self.engines, self.conditions, has_files, move_count, self.seed, self.referee, self.fixed_colours
        )
        self.games_per_opening = 1 if self.fixed_colours else 2
        self.opening_count = -(-self.games // self.games_per_opening)
        self.results: dict[Pairing, GameResult] = {}
        self.win_counts = np.zeros((len(self.engines),) * 2)  # [winner, loser]
        self.sprt = Sprt(*self.sprt_leads, self.games_per_opening) if self.sprt_leads else None
        self._lock = threading.Lock()

    @cached_property
    def pairings(self) -> list[Pairing]:
        """Every game, in the order of play."""
        pairs = list(combinations(range(len(self.engines)), 2))
        return [
            pairing
            for opening in range(self.opening_count)
            for first, second in pairs
            for pairing in self._list_opening_pairings(opening, first, second)
        ]

    def count_opening_wins(self, opening: int, first: int, second: int) -> float | None:
        """The wins of engine `first` against the later engine `second` with `opening`, once all those games exist."""
        pairings = self._list_opening_pairings(opening, first, second)
        if not all(pairing in self.results for pairing in pairings):
            return None
        scores = ((pairing, self.results[pairing].black_score) for pairing in pairings)
        return sum(score if pairing.black == first else 1 - score for pairing, score in scores)

    def run(self, on_game: Callable[[Pairing], object] = lambda pairing: None) -> None:
        """Play the games that the directory lacks, and call `on_game` after each, from one thread at a time.

        Raises InputError if the directory holds a match with other settings, or if an engine cannot start. If no
        game has finished by then, a directory that this call created is removed.
        """
        is_new_directory = not self.directory.exists()
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.directory / LOCK_FILE_NAME, blocking=False):
                self._play_games(self._open_directory(), on_game)
        except Timeout:
            raise InputError(f"another match is running in {self.directory}") from None
        except InputError:
            if is_new_directory and not self.results:
                self._remove_unused_directory()
            raise

    def _remove_unused_directory(self) -> None:
        for name in (FILE_NAME, LOCK_FILE_NAME):
            (self.directory / name).unlink(missing_ok=True)
        with suppress(OSError):  # another process has added a file
            self.directory.rmdir()

    def _check_ranges(self) -> None:
        check_integer("games", self.games, 1, MAX_GAMES)
        check_integer("seed", self.seed, 0)
        check_number("lag", self.conditions.lag, 0)
        check_number("timeout", self.timeout, MIN_TIMEOUT, MAX_TIMEOUT)
        if self.parallel is not None:
            check_integer("parallel", self.parallel, 1, MAX_PARALLEL_GAMES)
        if self.opening_moves is not None:
            check_integer("opening moves", self.opening_moves, 0, MAX_OPENING_MOVES)
        for elo in self.sprt_leads or ():
            check_number("an SPRT lead", elo, -MAX_ELO, MAX_ELO)

    def _list_opening_pairings(self, opening: int, first: int, second: int) -> list[Pairing]:
        return [Pairing(opening, first, second), Pairing(opening, second, first)][-self.games_per_opening :]

    def _open_directory(self) -> list[str]:
        """Check the settings, load the finished games, and return the openings."""
        finished = {pairing for path in self.directory.iterdir() if (pairing := Pairing.parse_file_name(path.name))}
        openings = self._extend_openings(
            read_stored_openings(self.directory, self.settings, finished) if finished else []
        )
        results = {pairing: self._read_result(pairing) for pairing in self.pairings if pairing in finished}
        write_match_file(self.directory, self.settings, openings)
        for pairing, result in results.items():
            if pairing not in self.results:
                self._add_result(pairing, result)
        return openings

    def _extend_openings(self, stored_openings: list[str]) -> list[str]:
        move_count = self.settings.opening_moves
        if self.opening_files is None:
            return sample_openings(self._start, self.opening_count, move_count or 0, self.seed, stored_openings)
        openings = read_openings(self._start, self.opening_files, move_count)
        if stored_openings and stored_openings != openings:
            raise InputError(f"cannot resume the match in {self.directory}: the games of --openings have changed")
        return openings

    def _read_result(self, pairing: Pairing) -> GameResult:
        path = self.directory / pairing.file_name
        try:
            return GameResult.parse(read_game_file(path))
        except InputError as error:
            raise InputError(f"cannot read {path}: {error}. Delete it to play that game again") from None

    def _add_result(self, pairing: Pairing, result: GameResult) -> None:
        self.results[pairing] = result
        self.win_counts[pairing.black, pairing.white] += result.black_score
        self.win_counts[pairing.white, pairing.black] += 1 - result.black_score
        # The test takes openings in order, since short games finish first and would bias it.
        while self.sprt and self.sprt.accepted_elo is None:
            if (win_count := self.count_opening_wins(len(self.sprt.trace), 0, 1)) is None:
                break
            self.sprt.add_sample(win_count)

    def _create_workers(self) -> list[Worker]:
        if self.ray_address:
            return create_ray_workers(self.ray_address, self.parallel)
        return [LocalWorker() for _ in range(self.parallel or 1)]

    def _play_games(self, openings: list[str], on_game: Callable[[Pairing], object]) -> None:
        tasks = [
            GameTask(self.settings, self.timeout, pairing, openings[pairing.opening % len(openings)])
            for pairing in self.pairings
            if pairing not in self.results
        ]
        workers, pending_tasks = self._create_workers() if tasks else [], iter(tasks)
        with ThreadPoolExecutor(len(workers) or 1) as pool:
            try:
                running = {pool.submit(self._run_worker, worker, pending_tasks, on_game) for worker in workers}
                while running:
                    done, running = wait(running, INTERRUPT_POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                for worker in workers:
                    worker.close(timeout=0)

    def _run_worker(
        self, worker: Worker, pending_tasks: Iterator[GameTask], on_game: Callable[[Pairing], object]
    ) -> None:
        while task := self._take_task(pending_tasks):
            data = worker.play_task(task)
            write_atomically(self.directory / task.pairing.file_name, data)
            with self._lock:
                self._add_result(task.pairing, GameResult.parse(data))
                on_game(task.pairing)
        worker.close()

    def _take_task(self, pending_tasks: Iterator[GameTask]) -> GameTask | None:
        with self._lock:
            return None if self.sprt and self.sprt.accepted_elo is not None else next(pending_tasks, None)
