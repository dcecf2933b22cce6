"""Drawn and random positions."""

import random

from miai.go.coordinates import BLACK, WHITE, Move, list_rectangle_points
from miai.go.game import Game

WALL = "b: E1-E9 A5-D5 C3 C7; w: F1-F9 G5 H5 J5 H3 H7"
SEKI = "b: G1-G9 A3-F3 D4-D9 B1 C1 D1; w: H1-H9 J3 J7 A2-F2 F1"
LADDER = "b: C4 D3 E3 D5; w: D4"

# The groups at the top left are in seki, with one eye each.
SEKI_WITH_EYES = """
    . X . O . O X . X
    X X X O O O X X .
    O O O X X X X . X
    . O . O X . X X X
    O O O O X X . X ."""


def parse_diagram(diagram, side_to_move=BLACK, **options):
    """X is Black and O is White."""
    rows = [row.split() for row in diagram.strip().splitlines()]
    game = Game(len(rows[0]), len(rows), **options)
    marks = zip(game.size.list_points(), (mark for row in rows for mark in row), strict=True)
    game.set_up({point: {"X": BLACK, "O": WHITE}[mark] for point, mark in marks if mark in "XO"}, side_to_move)
    return game


def to_vertices(game, points):
    return {game.size.to_vertex(point) for point in points}


def parse_stone_ranges(stones, side=9):
    """`b: A1-A3; w: B1` as pairs of colour and vertex."""
    size = Game(side).size
    for part in stones.split(";"):
        colour, runs = part.split(":")
        for run in runs.split():
            ends = [size.from_vertex(end) for end in run.split("-")]
            yield from ((colour.strip(), size.to_vertex(point)) for point in list_rectangle_points(ends))


def play_stone_ranges(gtp, stones, side=9):
    for colour, vertex in parse_stone_ranges(stones, side):
        gtp.send_command(f"play {colour} {vertex}")


def iterate_random_moves(game, seed, moves, passes=0.02):
    """Yields before each move."""
    rng = random.Random(seed)
    for _ in range(moves):
        yield game
        legal = game.list_legal_points()
        game.add(Move(game.side_to_move, legal[-1] if rng.random() < passes else rng.choice(legal)))


def create_random_game(side, seed, moves, **options):
    game = Game(side, **options)
    list(iterate_random_moves(game, seed, moves, passes=0))
    return game
