"""Search on 16 threads with cancellation, pruning and concurrent callers. `test_scheduler.py` runs it in a child."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numba

from benchmarks.stand_ins import FreeBackend, SlowDevice
from miai.network.backends.device_queue import DeviceQueue
from miai.search.restrictions import MoveRestriction
from support.boards import create_random_game
from support.search import assert_tree_consistent, create_engine

THREAD_COUNT, CALLER_COUNT = 16, 3
CASES = [  # settings, and whether the back end is asynchronous
    ({}, False),
    ({"rollout_weight": 0.5}, True),
    ({"rollout_weight": 1, "expansion_threshold": 3, "virtual_loss": 3}, False),
]


def run_caller(engine, seed, visits):
    rng = random.Random(seed)
    games = [create_random_game(side, 1, moves) for side, moves in ((6, 14), (6, 15), (3, 3), (19, 90))]
    limited, cancelled = [], []
    for game in games:
        restrictions = [MoveRestriction(game.side_to_move, game.list_legal_points()[:1], rng.choice((1, 3)))]
        limit = visits // 20 if game.size.width == 19 else visits
        limited.append((engine.start_analysis(game, visits=limit, restrictions=restrictions * (seed % 2)), limit))
        cancelled.append(engine.start_analysis(game, seconds=0.05, priority=rng.randint(0, 1)))
    for search in cancelled:
        search.wait(lambda search: search.get_analysis().visits > 0 and rng.random() < 0.9)
    for search, limit in limited:
        analysis = search.wait()
        assert analysis.visits >= limit and search.get_ownership_after(analysis.best)[0].size == analysis.size.area


def main(visits):
    assert numba.config.BOUNDSCHECK
    for settings, is_queued in CASES:
        backend = DeviceQueue(SlowDevice(FreeBackend(), 0.0002)) if is_queued else FreeBackend(4)
        engine = create_engine(backend, THREAD_COUNT, memory=1, **settings)
        assert engine.analyse(create_random_game(7, 2, 14), visits=2 * visits).visits == 2 * visits
        assert_tree_consistent(engine)
        with ThreadPoolExecutor(CALLER_COUNT) as pool:
            for caller in [pool.submit(run_caller, engine, seed, visits // 2) for seed in range(CALLER_COUNT)]:
                caller.result()
        assert_tree_consistent(engine)
        is_pruned = engine.evaluation_count > len(engine._scheduler.tree.nodes)
        assert is_pruned or "expansion_threshold" in settings


if __name__ == "__main__":
    main(int(sys.argv[1]))
