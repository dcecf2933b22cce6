"""Matches between mock engines."""

import shlex
import sys

from benchmarks import peers
from miai.arena.tournament import Tournament

MOCK_ENGINE = peers.ROOT / "tests" / "arena" / "mock_engine.py"


def get_mock_command(behaviour):
    return shlex.join([sys.executable, "-X", "utf8", str(MOCK_ENGINE), behaviour])


def play_mock_match(directory, behaviour="pass", **options):
    """Play a mock engine with `behaviour` against one that passes."""
    engines = {"first": get_mock_command(behaviour), "second": get_mock_command("pass")}
    tournament = Tournament(directory, engines, **{"games": 4, "timeout": 30} | options)
    tournament.run()
    return tournament


def list_results(tournament):
    return [tournament.results[pairing].result for pairing in tournament.pairings if pairing in tournament.results]
