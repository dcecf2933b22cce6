"""Measure the search's own speed, scaling and memory, and how well it feeds a network, in a 19x19 middle game."""

import argparse
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks import peers, stand_ins
from benchmarks.katago_speed import load_positions
from benchmarks.stand_ins import FreeBackend, SlowDevice, create_stand_in_engine
from miai.cli.bench import measure_evaluation_rate, measure_rollout_rate, measure_search_rates
from miai.go.game import Game
from miai.jit import Array, kernel
from miai.network.backends.device_queue import DeviceQueue
from miai.play.engine import Engine
from miai.search import scheduler, worker
from miai.search.locks import acquire_lock, release_lock
from miai.search.pruning import prune
from miai.search.records import DEFAULT_MEMORY, HashBucket, Tree

SECONDS, SPEED_VISITS, REPEAT_COUNT = 2.0, 50_000, 5
ROOT_COUNT, VISITS_PER_ROOT = 64, 20
SERIAL_MEMORY, SERIAL_VISITS = 35, 200_000  # small enough for the search to prune several times
LOCK_CYCLES_PER_SAMPLE = 2000  # about 10 µs between samples
BATCH_KERNELS = ((worker, "collect_leaves"), (worker, "back_up_evaluations"), (stand_ins, "look_up_outputs"))


def measure_games_rate(engine: Engine, games: list[Game], visits: int) -> float:
    """Return the network evaluations per second when `games` are searched at once, from an empty tree."""
    engine.clear_cache()
    start_time, initial_count = time.perf_counter(), engine.evaluation_count
    engine.analyse_games(games, visits=visits)
    return (engine.evaluation_count - initial_count) / (time.perf_counter() - start_time)


def report_speed(game: Game) -> None:
    """Two separate engines share only the GIL, so they show how well the machine itself scales."""
    engines = [create_stand_in_engine(FreeBackend(), threads=threads) for threads in (1, 1, 2)]

    def measure_total_rate(running_engines: list[Engine]) -> float:
        with ThreadPoolExecutor(len(running_engines)) as pool:
            return sum(pool.map(lambda engine: measure_games_rate(engine, [game], SPEED_VISITS), running_engines))

    rates = [
        [measure_total_rate(group) for group in (engines[:1], engines[2:], engines[:2])] for _ in range(REPEAT_COUNT)
    ]
    one_core, two_cores, two_engines = np.median(rates, axis=0)
    print(f"free network: {one_core:.0f} evaluated visits a second on one core")
    print(f"free network: {two_cores:.0f} on two cores ({two_cores / one_core:.2f} times)")
    print(f"free network: {two_engines:.0f} in two separate engines ({two_engines / one_core:.2f} times)")
    print(
        f"rollouts from the empty board, one core: {measure_rollout_rate(engines[0], Game(19), SECONDS):.0f} a second"
    )


@kernel
def sample_locks(tree: Tree, private: HashBucket, is_running: Array, counts: Array) -> None:
    """Count samples, and those in which one of the locks that every visit takes is held."""
    root = tree.roots[0]
    while is_running[0]:
        for _ in range(LOCK_CYCLES_PER_SAMPLE):  # a delay that is also a memory barrier
            acquire_lock(private)
            release_lock(private)
        counts[0] += 1
        counts[1] += tree.state.lock | root.lock | tree.nodes[root.node].lock


