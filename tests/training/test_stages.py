"""What each stage learns and reports. Stages run for a number of steps, except in the test of the command."""

import subprocess
import time
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.errors import InputError
from miai.go.game import Game
from miai.network import storage
from miai.play.engine import Engine
from miai.training import pipeline
from miai.training.curves import read_curves
from miai.training.learning import budget
from miai.training.learning.trainer import Trainer
from miai.training.recipe import to_recipe
from miai.training.run import Run
from miai.training.stages import value
from support.boards import create_random_game
from support.runs import SMALL_RECIPE, read_metrics, train_small_run, write_random_games, write_random_network


@pytest.fixture
def clock():
    """A mock of the budget's clock. A test advances its `return_value`."""
    with patch.object(budget, "time") as mock:
        mock.monotonic.return_value = 0.0
        yield mock.monotonic


def test_the_tiny_recipe_resumes_after_a_kill_and_its_network_plays(tmp_path, compiled):
    command = [*peers.MIAI, "train", "--out", tmp_path, "--threads", "1", "--minutes", "0.1"]
    with subprocess.Popen([*command, "--recipe", "tiny"], stdout=subprocess.DEVNULL) as process:
        while not (tmp_path / "sl.unfinished.checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    subprocess.run(command, check=True, capture_output=True)
    assert len(read_metrics(tmp_path, "examples")) == 1
    assert all(read_metrics(tmp_path, stage) for stage in ("fast", "sl", "rl", "value", "selfplay"))
    manual = (peers.ROOT / "docs" / "training.md").read_text("utf-8")
    assert all(f"`{metric}`" in manual for panels in read_curves(tmp_path).values() for metric in panels)
    assert (tmp_path / "curves.png").exists() and not list(tmp_path.glob("*unfinished*"))
    with GtpClient(
        peers.get_miai_command(None, "--model", str(tmp_path / "network.safetensors"), "--visits", "20")
    ) as gtp:
        gtp.send_command("boardsize 7")
        assert gtp.send_command("genmove b")[0] in "ABCDEFG"


def test_supervised_learning_lowers_the_loss_and_plots_curves(tmp_path):
    train_small_run(tmp_path, ["examples", "sl"], {"sl": {"rate": 0.02}}, step_count=96)
    panel = read_curves(tmp_path)["sl"]["policy"]
    assert {label: len(points) for label, points in panel.items()} == {"training": 16, "held-out 5x5": 16}
    assert panel["held-out 5x5"][-1][1] < 0.8 * panel["held-out 5x5"][0][1]


def test_curves_omit_superseded_rows_and_zero_metrics(tmp_path):
    run = Run(tmp_path, to_recipe(SMALL_RECIPE))
    for minutes, loss in ((1, 9), (2, 8), (3, 7), (2, 6), (3, 5)):
        run.log_metrics("rl", {"minutes": minutes, "policy": loss, "outcome": 0})
    assert read_curves(tmp_path) == {"rl": {"policy": {"training": [(1, 9), (2, 6), (3, 5)]}}}


def test_the_first_step_is_not_charged_to_the_budget(tmp_path, clock):
    run = Run(tmp_path, to_recipe(SMALL_RECIPE | {"sl": {"minutes": 1}}))
    trainer = Trainer(run, "sl", storage.load(write_random_network(tmp_path / "start")).graph, run.recipe.sl)
    step_seconds = [500, 20, 20, 20]

    def take_step(*_):
        clock.return_value += step_seconds.pop(0)
        return {}

    with patch.object(trainer.learner, "step", take_step):
        for _ in trainer.iterate_until_done(dict):
            trainer.step(range(3))
    assert not step_seconds and trainer.counts["samples"] == 12


def test_value_training_keeps_its_time_when_game_generation_overruns(tmp_path, clock):
    def advance_clock(function, seconds):
        def call(*arguments):
            result = function(*arguments)
            clock.return_value += seconds
            return result

        return call

    recipe = {"value": {"minutes": 1, "playing_share": 0.5, "games": 4, "player": "sl"}}
    train_small_run(tmp_path, ["examples", "sl"], recipe)
    with (
        patch.object(value, "generate_value_examples", advance_clock(value.generate_value_examples, 1000)),
        patch.object(Trainer, "step", advance_clock(Trainer.step, 10)),
    ):
        pipeline.train(run := Run(tmp_path, to_recipe(SMALL_RECIPE | recipe)), ["value"])
    assert read_metrics(tmp_path, "value")[-1]["samples"] == 3 * 64
    initial, trained = (run.load_graph(stage).layers[2].weights["kernel"] for stage in ("sl", "value"))
    assert (initial != trained).any()


def test_the_papers_separate_networks_are_assembled_with_the_sl_priors(tmp_path):
    recipe = {"network": {"kind": "paper", "depth": 3, "channels": 16}}
    run = train_small_run(tmp_path, ["examples", "sl", "rl", "value", "assemble"], recipe, step_count=5)
    positions = np.array([create_random_game(5, 0, 6).position])
    assembled, sl_only, value_only = (
        run.create_evaluator(run.load_graph(stage)).predict(positions) for stage in ("assemble", "sl", "value")
    )
    assert (assembled.policy == sl_only.policy).all() and assembled.values["win"] == value_only.values["win"] != 0.5
    assert Engine(tmp_path / "network.safetensors", threads=1).analyse(Game(5), visits=20).best.move


def test_the_shipped_alphago_network_searches_with_rollouts():
    engine = Engine(storage.MODELS / "alphago-9x9.safetensors", threads=1, seed=0)
    best = engine.analyse(Game(9), visits=100).best
    assert best.rollout_result is not None and best.move[0] in "CDEFG" and best.move[1] in "34567"


def test_a_run_without_a_start_is_compared_with_its_first_network(tmp_path, capsys):
    train_small_run(tmp_path, ["examples", "sl"])
    assert "games against untrained weights" in capsys.readouterr().out
    train_small_run(tmp_path, ["value", "assemble"], {"value": {"games": 4, "window": 100, "player": "sl"}})
    assert f"games against {tmp_path / 'sl.safetensors'}" in capsys.readouterr().out


def test_a_run_ends_with_a_match_against_its_start(tmp_path, capsys):
    games, start = write_random_games(tmp_path / "a.sgf", range(9)), write_random_network(tmp_path / "start")
    train_small_run(tmp_path, ["examples"], games=[games], start=start)
    assert not read_metrics(tmp_path, "match")
    train_small_run(tmp_path, ["sl"])
    (row,) = read_metrics(tmp_path, "match")
    assert f"won {row['wins']:g} of 4 games against {start.resolve()} on 5x5" in capsys.readouterr().out
    assert np.sign(row["Elo"]) == np.sign(row["wins"] - 2)


def test_imitation_learns_the_moves_of_each_rank(tmp_path):
    records = [
        f"(;SZ[5]BR[{rank}];B[{point}];W[e{row}])" for rank, point in (("5k", "aa"), ("9 dan", "bb")) for row in "abcd"
    ]
    (tmp_path / "games.sgf").write_text("".join(records))
    recipe = {"imitate": {"rate": 0.03}}
    run = train_small_run(tmp_path, ["examples", "imitate"], recipe, step_count=150, games=[tmp_path / "games.sgf"])
    evaluator, positions = run.create_evaluator(run.load_graph("imitate")), np.array([Game(5).position])
    kyu_policy, dan_policy = (evaluator.predict(positions, rank=rank).policy[0] for rank in (-5, 8))
    assert kyu_policy[[0, 4, 20, 24]].sum() > 0.6 and dan_policy[[6, 8, 16, 18]].sum() > 0.6


def test_imitation_requires_ranks(tmp_path):
    with pytest.raises(InputError, match="ranks"):
        train_small_run(tmp_path, ["examples", "imitate"])
