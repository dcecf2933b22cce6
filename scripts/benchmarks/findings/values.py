"""Findings about the value network. Errors are mean squares, on outcomes of -1 and 1: a constant 0 scores 1."""

from functools import cache, partial

import numpy as np

from benchmarks.findings.common import SIZE, create_laptop_run
from benchmarks.move_prediction import sample_held_out_positions
from miai.go.coordinates import BLACK
from miai.go.position import Position, get_area_komi
from miai.jit import Array, concatenate_records
from miai.network.graph import Graph
from miai.rollout.simulation import finish_playout
from miai.rollout.state import Playout, seed_playout, start_playout
from miai.training.data.examples import apply_random_symmetry
from miai.training.learning.learner import Learner
from miai.training.run import Run
from miai.training.stages.value import generate_value_examples

EXAMPLE_COUNT, STEP_COUNT = 6000, 500  # for each network of a comparison
TEST_EXAMPLE_COUNT, HUMAN_POSITION_COUNT = 1500, 3000
MAX_POSITIONS_PER_GAME = 1000
GAMES_PER_ROUND = 100
ROLLOUT_COUNT = 100


def generate_examples(
    run: Run, final_stage: str, positions_per_game: int, count: int, rng: np.random.Generator
) -> Array:
    first, second = (run.create_evaluator(run.load_graph(stage)) for stage in ("sl", final_stage))
    play, parts = partial(generate_value_examples, first, second, SIZE, positions_per_game), list[Array]()
    while sum(map(len, parts)) < count:
        parts += run.workers.split_work(play, GAMES_PER_ROUND, rng)
    examples = concatenate_records(parts)[:count]
    examples["policy"] = 0
    return examples


@cache
def train_value_network(final_stage: str, positions_per_game: int) -> tuple[Graph, float, float]:
    """A value network, with its error on its training examples and on held-out ones."""
    run, rng = create_laptop_run("laptop"), np.random.default_rng(0)
    training, held_out = (
        generate_examples(run, final_stage, positions_per_game, count, rng)
        for count in (EXAMPLE_COUNT, TEST_EXAMPLE_COUNT)
    )
    learner = Learner(run.load_graph("sl"), run.recipe.value, run.device, run.threads)
    for step in range(STEP_COUNT):
        learner.step(
            apply_random_symmetry(training.take(rng.choice(EXAMPLE_COUNT, run.recipe.value.batch)), rng),
            1 - step / STEP_COUNT,
        )
    return learner.module.to_graph(), learner.test(training)["value error"], learner.test(held_out)["value error"]


def sample_human_positions(run: Run) -> tuple[Array, Array]:
    """The positions, and the outcome for the side to move."""
    positions, _, headers = sample_held_out_positions(run.dataset, SIZE, HUMAN_POSITION_COUNT)
    known = np.flatnonzero(np.isfinite(headers["outcome"]))
    return positions.take(known), (headers["outcome"] * np.where(positions["side_to_move"] == BLACK, 1, -1))[known]


def measure_human_error(run: Run, graph: Graph) -> float:
    positions, outcomes = sample_human_positions(run)
    values = run.create_evaluator(graph).predict(positions).values
    return float(np.mean((values["win"] - values["loss"] - outcomes) ** 2))


def measure_overfitting(run: Run) -> str:
    (_, *single), (_, *whole) = train_value_network("rl", 1), train_value_network("rl", MAX_POSITIONS_PER_GAME)
    return "Training/held-out error {:.2f}/{:.2f}, against {:.2f}/{:.2f}".format(*single, *whole)


def compare_with_rollouts(run: Run) -> str:
    (positions, outcomes), playout, tables = sample_human_positions(run), Playout.new(), run.fast_policies.tables
    seed_playout(playout, np.random.default_rng(0))

    def roll_out(position: Position) -> float:
        start_playout(playout, tables.weights_3x3, position)
        return float(np.sign(finish_playout(playout, tables) - get_area_komi(position)))

    means = np.array([np.mean([roll_out(position) for _ in range(ROLLOUT_COUNT)]) for position in positions])
    error = np.mean((means * np.where(positions["side_to_move"] == BLACK, 1, -1) - outcomes) ** 2)
    network_error = measure_human_error(run, run.load_graph("value"))
    return f"Error {network_error:.3f}, against {error:.3f}, on {len(positions):,} positions"


def compare_game_sources(run: Run) -> str:
    from_rl, from_sl = (
        measure_human_error(run, train_value_network(final_stage, 1)[0]) for final_stage in ("rl", "sl")
    )
    return f"Error {from_rl:.3f}, against {from_sl:.3f}, on the same positions"
