"""The matches of docs/performance.md. KataGo b10c128 scores every game that ends by passing."""

import argparse
import shlex
import subprocess
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from benchmarks import peers
from miai.network import storage

OUTPUT_DIRECTORY = peers.ROOT / "runs" / "matches"
GNUGO = peers.get_gnugo_command("--level", "10", "--chinese-rules")
PLAIN_SEARCH = (
    "exploration=1.5", "exploration_growth=0", "exploration_by_spread=0", "first_play_reduction=0",
    "static_score_weight=0", "dynamic_score_weight=0", "subtree_bias=0", "lower_bound_deviations=0",
    "transpositions=0", "root_symmetry=0", "value_weighting=0",
)  # fmt: skip


def create_single_core_command(network: str | None, *options: str) -> list[str]:
    return peers.get_miai_command(network, "--threads", "1", *options)


def save_scaled_network(scale: float) -> Path:
    """Save a copy of the default network with its rollout weights multiplied by `scale`."""
    network, path = storage.load(), OUTPUT_DIRECTORY / f"rollouts-times-{scale}.safetensors"
    assert network.fast is not None
    network.fast.rollout_weights = network.fast.rollout_weights * scale
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    storage.save(network, path)
    return path


class Match(NamedTuple):
    first: list[str]
    second: list[str]
    size: int
    games: int
    parallel: int = 2
    handicap: int = 0  # stones that `first` gives


def list_peer_matches() -> dict[str, Match]:
    default_engine = create_single_core_command(None, "--seconds", "0.5")
    matches = {
        "gnugo-19": Match(default_engine, GNUGO, 19, 20, parallel=4),
        "gnugo-9": Match(default_engine, GNUGO, 9, 20, parallel=4),
        "gnugo-4-stones": Match(default_engine, GNUGO, 19, 20, handicap=4),
        "gnugo-9-stones": Match(default_engine, GNUGO, 19, 20, parallel=1, handicap=9),
        "pachi": Match(create_single_core_command(None, "--seconds", "1"), peers.get_pachi_command(), 19, 20),
        "katago-9": Match(
            create_single_core_command("b6c96", "--seconds", "0.1"),
            peers.get_katago_command("b6c96", maxTime=0.1),
            9,
            200,
        ),
        "katago-19": Match(
            create_single_core_command("b6c96", "--seconds", "0.5"),
            peers.get_katago_command("b6c96", maxTime=0.5),
            19,
            20,
        ),
        "katago-b10c384": Match(
            create_single_core_command("b10c384", "--seconds", "1"),
            peers.get_katago_command("b10c384", maxTime=1),
            9,
            60,
        ),
        "katago-visits": Match(
            create_single_core_command("b6c96", "--visits", "100"),
            peers.get_katago_command("b6c96", maxVisits=100),
            9,
            200,
        ),
    }
    for network in ("b6c96", "b10c128"):
        matches[f"shipped-{network}"] = Match(
            peers.get_miai_command(None, "--threads", "2", "--seconds", "0.3"),
            peers.get_katago_command(network, threads=2, maxTime=0.3),
            19,
            40,
            parallel=1,
        )
    for size, visits in product((9, 19), (16, 64, 128, 512)):
        matches[f"katago-{visits}-visits-{size}"] = Match(
            default_engine, peers.get_katago_command("b6c96", maxVisits=visits), size, 40
        )
    return matches


def list_setting_matches() -> dict[str, Match]:
    def create_command(*settings: str) -> list[str]:
        return create_single_core_command(
            None, "--seconds", "0.04", *(word for setting in settings for word in ("--set", setting))
        )

    matches = {"later-methods": Match(create_command(), create_command(*PLAIN_SEARCH), 9, 200)}
    matches["int16"] = Match(create_command(), [*create_command(), "--precision", "float32"], 9, 200)
    baseline = "exploration=1"  # KataGo's value, which the shipped network overrides
    for setting in ("exploration=0.7", "exploration=1.4", "prior_temperature=0.8", "prior_temperature=1.25"):
        matches[setting.replace("=", "-")] = Match(create_command(baseline, setting), create_command(baseline), 9, 200)
    for scale in (0.7, 1.4):
        first = [*create_command("rollout_weight=0.25"), "--model", str(save_scaled_network(scale))]
        matches[f"fast-policy-{scale}"] = Match(first, create_command(), 9, 100)
    for network in (None, "b6c96"):
        for size, seconds, games in ((9, "0.04", 100), (19, "0.06", 20)):
            mixed, value = (
                create_single_core_command(network, "--seconds", seconds, "--rollout-weight", weight)
                for weight in ("0.25", "0")
            )
            matches[f"rollouts-{network or 'default'}-{size}"] = Match(mixed, value, size, games)
    return matches


def list_level_matches() -> dict[str, Match]:
    levels = {
        name: create_single_core_command(None, "--level", name) for name in ("5d", "1d", "5k", "10k", "15k", "20k")
    }
    matches = {
        "5k-gnugo10": Match(levels["5k"], GNUGO, 19, 10),
        "20k-gnugo1": Match(levels["20k"], peers.get_gnugo_command("--level", "1", "--chinese-rules"), 19, 40),
    }
    for strong, weak in pairwise(levels):
        matches[f"{strong}-{weak}"] = Match(levels[strong], levels[weak], 19, 40)
        matches[f"{strong}-{weak}-5-stones"] = Match(levels[strong], levels[weak], 19, 20, handicap=5)
    return matches


def main() -> None:
    matches, parser = (
        list_peer_matches() | list_setting_matches() | list_level_matches(),
        argparse.ArgumentParser(description=__doc__),
    )
    parser.add_argument("names", nargs="+", choices=matches)
    parser.add_argument("--games", type=int, help="overrides each match's game count")
    arguments = parser.parse_args()
    for name in arguments.names:
        first, second, size, games, parallel, handicap = matches[name]
        options = {"size": size, "games": arguments.games or games, "parallel": parallel, "handicap": handicap}
        options |= {"komi": 0.5 if handicap else 7 if size == 9 else 7.5, "out": OUTPUT_DIRECTORY / name}
        options |= {"referee": shlex.join(peers.get_katago_command("b10c128", maxVisits=50))}
        flags = [f"--{key}={value}" for key, value in options.items()] + ["--fixed-colours"] * bool(handicap)
        print(name, flush=True)
        subprocess.run(
            [*peers.MIAI, "match", shlex.join(first), shlex.join(second), "--always-referee", *flags], check=True
        )


if __name__ == "__main__":
    main()
