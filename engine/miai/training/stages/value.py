"""The `value` stage: train on one position per policy game, so that the network cannot memorise whole games."""

from functools import partial

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array, concatenate_records
from miai.network.evaluator import Evaluator
from miai.network.graph import Graph
from miai.training.data.examples import create_examples, create_examples_from_inputs, set_results
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.games.policy_games import (
    create_empty_positions,
    is_unfinished,
    play_out,
    play_policy_move,
    score_positions,
)
from miai.training.learning.trainer import Trainer
from miai.training.run import Run
from miai.training.stages.supervised import create_initial_graph

MAX_RANDOM_TURN_PER_POINT = 450 / 361  # the paper's limit on 19x19
HELD_OUT_INTERVAL = 10  # rounds of games
HELD_OUT_CAPACITY = 2000  # examples


def generate_value_examples(
    sl_player: Evaluator,
    final_player: Evaluator,
    size: BoardSize,
    positions_per_game: int,
    game_count: int,
    rng: np.random.Generator,
) -> Array:
    """Each game has moves of `sl_player`, one uniformly random move, and moves of `final_player` to the end.

    The example is the position after the random move. Further examples are the positions that follow.
    """
    positions = create_empty_positions(size, game_count)
    random_turns = rng.integers(int(MAX_RANDOM_TURN_PER_POINT * size.area), size=game_count)
    while len(games := np.flatnonzero(is_unfinished(positions) & (positions["turn"] < random_turns))):
        play_policy_move(positions, games, sl_player, rng)
    if len(games := np.flatnonzero(is_unfinished(positions))):
        play_policy_move(positions, games, sl_player, rng, uniform=True)
    examples, games, colours = create_examples(positions), np.arange(game_count), positions["side_to_move"].copy()
    examples["policy"][:, : size.area + 1] = sl_player.predict(positions).policy  # preserves a shared trunk's priors
    for batch_index, sampled in enumerate(play_out(positions, final_player, final_player, rng)):
        is_kept = np.bincount(games)[sampled.games] < positions_per_game
        if batch_index > 1 and is_kept.any():  # the first two batches, one per colour, hold the first examples
            further = create_examples_from_inputs(size, sampled.inputs[is_kept], sampled.allowed[is_kept])
            examples = concatenate_records([examples, further])
            games, colours = np.append(games, sampled.games[is_kept]), np.append(colours, sampled.colours[is_kept])
    margins, owners = score_positions(positions)
    set_results(examples, colours, np.sign(margins[games]), margins[games], owners[games])
    return examples


def train(run: Run) -> Graph:
    """Generate games for `playing_share` of the budget, then train for the rest."""
    settings, architecture, sl_graph = run.recipe.value, run.recipe.network, run.load_graph("sl")
    players = run.create_evaluator(sl_graph), run.create_evaluator(run.load_graph(settings.player))
    graph = create_initial_graph(run, for_value=True) if architecture.kind == "paper" else sl_graph
    trainer = Trainer(run, "value", graph, settings)
    counts, budget = trainer.counts, trainer.budget
    buffers = {
        name: ReplayBuffer(run.get_temporary_path("value", name), capacity, counts[name])
        for name, capacity in (("training", settings.window), ("held-out", HELD_OUT_CAPACITY))
    }
    training, held_out = buffers.values()
    generators = {
        size: partial(generate_value_examples, *players, size, settings.positions_a_game) for size in run.sizes
    }

    def play_round(buffer_name: str, size: BoardSize) -> None:
        buffers[buffer_name].add(
            concatenate_records(run.workers.split_work(generators[size], settings.games, trainer.rng))
        )
        counts[buffer_name], counts["rounds"] = buffers[buffer_name].count, counts["rounds"] + 1

    def evaluate() -> dict[str, float]:
        test_sets = {size: held_out.read(slots) for size in run.sizes if len(slots := held_out.find_slots(size))}
        return {"examples": len(training)} | trainer.evaluate(test_sets)

    def create_batch(rng: np.random.Generator) -> Array:
        size = run.sample_board_size(rng)
        while not len(training.find_slots(size)):  # a small window may hold no example of this size
            size = run.sample_board_size(rng)
        examples = training.sample(trainer.get_batch_size(size), size, rng)
        examples["policy"] *= architecture.shares_trunk
        return examples

    if not counts["steps"]:  # a restored checkpoint may be from a longer budget
        budget.elapsed_seconds = min(budget.elapsed_seconds, settings.playing_share * budget.total_seconds)
    for _ in trainer.iterate_until_done(lambda: {"examples": len(training)}, settings.playing_share):
        is_held_out = counts["rounds"] % HELD_OUT_INTERVAL == 1 and len(held_out) < HELD_OUT_CAPACITY
        play_round("held-out" if is_held_out else "training", run.sample_board_size(trainer.rng))
    for size in run.sizes:
        if not len(training.find_slots(size)):
            play_round("training", size)
    with trainer.prefetch_batches(create_batch) as batches:
        for _ in trainer.iterate_until_done(evaluate):
            trainer.step(next(batches), 1 - settings.playing_share)
    return trainer.get_graph()
