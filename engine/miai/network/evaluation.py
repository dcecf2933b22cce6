"""Encode a position as network inputs, and decode raw network outputs into an evaluation."""

import math
from typing import Any

import numpy as np

from miai.go.coordinates import MAX_AREA, MAX_MOVES
from miai.go.position import SIMPLE_KO, Position
from miai.jit import Array, Record, field, kernel
from miai.network.features import katago_planes, planes
from miai.network.features.inputs import Inputs, Scratch
from miai.network.graph import SCORE_UNIT, Graph

INPUT_COUNTS = {
    katago_planes.NAME: (katago_planes.PLANE_COUNT, katago_planes.GLOBAL_COUNT),
    planes.NAME: (planes.PLANE_COUNT, planes.GLOBAL_COUNT),
    planes.RANKED_NAME: (planes.PLANE_COUNT, planes.RANK + 1),
}
OUR_FEATURES, KATAGO_FEATURES = range(2)
MASKED_LOGIT = -30.0  # its probability is negligible
HINT_CHANNELS, MAX_HINT = 48, 127


class Outputs(Record):
    """A graph's outputs. Those that the graph lacks keep the defaults of `allocate_outputs`."""

    policy: Array = field(np.float32, MAX_MOVES)  # by move index, with pass after the last point
    outcome: Array = field(np.float32, 3)
    score: Array = field(np.float32, 3)
    ownership: Array = field(np.float32, MAX_AREA)


HINTED_OUTPUTS = np.dtype((np.record, [*Outputs.dtype.descr, ("hints", np.int8, MAX_AREA * HINT_CHANNELS)]))


class Evaluation(Record):
    """From the perspective of the side to move."""

    win: float = field(np.float64)
    loss: float = field(np.float64)
    score: float = field(np.float64)
    deviation: float = field(np.float64)
    lead: float = field(np.float64)


def get_output_dtype(graph: Graph) -> np.dtype[Any]:
    return HINTED_OUTPUTS if "hints" in graph.outputs else Outputs.dtype


def allocate_outputs(count: int, dtype: np.dtype[Any] = Outputs.dtype) -> Array:
    outputs = np.zeros(count, dtype)
    outputs["policy"] = MASKED_LOGIT
    outputs["outcome"][:, 2] = MASKED_LOGIT
    return outputs


def store_outputs(results: dict[str, Any], outputs: Any, area: int) -> None:
    """Copy a graph's outputs, each [batch, values], into the fields of Outputs. They may be arrays or tensors."""
    for name, result in results.items():
        target = outputs["policy"][:, area:] if name == "pass" else outputs[name]
        target[:, : result.shape[1]] = result.round().clip(-MAX_HINT, MAX_HINT) if name == "hints" else result


@kernel
def encode(feature_set: int, position: Position, symmetry: int, scratch: Scratch, inputs: Inputs) -> None:
    if feature_set == OUR_FEATURES:
        planes.encode(position, symmetry, scratch, inputs)
    else:
        katago_planes.encode(position, symmetry, scratch, inputs)


@kernel
def can_be_void(position: Position) -> bool:
    """Whether the rules allow a game to end with no result."""
    return position.territory or position.ko_rule == SIMPLE_KO


@kernel
def read_evaluation(outputs: Outputs, allows_no_result: bool, evaluation: Evaluation) -> None:
    logits = outputs.outcome
    max_logit = max(logits[0], logits[1])
    win, loss = math.exp(logits[0] - max_logit), math.exp(logits[1] - max_logit)
    total = win + loss + (math.exp(min(logits[2] - max_logit, -MASKED_LOGIT)) if allows_no_result else 0.0)
    evaluation.win, evaluation.loss = win / total, loss / total
    score_scale = SCORE_UNIT * (win + loss) / total
    evaluation.score, evaluation.lead = score_scale * outputs.score[0], score_scale * outputs.score[2]
    evaluation.deviation = SCORE_UNIT * math.log1p(math.exp(min(outputs.score[1], -MASKED_LOGIT)))
