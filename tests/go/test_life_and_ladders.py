import numpy as np
import pytest

from miai.go import scoring
from miai.go.coordinates import BLACK, POINTS, WHITE
from miai.go.game import Game
from miai.go.ladders import CAPTURES, ESCAPES, LADDERED, Ladder, mark_ladders
from miai.go.rules import parse_rules
from miai.play.ownership import find_pass_alive_owners
from support.boards import LADDER, SEKI_WITH_EYES, iterate_random_moves, parse_diagram, parse_stone_ranges, to_vertices
from support.oracle import Oracle


def find_marked_vertices(game, side_to_move, mark):
    marks = np.zeros(POINTS, np.uint8)
    mark_ladders(game.position.board, side_to_move, Ladder.new(), marks)
    return to_vertices(game, np.flatnonzero(marks & mark))


def test_a_ladder_across_the_board_and_its_breaker():
    game = Game(19)
    for move in parse_stone_ranges(LADDER, 19):
        game.play(*move)
    assert (find_marked_vertices(game, WHITE, LADDERED), find_marked_vertices(game, WHITE, ESCAPES)) == ({"D4"}, set())
    game.play("w", "Q16")
    assert (find_marked_vertices(game, WHITE, LADDERED), find_marked_vertices(game, WHITE, ESCAPES)) == (set(), {"E4"})


def test_only_the_atari_that_works_is_a_ladder_capture():
    game = parse_diagram("""
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . X O . . . .
        . . X X . . .
        . . . . . . .""")
    assert find_marked_vertices(game, BLACK, CAPTURES) == {"C4"}


def test_pass_alive_stones_agree_with_the_oracle(sample):
    pass_alive_count = 0
    for seed in range(sample(6, 100)):
        for game in iterate_random_moves(Game(5, 6), seed, 120):
            oracle, stones, safe = (
                Oracle(game.size, game.rules),
                game.get_stones(),
                find_pass_alive_owners(game.position),
            )
            for colour in (BLACK, WHITE):
                actual = {point for point in stones if stones[point] == colour == safe[point]}
                assert actual == oracle.find_pass_alive(stones, colour), str(game)
                pass_alive_count += bool(actual)
    assert pass_alive_count > 10


def test_an_eye_in_seki_is_area_but_not_territory():
    diagram = SEKI_WITH_EYES
    area, territory = (
        scoring.count_game(parse_diagram(diagram, komi=0, rules=parse_rules(name))) for name in ("chinese", "japanese")
    )
    game = parse_diagram(diagram)
    assert to_vertices(game, area.seki) == {"B5", "A4", "B4", "C4", "D5", "D4", "E4", "F4", "F5"}
    assert to_vertices(game, area.territory.keys() - territory.territory.keys()) == {"A5", "E5"}
    assert territory.margin == 6 - 2


@pytest.mark.parametrize(("side_to_move", "is_territory"), [(BLACK, True), (WHITE, False)])
def test_a_connection_that_filling_the_dame_forces_is_not_territory(side_to_move, is_territory):
    """Whoever takes the dame at D2 decides whether Black must connect at C4."""
    diagram = """
        . X X X X X . X
        X X . X X X X .
        O O X O O X X X
        O O X . X X X X
        . O O O O O . O"""
    game = parse_diagram(diagram, side_to_move, rules="japanese")
    assert (game.size.from_vertex("C4") in scoring.count_game(game).territory) == is_territory
