"""The search of one root: selection, reuse, restrictions, rollouts and the evaluation cache."""

from concurrent.futures import Future

import numpy as np
import pytest

from benchmarks.stand_ins import FreeBackend
from miai.errors import InputError
from miai.go.coordinates import BLACK, MAX_MOVES, WHITE
from miai.go.game import Game
from miai.search.pruning import prune
from miai.search.records import NONE
from miai.search.restrictions import MoveRestriction, restrict_to_moves
from miai.search.settings import Settings
from support.boards import create_random_game, parse_diagram
from support.search import SymmetricBackend, assert_tree_consistent, create_engine

GAME = create_random_game(9, 1, 10)


def get_candidate(analysis, point):
    return next(candidate for candidate in analysis.candidates if candidate.point == point)


def test_one_thread_and_a_seed_repeat_exactly():
    first, second = (create_engine(rollout_weight=0.5, root_noise=0.2).analyse(GAME, visits=500) for _ in range(2))
    assert first.candidates == second.candidates


def test_rollouts_alone_find_the_vital_point():
    game = parse_diagram(
        """
        . . . O X . X
        O O O O X X X
        X X X X X . X
        O O O O O O O
        . O . O . O .""",
        komi=0.5,
    )
    engine = create_engine(rollout_weight=1, exploration=3, prior_temperature=20)
    assert engine.analyse(game, visits=600).best.move == "B5"


def test_the_expansion_threshold_replaces_evaluations_by_rollouts():
    eager, lazy = (create_engine(rollout_weight=0.5, expansion_threshold=threshold) for threshold in (0, 10))
    for engine in (eager, lazy):
        engine.analyse(Game(9), visits=1000)
    assert lazy.evaluation_count < eager.evaluation_count / 3


@pytest.mark.parametrize("rollout_weight", [0, 0.5])
def test_the_tree_policy_leads_descents_below_nodes_that_await_the_network(rollout_weight):
    class DelayedBackend(FreeBackend):
        batches_in_flight, has_descended = 8, False

        def submit_batch(self, batch, count) -> Future:
            nodes = tree.nodes[NONE + 1 : tree.state.node_count]
            self.has_descended |= (~nodes["is_evaluated"] & (nodes["edge_count"] > 0)).any()
            return super().submit_batch(batch, count)

    engine = create_engine(backend := DelayedBackend(), rollout_weight=rollout_weight)
    tree = engine._scheduler.tree
    engine.analyse(GAME, visits=200)
    assert backend.has_descended == bool(rollout_weight)
    assert_tree_consistent(engine)


def test_a_higher_temperature_flattens_the_priors():
    cold, hot = (create_engine(prior_temperature=value).analyse(GAME, visits=1).best.prior for value in (0.67, 2))
    assert cold > hot


def test_the_subtree_is_reused_until_komi_changes():
    engine, game = create_engine(), GAME.copy()
    best, evaluation_count = engine.analyse(game, visits=1000).best, engine.evaluation_count
    game.play("b", best.move)
    assert engine.analyse(game, visits=1).visits >= best.visits and engine.evaluation_count == evaluation_count
    game.komi = 0
    assert engine.analyse(game, visits=1).visits == 1


def test_transpositions_share_a_node():
    engine, first, second = create_engine(), Game(9), Game(9)
    for game, order in ((first, "C3 G6 D7"), (second, "D7 G6 C3")):
        for colour, vertex in zip("bwb", order.split(), strict=True):
            game.play(colour, vertex)
    engine.analyse(first, visits=50)
    assert engine.analyse(second, visits=1).visits == 50


def test_symmetric_moves_are_searched_once_and_all_reported():
    search = create_engine(SymmetricBackend()).start_analysis(Game(9), visits=100)
    analysis = search.wait()
    searched = [candidate for candidate in analysis.candidates if candidate.symmetry_of is None]
    assert sum(candidate.visits for candidate in searched) == 99 and len(searched) <= 16 < len(analysis.candidates)
    mirrored = next(candidate for candidate in analysis.candidates if candidate.symmetry == 1)
    original = get_candidate(analysis, mirrored.symmetry_of)
    assert (search.get_ownership_after(mirrored)[0] == search.get_ownership_after(original)[0][::-1]).all()


