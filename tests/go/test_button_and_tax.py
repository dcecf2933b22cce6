"""Button Go and the taxes: in the game, the count and the search."""

from dataclasses import replace

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.errors import InputError
from miai.go.coordinates import BLACK, PASS, WHITE
from miai.go.game import Game, IllegalMove
from miai.go.pass_alive import PassAliveState
from miai.go.position import get_area_komi
from miai.go.rules import NAMED_RULES, Rules, Tax
from miai.go.scoring import count_game, format_margin
from miai.go.tax import compute_taxed_area_lead
from miai.play.player import Player
from miai.search.restrictions import restrict_to_moves
from support.boards import SEKI_WITH_EYES, create_random_game, parse_diagram
from support.needs import needs

# Black has two groups, with 24 stones and 6 eyes. White has one, with 12 stones and 3 eyes.
THREE_GROUPS = """
    . X X O . O X X .
    X X X O O O X X X
    . X X O . O X X .
    X X X O O O X X X
    . X X O . O X X ."""
TROMP_TAYLOR = NAMED_RULES["tromp-taylor"]


def play_vertices(game, vertices):
    for vertex in vertices.split():
        game.play("b" if game.side_to_move == BLACK else "w", vertex)
    return game


def test_the_scoring_method_implies_the_tax_unless_it_is_stated():
    assert Rules(territory=True) == Rules(territory=True, tax=Tax.SEKI) != Rules(territory=True, tax=Tax.NONE)
    assert replace(NAMED_RULES["japanese"], territory=False).effective_tax == Tax.NONE
    with pytest.raises(InputError, match="tax must be"):
        Rules(tax="ALL")


def test_the_first_pass_takes_the_button_and_does_not_count_towards_the_end():
    game = play_vertices(Game(5, komi=0, rules="aga-button"), "pass pass")
    assert not game.is_over and count_game(game).margin == 0.5
    game.rules = "aga"
    assert game.is_over and count_game(game).margin == 0
    game.rules = "aga-button"
    assert play_vertices(game, "pass").is_over
    game.undo(3)
    assert count_game(game.with_side_to_move(WHITE)).margin == -0.5


def test_taking_the_button_clears_the_superko_history():
    game = play_vertices(Game(5, rules=Rules()), "B1 C1 A2 D2 B3 C3 C2 B2 pass pass")
    with pytest.raises(IllegalMove):
        game.play("b", "C2")
    game.rules = Rules(has_button=True)
    game.play("b", "C2")


@pytest.mark.parametrize("base_rules", ["chinese", "tromp-taylor", "japanese"])
def test_taxes_in_the_count(base_rules):
    def compute_losses(diagram):
        games = [parse_diagram(diagram, rules=replace(NAMED_RULES[base_rules], tax=tax)) for tax in Tax]
        return [count_game(games[0]).margin - count_game(game).margin for game in games]

    assert compute_losses(THREE_GROUPS) == [0, 0, 2]
    assert compute_losses(SEKI_WITH_EYES) == [0, 0, 0]
    game = parse_diagram(SEKI_WITH_EYES, rules=replace(NAMED_RULES[base_rules], tax=Tax.NONE))
    untaxed_count, game.rules = count_game(game), replace(game.rules, tax=Tax.SEKI)
    assert untaxed_count.territory.keys() - count_game(game).territory.keys() == {
        *map(game.size.from_vertex, ("A5", "E5"))
    }


@pytest.mark.parametrize(("tax", "expected_lead"), [(Tax.NONE, 1), (Tax.ALL, -1)])
def test_search_and_rollouts_pay_the_group_tax(engine, tax, expected_lead):
    game = parse_diagram(THREE_GROUPS, komi=14, rules=replace(TROMP_TAYLOR, tax=tax))
    passes_only = [restrict_to_moves(colour, [PASS], game.size)._replace(depth=9) for colour in (BLACK, WHITE)]
    assert engine.analyse(game, visits=200, restrictions=passes_only).best.lead == pytest.approx(expected_lead, abs=0.5)
    assert engine.estimate_rollout_win_rate(game, 4) == (expected_lead > 0)


def test_the_player_takes_the_button_when_nothing_else_is_left(engine):
    assert Player(engine, visits=30).choose_move(parse_diagram(THREE_GROUPS, komi=15, rules="aga-button")) == PASS


@needs("KataGo")
def test_final_scores_agree_with_katago(sample):
    with GtpClient(peers.get_katago_command()) as katago:
        for seed in range(sample(30, 300)):
            rules = replace(TROMP_TAYLOR, suicide=False, tax=list(Tax)[seed % 3], has_button=seed % 2 == 0)
            game = create_random_game(7, seed, 20 + seed % 50, komi=7, rules=rules)
            while not game.is_over:
                play_vertices(game, "pass")
            send_game(katago, game)
            expected = katago.send_command("final_score").removesuffix(".0")
            life = PassAliveState.new()
            assert (
                format_margin(compute_taxed_area_lead(game.position, life) - get_area_komi(game.position)) == expected
            )
            if not any(life.safe[point] not in (0, colour) for point, colour in game.get_stones().items()):
                assert format_margin(count_game(game).margin) == expected  # it removes no stones, and KataGo none here
