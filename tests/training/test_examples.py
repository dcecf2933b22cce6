import numpy as np

from miai.go.coordinates import BoardSize, get_index
from miai.network.evaluator import encode_positions
from miai.training.data.examples import apply_random_symmetry, create_examples
from miai.training.data.replay_buffer import ReplayBuffer
from support.boards import create_random_game


def test_a_symmetry_transforms_inputs_and_targets_alike():
    game = create_random_game(7, 0, 20)
    positions, point = np.array([game.position] * 40), game.list_legal_points()[1]
    examples = create_examples(positions)
    examples["policy"][:, get_index(point, 7, 7, 0)] = 1
    expected_indices = {
        encode_positions(0, positions[:1], symmetry)[0]["planes"].tobytes(): get_index(point, 7, 7, symmetry)
        for symmetry in range(8)
    }
    for example in apply_random_symmetry(examples, np.random.default_rng(0)):
        assert example.policy.argmax() == expected_indices[example.inputs.planes.tobytes()]


def test_a_replay_buffer_keeps_the_latest_examples_when_reopened(tmp_path):
    examples = create_examples(np.array([create_random_game(5, 0, 3).position] * 7))
    examples["outcome"] = range(7)
    ReplayBuffer(tmp_path / "buffer", 5).add(examples)
    sampled = ReplayBuffer(tmp_path / "buffer", 5, len(examples)).sample(99, BoardSize(5, 5), np.random.default_rng(0))
    assert set(sampled["outcome"]) == {2, 3, 4, 5, 6}
