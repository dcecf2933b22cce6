import math

import pytest

from miai.go.coordinates import BLACK, WHITE, Move, get_sign
from miai.go.game import Game
from miai.play.mirror import find_mirror_breaking_moves, get_mirror_point
from miai.play.player import Player
from miai.search.restrictions import MoveRestriction
from support.boards import to_vertices

OPENING = ("C3", "B4", "G2", "H3", "C1", "E2", "A2")
MAX_PLAN_LENGTH = 12


def play_with_mirror(game, point):
    for move_point in (point, get_mirror_point(game.size, point)):
        game.add(Move(game.side_to_move, move_point))


def create_mirrored_game(size, centre=None, komi=0.5, move_count=None):
    game = Game(*size, komi=komi, rules="chinese")
    if centre:
        game.play("b", centre)
    for vertex in OPENING[:move_count]:
        play_with_mirror(game, game.size.from_vertex(vertex))
    return game


@pytest.mark.parametrize(("size", "centre"), [((9, 9), "E5"), ((13, 13), "G7"), ((10, 10), None), ((11, 10), None)])
def test_a_mirroring_opponent_loses_stones(engine, size, centre):
    game, player = create_mirrored_game(size, centre), Player(engine, visits=5, resign_below=0)
    colour = game.side_to_move
    for _ in range(MAX_PLAN_LENGTH):
        point = player.choose_move(game)
        trial = game.copy()
        trial.add(Move(colour, point))
        if get_mirror_point(game.size, point) not in trial.list_legal_points():
            game = trial
            break
        play_with_mirror(game, point)
        if game.prisoner_lead:
            break
    assert get_sign(colour) * game.prisoner_lead < 0, str(game)


def test_black_takes_an_empty_centre():
    game = create_mirrored_game((9, 9), komi=7.5)
    assert game.side_to_move == BLACK
    assert to_vertices(game, find_mirror_breaking_moves(game, math.inf)) == {"E5"}


@pytest.mark.parametrize("options", [{"komi": 7.5}, {"move_count": 4}])
def test_a_losing_or_short_mirror_is_ignored(options):
    assert not find_mirror_breaking_moves(create_mirrored_game((9, 9), "E5", **options), math.inf)


def test_the_attack_ends_when_the_opponent_stops_mirroring():
    game = create_mirrored_game((9, 9), "E5")
    game.add(Move(WHITE, min(find_mirror_breaking_moves(game, math.inf))))
    game.play("b", "A5")
    assert not find_mirror_breaking_moves(game, math.inf)


def test_restrictions_and_the_deadline_have_priority(engine):
    game = create_mirrored_game((9, 9), "E5")
    breaking_moves = find_mirror_breaking_moves(game, math.inf)
    point = Player(engine, visits=5).choose_move(game, restrictions=[MoveRestriction(WHITE, sorted(breaking_moves))])
    assert point in set(game.size.list_points()) - breaking_moves
    assert not find_mirror_breaking_moves(game, 0)
