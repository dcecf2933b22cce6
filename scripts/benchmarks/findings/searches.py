"""Findings about the search."""

import math
from dataclasses import replace
from pathlib import Path

from benchmarks.findings.common import OUTPUT_DIRECTORY, create_engine_command, format_wins, play_match
from miai.arena.ratings import ELO_PER_LOGIT
from miai.network import storage
from miai.network.graph import VALUE_OUTPUTS
from miai.training.run import Run

GAME_COUNT = 200


def create_search_command(network: Path, *options: str) -> list[str]:
    return create_engine_command(network, "--seconds", "0.05", *options)


def compare_with_raw_policy(run: Run) -> str:
    raw_policy = create_engine_command(run.get_output_path("sl"), "--visits", "1", "--no-resign")
    return format_wins(
        play_match("bare-policy", create_search_command(run.get_output_path("assemble")), raw_policy, GAME_COUNT // 2),
        GAME_COUNT // 2,
    )


def compare_rollout_weights(run: Run) -> str:
    def play_pair(first: str, second: str) -> str:
        one, other = (
            create_search_command(run.get_output_path("assemble"), "--rollout-weight", weight)
            for weight in (first, second)
        )
        win_count = play_match(f"{first}-{second}", one, other, GAME_COUNT)
        return f"λ = {first} against {second}: {format_wins(win_count, GAME_COUNT)}"

    return "; ".join([play_pair("0.5", "0"), play_pair("0.5", "1"), play_pair("0", "1")])


def compare_priors(run: Run) -> str:
    network, path = storage.load(run.get_output_path("assemble")), OUTPUT_DIRECTORY / "rl-priors.safetensors"
    storage.save(replace(network, graph=run.load_graph("rl").merge_outputs(network.graph, VALUE_OUTPUTS)), path)
    return format_wins(
        play_match(
            "priors", create_search_command(run.get_output_path("assemble")), create_search_command(path), GAME_COUNT
        ),
        GAME_COUNT,
    )


def measure_self_play_gain(run: Run) -> str:
    win_count = play_match(
        "self-play",
        create_search_command(run.get_output_path("selfplay")),
        create_search_command(run.get_output_path("assemble")),
        GAME_COUNT,
    )
    elo = ELO_PER_LOGIT * math.log(win_count / (GAME_COUNT - win_count))
    return f"{format_wins(win_count, GAME_COUNT)}, or {elo:+.0f} Elo"
