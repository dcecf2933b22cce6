"""Play games with mixed sizes, rules, handicaps and clocks, and report each crash, illegal move or loss on time."""

import argparse
import io
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import cast
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.peers import get_miai_command
from miai.arena.gtp_client import GtpClient, GtpCommandError
from miai.arena.referee import Conditions, play_game
from miai.go.coordinates import BLACK, WHITE, BoardSize
from miai.go.game import Game
from miai.go.handicap import get_max_fixed_handicap
from miai.go.rules import NAMED_RULES, Rules
from miai.go.sgf import to_sgf
from miai.play.engine import Engine
from miai.play.precompile import ensure_kernels_compiled
from miai.protocols.bot import Bot
from miai.protocols.gtp.registry import COMMANDS
from miai.protocols.gtp.server import handle_command
from miai.protocols.gtp.session import Session
from miai.protocols.gtp.transport import InputLine, Transport

LAG_SECONDS = 0.2
NORMAL_ENDINGS = ("resigned", "counted")
REAL_CLOCK_SIDES = (19, 9, 13, 19, 7)  # of each of four simultaneous series
LEVELS = ("full", "full", "full", "full", "20k", "3d")
UNNAMED_RULES_FRACTION = 0.3
SECONDS_PER_EVALUATION, SECONDS_PER_CLOCK_READ = 0.03, 0.005  # on the simulated clock


class SimulatedEngine:
    """A GTP session in this process, with a clock that advances on each evaluation and each read."""

    def __init__(self) -> None:
        self._engine, self._clock_read_count = Engine(threads=1, memory=10), 0
        self._session = Session(Transport(io.BytesIO(), io.BytesIO()), Bot(self._engine), Game())
        self._accepts_rules = True

    def read_clock(self) -> float:
        self._clock_read_count += 1
        return SECONDS_PER_CLOCK_READ * self._clock_read_count + SECONDS_PER_EVALUATION * self._engine.evaluation_count

    def sample_settings(self, rng: np.random.Generator) -> None:
        """Choose the next game's level, and whether the controller names the rules."""
        self.send_command(f"miai-param level {rng.choice(LEVELS)}")
        self._session.game.rules, self._accepts_rules = Rules(), rng.random() >= UNNAMED_RULES_FRACTION

    def supports_command(self, command: str) -> bool:
        return command in COMMANDS and (self._accepts_rules or command != "kata-set-rules")

    def send_command(self, line: str, timeout: float | None = None) -> str:
        reply = handle_command(self._session, InputLine(line, False, time.monotonic(), threading.Event()))
        if reply[0] == "?":
            raise GtpCommandError(reply)
        return reply[1:].strip()


def sample_conditions(rng: np.random.Generator, side: int) -> Conditions:
    clocks = (
        f"absolute {40 + side * side // 5}",
        "byoyomi 2 0.6 1",
        "canadian 2 5 10",
        "fischer 3 0.5",
        "fischer-capped 3 0.5 4 -1",
    )
    max_handicap = get_max_fixed_handicap(BoardSize(side, side))
    handicap = int(rng.integers(2, max_handicap + 1)) if max_handicap and rng.random() < 0.3 else 0
    rules, clock = str(rng.choice(list(NAMED_RULES))), str(rng.choice(clocks))
    return Conditions(side, 0.5 if handicap else 6.5, rules, handicap, clock, LAG_SECONDS)


def run_game(conditions: Conditions, black: GtpClient, white: GtpClient) -> str:
    game = conditions.create_game()
    result, reason, _ = play_game(game, {BLACK: black, WHITE: white}, conditions, lambda: black)
    ending = {"R": "resigned", "T": "LOST ON TIME", "F": "FORFEITED"}.get(
        result[-1], "counted" if game.is_over else "move limit"
    )
    if ending not in NORMAL_ENDINGS:
        print(ending, reason, conditions, to_sgf(game).decode(), flush=True)
    return ending


def run_on_simulated_clock(game_count: int, seed: int) -> Counter[str]:
    rng, engines, endings = np.random.default_rng(seed), (SimulatedEngine(), SimulatedEngine()), Counter[str]()
    with patch("time.monotonic", lambda: sum(engine.read_clock() for engine in engines)):
        for number in range(1, game_count + 1):
            for engine in engines:
                engine.sample_settings(rng)
            side = int(rng.choice([3, 5, 6, 7, 8, 9, 9, 9, 11, 13, 19]))
            endings[run_game(sample_conditions(rng, side), *(cast(GtpClient, engine) for engine in engines))] += 1
            if number % 50 == 0:
                print(f"after {number} games: {psutil.Process().memory_info().rss / 2**20:.0f} MB", flush=True)
    return endings


def run_on_real_clock() -> Counter[str]:
    def run_series(seed: int) -> list[str]:
        rng = np.random.default_rng(seed)
        endings: list[str] = []
        megabytes = []
        while len(endings) < len(REAL_CLOCK_SIDES):
            with GtpClient(get_miai_command()) as black, GtpClient(get_miai_command()) as white:
                for side in REAL_CLOCK_SIDES[len(endings) :]:
                    endings.append(run_game(sample_conditions(rng, side), black, white))
                    megabytes.append(psutil.Process(black.process.pid).memory_info().rss >> 20)
                    if endings[-1] not in NORMAL_ENDINGS:
                        break  # restarts the engines, since a late reply would be read in the next game
        print(f"MB after each game: {megabytes}; load averages: {psutil.getloadavg()}", flush=True)
        return endings

    with ThreadPoolExecutor(4) as pool:
        return Counter(ending for endings in pool.map(run_series, range(4)) for ending in endings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clock", choices=("simulated", "real"))
    parser.add_argument("--games", type=int, default=1000, help="on the simulated clock")
    parser.add_argument("--seed", type=int, default=0, help="on the simulated clock")
    options = parser.parse_args()
    ensure_kernels_compiled()
    print(dict(run_on_real_clock() if options.clock == "real" else run_on_simulated_clock(options.games, options.seed)))
