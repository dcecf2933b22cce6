"""Findings about policies that play without search."""

import shutil
from dataclasses import replace

import numpy as np

from benchmarks import peers
from benchmarks.findings.common import (
    OUTPUT_DIRECTORY,
    SIZE,
    create_engine_command,
    create_laptop_run,
    format_wins,
    play_match,
)
from benchmarks.move_prediction import FAST_MOVE_COUNT, build_dataset, measure_network_accuracy
from miai.cli.bench import measure_evaluation_rate, measure_rollout_rate
from miai.go.coordinates import PASS, BoardSize
from miai.go.game import Game
from miai.network import storage
from miai.play.engine import Engine
from miai.rollout.simulation import choose_rollout_move
from miai.rollout.state import Playout, play_playout_move, seed_playout, start_playout
from miai.training import pipeline
from miai.training.data.dataset import GameDataset
from miai.training.games.policy_games import measure_policy_win_rate
from miai.training.run import Run
from miai.training.stages.fast_policy import measure_accuracy

SECONDS = 2
ROLLOUT_COUNT = 100
POLICY_GAMES, GNUGO_GAMES = 1000, 100


def measure_rollout_length(engine: Engine, game: Game) -> float:
    playout, tables, move_count = Playout.new(), engine.fast.tables, 0
    seed_playout(playout, engine.rng)
    for _ in range(ROLLOUT_COUNT):
        start_playout(playout, tables.weights_3x3, game.position)
        points = [-1, -1]
        while points[-2:] != [PASS, PASS] and len(points) < 3 * game.size.area:
            points.append(choose_rollout_move(playout, tables))
            play_playout_move(playout, tables.weights_3x3, points[-1])
        move_count += len(points) - 2
    return move_count / ROLLOUT_COUNT


def compare_fast_policy(run: Run) -> str:
    def describe_comparison(engine: Engine, dataset: GameDataset, size: BoardSize) -> str:
        game, fast_accuracy = (
            Game(*size),
            measure_accuracy(engine.fast, dataset, size, FAST_MOVE_COUNT)["rollout top-1"],
        )
        move_us = 1e6 / measure_rollout_rate(engine, game, SECONDS) / measure_rollout_length(engine, game)
        evaluation_us = 1e6 / measure_evaluation_rate(engine, game, SECONDS)
        network_accuracy = measure_network_accuracy(engine.evaluator.graph, dataset, size)
        return f"{fast_accuracy:.1%} in {move_us:.1f} µs, against {network_accuracy:.1%} in {evaluation_us:,.0f} µs"

    small = describe_comparison(Engine(run.get_output_path("sl"), threads=1), run.dataset, SIZE)
    large = describe_comparison(
        Engine(storage.DEFAULT, threads=1), build_dataset(OUTPUT_DIRECTORY / "professionals", "pro"), BoardSize(19, 19)
    )
    return f"{small}. The default network on 19x19: {large}"


def compare_rl_with_sl(run: Run) -> str:
    players = (run.create_evaluator(run.load_graph(stage)) for stage in ("rl", "sl"))
    win_rate = measure_policy_win_rate(next(players), next(players), SIZE, POLICY_GAMES, np.random.default_rng(0))
    return format_wins(round(win_rate * POLICY_GAMES), POLICY_GAMES)


def compare_opponent_pools(run: Run) -> str:
    single_opponent_run = create_laptop_run("one-opponent")
    single_opponent_run.recipe = replace(run.recipe, rl=replace(run.recipe.rl, pool_every=0))
    single_opponent_run.directory.mkdir(exist_ok=True)
    for stage in ("fast", "sl"):
        shutil.copy(run.get_output_path(stage), single_opponent_run.directory)
    pipeline.train(single_opponent_run, ["rl"])
    gnugo = peers.get_gnugo_command("--level", "1", "--chinese-rules")
    with_pool, with_one = (
        format_wins(
            play_match(
                variant.directory.name,
                create_engine_command(variant.get_output_path("rl"), "--visits", "1"),
                gnugo,
                GNUGO_GAMES,
            ),
            GNUGO_GAMES,
        )
        for variant in (run, single_opponent_run)
    )
    return f"Against GNU Go level 1: {with_pool} with a pool, {with_one} with one"
