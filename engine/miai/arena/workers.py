"""Workers that play one game at a time: with engine processes on this machine, or through a Ray cluster."""

import os
import shlex
import sys
import threading
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from miai.arena.gtp_client import QUIT_TIMEOUT, EngineFailure, GtpClient
from miai.arena.match_file import MatchSettings
from miai.arena.openings import play_opening
from miai.arena.referee import play_game
from miai.arena.results import Pairing, Timing, serialise_game
from miai.errors import InputError
from miai.go.coordinates import BLACK, WHITE
from miai.play.precompile import ensure_kernels_compiled

DEFAULT_REFEREE = [sys.executable, "-m", "miai", "--seed", "0", "--threads", "1", "--device", "cpu"]
MIN_START_TIMEOUT = 60.0  # seconds, for an engine to load its network; also for every reply of the referee
SHUTDOWN_GRACE_SECONDS = 0.2
CANCEL_POLL_SECONDS = 0.5
MAX_TASK_RETRIES = 10


class GameTask(NamedTuple):
    settings: MatchSettings
    timeout: float
    pairing: Pairing
    opening: str


class MatchStopped(Exception):
    """A worker was closed during a game, which therefore has no result."""


class Worker(Protocol):
    def play_task(self, task: GameTask) -> bytes:
        """Return the game's SGF. Raises InputError if an engine cannot start or the referee fails."""

    def close(self, timeout: float = QUIT_TIMEOUT) -> None:
        """Stop the current game and the engines. Any thread may call this."""


class LocalWorker:
    """Keeps its engines running between the games of one match."""

    def __init__(self) -> None:
        self._clients: dict[str | None, GtpClient] = {}  # by engine name; None is the referee
        self._lock, self._closed = threading.Lock(), threading.Event()

    def play_task(self, task: GameTask) -> bytes:
        conditions, engine_names = task.settings.conditions, list(task.settings.engines)
        names = {BLACK: engine_names[task.pairing.black], WHITE: engine_names[task.pairing.white]}
        players = {colour: self._get_client(task, name) for colour, name in names.items()}
        if task.settings.referee:  # an invalid command must fail before a game is played
            self._get_client(task, None)
        game, timings = play_opening(conditions.create_game(), task.opening), dict.fromkeys(names, Timing())

        def record_move_time(colour: int, seconds: float) -> None:
            timings[colour] = Timing(timings[colour].move_count + 1, timings[colour].seconds + seconds)

        outcome, stderr_tail = (
            play_game(game, players, conditions, lambda: self._get_client(task, None), record_move_time),
            "",
        )
        if outcome.failed_colour is not None:
            stderr_tail = self._kill_client(names[outcome.failed_colour])
            # When a machine shuts down, the engines may die just before this process. That is not a forfeit.
            if self._closed.wait(SHUTDOWN_GRACE_SECONDS):
                raise MatchStopped
        return serialise_game(game, names, outcome, timings, stderr_tail)

    def close(self, timeout: float = QUIT_TIMEOUT) -> None:
        with self._lock:
            self._closed.set()
            clients = list(self._clients.values())
        for client in clients:
            client.close(timeout)

    def _get_client(self, task: GameTask, name: str | None) -> GtpClient:
        """An engine that cannot start has an invalid command, which is an error and not a forfeit."""
        if client := self._clients.get(name):
            return client
        command = task.settings.engines[name] if name is not None else task.settings.referee or DEFAULT_REFEREE
        try:
            with self._lock:
                if self._closed.is_set():
                    raise MatchStopped
                client = self._clients[name] = GtpClient(command, max(task.timeout, MIN_START_TIMEOUT))
            client.supports_command("name")
            if name is not None:
                client.timeout = task.timeout
        except (EngineFailure, OSError) as failure:
            stderr_tail = self._kill_client(name) if client else ""
            details = f"{failure}. Its standard error ends with: {stderr_tail}" if stderr_tail else failure
            raise InputError(
                f"cannot start `{command if isinstance(command, str) else shlex.join(command)}`: {details}"
            ) from None
        return client

    def _kill_client(self, name: str | None) -> str:
        """Return the end of the engine's standard error."""
        with self._lock:
            client = self._clients.pop(name)
        client.close(timeout=0)
        return client.stderr_tail


class RayWorker:
    """Runs each game as a Ray task. Ray repeats the task on another node if its node is lost."""

    def __init__(self, remote_function: Any) -> None:
        self._remote_function, self._is_closed = remote_function, False

    def play_task(self, task: GameTask) -> bytes:
        import ray

        reference = self._remote_function.remote(task)
        while not ray.wait([reference], timeout=CANCEL_POLL_SECONDS)[0]:
            if self._is_closed:
                ray.cancel(reference, force=True)
                raise MatchStopped
        try:
            result = ray.get(reference)
        except ray.exceptions.RayError as error:  # such as a node without miai, or MAX_TASK_RETRIES lost nodes
            raise InputError(f"a game failed on the Ray cluster: {str(error).strip().splitlines()[-1]}") from None
        if isinstance(result, InputError):
            raise result
        return result

    def close(self, timeout: float = QUIT_TIMEOUT) -> None:
        self._is_closed = True  # the engines end with Ray's worker processes, when this process disconnects


def create_ray_workers(address: str, worker_count: int | None) -> list[Worker]:
    """Connect to the cluster at `address`. The default `worker_count` is its number of cores."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    try:
        ray.init(address, log_to_driver=False, ignore_reinit_error=True)
    except (ValueError, ConnectionError) as error:
        raise InputError(f"cannot connect to the Ray cluster {address!r}: {error}") from None
    remote_function = ray.remote(num_cpus=1, max_retries=MAX_TASK_RETRIES)(_play_task_on_node)
    return [
        RayWorker(remote_function) for _ in range(worker_count or max(int(ray.cluster_resources().get("CPU", 0)), 1))
    ]


@lru_cache(1)
def _get_node_worker(match_key: str) -> LocalWorker:
    ensure_kernels_compiled()
    return LocalWorker()


def _play_task_on_node(task: GameTask) -> bytes | InputError:
    """Returns an InputError as a value, since Ray would add a traceback to its message."""
    try:
        return _get_node_worker(repr((task.settings, task.timeout))).play_task(task)
    except InputError as error:
        return error
