"""Hints: an auxiliary target that makes the student's trunk predict the teacher's (Romero et al., FitNets)."""

from dataclasses import replace

import numpy as np
import torch

from miai.jit import Array
from miai.network.architectures import SMALL_GAIN
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.tensors import split_fields, to_rows
from miai.network.evaluation import HINT_CHANNELS
from miai.network.evaluator import encode_positions, get_board_size, get_feature_set
from miai.network.graph import PLANES, Graph
from miai.training.data.examples import HINT_UNIT


def find_trunk(graph: Graph) -> int | None:
    """Return the last spatial layer that both the policy and the ownership depend on."""
    if not graph.outputs.keys() >= {"policy", "ownership"}:
        return None
    shared = graph.find_ancestors(["policy"]) & graph.find_ancestors(["ownership"])
    return max((layer for layer in shared - {PLANES} if graph.layers[layer].is_spatial), default=None)


def _add_hint_head(graph: Graph, trunk: int, matrix: Array, bias: Array) -> Graph:
    graph = replace(graph, layers=list(graph.layers))
    hints = graph.append("identity", graph.conv(trunk, matrix), bias=bias)
    return replace(graph, outputs=graph.outputs | {"hints": hints})


def add_student_hints(student: Graph, trunk: int, rng: np.random.Generator) -> Graph:
    channels = student.channels(trunk)
    matrix = rng.normal(0, SMALL_GAIN / channels**0.5, (channels, HINT_CHANNELS))
    return _add_hint_head(student, trunk, matrix, np.zeros(HINT_CHANNELS))


def _compute_trunk_activations(teacher: Graph, trunk: int, samples: list[Array], device: str) -> Array:
    """Return the activations of layer `trunk` as [point of any sample, channel]."""
    module, maps = GraphModule(replace(teacher, outputs={"trunk": trunk})).to(device).requires_grad_(False), []
    for positions in samples:
        inputs, _ = encode_positions(get_feature_set(teacher), positions, 0)
        fields = split_fields(to_rows(inputs).to(device), inputs.dtype)
        maps.append(module(fields["planes"], fields["globals"], get_board_size(positions["board"]))["trunk"].flatten())
    return torch.cat(maps).cpu().double().numpy().reshape(-1, teacher.channels(trunk))


def add_teacher_hints(teacher: Graph, trunk: int, samples: list[Array], device: str) -> Graph:
    """Add the trunk's principal components on `samples` as an output, in HINT_UNITs and with a mean square of 1."""
    activations, channels = _compute_trunk_activations(teacher, trunk, samples, device), teacher.channels(trunk)
    scale = 1 / np.maximum(
        activations.std(0), activations.std(0).mean() / 2
    )  # a channel that is seldom active stays small
    variances, components = np.linalg.eigh(np.cov((activations * scale).T))
    components *= np.sign(components.sum(0))  # so that a run resumed on another machine has the same hints
    matrix = scale[:, None] * components[:, ::-1] @ np.eye(channels, HINT_CHANNELS)
    matrix /= (variances[-HINT_CHANNELS:].sum() / HINT_CHANNELS) ** 0.5 * HINT_UNIT
    return _add_hint_head(teacher, trunk, matrix, -activations.mean(0) @ matrix)
