"""The run, board size and match helpers that the experiments share."""

import shlex
from pathlib import Path

from benchmarks import peers
from miai.arena.ratings import compute_win_rate_interval
from miai.arena.referee import Conditions
from miai.arena.tournament import Tournament
from miai.go.coordinates import BoardSize
from miai.training.recipe import read_recipe
from miai.training.run import Run

OUTPUT_DIRECTORY = peers.ROOT / "runs" / "findings"
SIZE = BoardSize(9, 9)
THREAD_COUNT, PARALLEL_GAMES = 2, 4


def create_laptop_run(name: str) -> Run:
    return Run(
        OUTPUT_DIRECTORY / name, read_recipe("laptop"), [OUTPUT_DIRECTORY / "human-9x9.zip"], threads=THREAD_COUNT
    )


def create_engine_command(network: Path, *options: str) -> list[str]:
    return peers.get_miai_command(None, "--model", str(network), "--threads", "1", *options)


def play_match(name: str, first: list[str], second: list[str], games: int) -> float:
    """Returns the number of games that `first` won."""
    engines, conditions = {"first": shlex.join(first), "second": shlex.join(second)}, Conditions(9, always_referee=True)
    referee = shlex.join(peers.get_katago_command("b6c96", maxVisits=50))
    tournament = Tournament(
        OUTPUT_DIRECTORY / "matches" / name, engines, conditions, games, parallel=PARALLEL_GAMES, referee=referee
    )
    tournament.run()
    return float(tournament.win_counts[0, 1])


def format_wins(win_count: float, game_count: int) -> str:
    low, high = compute_win_rate_interval(win_count, game_count)
    return f"{win_count:g} of {game_count:,} ({100 * low:.0f}-{high:.0%})"