def measure_gil_fraction(engine: Engine, game: Game) -> float:
    """Return the fraction of a search spent outside the batch kernels' bodies: in Python, dispatch and pruning."""
    kernel_seconds = 0.0

    def add_timer(function: Callable[..., Any], dispatch_seconds: float) -> Callable[..., Any]:
        def timed_function(*arguments: Any) -> Any:
            nonlocal kernel_seconds
            start_time, result = time.perf_counter(), function(*arguments)
            kernel_seconds += time.perf_counter() - start_time - dispatch_seconds
            return result

        return timed_function

    def measure_dispatch(module: Any, name: str) -> float:
        """Time calls with real argument types and no work: every array of leaves, roots or inputs is empty."""
        with patch.object(module, name, wraps=(function := getattr(module, name))) as spy:
            engine.clear_cache()
            engine.analyse(game, visits=2)
        arguments = [
            value[:0] if isinstance(value, np.ndarray) else 0 if isinstance(value, int) else value
            for value in spy.call_args.args
        ]
        return timeit.timeit(lambda: function(*arguments), number=1000) / 1000

    with ExitStack() as patches:
        for module, name in BATCH_KERNELS:
            timed_function = add_timer(getattr(module, name), measure_dispatch(module, name))
            patches.enter_context(patch.object(module, name, timed_function))
        kernel_seconds, start_time = 0.0, time.perf_counter()
        engine.analyse(game, visits=SERIAL_VISITS)
        return 1 - kernel_seconds / (time.perf_counter() - start_time)


def report_serial_fraction(game: Game) -> None:
    engine = create_stand_in_engine(FreeBackend(), memory=SERIAL_MEMORY)
    engine.analyse(Game(9), visits=SERIAL_VISITS // 2)  # loads every kernel, those for pruning too
    gil_fraction = measure_gil_fraction(engine, game)
    engine.clear_cache()
    is_running, counts = np.ones(1, bool), np.zeros(2, np.int64)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(sample_locks, engine._scheduler.tree, HashBucket.new(), is_running, counts)
        try:
            engine.analyse(game, visits=SERIAL_VISITS)
        finally:
            is_running[0] = False
    lock_fraction = counts[1] / counts[0]
    serial_fraction = gil_fraction + lock_fraction
    print(f"Python and pruning: {gil_fraction:.1%}; shared locks: {lock_fraction:.1%} of {counts[0]} samples")
    print(f"serial: {serial_fraction:.1%}, so 16 cores could give {16 / (1 + 15 * serial_fraction):.1f} times")


def report_memory(game: Game) -> None:
    """Search until the first pruning."""
    process = psutil.Process()
    engine = create_stand_in_engine(FreeBackend(), threads=2)
    engine.analyse(game, visits=2)
    initial_bytes, search = process.memory_info().rss, engine.start_analysis(game)

    def report_and_cancel(tree: Tree) -> None:
        megabytes = (process.memory_info().rss - initial_bytes) / 2**20
        print(
            f"{DEFAULT_MEMORY} MB hold {search.visits} visits in {tree.state.node_count} nodes; RSS +{megabytes:.0f} MB"
        )
        search.cancel()
        prune(tree)

    with patch.object(scheduler, "prune", report_and_cancel):
        search.wait()


def report_network_use(game: Game) -> None:
    engine = Engine(threads=2, device="cpu", settings={"rollout_weight": 0})
    games = [record.game(100) for record in islice(peers.read_records("human19"), ROOT_COUNT)]

    rates = [
        (
            measure_evaluation_rate(engine, game, SECONDS),
            measure_search_rates(engine, game, SECONDS)[1],
            measure_games_rate(engine, games, VISITS_PER_ROOT),
        )
        for _ in range(REPEAT_COUNT)
    ]
    bare, one_root, many_roots = np.median(rates, axis=0)
    print(f"default network: {bare:.0f} evaluations a second alone, {one_root:.0f} in search ({one_root / bare:.0%})")
    print(f"{ROOT_COUNT} roots of {VISITS_PER_ROOT} visits: {many_roots:.0f} a second ({many_roots / bare:.0%})")


def report_device_use(game: Game) -> None:
    device = SlowDevice(FreeBackend())
    rate = measure_search_rates(create_stand_in_engine(DeviceQueue(device), threads=2), game, 5 * SECONDS)[1]
    print(f"5 ms device: {rate:.0f} evaluations a second, in batches of {np.mean(device.batch_sizes):.0f}")


REPORTS = {
    "speed": report_speed,
    "serial": report_serial_fraction,
    "memory": report_memory,
    "network": report_network_use,
    "device": report_device_use,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", choices=REPORTS, help="all by default")
    for report_name in parser.parse_args().reports or REPORTS:
        REPORTS[report_name](load_positions(19)[1])
