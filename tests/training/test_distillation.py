from unittest.mock import patch

import numpy as np
import pytest
import safetensors.numpy

from miai.go.coordinates import BoardSize
from miai.network import architectures, storage
from miai.network.backends.device_queue import DeviceQueue
from miai.network.backends.pytorch.torch_device import TorchDevice
from miai.network.evaluator import Evaluator
from miai.training.data.examples import HINT_UNIT, apply_random_symmetry, create_examples, create_labelled_examples
from miai.training.data.position_sampler import create_initial_positions
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.games.student_games import LabellingTask, label_positions
from miai.training.learning.hints import add_teacher_hints, find_trunk
from miai.training.learning.learner import Learner
from miai.training.stages import distillation
from support.boards import create_random_game
from support.runs import read_metrics, train_small_run, write_random_games, write_random_network


def distil(directory, step_count, teacher=storage.DEFAULT, start=None, **settings):
    games = [write_random_games(directory / "games.sgf", range(20))]
    recipe = {"network": {"depth": 1, "channels": 16}, "distil": {"other_sizes": 0, "window": 2000} | settings}
    return train_small_run(
        directory, ["examples", "distil"], recipe, step_count, teacher=teacher, start=start, games=games
    )


def test_the_student_approaches_the_teacher_and_plays_its_own_games(tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "MIN_PLAYING_STEPS", 30)
    run = distil(tmp_path, 120, rate=0.02, reuse=8, soft_policy=True)
    first, *_, last = read_metrics(tmp_path, "distil")
    for name in ("policy", "soft policy", "ownership", "hints"):
        assert last[f"held-out {name} 5x5"] < first[f"held-out {name} 5x5"]
    own_game_errors = [row.get("held-out own-game lead error 5x5") for row in read_metrics(tmp_path, "distil")]
    assert own_game_errors[0] < max(filter(None, own_game_errors)) / 3  # at first the teacher plays both roles
    assert set(run.load_graph("distil").outputs) == set(distillation.PLAYING_OUTPUTS)


