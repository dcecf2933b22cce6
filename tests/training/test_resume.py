"""Resuming a run: stored formats, changed inputs, and files that must not be overwritten."""

import json
import shutil
import zipfile
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from unittest.mock import DEFAULT, patch

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

from miai.errors import InputError
from miai.network import storage
from miai.training import pipeline
from miai.training.data import game_database
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.learning.trainer import Trainer
from miai.training.manifest import Manifest, read_stored_recipe
from miai.training.run import Run
from miai.training.stages import fast_policy, game_collection
from support.runs import create_step_budgets, read_metrics, train_small_run, write_random_games, write_random_network

SL = ["examples", "sl"]


@contextmanager
def interrupt_call(owner, name, call_index):
    """Expect the block to end with a KeyboardInterrupt, which that call of `owner.name` raises."""
    original, outcomes = getattr(owner, name), chain([DEFAULT] * call_index, [KeyboardInterrupt])

    def call(*arguments):
        if next(outcomes) is KeyboardInterrupt:
            raise KeyboardInterrupt
        return original(*arguments)

    with patch.object(owner, name, call), pytest.raises(KeyboardInterrupt):
        yield


@pytest.fixture(autouse=True)
def skip_reports(monkeypatch):
    monkeypatch.setattr(pipeline, "plot_curves", lambda *_: None)
    monkeypatch.setattr(pipeline, "play_final_match", lambda *_: None)


@pytest.fixture
def inputs(tmp_path):
    games = write_random_games(tmp_path / "games.sgf", range(9))
    return {"games": [games], "start": write_random_network(tmp_path / "start.safetensors")}


@pytest.fixture
def interrupted_run(tmp_path, inputs):
    """The directory of a run that has taken 2 of the 4 steps of `sl`."""
    with interrupt_call(Trainer, "step", 2):
        train_small_run(tmp_path / "run", SL, **inputs)
    return tmp_path / "run"


@pytest.fixture
def stored_run(tmp_path):
    """A run of format 1 that was killed in the training phase of `value`."""
    with zipfile.ZipFile(Path(__file__).with_name("run-format-1.zip")) as archive:
        archive.extractall(tmp_path)
    return Run(tmp_path, read_stored_recipe(tmp_path), create_budget=create_step_budgets(value=10))


def test_a_format_1_checkpoint_restores_every_tensor(stored_run):
    stored = safetensors.numpy.load_file(stored_run.get_checkpoint_path("value"))
    trainer = Trainer(stored_run, "value", stored_run.load_graph("sl"), stored_run.recipe.value)
    restored = {name: tensor.numpy() for name, tensor in trainer.learner.optimiser.state.items()}
    for index, layer in enumerate(trainer.get_graph().layers):
        restored |= {f"weights.{index}.{name}": array for name, array in layer.weights.items()}
    assert restored.keys() == stored.keys() and all(np.array_equal(restored[name], stored[name]) for name in stored)
    assert trainer.counts == {"training": 432, "rounds": 60, "held-out": 48, "steps": 93, "samples": 1488}
    assert trainer.budget.elapsed_seconds == pytest.approx(3.024, abs=0.001)


def test_a_format_1_run_resumes_with_its_stored_examples(stored_run):
    sl_bytes = stored_run.get_output_path("sl").read_bytes()
    with patch.object(ReplayBuffer, "add", side_effect=AssertionError):
        network = storage.load(pipeline.train(stored_run, stored_run.recipe.stages))
    last_row = read_metrics(stored_run.directory, "value")[-1]
    assert (last_row["samples"], last_row["examples"]) == (1488 + 5 * 16, 64) and last_row["held-out outcome 5x5"] > 0
    assert stored_run.get_output_path("sl").read_bytes() == sl_bytes and network.search == {"rollout_weight": 0.5}
    assert stored_run.dataset.headers["length"].sum() == 1292 and not stored_run.list_temporary_files("*")


def test_a_format_1_run_refuses_a_changed_recipe(stored_run):
    with pytest.raises(InputError, match=r"sl\.rate was 0\.02"):
        train_small_run(stored_run.directory, ["sl"], {"sl": {"minutes": 0.02, "rate": 0.5}})


def test_a_format_1_manifest_supplies_the_omitted_inputs(tmp_path):
    shutil.copy(Path(__file__).with_name("run-format-1.json"), tmp_path / "run.json")
    Manifest(run := Run(tmp_path, read_stored_recipe(tmp_path)))
    assert (run.games, run.teacher, run.recipe.distil.minutes) == ([Path("games.tar.xz")], Path("teacher.bin.gz"), 44)


@pytest.mark.parametrize(
    ("name", "replacement"),
    [("weights.2.kernel", None), ("mean.0", None), ("weights.99.bias", np.zeros(3)), ("square.1", np.zeros(999))],
)
def test_an_unmatched_checkpoint_tensor_is_an_error(stored_run, name, replacement):
    path = stored_run.get_checkpoint_path("value")
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load(path.read_bytes()) | {name: replacement}
    path.write_bytes(safetensors.numpy.save({key: item for key, item in tensors.items() if item is not None}, metadata))
    with pytest.raises(InputError, match=name):
        pipeline.train(stored_run, ["value"])


@pytest.mark.parametrize("name", ["run.json", "value.unfinished.checkpoint"])
def test_a_truncated_file_is_named(stored_run, name):
    path = stored_run.directory / name
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=name):
        pipeline.train(stored_run, ["value"])


