import pytest

from miai.play.time_control import Clock
from miai.protocols.gtp.time_settings import parse_time_control


def parse_control(text):
    return parse_time_control(*text.split())


@pytest.mark.parametrize(
    "text",
    [
        "canadian 0 30 25",
        "canadian 20 60 10",
        "byoyomi 0 2 1",
        "byoyomi 30 5 3",
        "fischer 10 1",
        "fischer-capped 5 3 8 2",
        "absolute 200",
    ],
)
@pytest.mark.parametrize(("lag", "is_reported"), [(0.2, False), (0.2, True), (0, True)])
def test_the_hard_limit_never_loses_a_period_or_the_game(text, lag, is_reported):
    engine_clock, server_clock = Clock(parse_control(text)), Clock(parse_control(text))
    for move in range(200):
        if is_reported:
            engine_clock.apply_report(*server_clock.time_left)
        seconds = engine_clock.compute_budget(max(25, 90 - move / 2)).hard_limit
        engine_clock.charge_move_with_lag(seconds)
        server_clock.charge_move(seconds + lag)
        assert not server_clock.has_expired and server_clock.periods == server_clock.control.periods, move


@pytest.mark.parametrize("repeats_settings", [False, True])
def test_a_large_lag_is_measured(repeats_settings):
    engine_clock, server_clock = Clock(parse_control("absolute 600")), Clock(parse_control("absolute 600"))
    for _ in range(30):
        if repeats_settings:
            engine_clock.reset(server_clock.control)
        engine_clock.apply_report(int(server_clock.main), 0)
        engine_clock.charge_move_with_lag(1.1)
        server_clock.charge_move(1.1 + 1.5)
    assert 1.5 < engine_clock.lag < 3


def test_overruns_reduce_later_budgets():
    engine_clock, server_clock = Clock(parse_control("byoyomi 0 2 1")), Clock(parse_control("byoyomi 0 2 1"))
    for overrun in (0.15, 0.3, 0.5, 0.1, 0.7):
        server_clock.charge_move(engine_clock.compute_budget(50).hard_limit + overrun + 0.2)
        engine_clock.record_overrun(overrun)
    assert not server_clock.has_expired


def test_a_slow_move_leaves_time_for_the_last_of_a_canadian_period():
    clock = Clock(parse_control("canadian 0 5 10"))
    for move in range(10):
        clock.charge_move(clock.compute_budget(50).hard_limit + 0.3 + 0.6 * (move == 8))
    assert not clock.has_expired


def test_a_byo_yomi_period_is_used():
    soft_limit, hard_limit, saves_time, _ = Clock(parse_control("byoyomi 0 10 3")).compute_budget(50)
    assert 9 < soft_limit == hard_limit < 10 and not saves_time


@pytest.mark.parametrize(
    ("text", "moves"),
    [("absolute 5", [3, 3]), ("byoyomi 1 2 2", [3.5, 2.5]), ("canadian 0 5 2", [3, 3]), ("fischer 2 1", [1.5, 2])],
)
def test_a_clock_expires(text, moves):
    clock = Clock(parse_control(text))
    assert [clock.charge_move(seconds) or clock.has_expired for seconds in moves] == [False, True]
