"""Print rollouts, evaluations and visits per second on this machine."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from miai.cli.options import add_engine_options, create_engine, create_number_parser
from miai.go.coordinates import Move
from miai.go.game import Game
from miai.network.evaluator import encode_positions
from miai.play.engine import Engine
from miai.play.precompile import ensure_kernels_compiled
from miai.rollout.simulation import accumulate_ownership
from miai.rollout.state import Playout, seed_playout

ROLLOUTS_PER_CALL = 20
WARM_UP_VISITS = 16


def add_arguments(parser: ArgumentParser) -> None:
    add_engine_options(parser)
    parser.add_argument("--size", type=int, default=19)
    parser.add_argument(
        "--seconds", type=create_number_parser(float, 0.01), default=3.0, metavar="S", help="for each figure"
    )


def measure_rate(task: Callable[[], int], thread_count: int, seconds: float) -> float:
    """Repeat `task`, which returns the number of items that it processed, and return the total items per second."""

    def measure_thread_rate(_: int) -> float:
        task()
        start_time, item_count = time.perf_counter(), 0
        while time.perf_counter() < start_time + seconds:
            item_count += task()
        return item_count / (time.perf_counter() - start_time)

    with ThreadPoolExecutor(thread_count) as pool:
        return sum(pool.map(measure_thread_rate, range(thread_count)))


def create_middle_game(engine: Engine, side_length: int) -> Game:
    game = Game(side_length)
    for _ in range(game.size.area // 3):
        game.add(
            Move(game.side_to_move, game.size.list_points()[engine.evaluate_position(game).policy[0, :-1].argmax()])
        )
    return game


def measure_rollout_rate(engine: Engine, game: Game, seconds: float) -> float:
    def play_rollouts() -> int:
        playout = Playout.new()
        seed_playout(playout, np.random.default_rng())
        accumulate_ownership(playout, engine.fast.tables, game.position, ROLLOUTS_PER_CALL, np.zeros(game.size.area))
        return ROLLOUTS_PER_CALL

    return measure_rate(play_rollouts, engine.thread_count, seconds)


def measure_evaluation_rate(engine: Engine, game: Game, seconds: float) -> float:
    """Return the network's rate on inputs that are already encoded, in the batches that suit it best."""
    backend = engine.evaluator.backend
    batch_size = backend.get_batch_size(game.size, engine.thread_count)
    inputs, _ = encode_positions(engine.evaluator.feature_set, np.array([game.position] * batch_size), 0)
    stream_count = engine.thread_count * backend.batches_in_flight
    return measure_rate(lambda: len(backend.evaluate_inputs(game.size, inputs)), stream_count, seconds)


def measure_search_rates(engine: Engine, game: Game, seconds: float) -> tuple[float, float]:
    """Return the visits per second and the network evaluations per second of one search from an empty tree."""
    engine.analyse(game, visits=WARM_UP_VISITS)
    engine.clear_cache()
    start_time, initial_count = time.perf_counter(), engine.evaluation_count
    visits = engine.analyse(game, seconds=seconds).visits
    elapsed_seconds = time.perf_counter() - start_time
    return visits / elapsed_seconds, (engine.evaluation_count - initial_count) / elapsed_seconds


def run(options: Namespace) -> None:
    engine, empty_game, seconds = create_engine(options), Game(options.size), options.seconds
    ensure_kernels_compiled()
    game = create_middle_game(engine, options.size)
    print(f"{options.size}x{options.size}, {engine.thread_count} threads, {engine.evaluator.backend.name}")
    print(f"{measure_rollout_rate(engine, empty_game, seconds):9.0f} rollouts a second, from the empty board")
    print(f"{measure_evaluation_rate(engine, game, seconds):9.0f} evaluations a second, by the network alone")
    visit_rate, network_rate = measure_search_rates(engine, game, seconds)
    print(f"{visit_rate:9.0f} visits a second in the middle game, {network_rate:.0f} of them evaluated by the network")
