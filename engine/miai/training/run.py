"""The state that all stages of a training run share: its directory, recipe, inputs, workers and log."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from rich.progress import Progress

from miai.errors import InputError
from miai.filesystem import write_atomically
from miai.go.coordinates import BoardSize
from miai.network import storage
from miai.network.evaluator import Evaluator
from miai.network.graph import Graph
from miai.rollout.policy import FastPolicies
from miai.training.data.dataset import HEADERS_FILE, GameDataset
from miai.training.distributed.workers import Cluster, Workers
from miai.training.learning.budget import TrainingBudget
from miai.training.recipe import STAGES, Recipe

MANIFEST_FILE, LOCK_FILE, NETWORK_FILE = "run.json", "run.lock", "network.safetensors"
METRICS_FILE, CURVES_FILE = "metrics.jsonl", "curves.png"
PLAYING_STAGES = ("sl", "assemble", "distil", "selfplay")  # those whose output is a network to play with


def list_earlier_playing_stages(stage: str) -> list[str]:
    return [earlier for earlier in STAGES[: STAGES.index(stage)] if earlier in PLAYING_STAGES]


@dataclass
class Run:
    directory: Path
    recipe: Recipe
    games: list[Path] = field(default_factory=list)
    teacher: Path | None = None
    start: Path | None = None  # the network that supplies the initial weights
    device: str = "cpu"
    threads: int = 1
    time_scale: float = 1.0  # multiplies every stage's minutes
    progress: Progress = field(default_factory=lambda: Progress(disable=True))
    cluster: str | None = None  # Ray's address
    # From a stage's name and its length in seconds. Tests inject a StepBudget.
    create_budget: Callable[[str, float], TrainingBudget] = lambda _, seconds: TrainingBudget(seconds)

    @cached_property
    def workers(self) -> Workers:
        return Cluster(self.cluster, self.device) if self.cluster else Workers(self.threads)

    @cached_property
    def dataset(self) -> GameDataset:
        self._check_finished("examples")
        return GameDataset(self.directory)

    @cached_property
    def fast_policies(self) -> FastPolicies:
        """The output of the stage `fast`, else those of the `start` network, else the shipped ones."""
        path = self.get_output_path("fast")
        network = storage.load(path if path.exists() else self.start or storage.DEFAULT)
        return network.fast or storage.load_default_fast_policies()

    @property
    def sizes(self) -> list[BoardSize]:
        return [BoardSize(int(side), int(side)) for side in self.recipe.sizes]

    def sample_board_size(self, rng: np.random.Generator) -> BoardSize:
        weights = np.array(list(self.recipe.sizes.values()))
        return self.sizes[rng.choice(len(weights), p=weights / weights.sum())]

    def create_rng(self, stream_name: str, *indices: int) -> np.random.Generator:
        """A generator determined by the recipe's seed and the arguments. Resumed runs rely on the stream names."""
        return np.random.default_rng([self.recipe.seed, *stream_name.encode(), *indices])

    def get_output_path(self, stage: str) -> Path:
        """The file whose existence marks `stage` as finished."""
        return self.directory / (HEADERS_FILE if stage == "examples" else f"{stage}.safetensors")

    def get_temporary_path(self, stage: str, name: str) -> Path:
        """A file that is deleted when `stage` finishes."""
        return self.directory / f"{stage}.unfinished.{name}"

    def get_checkpoint_path(self, stage: str) -> Path:
        return self.get_temporary_path(stage, "checkpoint")

    def list_temporary_files(self, stage: str) -> list[Path]:
        return list(self.directory.glob(self.get_temporary_path(stage, "*").name))

    def delete_temporary_files(self, stage: str) -> None:
        for path in self.list_temporary_files(stage):
            path.unlink()

    def load_graph(self, stage: str) -> Graph:
        self._check_finished(stage)
        return storage.load(self.get_output_path(stage)).graph

    def create_evaluator(self, graph: Graph) -> Evaluator:
        return Evaluator(graph, self.device)

    def add_progress_bar(self, stage: str) -> Callable[[float], None]:
        """Returns a function that sets the bar's completed fraction."""
        task = self.progress.add_task(stage, total=1)
        return lambda fraction: self.progress.update(task, completed=fraction)

    def print_message(self, text: str) -> None:
        self.progress.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def log_metrics(self, stage: str, metrics: dict[str, float]) -> None:
        path, rounded = self.directory / METRICS_FILE, {name: round(value, 4) for name, value in metrics.items()}
        line = json.dumps({"stage": stage} | rounded)
        write_atomically(path, (path.read_bytes() if path.exists() else b"") + line.encode() + b"\n")
        self.print_message(f"{stage}: " + ", ".join(f"{name} {value:.10g}" for name, value in rounded.items()))

    def _check_finished(self, stage: str) -> None:
        if not self.get_output_path(stage).exists():
            raise InputError(f"the stage `{stage}` must run first: {self.get_output_path(stage)} does not exist")
