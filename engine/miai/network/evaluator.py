"""A network on a device, as search, training and analysis use it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import MAX_AREA, MAX_MOVES, BoardSize, get_index
from miai.go.position import list_legal
from miai.jit import Array, kernel, view_as_bytes
from miai.network.backends.cpu.backend import CpuBackend
from miai.network.backends.device_queue import DeviceQueue
from miai.network.backends.interface import Backend
from miai.network.evaluation import (
    KATAGO_FEATURES,
    OUR_FEATURES,
    Evaluation,
    Outputs,
    can_be_void,
    encode,
    read_evaluation,
)
from miai.network.features import katago_planes, planes
from miai.network.features.inputs import Inputs, Scratch
from miai.network.graph import Graph


class Predictions(NamedTuple):
    """From the perspective of the side to move, by position and then by move index."""

    policy: Array  # probabilities, with pass last
    legal: Array
    ownership: Array
    values: Array  # Evaluation records
    inputs: Array
    hints: Array  # [position, point, channel]; it has no channels unless the graph has a hints output

    def select_rows(self, rows: Array) -> "Predictions":
        return Predictions(*(array[rows] for array in self))


class Evaluator:
    """`threads` and `precision` are those of CpuBackend. A GPU's back end is created on first use."""

    def __init__(
        self, graph: Graph, device: str = "cpu", backend: Backend | None = None, *,
        threads: int = 1, precision: str | None = None,
    ) -> None:  # fmt: skip
        self.graph, self.device, self._precision = graph, device, precision
        self.feature_set = get_feature_set(graph)
        if backend or device == "cpu":
            self.backend = backend or CpuBackend(graph, threads, precision)

    def __reduce__(self) -> tuple[Callable[..., "Evaluator"], tuple[Graph, str]]:
        """Another process builds its own back end."""
        return partial(Evaluator, precision=self._precision), (self.graph, self.device)

    @cached_property
    def backend(self) -> Backend:
        from miai.network.backends.pytorch.torch_device import TorchDevice

        return DeviceQueue(TorchDevice(self.graph, self.device))

    def check_size(self, size: BoardSize) -> None:
        if (fixed_size := self.graph.fixed_size) and fixed_size != size:
            raise InputError(f"this network plays only on {fixed_size[0]}x{fixed_size[1]}")

    def predict(self, positions: Array, symmetry: int = 0, rank: int = 0) -> Predictions:
        """Evaluate an array of positions of one board size. `rank` is for a rank-conditioned network."""
        size = get_board_size(positions["board"])
        self.check_size(size)
        inputs, legal = encode_positions(self.feature_set, positions, symmetry)
        if self.graph.features == planes.RANKED_NAME:
            inputs["globals"][:, planes.RANK] = rank / planes.RANK_UNIT
        outputs, values = self.backend.evaluate_inputs(size, inputs), Evaluation.array(len(inputs))
        hints = np.zeros((len(inputs), 0), np.int8)
        if "hints" in self.graph.outputs:  # kernels take plain Outputs
            hints, plain_bytes = outputs["hints"], view_as_bytes(outputs)[:, : Outputs.dtype.itemsize]
            outputs = plain_bytes.copy().view(Outputs.dtype)[:, 0]
        read_evaluations(positions, outputs, values)
        order = np.append(size.get_symmetries()[symmetry], size.area)
        legal = legal[:, : size.area + 1].astype(bool)
        logits = np.where(legal, outputs["policy"][:, order], -np.inf)
        weights = np.exp(logits - logits.max(1, keepdims=True))
        ownership = np.tanh(outputs["ownership"][:, order[:-1]])
        hints = hints.reshape(len(inputs), MAX_AREA, -1).take(order[:-1], 1)
        return Predictions(weights / weights.sum(1, keepdims=True), legal, ownership, values, inputs, hints)


def get_feature_set(graph: Graph) -> int:
    return KATAGO_FEATURES if graph.features == katago_planes.NAME else OUR_FEATURES


def get_board_size(records: Array) -> BoardSize:
    return BoardSize(int(records["width"][0]), int(records["height"][0]))


def encode_positions(feature_set: int, positions: Array, symmetry: int) -> tuple[Array, Array]:
    """Return each position's inputs under `symmetry`, and a mask of its legal moves by their original index."""
    inputs, legal = Inputs.array(len(positions)), np.zeros((len(positions), MAX_MOVES), np.uint8)
    encode_all(feature_set, positions, symmetry, Scratch.new(), np.zeros(MAX_MOVES, np.int16), inputs, legal)
    return inputs, legal


@kernel
def encode_all(
    feature_set: int, positions: Array, symmetry: int, scratch: Scratch, moves: Array, inputs: Array, legal: Array
) -> None:
    for i in range(len(positions)):
        position = positions[i]
        encode(feature_set, position, symmetry, scratch, inputs[i])
        for move in moves[: list_legal(position, moves)]:
            legal[i, get_index(move, position.board.width, position.board.height, 0)] = 1


@kernel
def read_evaluations(positions: Array, outputs: Array, values: Array) -> None:
    for i in range(len(positions)):
        read_evaluation(outputs[i], can_be_void(positions[i]), values[i])
