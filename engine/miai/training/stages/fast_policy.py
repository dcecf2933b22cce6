"""The `fast` stage: fit the rollout and tree policies to recorded moves, by AdaGrad on their log-likelihood."""

import math
from collections.abc import Iterator

import numpy as np
import safetensors.numpy

from miai.filesystem import write_atomically
from miai.go.coordinates import PASS, POINTS, BoardSize
from miai.jit import Array, kernel
from miai.rollout import patterns
from miai.rollout.features import get_3x3_key, list_point_features
from miai.rollout.policy import FastPolicies, Logits, compute_feature_offsets, compute_logits
from miai.rollout.state import Playout, get_diamond_key, start_playout
from miai.training.data.dataset import GameDataset
from miai.training.recipe import Fast
from miai.training.run import Run
from miai.training.stages.supervised import get_recorded_sizes

LEARNING_RATE = 0.25
INITIAL_SQUARE_SUM = 1.0  # keeps a rare pattern's weight near 0
MIN_GRADIENT = 1e-4  # a move with a smaller gradient is not updated
MIN_PATTERN_OCCURRENCES = 3
MAX_PATTERN_SAMPLES = 2_000_000
POSITIONS_PER_BATCH = 500
CHECKPOINT_INTERVAL = 100_000  # moves
MAX_TEST_MOVES = 50_000


@kernel
def record_patterns(playout: Playout, move: int, keys: Array) -> None:
    """Write the canonical keys of the 3x3, diamond and response patterns that `move` matches."""
    keys[0] = patterns.canonicalise_key(get_3x3_key(playout.side_to_move, playout.patterns_3x3[move]))
    keys[1] = patterns.canonicalise_key(patterns.DIAMOND | get_diamond_key(playout, move))
    if playout.last_move != PASS:
        keys[2] = patterns.canonicalise_key(patterns.RESPONSE | get_diamond_key(playout, playout.last_move))


@kernel
def apply_adagrad_update(weights: Array, squares: Array, feature: int, gradient: float, rate: float) -> None:
    squares[feature] += gradient * gradient
    weights[feature] += rate * gradient / math.sqrt(squares[feature])


@kernel
def fit_move(
    playout: Playout, move: int, dictionary: Array, for_tree: bool,
    weights: Array, squares: Array, rate: float, logits: Logits,
) -> bool:  # fmt: skip
    """Update `weights` towards `move`, unless `rate` is 0. Returns whether `move` had the highest logit."""
    compute_logits(playout, dictionary, weights, for_tree, logits)
    gradient = logits.by_point
    best = gradient.argmax()
    max_logit, total = gradient[best], 0.0
    for point in range(POINTS):
        is_playable = playout.weights[playout.side_to_move - 1, point] > 0
        gradient[point] = -math.exp(gradient[point] - max_logit) if is_playable else 0.0
        total -= gradient[point]
    if rate == 0 or gradient[move] == 0:
        return bool(best == move)
    for point in range(POINTS):
        gradient[point] = gradient[point] / total + (point == move)
        if abs(gradient[point]) > MIN_GRADIENT:
            for i in range(list_point_features(playout, dictionary, point, for_tree, logits.features)):
                apply_adagrad_update(weights, squares, logits.features[i], gradient[point], rate)
    for i in range(playout.response_count):
        apply_adagrad_update(weights, squares, playout.response_features[i], gradient[playout.response_points[i]], rate)
    return bool(best == move)


def sample_moves(
    dataset: GameDataset, rng: np.random.Generator, count: int, size: BoardSize | None = None, held_out: bool = False
) -> Iterator[tuple[Playout, int]]:
    playout = Playout.new()
    uniform_weights = np.ones((patterns.PATTERN_COUNT_3X3, 2), np.int32)
    for offset in range(0, count, POSITIONS_PER_BATCH):
        positions, points = dataset.get_positions(
            *dataset.sample_turns(rng, min(POSITIONS_PER_BATCH, count - offset), size, held_out)
        )
        for position, move in zip(positions, points.tolist(), strict=True):
            if move != PASS:
                start_playout(playout, uniform_weights, position)
                yield playout, move


