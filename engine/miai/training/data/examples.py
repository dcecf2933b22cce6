"""The training example that every stage uses."""

import numpy as np

from miai.go.coordinates import BLACK, MAX_AREA, MAX_MOVES, BoardSize
from miai.jit import Array, Record, field, kernel, view_as_bytes
from miai.network.evaluation import HINT_CHANNELS, OUR_FEATURES
from miai.network.evaluator import Predictions, encode_positions, get_board_size
from miai.network.features.inputs import Inputs


class Example(Record):
    """Targets are by index, from the view of the side to move. NaN marks an unknown target.

    Stored replay buffers depend on the order and types of these fields.
    """

    inputs: Inputs = field(Inputs)
    allowed: Array = field(np.uint8, MAX_MOVES)  # the moves that the policy's softmax covers
    policy: Array = field(np.float16, MAX_MOVES)  # sums to 1; to 0 if unknown; to the advantage in REINFORCE
    ownership: Array = field(np.float16, MAX_AREA)
    outcome: float = field(np.float32)  # -1 to 1
    score: Array = field(np.float32, 3)  # mean, deviation and lead, in points
    width: int = field(np.int8)
    height: int = field(np.int8)


HINTED_EXAMPLE = np.dtype((np.record, [*Example.dtype.descr, ("hints", np.int8, (MAX_AREA, HINT_CHANNELS))]))
HINT_UNIT = 1 / 10


def create_examples_from_inputs(size: BoardSize, inputs: Array, allowed: Array) -> Array:
    """Every target is unknown."""
    examples = Example.array(len(inputs))
    examples["width"], examples["height"] = size
    view_as_bytes(examples["inputs"])[:] = view_as_bytes(inputs)
    examples["allowed"][:, : allowed.shape[1]] = allowed
    examples["ownership"] = examples["outcome"] = examples["score"] = np.nan
    return examples


def create_examples(positions: Array) -> Array:
    inputs, legal = encode_positions(OUR_FEATURES, positions, 0)
    return create_examples_from_inputs(get_board_size(positions["board"]), inputs, legal)


def create_labelled_examples(positions: Array, labels: Predictions, inputs: Array | None = None) -> Array:
    """Use a teacher's `labels` as targets. `inputs`, the student's under symmetry 0, saves encoding them again."""
    size = get_board_size(positions["board"])
    examples = create_examples(positions) if inputs is None else create_examples_from_inputs(size, inputs, labels.legal)
    examples["policy"][:, : size.area + 1], examples["ownership"][:, : size.area] = labels.policy, labels.ownership
    examples["outcome"] = labels.values["win"] - labels.values["loss"]
    examples["score"] = np.stack([labels.values[name] for name in ("score", "deviation", "lead")], 1)
    if not labels.hints.size:
        return examples
    hinted = np.zeros(len(examples), HINTED_EXAMPLE)
    view_as_bytes(hinted)[:, : examples.itemsize] = view_as_bytes(examples)
    hinted["hints"][:, : size.area] = labels.hints
    return hinted


def set_results(examples: Array, colours: Array, outcomes: Array, margins: Array, owners: Array) -> None:
    """Set value targets from Black's results. `colours` is each example's side to move."""
    signs = np.where(colours == BLACK, 1, -1)
    examples["outcome"] = outcomes * signs
    examples["score"][:, 0] = examples["score"][:, 2] = margins * signs
    examples["ownership"][:, : owners.shape[-1]] = owners * signs[:, None]


@kernel
def permute_points(values: Array, channel_count: int, permutations: Array, symmetries: Array, buffer: Array) -> None:
    """Permute each row of `values`, [example, point * channel], by `permutations[symmetries[example]]`."""
    for example in range(len(values)):
        row, permutation = values[example], permutations[symmetries[example]]
        for offset in range(len(buffer)):
            buffer[offset] = row[offset]
        for index in range(len(permutation)):
            for channel in range(channel_count):
                row[index * channel_count + channel] = buffer[permutation[index] * channel_count + channel]


def apply_random_symmetry(examples: Array, rng: np.random.Generator) -> Array:
    """Transform each example in place, and return `examples`."""
    size, symmetries = get_board_size(examples), rng.integers(8, size=len(examples))
    float16_maps = [examples[name].view(np.int16) for name in ("policy", "ownership")]  # Numba has no float16
    maps = [(values, 1) for values in (examples["inputs"]["planes"], examples["allowed"], *float16_maps)]
    if examples.dtype == HINTED_EXAMPLE:
        maps.append((examples["hints"].reshape(len(examples), -1).view(np.int32), HINT_CHANNELS // 4))
    for values, channel_count in maps:
        buffer = np.empty(size.area * channel_count, values.dtype)
        permute_points(values, channel_count, size.get_symmetries(), symmetries, buffer)
    return examples
