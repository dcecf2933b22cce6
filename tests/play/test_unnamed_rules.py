from dataclasses import replace

import pytest

from miai.go.coordinates import BLACK, PASS, WHITE, Move
from miai.go.game import Game
from miai.go.scoring import count_game
from miai.play.candidates import prefer_win_under_both
from miai.play.player import Player
from miai.play.unnamed_rules import ScoringVariants
from miai.search.restrictions import restrict_to_moves
from support.boards import parse_diagram, to_vertices

# Black leads by 10 in area, by 5 in territory, and by 3 if B4 counts as alive. Capturing it takes three moves.
DEAD_STONE = """
    . . . X X O . .
    . O . X X O . .
    X X X X X O O O
    . . X . X O . .
    . . X . X O . ."""
# Each region gains 13 points with all stones alive. A7 takes two moves to capture, and B2 takes four.
TWO_DEAD_STONES = """
    O . . . X O . .
    . . . . X O . .
    . . . . X O . .
    X X X X X O O O
    . . . . X O . .
    . O . . X O . .
    . . . . X O . ."""


def play_against_passes(engine, game, prisoner_lead=0):
    """White always passes. Returns Black's leads by territory and with all stones alive, and Black's move count."""
    game.set_up(game.setup, WHITE, prisoner_lead)
    player = Player(engine, visits=30, resign_below=0)
    while not game.is_over:
        game.add(Move(game.side_to_move, PASS if game.side_to_move == WHITE else player.choose_move(game)))
    territory_game = ScoringVariants.from_game(game).territory
    return engine.judge(territory_game).count.margin, count_game(game).margin, len(game.moves) // 2 - 1


def test_dead_stones_are_captured_if_the_territory_count_still_wins(engine):
    territory_lead, all_alive_lead, _ = play_against_passes(engine, parse_diagram(DEAD_STONE, komi=6.5), -5)
    assert territory_lead == 0.5
    assert all_alive_lead > 0


def test_dead_stones_are_left_if_capturing_them_loses_the_territory_count(engine):
    territory_lead, _, move_count = play_against_passes(engine, parse_diagram(DEAD_STONE, komi=6.5), -4)
    assert (territory_lead, move_count) == (2.5, 0)


def test_an_area_komi_gives_priority_to_the_count_with_all_stones_alive(engine):
    territory_lead, all_alive_lead, _ = play_against_passes(engine, parse_diagram(DEAD_STONE, komi=7.5), -4)
    assert territory_lead < 0 < all_alive_lead


def test_an_area_komi_keeps_a_close_territory_win_if_all_stones_alive_wins_too(engine):
    game = parse_diagram(DEAD_STONE.replace(". O . X", ". . . X"), komi=7.5)
    assert play_against_passes(engine, game, -4) == (0.5, 2.5, 0)


@pytest.mark.parametrize(("komi", "expected_stones"), [(-20.5, set()), (-5.5, {"A7"}), (2.5, {"A7", "B2"})])
def test_the_fewest_captures_that_win_are_planned(komi, expected_stones):
    game = parse_diagram(TWO_DEAD_STONES, BLACK, komi=komi)
    dead_points = set(map(game.size.from_vertex, ("A7", "B2")))
    assert (
        to_vertices(game, ScoringVariants.from_game(game).plan_captures(dead_points) & dead_points) == expected_stones
    )


def test_superko_holds_with_a_territory_komi(engine):
    game = Game(2, komi=6.5)
    for vertex in ("A2", "B1", "B2", "A1", "A2", "B2"):
        game.add(Move(game.side_to_move, game.size.from_vertex(vertex)))
    restriction = restrict_to_moves(BLACK, [point := game.size.from_vertex("A2")], game.size)
    assert point in ScoringVariants.from_game(game).territory.list_legal_points()
    assert Player(engine, visits=10, resign_below=0).choose_move(game, restrictions=[restriction]) == PASS


def test_named_rules_have_no_variants():
    assert ScoringVariants.from_game(Game(9, komi=6.5, rules="chinese-ogs")) is None


@pytest.mark.parametrize(
    ("win_rates", "other_win_rates", "expected_index"),
    [
        ((0.9, 0.9), {1: 0.9, 0: 0.2}, 1),
        ((0.9, 0.6), {1: 0.9, 0: 0.2}, 0),  # the likely count has priority
        ((0.9, 0.9), {1: 0.4, 0: 0.2}, 0),  # neither move wins the other count
        ((0.9, 0.9), {1: 0.9, 0: 0.85}, 0),
        ((0.9, 0.9), {1: 0.9}, 0),  # the other search did not visit the best move
    ],
)
def test_an_equivalent_move_that_wins_both_counts_is_preferred(engine, win_rates, other_win_rates, expected_index):
    template = engine.analyse(Game(5), visits=2)
    points = template.size.list_points()

    def create_analysis(win_rates_by_index):
        candidates = [replace(template.best, point=points[index], win_rate=rate) for index, rate in win_rates_by_index]
        return replace(template, candidates=candidates)

    analysis = prefer_win_under_both(
        create_analysis(enumerate(win_rates)), lambda _: create_analysis(other_win_rates.items())
    )
    assert analysis.best.point == points[expected_index]
