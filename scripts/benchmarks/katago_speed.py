"""Measure the visits per second of miai and KataGo on the same network, alternately, through GTP."""

import argparse
import re
import time
from contextlib import ExitStack

import numpy as np

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.go.game import Game
from miai.hardware import count_usable_cores
from miai.play.precompile import ensure_kernels_compiled

ARCHIVES = {19: ("human19", "pro"), 13: ("thirteen", ""), 9: ("nine", "goquest")}
GAME_FRACTIONS = (0.1, 0.45, 0.8)  # an opening, a middle game and an endgame
REPORTS_PER_SEARCH = 4
WARM_UP_SECONDS, TIMEOUT_SECONDS = 0.2, 60


def load_positions(side: int) -> list[Game]:
    games = (record.game() for record in peers.read_records(*ARCHIVES[side]))
    long_games = (game for game in games if len(game.moves) > 0.65 * side * side)
    return [
        game.after(int(fraction * len(game.moves))) for fraction, game in zip(GAME_FRACTIONS, long_games, strict=False)
    ]


def measure_search(engine: GtpClient, game: Game, seconds: float) -> tuple[int, float]:
    """Return the root's visits in the last report of a search from empty caches, and the seconds until that report."""
    send_game(engine, game)
    engine.send_command("clear_cache")
    start_time = time.monotonic()
    engine.send(f"kata-analyze {seconds * 100 / REPORTS_PER_SEARCH:.0f} rootInfo true")
    while True:
        report = re.search(r"rootInfo visits (\d+)", engine.read_line(start_time + 10 * seconds + TIMEOUT_SECONDS))
        if report and (elapsed_seconds := time.monotonic() - start_time) > 0.9 * seconds:
            break
    engine.send("name")  # any command ends the analysis
    while engine.read_line(time.monotonic() + TIMEOUT_SECONDS):
        pass
    engine.receive()
    return int(report[1]), elapsed_seconds


def measure_rates(engines: dict[str, GtpClient], games: list[Game], seconds: float) -> dict[str, float]:
    for engine in engines.values():
        measure_search(engine, games[0], WARM_UP_SECONDS)
    searches = [[measure_search(engine, game, seconds) for engine in engines.values()] for game in games]
    visits, elapsed_seconds = np.sum(searches, 0).T
    return dict(zip(engines, visits / elapsed_seconds, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=peers.NETWORKS)
    parser.add_argument("--sizes", type=int, nargs="+", choices=ARCHIVES, default=[19])
    parser.add_argument("--seconds", type=float, default=3)
    thread_counts = [count_usable_cores() * factor for factor in (1, 2, 4)]
    parser.add_argument("--katago-threads", type=int, nargs="*", default=thread_counts, help="none: measure miai alone")
    options = parser.parse_args()
    ensure_kernels_compiled()
    commands = {"miai": peers.get_miai_command(options.network)}
    commands |= {
        f"KataGo, {count} threads": peers.get_katago_command(options.network, count) for count in options.katago_threads
    }
    with ExitStack() as stack:
        engines = {name: stack.enter_context(GtpClient(command)) for name, command in commands.items()}
        for side in options.sizes:
            rates = measure_rates(engines, load_positions(side), options.seconds)
            summary = "; ".join(f"{name}: {rate:.1f}" for name, rate in rates.items())
            miai_rate, *katago_rates = rates.values()
            ratio = f"; ratio {miai_rate / max(katago_rates):.2f}" if katago_rates else ""
            print(f"{options.network} {side}x{side}: {summary}{ratio}", flush=True)


if __name__ == "__main__":
    main()
