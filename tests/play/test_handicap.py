import pytest

from benchmarks import peers
from miai.arena.referee import Conditions
from miai.go.coordinates import BLACK
from miai.play.engine import Engine
from miai.play.levels import parse_level
from miai.play.player import Player
from support.needs import needs

pytestmark = needs("KataGo")


@pytest.fixture(scope="module")
def katago_engine():
    return Engine(peers.find_katago_network("b6c96"), threads=1, seed=0, memory=20)


def create_game(handicap=6, komi=0.5):
    return Conditions(13, komi, handicap=handicap).create_game()


def get_searched_advantage(player, game):
    """Return Black's playoutDoublingAdvantage in the search for a move in `game`."""
    player.choose_move(game)
    return player.prepare_pondering(game).position.doubling_advantage


@pytest.mark.parametrize("is_black_to_move", [False, True])
def test_white_has_an_advantage_while_black_leads(katago_engine, is_black_to_move):
    game = create_game().with_side_to_move(BLACK) if is_black_to_move else create_game()
    assert get_searched_advantage(Player(katago_engine, visits=10), game) < -1
    assert game.position.doubling_advantage == 0


@pytest.mark.parametrize("options", [{"handicap": 2, "komi": 40.5}, {"handicap": 0, "komi": -40.5}])
def test_there_is_no_advantage_once_white_leads_or_without_a_handicap(katago_engine, options):
    assert get_searched_advantage(Player(katago_engine, visits=10), create_game(**options)) == 0


def test_an_explicit_advantage_has_priority(katago_engine):
    game = create_game()
    assert get_searched_advantage(Player(katago_engine, visits=10, has_automatic_advantage=False), game) == 0
    game.position.doubling_advantage = 0.5
    assert get_searched_advantage(Player(katago_engine, visits=10), game) == 0.5


def test_a_level_has_no_advantage(katago_engine):
    assert get_searched_advantage(Player(katago_engine, level=parse_level("5k")), create_game()) == 0


def test_reports_are_those_of_a_search_without_the_advantage(katago_engine):
    game, player, reported_leads = create_game(), Player(katago_engine, visits=40), []

    def record_lead(search):
        reported_leads.append(search.get_analysis().lead)
        return True

    point = player.choose_move(game, should_continue=record_lead)
    assert player.analysis.best.point == point
    unbiased_lead, biased_lead = (
        katago_engine.analyse(searched_game, visits=40).lead for searched_game in (game, player.prepare_pondering(game))
    )
    assert reported_leads
    assert all(abs(lead - unbiased_lead) < abs(lead - biased_lead) for lead in [*reported_leads, player.analysis.lead])
