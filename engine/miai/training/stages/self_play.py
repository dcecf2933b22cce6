"""The `selfplay` stage: train on the network's own search, and promote a candidate only if it wins a gating match."""

from functools import partial

import numpy as np

from miai.go.coordinates import BLACK, WHITE, BoardSize
from miai.jit import Array, concatenate_records
from miai.network import storage
from miai.network.evaluator import Evaluator
from miai.network.graph import Graph
from miai.search.settings import Settings
from miai.training.data.examples import set_results
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.games.gumbel import GumbelSearch
from miai.training.games.policy_games import create_empty_positions, score_positions
from miai.training.games.search_games import DECIDED_VALUE, measure_search_win_rate, play_searched_moves
from miai.training.learning.trainer import Trainer
from miai.training.recipe import SelfPlay
from miai.training.run import Run

DECIDED_KEEP_PROBABILITY = 0.25  # that a decided position becomes an example
SEARCH_VALUE_WEIGHT = 0.5  # in the outcome target; the game's result, unbiased but noisier, has the rest
MIN_PROMOTION_WIN_RATE = 0.55


def generate_examples(
    player: Evaluator,
    search_settings: Settings,
    settings: SelfPlay,
    size: BoardSize,
    game_count: int,
    rng: np.random.Generator,
) -> Array:
    positions, visit_limits = create_empty_positions(size, game_count), (settings.visits, settings.fast_visits)
    players = dict.fromkeys((BLACK, WHITE), player)
    search = GumbelSearch(search_settings, game_count, max(visit_limits), rng)
    turns = list(play_searched_moves(positions, players, search, visit_limits, np.inf))
    margins, owners = score_positions(positions)
    parts = []
    for games, colours, examples in turns:
        search_values = examples["outcome"].copy()
        set_results(examples, colours, np.sign(margins[games]), margins[games], owners[games])
        examples["outcome"] += SEARCH_VALUE_WEIGHT * (search_values - examples["outcome"])
        is_kept = (abs(search_values) < DECIDED_VALUE) | (rng.random(len(games)) < DECIDED_KEEP_PROBABILITY)
        parts.append(examples[is_kept])
    return concatenate_records(parts)


def train(run: Run, initial_graph: Graph) -> Graph:
    settings, search_settings = run.recipe.selfplay, Settings(**run.recipe.search)
    trainer = Trainer(run, "selfplay", initial_graph, settings)
    counts, rng = trainer.counts, trainer.rng
    buffer = ReplayBuffer(run.get_temporary_path("selfplay", "examples"), settings.window, counts["examples"])
    best_path = run.get_temporary_path("selfplay", "best")
    best = run.create_evaluator(storage.load(best_path).graph if best_path.exists() else initial_graph)
    gate_win_rate = 0.0

    def get_metrics() -> dict[str, float]:
        return {name: counts[name] for name in ("generations", "promotions")} | {"wins against best": gate_win_rate}

    for _ in trainer.iterate_until_done(get_metrics):
        size = run.sample_board_size(rng)
        generate = partial(generate_examples, best, search_settings, settings, size)
        examples = concatenate_records(run.workers.split_work(generate, settings.games, rng))
        buffer.add(examples)
        with trainer.prefetch_batches(partial(buffer.sample, settings.batch, size)) as batches:
            for _ in range(int(settings.reuse * len(examples) / settings.batch) + 1):
                trainer.step(next(batches))
        candidate = run.create_evaluator(trainer.get_graph())
        play_gate = partial(measure_search_win_rate, candidate, best, search_settings, settings.fast_visits, size)
        gate_win_rate = float(np.mean(run.workers.split_work(play_gate, settings.gate_games, rng)))
        if gate_win_rate >= MIN_PROMOTION_WIN_RATE:
            best, counts["promotions"] = candidate, counts["promotions"] + 1
            storage.save(storage.Network(best.graph), best_path)
        counts["examples"], counts["generations"] = buffer.count, counts["generations"] + 1
    return best.graph
