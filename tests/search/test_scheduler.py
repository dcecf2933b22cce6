"""Many roots at once: batching, limits, priorities, cancellation, errors and threads."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks.stand_ins import FreeBackend, SlowDevice
from miai.errors import InputError
from miai.go.game import Game
from miai.network.backends.device_queue import DeviceQueue
from miai.search.scheduler import SearchScheduler
from miai.search.settings import Settings
from support.boards import create_random_game
from support.search import SymmetricBackend, assert_tree_consistent, create_engine

GAMES = [create_random_game(7, seed, 12) for seed in range(12)]


def test_sixteen_threads_with_bounds_checks_leave_consistent_counts_and_no_virtual_loss(sample):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", Path(__file__).with_name("stress.py"), str(sample(1200, 20_000))]
    assert subprocess.run(command, env=environment, timeout=sample(300, 3000)).returncode == 0


def test_batches_are_filled_from_all_roots():
    device = SlowDevice(FreeBackend(), 0, batch_size=6)
    analyses = create_engine(device).analyse_games(GAMES, visits=20)
    assert [analysis.visits for analysis in analyses] == [20] * len(GAMES)
    assert np.mean(device.batch_sizes) > 5.5


def test_a_root_gets_the_same_result_alone_and_among_others():
    alone, together = (create_engine(SymmetricBackend(), subtree_bias=0) for _ in range(2))
    assert together.analyse_games(GAMES[:4], visits=30)[2].candidates == alone.analyse(GAMES[2], visits=30).candidates


def test_roots_keep_their_own_limits_sizes_and_komi():
    engine, other_komi = create_engine(), GAMES[0].copy()
    other_komi.komi = 0
    requests = [(GAMES[0], 50), (other_komi, 7), (Game(9, 5), 30)]
    searches = [engine.start_analysis(game, visits=visits) for game, visits in requests]
    engine.run_searches()
    assert all(search.is_done for search in searches) and [search.visits for search in searches] == [50, 7, 30]


def test_more_searches_than_root_slots_wait_their_turn_and_keep_their_results():
    engine = create_engine(memory=1)
    analyses = engine.analyse_games(GAMES, visits=400)
    assert all(analysis.visits == 400 and len(analysis.best.line) > 1 for analysis in analyses)
    assert_tree_consistent(engine)


def test_a_higher_priority_is_served_first_and_equal_priorities_take_turns():
    engine = create_engine(FreeBackend(1))
    first, second = (engine.start_analysis(game) for game in GAMES[:2])
    engine.start_analysis(GAMES[2], visits=100, priority=1).wait()
    assert engine.evaluation_count <= 100
    first.wait(lambda search: search.visits < 50)
    assert abs(second.visits - 50) < 10 and not second.is_done
    second.cancel()
    assert second.wait().visits < 60 and second.is_done


def test_a_search_cancelled_before_it_starts_reports_the_policy():
    engine = create_engine()
    engine.start_analysis(GAMES[0], priority=1)
    search = engine.start_analysis(Game(9))
    search.cancel()
    assert search.wait().visits == 1 and search.get_analysis().best.prior > 0


def test_another_thread_can_cancel_a_search():
    search = create_engine(threads=2).start_analysis(GAMES[0])
    threading.Timer(0.05, search.cancel).start()
    assert search.wait().visits == search.visits and search.is_done


def test_clearing_the_cache_restarts_an_active_search():
    engine, visit_counts = create_engine(), []

    def clear_once(search):
        visit_counts.append(search.visits)
        if len(visit_counts) == 30:
            engine.clear_cache()
        return True

    assert engine.start_analysis(GAMES[0], visits=60).wait(clear_once).visits == 60
    assert visit_counts[30] < visit_counts[29] and engine.evaluation_count > 80
    assert_tree_consistent(engine)


def test_an_array_of_positions_is_searched_with_each_positions_komi():
    game = Game(5, komi=0.5)
    game.play("b", "C3")
    positions = np.array([game.position] * 9)
    positions["komi"][1::2], positions["passes"], positions["friendly_pass"] = 30, 2, False
    scheduler = SearchScheduler(create_engine().evaluator, memory=1)
    outcomes, utilities = scheduler.search_positions(positions, Settings(), 10)
    assert outcomes.tolist() == np.sign(utilities).tolist() == [1, -1] * 4 + [1]


@pytest.mark.parametrize("is_queued", [False, True])
def test_an_error_in_any_thread_reaches_every_caller_and_the_engine_recovers(is_queued):
    class FailingBackend(FreeBackend):
        call_count = 0

        def evaluate_batch(self, batch, count):
            self.call_count += 1
            if self.call_count == 30:
                raise MemoryError
            super().evaluate_batch(batch, count)

    engine = create_engine(DeviceQueue(FailingBackend()) if is_queued else FailingBackend(), threads=4)
    for search in [engine.start_analysis(game) for game in GAMES[:2]]:
        with pytest.raises(MemoryError):
            search.wait()
    assert engine.analyse(GAMES[0], visits=200).visits == 200
    assert_tree_consistent(engine)


@pytest.mark.parametrize("memory", [0, -1, float("nan"), float("inf")])
def test_invalid_memory_is_refused(memory):
    with pytest.raises(InputError, match="memory"):
        create_engine(memory=memory)


def test_a_disabled_search_reports_the_same_root_evaluation():
    engine = create_engine(SymmetricBackend())
    expected = engine.analyse(GAMES[0], visits=1)
    engine.disable_search()
    actual = engine.analyse(GAMES[0], visits=100)
    assert (actual.visits, actual.best.move) == (1, expected.best.move)
    assert (actual.win_rate, actual.best.prior) == pytest.approx((expected.win_rate, expected.best.prior), abs=1e-4)
    assert np.allclose(actual.ownership, expected.ownership, atol=0.01)
    engine.enable_search()
    assert engine.analyse(GAMES[0], visits=100).visits == 100
