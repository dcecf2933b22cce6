"""The `rl` stage: REINFORCE from the SL weights, against a growing pool of earlier versions of the policy."""

from functools import partial
from pathlib import Path

import numpy as np

from miai.go.coordinates import BLACK, WHITE, BoardSize, get_sign
from miai.jit import Array, concatenate_records
from miai.network import storage
from miai.network.evaluator import Evaluator
from miai.network.graph import Graph
from miai.training.data.examples import create_examples_from_inputs
from miai.training.games.policy_games import create_empty_positions, measure_policy_win_rate, play_out, score_positions
from miai.training.learning.trainer import Trainer
from miai.training.run import Run


def generate_examples(
    player: Evaluator, opponent: Evaluator, size: BoardSize, game_count: int, rng: np.random.Generator
) -> Array:
    """The moves of `player`, each weighted by its advantage: the game's reward less the mean reward in that colour."""
    parts = []
    for colour, black, white in ((BLACK, player, opponent), (WHITE, opponent, player)):
        positions = create_empty_positions(size, max(game_count // 2, 2))
        turns = [sampled for sampled in play_out(positions, black, white, rng) if sampled.colours[0] == colour]
        rewards = get_sign(colour) * np.sign(score_positions(positions).margins)
        for sampled in turns:
            examples = create_examples_from_inputs(size, sampled.inputs, sampled.allowed)
            examples["policy"][range(len(examples)), sampled.indices] = rewards[sampled.games] - rewards.mean()
            parts.append(examples)
    return concatenate_records(parts)


def train(run: Run) -> Graph:
    settings, sl_graph = run.recipe.rl, run.load_graph("sl")
    trainer, sl_player = Trainer(run, "rl", sl_graph, settings), run.create_evaluator(sl_graph)
    counts, rng = trainer.counts, trainer.rng

    def get_pool_path(index: int) -> Path:
        return run.get_temporary_path("rl", f"pool-{index}")

    def evaluate() -> dict[str, float]:
        player, game_count = run.create_evaluator(trainer.get_graph()), max(settings.games, 2)
        return {"wins against SL": measure_policy_win_rate(player, sl_player, run.sizes[0], game_count, rng)}

    for _ in trainer.iterate_until_done(evaluate):
        size, pool_index = run.sample_board_size(rng), int(rng.integers(counts["pool"] + 1))
        opponent = run.create_evaluator(storage.load(get_pool_path(pool_index)).graph) if pool_index else sl_player
        generate = partial(generate_examples, run.create_evaluator(trainer.get_graph()), opponent, size)
        examples = concatenate_records(run.workers.split_work(generate, settings.games, rng))
        # No symmetry augmentation: REINFORCE is on-policy, and the network is not exactly equivariant.
        for rows in np.array_split(rng.permutation(len(examples)), max(len(examples) // settings.batch, 1)):
            trainer.step(examples.take(rows))
        counts["iterations"] += 1
        if settings.pool_every and counts["iterations"] % settings.pool_every == 0:
            counts["pool"] += 1
            storage.save(storage.Network(trainer.get_graph()), get_pool_path(counts["pool"]))
    return trainer.get_graph()
