import math

import pytest

from miai.go.coordinates import PASS, RESIGN, Move
from miai.go.game import Game
from miai.go.rules import parse_rules
from miai.play.player import MAX_MOVE_SECONDS, Player
from miai.play.time_control import Clock, TimeControl
from miai.search.restrictions import restrict_to_moves


def test_a_fixed_move_time_is_used_in_full(engine):
    assert not Player(engine, seconds=1).compute_budget(Game(), None).saves_time
    assert Player(engine).compute_budget(Game(), None).saves_time


def test_a_long_clock_is_capped_per_move(engine):
    clock = Clock(TimeControl.canadian(0, 604_800, 1))
    assert Player(engine).compute_budget(Game(), clock).hard_limit == MAX_MOVE_SECONDS
    assert Player(engine, seconds=100).compute_budget(Game(), clock).hard_limit == 100
    assert math.isfinite(Player(engine).compute_budget(Game(), None).hard_limit)


def test_elapsed_time_reduces_the_clock_budget_but_not_the_seconds_limit(engine):
    clock = Clock(TimeControl.canadian(0, 10, 1))
    assert Player(engine).compute_budget(Game(), clock, elapsed_seconds=4).hard_limit < 6
    assert Player(engine, seconds=1).compute_budget(Game(), clock, elapsed_seconds=4).hard_limit == 1


def test_a_lost_game_is_resigned_after_the_opening(engine):
    game, player = Game(9, komi=35.5), Player(engine, visits=20)
    while (point := player.choose_move(game)) != RESIGN:
        game.add(Move(game.side_to_move, point))
        assert not game.is_over
    assert len(game.moves) > 25


@pytest.mark.parametrize("rules", ["chinese", "japanese", "tromp-taylor"])
@pytest.mark.parametrize("size", [(2, 2), (5, 3), (7, 7)])
def test_games_end_by_two_passes(engine, rules, size):
    game, player = Game(*size, rules=parse_rules(rules)), Player(engine, visits=30, resign_below=0)
    while not game.is_over:
        game.add(Move(game.side_to_move, player.choose_move(game)))
        assert len(game.moves) < 150 + game.size.area, str(game)
    assert len(engine.judge(game).count.dame) <= 4, str(game)


def test_a_long_cycle_ends_after_three_repetitions(engine):
    game, player = Game(2, rules=parse_rules("japanese")), Player(engine, visits=30, resign_below=0)
    cycle = [game.size.from_vertex(vertex) for vertex in ("B1", "B2", "A1", "A2", "B2", "A2")]
    game.play("b", "A2")
    moves = []
    for _ in range(4):
        moves.append(
            player.choose_move(game, restrictions=[restrict_to_moves(game.side_to_move, cycle[:1], game.size)])
        )
        for point in cycle:
            game.add(Move(game.side_to_move, point))
    assert moves == [cycle[0]] * 3 + [PASS]
