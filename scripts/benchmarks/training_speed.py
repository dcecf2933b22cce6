"""Time reading, encoding and training on two CPU cores, with the `default` recipe's network."""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks import peers
from benchmarks.gpu import measure_rate
from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.backends.pytorch.tensors import split_fields, to_rows
from miai.training import pipeline
from miai.training.learning.losses import compute_losses, sum_losses
from miai.training.learning.trainer import Trainer
from miai.training.recipe import Recipe
from miai.training.run import Run
from miai.training.stages import supervised

CORE_COUNT, BATCH_SIZE, SECONDS, SIZE = 2, 64, 4.0, BoardSize(19, 19)


def report_rates(run: Run) -> None:
    def sample_batch(rng: np.random.Generator) -> Array:
        return supervised.sample_recorded_examples(run, rng, BATCH_SIZE, SIZE)

    def step_with_plain_torch() -> None:
        torch.set_num_threads(CORE_COUNT)
        optimiser.zero_grad()
        metrics = compute_losses(module, split_fields(to_rows(batch), batch.dtype), SIZE)
        sum_losses(metrics, 1, torch.ones(())).backward()
        optimiser.step()

    graph, batch = supervised.create_initial_graph(run), sample_batch(np.random.default_rng(0))
    module, trainer = GraphModule(graph), Trainer(run, "sl", graph, run.recipe.sl)
    optimiser = torch.optim.SGD(module.parameters(), 1e-4)
    rates = {"encoding": measure_rate(lambda: sample_batch(np.random.default_rng()), CORE_COUNT, SECONDS)}
    with trainer.prefetch_batches(sample_batch, CORE_COUNT) as batches:
        rates["training, encoding included"] = measure_rate(lambda: trainer.step(next(batches)), 1, SECONDS)
    rates["a plain torch step"] = measure_rate(step_with_plain_torch, 1, SECONDS)
    for name, rate in rates.items():
        print(f"{name}: {rate * BATCH_SIZE:.0f} examples a second")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        run = Run(Path(directory), Recipe(), [peers.GAMES / "ranks19.tar.xz"], threads=CORE_COUNT)
        start_time = time.perf_counter()
        pipeline.collect_examples(run)
        rate = run.dataset.headers["length"].sum() / (time.perf_counter() - start_time)
        print(f"reading SGF: {rate:.0f} positions a second")
        report_rates(run)


if __name__ == "__main__":
    main()
