import numpy as np
import pytest

from miai.go.coordinates import BLACK, POINTS, WHITE
from miai.go.game import Game
from miai.network.storage import load_default_fast_policies
from miai.rollout import patterns
from miai.rollout.features import list_response_features
from miai.rollout.policy import Logits, compute_logits
from miai.rollout.simulation import accumulate_ownership, finish_playout, sample_move
from miai.rollout.state import Playout, play_playout_move, seed_playout, start_playout
from support.boards import SEKI, create_random_game, iterate_random_moves, parse_diagram, parse_stone_ranges


@pytest.fixture(scope="module")
def tables():
    return load_default_fast_policies().tables


def create_playout(game, tables):
    playout = Playout.new()
    seed_playout(playout, np.random.default_rng(0))
    start_playout(playout, tables.weights_3x3, game.position)
    return playout


def compute_ownership(game, tables, rollouts=200):
    sums = np.zeros(game.size.area)
    accumulate_ownership(create_playout(game, tables), tables, game.position, rollouts, sums)
    return dict(zip(map(game.size.to_vertex, game.size.list_points()), sums / rollouts, strict=True))


@pytest.mark.parametrize("side_lengths", [(3, 4), (9, 9), (19, 19)])
def test_incremental_patterns_equal_rebuilt_patterns(side_lengths, tables):
    playout = create_playout(Game(*side_lengths), tables)
    for game in iterate_random_moves(Game(*side_lengths), 0, 600):
        for _, point in game.moves[-1:]:
            play_playout_move(playout, tables.weights_3x3, point)
        rebuilt, points = create_playout(game, tables), game.size.list_points()
        assert (playout.patterns_3x3[points] == rebuilt.patterns_3x3[points]).all(), str(game)
        assert (playout.weights == rebuilt.weights).all() and (playout.row_weights == rebuilt.row_weights).all(), str(
            game
        )


def test_sampled_moves_follow_the_softmax_of_the_logits(tables):
    playout, logits = create_playout(create_random_game(7, 5, 25), tables), Logits.new()
    compute_logits(playout, tables.dictionary, np.log(tables.factors), False, logits)
    expected = np.exp(logits.by_point) * (playout.weights[playout.side_to_move - 1] > 0)
    list_response_features(playout, tables.dictionary)
    counts = np.bincount([sample_move(playout, tables.factors) for _ in range(40_000)], minlength=POINTS)
    assert counts / counts.sum() == pytest.approx(expected / expected.sum(), abs=0.01)


def test_a_pattern_is_found_under_every_symmetry_and_either_colour(tables):
    key = int(load_default_fast_policies().keys[100])
    assert (
        len(
            {
                patterns.find_pattern(tables.dictionary, patterns.transform_key(key, symmetry))[0]
                for symmetry in range(8)
            }
            - {patterns.UNKNOWN}
        )
        == 1
    )
    assert (
        patterns.normalise_colours(WHITE, patterns.normalise_colours(WHITE, key))
        == key
        == patterns.normalise_colours(BLACK, key)
    )


@pytest.mark.parametrize("side_length", [2, 5, 9, 19])
def test_rollouts_terminate_with_the_area_score_of_the_final_board(side_length, tables):
    playout, game, settled_count = create_playout(Game(side_length), tables), Game(side_length), 0
    for _ in range(50):
        start_playout(playout, tables.weights_3x3, game.position)
        lead, owners = finish_playout(playout, tables), playout.owners[: side_length * side_length]
        stones = playout.board.stones[game.size.list_points()]
        assert lead == owners.sum() and (owners[stones == BLACK] == 1).all() and (owners[stones == WHITE] == -1).all()
        settled_count += np.mean(owners != 0) > 0.9
    assert settled_count >= 45 or side_length < 9


def test_rollouts_keep_eyes(tables):
    game = parse_diagram("""
        . X O . O
        X X O O O
        . X O . O""")
    assert sum(compute_ownership(game, tables).values()) == 6 - 9


def test_rollouts_keep_a_seki(tables):
    game = Game(9)
    for move in parse_stone_ranges(SEKI):
        game.play(*move)
    owners = compute_ownership(game, tables)
    assert owners["C1"] > 0.8 and owners["C2"] < -0.8 and abs(owners["A1"]) < 0.2


def test_rollouts_kill_one_big_eye(tables):
    game = parse_diagram("""
        . X X . O X . X
        O O X O O X X X
        O O O O O X . X
        X X X X X X X X""")
    assert compute_ownership(game, tables)["A2"] > 0.7
