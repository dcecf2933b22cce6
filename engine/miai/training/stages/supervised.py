"""The `sl` stage: train on the moves and results of recorded games."""

from collections.abc import Callable

import numpy as np

from miai.go.coordinates import BoardSize, get_index
from miai.jit import Array, kernel
from miai.network import architectures
from miai.network.evaluator import get_board_size
from miai.network.graph import Graph
from miai.rollout.policy import Tables
from miai.rollout.simulation import accumulate_ownership
from miai.rollout.state import Playout, seed_playout
from miai.training.data.examples import apply_random_symmetry, create_examples, set_results
from miai.training.learning.trainer import Trainer
from miai.training.run import Run

POSITIONS_PER_GAME = 2  # they share one ownership rollout, which costs more than encoding a position
TEST_EXAMPLE_COUNT = 1000


def create_initial_graph(run: Run, for_value: bool = False) -> Graph:
    shape, rng = run.recipe.network, run.create_rng("weights", for_value)
    if shape.kind == "residual":
        return architectures.build_residual(rng, shape.depth, shape.channels, shape.head_channels)
    build = architectures.build_paper_value if for_value else architectures.build_paper_policy
    return build(rng, run.sizes[0].width, shape.depth, shape.channels)


@kernel
def sample_ownership(positions: Array, playout: Playout, tables: Tables, owners: Array) -> None:
    """One rollout per position: a noisy but unbiased target, which differs each time that a game is sampled."""
    for i in range(len(positions)):
        accumulate_ownership(playout, tables, positions[i], 1, owners[i])


def create_move_examples(positions: Array, points: Array) -> Array:
    """Examples with a one-hot policy target at each of `points`."""
    examples, size = create_examples(positions), get_board_size(positions["board"])
    indices = [get_index(point, *size, 0) for point in points.tolist()]
    examples["policy"][range(len(points)), indices] = 1
    examples["policy"] *= examples["allowed"]
    return examples


def sample_recorded_examples(
    run: Run, rng: np.random.Generator, count: int, size: BoardSize, held_out: bool = False
) -> Array:
    dataset, playout, rows = run.dataset, Playout.new(), np.arange(count) // POSITIONS_PER_GAME
    games, _ = dataset.sample_turns(rng, rows[-1] + 1, size, held_out)
    headers, owners = dataset.headers[games[rows]], np.zeros((len(games), size.area))
    positions, points = dataset.get_positions(games[rows], rng.integers(headers["length"]))
    final_positions, _ = dataset.get_positions(games, dataset.headers["length"][games])
    seed_playout(playout, rng)
    sample_ownership(final_positions, playout, run.fast_policies.tables, owners)

    examples = create_move_examples(positions, points)
    if run.recipe.network.kind == "paper":  # it has no pass output
        examples["policy"][:, size.area] = 0
    set_results(examples, positions["side_to_move"], headers["outcome"], headers["margin"], owners[rows])
    return apply_random_symmetry(examples, rng)


def get_recorded_sizes(run: Run) -> list[BoardSize]:
    """The recipe's sizes for which the dataset has games."""
    return [size for size in run.sizes if len(run.dataset.select_games(size)[0])]


def create_test_sets(run: Run) -> dict[BoardSize, Array]:
    return {
        size: sample_recorded_examples(run, run.create_rng("test"), TEST_EXAMPLE_COUNT, size, held_out=True)
        for size in get_recorded_sizes(run)
    }


def train(run: Run, graph: Graph) -> Graph:
    trainer = Trainer(run, "sl", graph, run.recipe.sl)
    return train_on_samples(trainer, sample_recorded_examples, create_test_sets(run), run.threads)


def train_on_samples(
    trainer: Trainer,
    sample_examples: Callable[[Run, np.random.Generator, int, BoardSize], Array],
    test_sets: dict[BoardSize, Array],
    loader_threads: int,
) -> Graph:
    """Train on a fresh batch from `sample_examples` at every step, until the budget is consumed."""

    def create_batch(rng: np.random.Generator) -> Array:
        size = trainer.run.sample_board_size(rng)
        return sample_examples(trainer.run, rng, trainer.get_batch_size(size), size)

    with trainer.prefetch_batches(create_batch, loader_threads) as batches:
        for _ in trainer.iterate_until_done(lambda: trainer.evaluate(test_sets)):
            trainer.step(next(batches))
    return trainer.get_graph()
