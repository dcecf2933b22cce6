"""Compile and load the kernels without blocking the controller.

On the first launch, child processes compile groups of kernels into the cache in parallel. Meanwhile kernels run
as plain Python and the engine plays its policy's move. Later launches only load the cache.
"""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numba.core.registry import cpu_target

from miai import jit, kernel_cache
from miai.filesystem import get_cache_directory
from miai.go.game import Game
from miai.hardware import count_usable_cores
from miai.network import architectures
from miai.network.storage import Network
from miai.play.ending_kernels import compile_ending_kernels
from miai.play.engine import Engine
from miai.play.player import Player
from miai.rollout.policy import FastPolicies
from miai.search.pruning import prune
from miai.search.records import MIN_MEMORY, create_tree

NICENESS = 1  # with a higher value, a busy machine would starve the compiler
KernelGroup = Callable[[], None]


def _create_engine(rollout_weight: float = 0.0) -> Engine:
    graph = architectures.build_residual(np.random.default_rng(0), blocks=2, channels=16)
    network = Network(graph, FastPolicies.untrained(np.zeros(0, np.int64)), {"rollout_weight": rollout_weight})
    return Engine(network, threads=1, device="cpu", memory=1, seed=0)


def _create_finished_game() -> Game:
    game = Game(5)
    game.set_up({game.size.from_vertex("C3"): game.side_to_move}, game.side_to_move)
    for colour, vertex in (("w", "A1"), ("b", "A2"), ("w", "B2"), ("w", "pass")):
        game.play(colour, vertex)
    return game


def compile_search() -> None:
    _create_engine().analyse(Game(5), visits=8)


def compile_scoring() -> None:
    engine, game = _create_engine(), _create_finished_game()
    engine.judge(game)
    engine.estimate_rollout_win_rate(game, 1)


def compile_pruning() -> None:
    prune(create_tree(MIN_MEMORY))


def compile_player() -> None:
    engine = _create_engine(rollout_weight=0.5)
    Player(engine, visits=8).choose_move(_create_finished_game())
    engine.start_analysis(Game(5), visits=8).wait(
        lambda search: search.visit_margin + search.expected_batch_seconds >= 0
    )


# Together the groups call every kernel that play and analysis need. `compile_player` calls the others' kernels too,
# so it starts after them, or it would compile those a second time.
INDEPENDENT_GROUPS = (compile_search, compile_scoring, compile_ending_kernels, compile_pruning)
KERNEL_GROUPS = (*INDEPENDENT_GROUPS, compile_player)


def _get_manifest_name(group: KernelGroup) -> str:
    """A manifest lists the cache files that `group` needs with this source code on this processor."""
    return kernel_cache.create_file_name("manifest", group.__name__, kernel_cache.hash_sources(Path(__file__)))


def _is_group_cached(group: KernelGroup) -> bool:
    file_names = kernel_cache.read_cache_file(_get_manifest_name(group))
    return file_names is not None and all(map(kernel_cache.is_file_intact, file_names))


def is_cache_complete() -> bool:
    return all(map(_is_group_cached, KERNEL_GROUPS))


def _compile_missing_groups() -> None:
    """Compile the groups that no other process has locked, then wait for the rest."""
    for blocking, groups in ((False, INDEPENDENT_GROUPS), (True, KERNEL_GROUPS)):
        for group in groups:
            manifest_name = _get_manifest_name(group)
            with suppress(Timeout), FileLock(get_cache_directory() / "locks" / manifest_name, blocking=blocking):
                if not _is_group_cached(group):
                    group()
                    kernel_cache.write_cache_file(manifest_name, kernel_cache.loaded_file_names)


def _count_compilers() -> int:
    return min(count_usable_cores(), len(INDEPENDENT_GROUPS))


def _start_compilers(process_count: int) -> list[subprocess.Popen[bytes]]:
    environment = os.environ | {"MIAI_CACHE": str(get_cache_directory()), "PYTHONPATH": os.pathsep.join(sys.path)}
    command, null = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    return [
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=null, stderr=null)
        for _ in range(process_count)
    ]


def _stop_compilers(compilers: list[subprocess.Popen[bytes]]) -> None:
    for process in compilers:
        with process:
            process.kill()


def ensure_kernels_compiled() -> None:
    """Return once the cache is complete. Processes that start together share the work."""
    if not is_cache_complete():
        compilers = _start_compilers(_count_compilers() - 1)
        try:
            _compile_missing_groups()
        finally:
            _stop_compilers(compilers)


def load_kernels(engine: Engine) -> None:
    """Load everything that `engine` needs to play, compiling whatever is not cached."""
    _run_kernel_groups()
    engine.fast.tables  # noqa: B018


@cache
def _run_kernel_groups() -> None:
    for group in KERNEL_GROUPS:
        group()


class KernelLoader:
    """Loads the kernels in the background. From construction until they are loaded, kernels are interpreted."""

    def __init__(self) -> None:
        self._needs_compilation = not is_cache_complete()
        self._loaded = threading.Event()
        self._compilers: list[subprocess.Popen[bytes]] = []
        jit.set_interpreted(True)

    def start(self, engine: Engine) -> None:
        engine.disable_search()
        if self._needs_compilation:
            self._compilers = _start_compilers(_count_compilers())
        threading.Thread(target=self._load_kernels, args=(engine,), daemon=True).start()

    def wait(self, include_compilation: bool = False) -> None:
        """Wait for loading, which is quick. Wait for compilation only if `include_compilation`."""
        if include_compilation or not self._needs_compilation:
            self._loaded.wait()

    def stop(self) -> None:
        _stop_compilers(self._compilers)

    def _load_kernels(self, engine: Engine) -> None:
        try:
            for process in self._compilers:
                process.wait()
            jit.use_compiled_kernels_in_this_thread()
            load_kernels(engine)
        finally:
            jit.set_interpreted(False)
            engine.enable_search()
            self._loaded.set()


def _run_compiler_process() -> None:
    def exit_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    cpu_target.target_context.refresh()  # may load SciPy, which deadlocks on Windows while a thread reads stdin
    threading.Thread(target=exit_with_parent, daemon=True).start()
    with suppress(AttributeError):  # Windows has no `nice`
        os.nice(NICENESS)
    gc.disable()  # the process is short-lived
    _compile_missing_groups()
    os._exit(0)  # the parent is waiting, and finalising LLVM is slow


if __name__ == "__main__":
    _run_compiler_process()
