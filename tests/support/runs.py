"""Small training runs and their inputs."""

import json
from unittest.mock import patch

import numpy as np

from miai.go.sgf import to_sgf
from miai.network import architectures, storage
from miai.training import final_match, pipeline
from miai.training.learning.budget import StepBudget
from miai.training.recipe import to_recipe
from miai.training.run import Run
from support.boards import create_random_game

SMALL_RECIPE = {
    "sizes": {"5": 1},
    "network": {"depth": 1, "channels": 8},
    "examples": {"games": 16},
    "rl": {"games": 4},
    "value": {"games": 4, "window": 100},
}


def read_metrics(directory, stage):
    rows = map(json.loads, (directory / "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if row["stage"] == stage]


def create_step_budgets(**step_counts):
    """A `Run.create_budget` that gives each named stage a fixed number of iterations."""
    return lambda stage, seconds: StepBudget(seconds, step_counts[stage])


def train_small_run(directory, stages, recipe=None, step_count=4, **options):
    """Train a minimal network on 5x5 for `step_count` iterations per stage. `recipe` replaces top-level keys."""
    run = Run(directory, to_recipe(SMALL_RECIPE | (recipe or {})), **options)
    run.create_budget = lambda _, seconds: StepBudget(seconds, step_count)
    with patch.object(final_match, "MAX_GAME_COUNT", 4):
        pipeline.train(run, stages)
    return run


def write_random_games(path, seeds, side=5):
    path.write_bytes(b"".join(to_sgf(create_random_game(side, seed, 12), {"RE": "B+R"}) for seed in seeds))
    return path


def write_random_network(path, seed=0, depth=1):
    storage.save(storage.Network(architectures.build_residual(np.random.default_rng(seed), depth, 8)), path)
    return path
