import pytest

from miai.go.coordinates import BLACK, PASS, WHITE, Move, get_opponent
from miai.go.game import Game
from miai.go.handicap import get_fixed_handicap
from miai.play.levels import parse_level
from miai.play.player import Player
from support.boards import parse_diagram, to_vertices

RULES = ["chinese", "japanese", None]
# White's pyramid four lives or dies at D6.
UNSETTLED_GROUP = """
    X O O O O O X . .
    X O . . . O X . .
    X O O . O O X X .
    X X O O O X . . .
    X X X X X X X X X
    O O O O O O O O O
    . . . O . . O . ."""
DEAD_STONE = """
    . . . . X O . .
    . O . . X O . .
    . . . . X O O O
    . . . . X O . .
    . . . . X O . ."""


def choose_after_pass(engine, game, **options):
    """Pass for the side to move, and return the reply as a vertex."""
    game.add(Move(game.side_to_move, PASS))
    return game.size.to_vertex(Player(engine, **{"visits": 30, "resign_below": 0} | options).choose_move(game))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("passing_colour", [BLACK, WHITE])
@pytest.mark.parametrize("visits", [1, 30])
def test_an_unsettled_group_is_killed_or_saved_before_passing(engine, rules, passing_colour, visits):
    game = parse_diagram(UNSETTLED_GROUP, passing_colour, rules=rules)
    assert choose_after_pass(engine, game, visits=visits) == "D6"


def test_a_level_does_not_pass_with_a_group_unsettled(engine):
    assert choose_after_pass(engine, parse_diagram(UNSETTLED_GROUP, WHITE), level=parse_level("20k")) != "pass"


@pytest.mark.parametrize("rules", RULES)
def test_a_settled_position_is_passed_back(engine, rules):
    game = parse_diagram(UNSETTLED_GROUP, WHITE, rules=rules)
    game.play("w", "D6")
    assert choose_after_pass(engine, game) == "pass"


def test_an_open_ko_is_taken_before_passing(engine):
    diagram = """
        . . X . X O . O .
        . X X X O O O . O
        X . X . X O . O .
        . X X X O O O O O"""
    assert choose_after_pass(engine, parse_diagram(diagram, BLACK, rules="japanese", komi=0.5)) in ("D4", "D2")


@pytest.mark.parametrize(("side", "handicap"), [(9, 5), (13, 9), (19, 8)])
def test_a_pass_on_an_open_board_is_not_returned(engine, side, handicap):
    game = Game(side, komi=0.5)
    game.set_up(dict.fromkeys(get_fixed_handicap(game.size, handicap), BLACK), WHITE)
    assert choose_after_pass(engine, game) != "pass"


def test_handicap_stones_requested_by_genmove_include_no_pass(gtp):
    gtp.send_command("boardsize 7")
    assert "pass" not in [gtp.send_command("genmove b") for _ in range(12)]


@pytest.mark.parametrize(
    ("rules", "komi", "is_captured"), [(None, 0.5, True), ("tromp-taylor", -20.5, True), ("japanese", 0.5, False)]
)
def test_dead_stones_are_captured_where_they_could_count_as_alive(engine, rules, komi, is_captured):
    game, player = parse_diagram(DEAD_STONE, WHITE, komi=komi, rules=rules), Player(engine, visits=30)
    while not game.is_over:
        game.add(Move(game.side_to_move, PASS if game.side_to_move == WHITE else player.choose_move(game)))
    assert ("B4" not in to_vertices(game, game.get_stones())) == is_captured


@pytest.mark.parametrize("colour", [BLACK, WHITE])
def test_a_race_between_a_ring_and_the_group_inside_is_won(engine, colour):
    diagram = """
        . . . . . . . . . . .
        . X X X X X X X X X .
        . X O O O O O O O X .
        . X O X X X X . O . X
        . X O X . X X . O . X
        . X O X X X X O O . X
        . X O O O O O O X X X
        . X X X X X X X X . .
        . . . . . . . . . . .
        . . . O . . . O . . .
        . . . . . . . . . . ."""
    if colour == BLACK:
        diagram = diagram.translate(str.maketrans("XO", "OX"))
    game = parse_diagram(diagram, colour)
    game.add(Move(colour, Player(engine, visits=10).choose_move(game)))
    assert to_vertices(game, [game.moves[-1].point]) < {"H7", "H8"}
    dead = engine.judge(game).count.dead
    assert dead.get(game.size.from_vertex("D7")) == get_opponent(colour)
