"""Check a GPU's outputs and gradients against the CPU's, and time inference, search and training on it."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import torch

from miai.go.coordinates import BoardSize, Move
from miai.go.game import Game
from miai.hardware import count_usable_cores
from miai.jit import Array, take_records
from miai.network import architectures, storage
from miai.network.backends.device_queue import STREAM_COUNT, DeviceQueue
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.torch_device import TorchDevice
from miai.network.evaluator import Evaluator, encode_positions, get_feature_set
from miai.network.graph import Graph
from miai.play.engine import Engine
from miai.training.data.examples import create_labelled_examples
from miai.training.games.policy_games import create_empty_positions, play_policy_move
from miai.training.learning.learner import Learner
from miai.training.recipe import read_recipe

SIZE, POSITION_COUNT, CPU_CHUNK_SIZE = BoardSize(19, 19), 256, 8
TIMING_SECONDS, SEARCH_SECONDS = 1.0, (1.0, 5.0)
MIDDLE_GAME_MOVES, GRADIENT_EXAMPLES = 100, 32


@cache
def generate_positions(device: str) -> Array:
    """Positions from every stage of games that the default network's policy plays."""
    positions, rng = create_empty_positions(SIZE, POSITION_COUNT), np.random.default_rng(0)
    player, lengths = Evaluator(storage.load().graph, device), rng.integers(1, SIZE.area * 3 // 4, POSITION_COUNT)
    for turn in range(lengths.max()):
        play_policy_move(positions, np.flatnonzero(lengths > turn), player, rng)
    return positions


def measure_rate(job: Callable[[], object], thread_count: int = 1, seconds: float = TIMING_SECONDS) -> float:
    """Calls of `job` per second, after a warm-up of the same length."""

    def count_calls(_: int) -> float:
        start_time, call_count = time.perf_counter(), 0
        while time.perf_counter() < start_time + seconds:
            job()
            call_count += 1
        return call_count / (time.perf_counter() - start_time)

    with ThreadPoolExecutor(thread_count) as executor:
        return [sum(executor.map(count_calls, range(thread_count))) for _ in range(2)][-1]


def check_outputs(graph: Graph, device: str) -> str:
    positions, cpu = generate_positions(device), Evaluator(graph)
    actual = Evaluator(graph, device).predict(positions)
    with ThreadPoolExecutor(count_usable_cores()) as executor:
        chunks = list(executor.map(cpu.predict, np.split(positions, POSITION_COUNT // CPU_CHUNK_SIZE)))
    policy, values = (
        np.concatenate([chunk.policy for chunk in chunks]),
        np.concatenate([chunk.values for chunk in chunks]),
    )
    gaps = ", ".join(f"{name} {abs(actual.values[name] - values[name]).mean():.2g}" for name in ("win", "lead"))
    return f"same top move in {(actual.policy.argmax(1) == policy.argmax(1)).sum()} of {len(policy)}; mean gaps: {gaps}"


def time_inference(graph: Graph, device: str) -> str:
    inputs, _ = encode_positions(get_feature_set(graph), generate_positions(device), 0)

    def measure_evaluation_rate(module: GraphModule | None) -> float:
        backend = DeviceQueue(TorchDevice(graph, device, module))
        return len(inputs) * measure_rate(lambda: backend.evaluate_inputs(SIZE, inputs), 2 * STREAM_COUNT)

    plain = GraphModule(graph).requires_grad_(False).half()
    return (
        f"{measure_evaluation_rate(None):.0f} evaluations a second; {measure_evaluation_rate(plain):.0f} by plain torch"
    )


def time_search(graph: Graph, device: str) -> str:
    """The first search captures the CUDA graphs, and is not reported."""
    engine, game, results = Engine(storage.Network(graph), device=device), Game(*SIZE), []
    for _ in range(MIDDLE_GAME_MOVES):
        game.add(Move(game.side_to_move, SIZE.list_points()[engine.evaluate_position(game).policy[0, :-1].argmax()]))
    engine.analyse(game, visits=100)
    for seconds in (max(SEARCH_SECONDS), *SEARCH_SECONDS):
        engine.clear_cache()
        initial_count, visits = engine.evaluation_count, engine.analyse(game, seconds=seconds).visits
        evaluation_rate = (engine.evaluation_count - initial_count) / seconds
        results.append(
            f"{seconds:g} s search: {visits / seconds:.0f} visits and {evaluation_rate:.0f} evaluations a second"
        )
    return "; ".join(results[1:])


def time_training(teacher: Graph, device: str) -> str:
    """The `gpu` recipe's network, on a fixed batch that `teacher` labels."""
    recipe, positions = read_recipe("gpu"), generate_positions(device)
    shape, examples = recipe.network, create_labelled_examples(positions, Evaluator(teacher, device).predict(positions))
    student = architectures.build_residual(np.random.default_rng(0), shape.depth, shape.channels, shape.head_channels)
    learner, reference = (Learner(student, recipe.distil, name, count_usable_cores()) for name in (device, "cpu"))
    errors = []
    for part in np.split(examples[: 2 * GRADIENT_EXAMPLES], 2):  # the first is captured, and the second replayed
        actual, expected = (
            model.compute_gradient(part, len(part), torch.ones(()))[1].cpu() for model in (learner, reference)
        )
        errors.append(((actual - expected).norm() / expected.norm()).item())
    batch = take_records(examples, np.arange(recipe.distil.batch) % len(examples))
    initial_loss = learner.step(batch, 0.1)["policy"].item()
    rate = len(batch) * measure_rate(lambda: learner.step(batch, 0.1))
    final_loss = learner.step(batch, 0.1)["policy"].item()
    return f"gradient error {max(errors):.1%}; {rate:.0f} samples/s; loss {initial_loss:.2f} to {final_loss:.2f}"


BENCHMARKS = {"outputs": check_outputs, "inference": time_inference, "search": time_search, "training": time_training}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", type=Path, default=[storage.DEFAULT])
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    for path in options.networks:
        graph = storage.load(path).graph
        for name in options.only:
            print(f"{path.name} {name}: {BENCHMARKS[name](graph, options.device)}", flush=True)


if __name__ == "__main__":
    main()
