"""The checkpoint of an unfinished stage: one safetensors file.

| Tensor | Contents |
| `weights.L.NAME` | weight NAME of graph layer L |
| `mean.P`, `square.P` | the optimiser's moments for parameter P, counted in layer order |
| `steps` | the optimiser's step count |

The metadata key `progress` holds JSON: `spent` is the elapsed seconds, and `counts` is `Trainer.counts`.
"""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from miai.errors import InputError
from miai.filesystem import write_atomically
from miai.network.graph import Graph
from miai.training.learning.learner import Learner

HINT_HEAD_WEIGHTS = ("kernel", "bias")  # one per layer, in the layers after all others


class StageProgress(NamedTuple):
    elapsed_seconds: float
    counts: Counter[str]


def save_checkpoint(path: Path, learner: Learner, progress: StageProgress) -> None:
    metadata = {"progress": json.dumps({"spent": progress.elapsed_seconds, "counts": progress.counts})}
    tensors = {name: tensor.detach().to("cpu", copy=True) for name, tensor in _get_tensors(learner).items()}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def restore_checkpoint(path: Path, learner: Learner) -> StageProgress:
    """Load the weights and optimiser state into `learner`.

    Raises InputError unless the tensors match by name and shape. Only the hint head may be absent from either side,
    because `distil.hints` can change between runs.
    """
    try:
        with safe_open(path, "pt") as file:
            progress = json.loads(file.metadata()["progress"])
            stored = {name: file.get_tensor(name) for name in file.keys()}
    except SafetensorError as error:
        raise InputError(f"the checkpoint {path} is damaged ({error}): delete it to restart the stage") from None
    tensors, common_names = _get_tensors(learner), set[str]()
    for name in sorted(tensors.keys() | stored.keys()):
        actual, expected = (_describe_shape(table.get(name)) for table in (stored, tensors))
        if actual == expected:
            common_names.add(name)
        elif name not in _get_hint_head_names(learner.module.graph):
            raise InputError(f"the checkpoint {path} is of another network: {name} is {actual}, expected {expected}")
    for name in common_names:
        tensors[name].detach().copy_(stored[name])
    return StageProgress(progress["spent"], Counter(progress["counts"]))


def _get_tensors(learner: Learner) -> dict[str, Tensor]:
    return learner.optimiser.state | {
        f"weights.{layer_index}.{name}": tensor
        for layer_index, weights in enumerate(learner.module.weights)
        for name, tensor in weights.items()
    }


def _describe_shape(tensor: Tensor | None) -> str:
    return "absent" if tensor is None else f"of shape {list(tensor.shape)}"


def _get_hint_head_names(graph: Graph) -> set[str]:
    """The names that the hint head's tensors have, or would have if `graph` had one."""
    layers = graph.layers[: -len(HINT_HEAD_WEIGHTS)] if "hints" in graph.outputs else graph.layers
    parameter_count = sum(len(layer.weights) for layer in layers)
    names = set()
    for offset, weight in enumerate(HINT_HEAD_WEIGHTS):
        names.add(f"weights.{len(layers) + offset}.{weight}")
        names.update(f"{moment}.{parameter_count + offset}" for moment in ("mean", "square"))
    return names