def test_import_and_fast_policy_fitting_resume_where_they_were_interrupted(tmp_path, monkeypatch):
    games = [write_random_games(tmp_path / f"{seed}.sgf", [seed]) for seed in range(20)]
    monkeypatch.setattr(game_database, "COMMIT_INTERVAL", -1)
    monkeypatch.setattr(fast_policy, "CHECKPOINT_INTERVAL", 200)

    def train(directory_name, stage):
        train_small_run(tmp_path / directory_name, [stage], {"fast": {"positions": 1000}}, games=games)

    for stage, owner, name, call_count in (
        ("examples", game_collection, "parse_games", 20),
        ("fast", fast_policy, "sample_moves", 7),
    ):
        train("uninterrupted", stage)
        with patch.object(owner, name, wraps=getattr(owner, name)) as mock:
            mock.side_effect = chain([DEFAULT] * 3, [KeyboardInterrupt], repeat(DEFAULT))
            with pytest.raises(KeyboardInterrupt):
                train("resumed", stage)
            train("resumed", stage)
        assert mock.call_count == call_count + 1
    assert len({path.read_bytes() for path in tmp_path.glob("*/fast.safetensors")}) == 1


def test_changed_settings_apply_to_an_unfinished_stage_and_to_the_final_network(interrupted_run):
    train_small_run(interrupted_run, SL, {"sl": {"batch": 10}})
    assert read_metrics(interrupted_run, "sl")[-1]["samples"] == 2 * 64 + 2 * 10
    train_small_run(interrupted_run, SL, {"sl": {"batch": 10}, "search": {"rollout_weight": 0.25}})
    assert storage.load(interrupted_run / "network.safetensors").search == {"rollout_weight": 0.25}


@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"network": {"depth": 2, "channels": 8}}, "network.depth"),
        ({"examples": {"extra": {"5": 1}}}, "examples.extra"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused_by_name(interrupted_run, recipe, name):
    manifest = (interrupted_run / "run.json").read_bytes()
    with pytest.raises(InputError, match=name):
        train_small_run(interrupted_run, SL, recipe)
    assert (interrupted_run / "run.json").read_bytes() == manifest


def test_a_finished_stage_refuses_changes_until_its_output_is_deleted(interrupted_run):
    recipe = {"sl": {"batch": 10}}
    train_small_run(interrupted_run, [*SL, "rl"], step_count=1)
    with pytest.raises(InputError, match=r"sl\.batch was 64 and is now 10.*sl\.safetensors"):
        train_small_run(interrupted_run, SL, recipe)
    (interrupted_run / "sl.safetensors").unlink()
    train_small_run(interrupted_run, SL, recipe)
    assert read_metrics(interrupted_run, "sl")[-1]["samples"] == 4 * 10
    with pytest.raises(InputError, match=r"`rl` finished.*sl\.safetensors have changed"):
        train_small_run(interrupted_run, [*SL, "rl"], recipe)


@pytest.mark.parametrize("stages", [SL, ["selfplay"]])
@pytest.mark.parametrize("option", ["games", "start"])
def test_an_input_with_other_contents_is_refused(interrupted_run, inputs, option, stages):
    if option == "games":
        write_random_games(inputs["games"][0], range(1, 10))
    else:
        write_random_network(inputs["start"], seed=1)
    with pytest.raises(InputError, match=f"--{option} have changed"):
        train_small_run(interrupted_run, stages, **inputs)


def test_moved_inputs_are_accepted_and_finished_stages_do_not_need_them(tmp_path, interrupted_run, inputs):
    games, start = inputs["games"][0].rename(tmp_path / "a.sgf"), inputs["start"].rename(tmp_path / "b.safetensors")
    train_small_run(interrupted_run, SL, games=[games], start=start)
    assert json.loads((interrupted_run / "run.json").read_text())["start"] == str(start.resolve())
    games.unlink()
    start.unlink()
    train_small_run(interrupted_run, SL)
    assert read_metrics(interrupted_run, "sl")[-1]["samples"] == 4 * 64


def test_an_unfinished_import_restarts_when_the_games_change(tmp_path, monkeypatch):
    monkeypatch.setattr(game_database, "COMMIT_INTERVAL", -1)
    games = [write_random_games(tmp_path / f"{seed}.sgf", range(seed, seed + 5)) for seed in (0, 5)]
    with interrupt_call(game_collection, "parse_games", 1):
        train_small_run(tmp_path / "run", ["examples"], games=games)
    write_random_games(games[0], [20])
    assert len(train_small_run(tmp_path / "run", ["examples"], games=games).dataset.headers) == 6


@pytest.mark.parametrize(
    ("field", "name", "message"),
    [
        ("start", "network.safetensors", "overwrite --start"),
        ("teacher", "network.safetensors", "overwrite --model"),
        ("teacher", "moves.bin", "overwrite --model"),
        ("games", "sl.unfinished.sgf", "overwrite --games"),
        (None, "network.safetensors", "which it did not create"),
    ],
)
def test_a_run_does_not_overwrite_its_inputs_or_a_foreign_network(tmp_path, field, name, message):
    path = write_random_network(tmp_path / name)
    original, options = path.read_bytes(), {field: [path] if field == "games" else path} if field else {}
    with pytest.raises(InputError, match=message):
        train_small_run(tmp_path, SL, **options)
    assert path.read_bytes() == original
