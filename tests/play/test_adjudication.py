import time

import pytest

from miai.go.coordinates import BLACK, WHITE
from miai.go.rules import NAMED_RULES, Rules
from miai.play.life_solver import Goal, Solution
from miai.play.local_solver import LocalSolver
from support.boards import parse_diagram, play_stone_ranges, to_vertices

# Appended to the diagrams of Black's upper side, so that both colours have a living group.
LOWER_SIDE = """
    X X X X X X X X X
    O O O O O O O O O
    . . . O . . O . ."""
BULKY_FIVE = """
    O O O O O X . . .
    O . X . O X . . .
    O O . . O X . X .
    X O O O O X . . ."""
BENT_FOUR = """
    X X . O X . . . .
    X O O O X . . . .
    . O X X X . . X .
    O O X . . . . . ."""
STRAIGHT_THREE = """
    . . . O X . . . .
    O O O O X . . . .
    X X X X X . . X ."""
SEKI = """
    . X X X . O X . .
    O O O O O O X . .
    . X X X X X X X ."""
# White's ring has two liberties. The black stones inside it have one of those and an eye.
EYE_AGAINST_NO_EYE = """
    . X X . O . X . .
    X X X O O X X . .
    O O O O X X . X .
    X X X X X . . . ."""


def find_dead_vertices(engine, diagram, **options):
    game = parse_diagram(diagram + LOWER_SIDE, **options)
    return to_vertices(game, engine.judge(game).count.dead)


def list_white_vertices(diagram):
    game = parse_diagram(diagram + LOWER_SIDE)
    white_vertices = to_vertices(game, (point for point, colour in game.get_stones().items() if colour == WHITE))
    return {vertex for vertex in white_vertices if int(vertex[1:]) > 2}


@pytest.mark.parametrize("rules", ["chinese", "japanese", None])
@pytest.mark.parametrize("diagram", [BULKY_FIVE, BENT_FOUR, EYE_AGAINST_NO_EYE], ids=["nakade", "bent four", "race"])
def test_a_group_that_dies_moving_first_is_dead(engine, diagram, rules):
    assert find_dead_vertices(engine, diagram, rules=rules) == list_white_vertices(diagram)


@pytest.mark.parametrize("diagram", [STRAIGHT_THREE, SEKI], ids=["unsettled", "seki"])
def test_a_group_that_survives_moving_first_is_alive(engine, diagram):
    assert find_dead_vertices(engine, diagram) == set()


def test_both_sides_get_the_vital_point_of_an_unsettled_group(engine):
    game = parse_diagram(STRAIGHT_THREE + LOWER_SIDE)
    vital_moves = engine.judge(game).reading.vital_moves
    assert to_vertices(game, vital_moves[BLACK]) == to_vertices(game, vital_moves[WHITE]) == {"B6"}


def test_bent_four_survives_with_unlimited_ko_threats():
    game = parse_diagram(BENT_FOUR + LOWER_SIDE)
    solver = LocalSolver(game, float("inf"))
    wall = solver.list_chains({game.size.from_vertex("B6")})[0]
    region = solver.build_region(wall.stones | wall.liberties | {game.size.from_vertex("A7")})
    assert solver.solve(region, wall, Goal.CAPTURE, WHITE).is_proved
    assert solver.solve(region, wall, Goal.CAPTURE, WHITE, ko_winner=WHITE).is_proved is False
    assert LocalSolver(game, time.monotonic()).solve(region, wall, Goal.CAPTURE, WHITE) == Solution(None)


@pytest.mark.parametrize("rules", [Rules(), Rules(suicide=True), *NAMED_RULES.values()], ids=lambda rules: rules.name)
def test_only_tromp_taylor_leaves_dead_stones_on_the_board(engine, rules):
    expected = set() if rules == NAMED_RULES["tromp-taylor"] else {"A5"}
    assert find_dead_vertices(engine, "O X . X . X . X .\n. X X X X X X X X", rules=rules) == expected


@pytest.mark.parametrize(("rules", "dead", "score"), [("tromp-taylor", "", "W+20.5"), ("chinese", "B8", "B+2.5")])
def test_gtp_counts_by_the_rule_set(gtp, rules, dead, score):
    gtp.send_command(f"kata-set-rules {rules}")
    play_stone_ranges(gtp, "b: E1-E9 A3-D3 C7 B6; w: F1-F9 H3 H7 B8")
    gtp.send_command("gogui-play_sequence b pass w pass")
    assert (gtp.send_command("final_status_list dead"), gtp.send_command("final_score")) == (dead, score)


@pytest.mark.parametrize(("vital_point", "is_dead"), [(".", False), ("X", True)])
def test_an_eye_space_is_read_inside_a_thin_wall_on_an_open_board(engine, vital_point, is_dead):
    diagram = f"""
        . X O . {vital_point} . O X .
        X . O O . O O X .
        . X X O O O X . .
        . . . X X X . . .
        . . . . . . . . .
        . . . . . . . . .
        . . . . . . . . ."""
    game = parse_diagram(diagram)
    white_stones = {point: colour for point, colour in game.get_stones().items() if colour == WHITE}
    assert engine.judge(game).count.dead == (white_stones if is_dead else {})