def test_a_run_begun_without_hints_resumes_with_them(tmp_path):
    teacher = write_random_network(tmp_path / "teacher.safetensors")
    with patch.object(storage, "save", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        distil(tmp_path, 4, teacher, hints=False)
    saved = safetensors.numpy.load_file(tmp_path / "distil.unfinished.checkpoint")["weights.2.kernel"]
    with patch.object(Learner, "step", return_value={}):
        resumed = distil(tmp_path, 4, teacher, hints=True).load_graph("distil")
    assert (resumed.layers[2].weights["kernel"] == saved).all()


def test_extra_blocks_start_as_the_identity_and_then_learn(tmp_path):
    teacher, rng = write_random_network(tmp_path / "teacher.safetensors"), np.random.default_rng(0)
    shallow, positions = storage.load(teacher).graph, np.array([create_random_game(5, 0, 9).position])
    deep = architectures.insert_identity_blocks(shallow, find_trunk(shallow) - 1, 3, rng)
    expected, actual = (Evaluator(graph).predict(positions) for graph in (shallow, deep))
    assert (actual.policy == expected.policy).all() and actual.values["lead"] == expected.values["lead"]

    trained = distil(tmp_path, 4, teacher, extra_blocks=2).load_graph("distil")
    kernels = [layer.weights["kernel"] for layer in trained.layers if len(layer.weights.get("kernel", ())) == 3]
    assert len(kernels) == 1 + 2 * 3 and all(kernel.any() for kernel in kernels)


def test_group_pooling_starts_at_zero_learns_and_is_added_once(tmp_path):
    rng, positions = np.random.default_rng(0), np.array([create_random_game(5, 0, 9).position])
    plain = architectures.build_residual(rng, 2, 16)
    pooled = architectures.insert_group_pooling(plain, find_trunk(plain) - 1, 2, rng)
    expected, actual = (Evaluator(graph).predict(positions) for graph in (plain, pooled))
    assert (actual.policy == expected.policy).all() and actual.values["lead"] == expected.values["lead"]

    def list_output_kernels(graph):
        readers = [layer for layer in graph.layers if layer.inputs and graph.layers[layer.inputs[0]].op == "group_pool"]
        return [layer.weights["kernel"] for layer in readers]

    assert len(list_output_kernels(pooled)) == 2
    teacher = write_random_network(tmp_path / "teacher.safetensors")
    run = distil(tmp_path, 4, teacher, group_pooling=1)
    (kernel,) = list_output_kernels(run.load_graph("distil"))
    assert kernel.any()

    (directory := tmp_path / "continued").mkdir()
    continued = distil(directory, 1, teacher, run.get_output_path("distil"), group_pooling=1)
    assert len(list_output_kernels(continued.load_graph("distil"))) == 1


def test_labelling_advances_the_games_and_repeats_the_largest_errors():
    rng, size = np.random.default_rng(0), BoardSize(7, 7)
    teacher, student = (Evaluator(architectures.build_residual(rng, 1, 16)) for _ in range(2))
    positions = np.array([create_random_game(7, seed, 10).position for seed in range(40)])
    result = label_positions(
        teacher, student, LabellingTask(positions[:20], positions[20:], create_initial_positions(size)), rng
    )
    move_counts = result.games["turn"] - 10
    assert np.median(move_counts[:10]) == 2 and np.median(move_counts[10:]) == 3

    inputs = [planes.tobytes() for planes in result.examples["inputs"]["planes"]]
    predictions = student.predict(positions)
    copy_counts = np.array([inputs.count(planes.tobytes()) for planes in predictions.inputs["planes"]])
    assert np.bincount(copy_counts).tolist() == [0, 32, 6, 2]
    labels = result.examples[[inputs.index(planes.tobytes()) for planes in predictions.inputs["planes"]]]
    lead_errors = abs(labels["score"][:, 2] - predictions.values["lead"])
    assert result.lead_errors == pytest.approx(lead_errors[:20], abs=1e-4)
    errors = lead_errors + np.square(labels["ownership"][:, : size.area] - predictions.ownership).sum(1)
    assert errors[copy_counts > 1].min() > errors[copy_counts == 1].max() - 0.01


@pytest.mark.parametrize("uses_torch", [False, True])
def test_hints_follow_their_points_through_symmetries(uses_torch):
    graph, rng = storage.load().graph, np.random.default_rng(0)
    positions = np.array([create_random_game(9, seed, 30).position for seed in range(12)])
    graph = add_teacher_hints(graph, find_trunk(graph), [positions], "cpu")
    teacher = Evaluator(graph, backend=DeviceQueue(TorchDevice(graph, "cpu")) if uses_torch else None)
    assert np.mean((teacher.predict(positions).hints * HINT_UNIT) ** 2) == pytest.approx(1, abs=0.01)
    examples = apply_random_symmetry(create_labelled_examples(positions, teacher.predict(positions, 5)), rng)
    # Ownership is nearly linear in the trunk, but only if both refer to the same point.
    hints, ownership = examples["hints"][:, :81], examples["ownership"][:, :81].astype(float).ravel()
    assert np.linalg.lstsq(hints.reshape(len(ownership), -1), ownership)[1][0] < 0.3 * (ownership**2).sum()


def test_a_replay_buffer_samples_rare_and_missing_sizes(tmp_path):
    examples, rng = create_examples(np.array([create_random_game(5, 0, 3).position] * 50)), np.random.default_rng(0)
    examples["outcome"], examples["width"][-1] = range(50), 4
    buffer = ReplayBuffer(tmp_path / "buffer", 50)
    assert not len(buffer.sample(9, BoardSize(5, 5), rng))
    buffer.add(examples)
    assert set(buffer.sample(999, BoardSize(5, 5), rng)["outcome"]) == set(range(49))
    assert buffer.sample(99, BoardSize(4, 5), rng)["outcome"].tolist() == [49] * 99