def test_restrictions_hold_to_their_depth():
    engine, points = create_engine(), GAME.list_legal_points()[:6]
    restrictions = [restrict_to_moves(BLACK, points[:2], GAME.size), MoveRestriction(WHITE, points[2:], 2)]
    candidates = engine.analyse(GAME, visits=400, restrictions=restrictions).candidates
    assert {candidate.point for candidate in candidates} <= set(points[:2])
    assert all(candidate.line[1] not in points[2:] for candidate in candidates if len(candidate.line) > 1)
    assert engine.analyse(GAME, visits=400, restrictions=[restrict_to_moves(BLACK, [], GAME.size)]).candidates == []


def test_root_noise_changes_the_visits_but_not_the_stored_priors():
    noisy, plain = (create_engine(SymmetricBackend(), root_noise=fraction) for fraction in (0.9, 0))
    expected = plain.start_analysis(GAME, visits=60).wait()
    for game in (GAME, Game(9), GAME):
        search = noisy.start_analysis(game, visits=60)
        assert search.wait().candidates != expected.candidates
    assert get_candidate(search.get_analysis(MAX_MOVES), expected.best.point).prior == expected.best.prior


def test_evaluations_survive_pruning_and_a_change_of_settings():
    engine = create_engine(FreeBackend(1))
    expected, evaluation_count = engine.analyse(GAME, visits=200), engine.evaluation_count
    prune(engine._scheduler.tree)
    assert engine.analyse(GAME, visits=1).visits == 1
    engine.update_settings({"lower_bound_deviations": 4})
    assert engine.analyse(GAME, visits=200).best.move == expected.best.move
    assert engine.evaluation_count < 1.1 * evaluation_count
    engine.clear_cache()
    engine.analyse(GAME, visits=200)
    assert engine.evaluation_count > 1.9 * evaluation_count


def test_an_edge_keeps_its_mean_when_its_subtree_is_pruned():
    engine = create_engine(SymmetricBackend())
    best = engine.analyse(GAME, visits=200).best
    tree = engine._scheduler.tree
    search = engine.start_analysis(
        GAME, visits=best.visits + 2, restrictions=[restrict_to_moves(BLACK, [best.point], GAME.size)]
    )
    root_node = tree.nodes[NONE + 1]
    tree.edges["child"][root_node.first_edge :][: root_node.edge_count] = NONE
    tree.nodes["key"][NONE + 2 :] = 0  # as if pruned
    revisited = search.wait().best
    assert revisited.visits == best.visits + 1 and abs(revisited.value - best.value) < 0.15 / best.visits


def test_a_node_whose_evaluation_left_the_cache_still_reaches_every_move():
    engine, game = create_engine(memory=1, exploration=1000, prior_temperature=20), GAME.copy()
    restrictions, tree = [restrict_to_moves(BLACK, game.list_legal_points()[:1], game.size)], engine._scheduler.tree

    def evict_all(search):
        tree.cache["evaluation"]["key"] = 0
        return True

    analysis = engine.start_analysis(game, visits=200, restrictions=restrictions).wait(evict_all)
    game.play("b", analysis.best.move)
    assert len(engine.analyse(game, visits=1).candidates) == len(game.list_legal_points())
    assert_tree_consistent(engine)


def test_settings_are_converted_to_their_types_or_refused():
    assert Settings().with_changes({"transpositions": 0.0}).transpositions is False
    for changes in ({"transpositions": 0.5}, {"expansion_threshold": 1.5}, {"root_noise": np.nan}, {"unknown": 1}):
        with pytest.raises(InputError, match=min(changes)):
            Settings().with_changes(changes)
