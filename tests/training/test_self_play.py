import numpy as np

from miai.go.coordinates import BoardSize, get_index
from miai.go.game import Game
from miai.network import architectures
from miai.network.evaluator import Evaluator
from miai.search.settings import Settings
from miai.training.games.gumbel import GumbelSearch
from miai.training.games.policy_games import play_policy_move
from miai.training.games.search_games import measure_search_win_rate
from miai.training.recipe import SelfPlay
from miai.training.stages import self_play
from support.boards import create_random_game


def test_gumbel_search_finds_a_win_that_has_a_low_prior():
    game, rng = Game(5, komi=0.5), np.random.default_rng(0)
    game.play("b", "C3")
    game.play("w", "pass")
    player, positions = Evaluator(architectures.build_residual(rng, 1, 16)), np.array([game.position])
    prediction = player.predict(positions)
    prediction.policy[0] = 0
    prediction.policy[0, [get_index(game.size.from_vertex("A1"), 5, 5, 0), -1]] = 0.9, 0.1
    chosen = GumbelSearch(Settings(), 1, 8, rng).decide(player, positions, prediction, 8, noisy=False)
    assert chosen.indices == [25] and chosen.policy[0, 25] > 0.9 and chosen.outcomes == [1]


def test_self_play_examples_are_from_the_perspective_of_the_side_to_move(engine):
    settings, rng = SelfPlay(visits=8), np.random.default_rng(0)
    examples = self_play.generate_examples(engine.evaluator, Settings(), settings, BoardSize(5, 5), 12, rng)
    assert np.allclose((examples["policy"] * examples["allowed"]).sum(1), 1, atol=0.01)
    assert (examples["outcome"] * examples["score"][:, 0] >= 0).all()
    assert np.corrcoef(examples["ownership"][:, :25].sum(1), examples["score"][:, 0])[0, 1] > 0.8


def test_the_search_win_rate_is_from_the_first_players_perspective(engine):
    rng = np.random.default_rng(0)
    untrained = Evaluator(architectures.build_residual(rng, 1, 16))
    assert measure_search_win_rate(engine.evaluator, untrained, Settings(), 4, BoardSize(7, 7), 10, rng) > 0.8
    assert measure_search_win_rate(untrained, engine.evaluator, Settings(), 4, BoardSize(7, 7), 10, rng) < 0.2


def test_a_dominant_pass_logit_does_not_change_the_sampled_moves():
    rng, positions = np.random.default_rng(0), np.array([create_random_game(5, 0, 4).position] * 20)
    graph = architectures.build_residual(rng, 1, 16)
    graph.layers[graph.outputs["policy"]].weights["kernel"][:] *= 20
    expected = play_policy_move(positions.copy(), np.arange(20), Evaluator(graph), np.random.default_rng(1)).indices
    graph.layers[graph.outputs["pass"]].weights["bias"][:] = 60
    assert (
        play_policy_move(positions, np.arange(20), Evaluator(graph), np.random.default_rng(1)).indices == expected
    ).all()
