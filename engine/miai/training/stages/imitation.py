"""The `imitate` stage: train the rank-conditioned policy that `--level` plays with."""

from dataclasses import replace

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import BLACK, BoardSize
from miai.jit import Array
from miai.network.evaluation import INPUT_COUNTS
from miai.network.features import planes
from miai.network.graph import GLOBALS, POLICY_OUTPUTS, Graph
from miai.training.data.dataset import UNRANKED
from miai.training.data.examples import apply_random_symmetry
from miai.training.learning.trainer import Trainer
from miai.training.run import Run
from miai.training.stages.supervised import create_move_examples, train_on_samples

TEST_EXAMPLE_COUNT = 3000
RANK_WEIGHT_SCALE = 0.2  # the standard deviation of the rank input's initial weights


def add_rank_input(graph: Graph, rng: np.random.Generator) -> Graph:
    """The graph's policy, with the rank of the side to move as an additional global input."""
    policy = graph.extract_subgraph(POLICY_OUTPUTS)
    ranked = Graph.with_inputs(planes.RANKED_NAME, *INPUT_COUNTS[planes.RANKED_NAME])
    for layer in policy.layers[GLOBALS + 1 :]:
        weights = layer.weights
        if layer.inputs == (GLOBALS,):
            rank_row = rng.normal(0, RANK_WEIGHT_SCALE, (1, 1, 1, layer.channels))
            weights = {"kernel": np.concatenate([weights["kernel"], rank_row], 2)}
        ranked.append_layer(layer.op, layer.inputs, weights, layer.attributes)
    return replace(ranked, outputs=policy.outputs)


def sample_ranked_examples(
    run: Run, rng: np.random.Generator, count: int, size: BoardSize, held_out: bool = False
) -> Array:
    """The policy target is zero where the player has no recorded rank."""
    games, turns = run.dataset.sample_turns(rng, count, size, held_out)
    positions, moves = run.dataset.get_positions(games, turns)
    examples = create_move_examples(positions, moves)
    ranks = run.dataset.ranks[games, (positions["side_to_move"] != BLACK).astype(int)]
    examples["inputs"]["globals"][:, planes.RANK] = ranks / planes.RANK_UNIT
    examples["policy"][ranks == UNRANKED] = 0
    return apply_random_symmetry(examples, rng)


def train(run: Run, graph: Graph) -> Graph:
    if (run.dataset.ranks == UNRANKED).all():
        raise InputError("the stage `imitate` needs --games that record the players' ranks")
    trainer = Trainer(run, "imitate", add_rank_input(graph, run.create_rng("rank")), run.recipe.imitate)
    test_sets = {
        size: sample_ranked_examples(run, run.create_rng("test"), TEST_EXAMPLE_COUNT, size, held_out=True)
        for size in run.sizes
    }
    return train_on_samples(trainer, sample_ranked_examples, test_sets, loader_threads=1)
