"""With no time left, the end of a game costs no search."""

import time
from unittest.mock import Mock

import pytest

from miai.go.coordinates import PASS, Move
from miai.go.game import Game
from miai.play import endgame
from miai.play.move_request import MoveRequest
from miai.play.player import Player
from miai.play.time_control import Clock, TimeBudget, TimeControl
from support.boards import parse_diagram


def test_a_pass_is_not_searched_past_the_hard_limit(engine):
    game = parse_diagram(". . X O . .\n" * 6)
    game.add(Move(game.side_to_move, PASS))
    engine.clear_cache()
    evaluation_count = engine.evaluation_count
    Player(engine).choose_move(game, Clock(TimeControl(0)))
    assert engine.evaluation_count - evaluation_count == 1


@pytest.mark.parametrize(("period", "is_judged"), [(0.35, False), (30, True)])
def test_a_decided_game_is_judged_only_with_enough_time(engine, monkeypatch, period, is_judged):
    monkeypatch.setattr(endgame, "MIN_DECIDED_FRACTION", -1)
    monkeypatch.setattr(engine, "judge", Mock(wraps=engine.judge))
    Player(engine, visits=2).choose_move(Game(13), Clock(TimeControl.canadian(0, period, 1)))
    assert engine.judge.called == is_judged


@pytest.mark.parametrize(("root_seconds", "visits"), [(0, 5), (50, 1)])
def test_a_check_needs_the_time_of_several_root_evaluations(engine, root_seconds, visits):
    engine.clear_cache()
    budget, start_time = TimeBudget(100, 100), time.monotonic()
    request = MoveRequest(engine, Game(9), 5, budget, (), False, lambda _: True, start_time, None, root_seconds)
    assert request.run_check([PASS]).visits == visits
