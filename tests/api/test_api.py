"""The Python API's results and errors."""

import json
import math
from dataclasses import asdict

import pytest

import miai
from support.matches import get_mock_command


def test_only_play_move_changes_the_game_and_the_clock(engine):
    game, bot = miai.Game(9), miai.Bot(engine, visits=10, clock="absolute 100", lag=2)
    move = bot.choose_move(game)
    assert (game.moves, bot.clocks[miai.BLACK].time_left) == ([], (100, 0))
    assert bot.play_move(game, move) is move and game.moves == [(miai.BLACK, move.point)]
    assert bot.clocks[miai.BLACK].main == pytest.approx(98 - move.seconds)
    bot.reset_clocks()
    assert bot.clocks[miai.BLACK].main == 100


def test_reported_time_limits_the_search(engine):
    bot = miai.Bot(engine, visits=10**6, clock="absolute 10000")
    bot.set_time_left("b", 0)
    assert bot.choose_move(miai.Game(11, komi=3)).visits == 1


def test_the_line_starts_with_the_chosen_move(engine):
    bot = miai.Bot(engine, visits=30, level="5d")
    game = miai.Game(9)
    moves = [bot.play_move(game) for _ in range(8)]
    assert [move.line[0] for move in moves] == [game.size.to_vertex(move.point) for move in game.moves]


@pytest.mark.parametrize(
    "options",
    [{"visits": 1.5}, {"seconds": math.nan}, {"seconds": "1"}, {"lag": -1}, {"resign_below": 2}, {"level": 5}],
)
def test_invalid_bot_option_is_named(engine, options):
    with pytest.raises(miai.InputError, match=f"{next(iter(options))} must be"):
        miai.Bot(engine, **options)


@pytest.mark.parametrize("options", [{"games": 0}, {"parallel": 0}, {"seed": -1}, {"lag": math.inf}, {"timeout": 0}])
def test_invalid_match_option_is_named_before_anything_is_written(tmp_path, options):
    with pytest.raises(miai.InputError, match=f"{next(iter(options))} must be"):
        miai.run_match({"a": "a", "b": "b"}, tmp_path / "match", **options)
    assert not list(tmp_path.iterdir())


def test_match_returns_the_report_that_it_writes(compiled, tmp_path):
    (tmp_path / "opening.sgf").write_text("(;SZ[9];B[ee])")
    engines, updates = {"a": get_mock_command("resign"), "b": get_mock_command("pass")}, []
    options = {"games": 2, "size": 9, "openings": str(tmp_path / "opening.sgf"), "on_game": updates.append}
    report = miai.run_match(engines, tmp_path / "match", **options)
    assert [update.game for update in updates] == report.games
    assert [(update.finished_games, update.wins) for update in updates] == [
        (1, {"a": 0, "b": 1}),
        (2, {"a": 1, "b": 1}),
    ]
    stored_report = json.loads((tmp_path / "match" / "report.json").read_text())
    assert stored_report == {"format": 1, **json.loads(json.dumps(asdict(report)))}
    assert stored_report["pairs"][0]["win_rate_interval"] == pytest.approx([0.0945, 0.9055], abs=1e-4)
    assert miai.run_match(engines, tmp_path / "match", **options) == report and len(updates) == 2


def test_write_review_keeps_an_earlier_review(engine, tmp_path):
    review = miai.review_game(engine, miai.GameRecord.parse(b"(;SZ[9];B[ee];W[cc])"), seconds=0)
    names = [[path.name for path in miai.write_review(review, tmp_path, "a")][:2] for _ in range(2)]
    assert names == [["a.review.sgf", "a.review.html"], ["a.review-2.sgf", "a.review-2.html"]]
    assert "reviewed with the network default.safetensors" in (tmp_path / "a.review.html").read_text("utf-8")