def find_frequent_patterns(dataset: GameDataset, rng: np.random.Generator, settings: Fast) -> Array:
    matched_keys = np.zeros((min(settings.positions // 2, MAX_PATTERN_SAMPLES), 3), np.int64)
    for keys, (playout, move) in zip(matched_keys, sample_moves(dataset, rng, len(matched_keys)), strict=False):
        record_patterns(playout, move, keys)
    selected_keys = []
    for column in matched_keys.T:
        keys, counts = np.unique(column[column != 0], return_counts=True)
        most_frequent = np.argsort(-counts)[: settings.patterns]
        selected_keys.append(keys[most_frequent[counts[most_frequent] >= MIN_PATTERN_OCCURRENCES]])
    return np.concatenate(selected_keys)


def train(run: Run) -> FastPolicies:
    policies, test_count = fit_policies(run), min(MAX_TEST_MOVES, run.recipe.fast.positions)
    for size in get_recorded_sizes(run):
        metrics = measure_accuracy(policies, run.dataset, size, test_count)
        run.log_metrics("fast", {f"held-out {key} {size.width}x{size.height}": value for key, value in metrics.items()})
    return policies


def fit_policies(run: Run) -> FastPolicies:
    """The checkpoint's tensors are `keys`, `weights`, AdaGrad's `squares`, and `done`, the number of moves fitted."""
    settings, path, show_progress = run.recipe.fast, run.get_checkpoint_path("fast"), run.add_progress_bar("fast")
    if not path.exists():
        keys = find_frequent_patterns(run.dataset, run.create_rng("patterns"), settings)
        weights = np.zeros((2, compute_feature_offsets(keys)[-1]), np.float32)  # the rollout policy's, then the tree's
        state = {
            "keys": keys,
            "weights": weights,
            "squares": weights + INITIAL_SQUARE_SUM,
            "done": np.zeros(1, np.int64),
        }
        write_atomically(path, safetensors.numpy.save(state))
    state = safetensors.numpy.load(path.read_bytes())
    dictionary, logits = FastPolicies.untrained(state["keys"]).tables.dictionary, Logits.new()
    policy_states = list(zip((False, True), state["weights"], state["squares"], strict=True))
    for offset in range(state["done"][0], settings.positions, CHECKPOINT_INTERVAL):
        count = min(CHECKPOINT_INTERVAL, settings.positions - offset)
        for move_index, (playout, move) in enumerate(
            sample_moves(run.dataset, run.create_rng("fast", offset), count), offset
        ):
            rate = LEARNING_RATE * min(1, 2 - 2 * move_index / settings.positions)
            for for_tree, weights, squares in policy_states:
                fit_move(playout, move, dictionary, for_tree, weights, squares, rate, logits)
        state["done"] += count
        write_atomically(path, safetensors.numpy.save(state))
        show_progress((offset + count) / settings.positions)
    return FastPolicies(state["keys"], *state["weights"])


def measure_accuracy(policies: FastPolicies, dataset: GameDataset, size: BoardSize, count: int) -> dict[str, float]:
    """Each policy's top-1 accuracy on `count` held-out moves."""
    dictionary, logits = policies.tables.dictionary, Logits.new()
    weights = tuple(np.array([policies.rollout_weights, policies.tree_weights], np.float32))
    hits = [
        [
            fit_move(playout, move, dictionary, for_tree, weights[for_tree], weights[for_tree], 0.0, logits)
            for for_tree in (False, True)
        ]
        for playout, move in sample_moves(dataset, np.random.default_rng(0), count, size, held_out=True)
    ]
    return dict(zip(("rollout top-1", "tree top-1"), np.mean(hits, axis=0).tolist(), strict=True))
