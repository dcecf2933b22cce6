"""Measure the strength that a GPU's large batches cost: the same network and visits, queued or in small batches."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from benchmarks import peers
from benchmarks.stand_ins import SlowDevice
from miai.arena.openings import play_opening, sample_openings
from miai.go.coordinates import BLACK, RESIGN, WHITE, Move, get_sign
from miai.go.game import Game
from miai.network.backends.device_queue import DeviceQueue
from miai.play.engine import Engine
from miai.play.player import Player

CONCURRENT_GAMES = 6  # the stand-in device mostly sleeps


def play_game(game: Game, players: dict[int, Player]) -> float:
    """Return Black's outcome."""
    while not game.is_over:
        if (point := players[game.side_to_move].choose_move(game)) == RESIGN:
            return -get_sign(game.side_to_move)
        game.add(Move(game.side_to_move, point))
    return float(np.sign(players[BLACK].engine.judge(game).count.margin))


def create_queued_engine() -> tuple[Engine, SlowDevice]:
    device = SlowDevice(Engine(device="cpu").evaluator.backend)
    return Engine(threads=2, device=DeviceQueue(device)), device


def play_match(game_count: int, visits: int) -> None:
    batch_sizes: list[int] = []

    def play_pair(opening: str) -> float:
        engine, device = create_queued_engine()
        queued, direct, win_count = Player(engine, visits), Player(Engine(threads=1, device="cpu"), visits), 0.0
        for sign, players in ((1, {BLACK: queued, WHITE: direct}), (-1, {BLACK: direct, WHITE: queued})):
            game = play_opening(Game(9, komi=7), opening)
            win_count += (1 + sign * play_game(game, players)) / 2
            for player in players.values():
                player.engine.clear_cache()
        batch_sizes.extend(device.batch_sizes)
        return win_count

    with ThreadPoolExecutor(CONCURRENT_GAMES) as pool:
        win_count = sum(pool.map(play_pair, sample_openings(Game(9, komi=7), game_count // 2, 4, seed=1)))
    print(f"queued, in batches of {np.mean(batch_sizes):.0f} on average, won {win_count:g} of {game_count}")


def compare_choices(position_count: int, visits: int) -> None:
    """Games with full batches take too long, so this rates each side's move by the values of a third search."""
    (queued, device), direct = create_queued_engine(), Engine(threads=2, device="cpu")
    losses_by_name: dict[str, list[float]] = {"queued": [], "CPU": []}
    for index, record in enumerate(islice(peers.read_records("nine", "pro/"), position_count)):
        game, analyses = record.game(6 + index % 14), []
        for engine in (direct, queued, direct):
            engine.clear_cache()
            analyses.append(engine.analyse(game, visits=visits))
        win_rates = {candidate.point: candidate.win_rate for candidate in analyses[0].candidates}
        for losses, analysis in zip(losses_by_name.values(), analyses[1:], strict=True):
            losses.append(analyses[0].best.win_rate - win_rates.get(analysis.best.point, 0))
    for name, losses in losses_by_name.items():
        print(f"{name}: the same move in {losses.count(0)} of {position_count}; {np.mean(losses):.2%} of win rate lost")
    print(f"the queued batches had {np.mean(device.batch_sizes):.0f} positions on average")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("match", "choices"))
    parser.add_argument("count", type=int, help="of games or positions")
    parser.add_argument("visits", type=int)
    options = parser.parse_args()
    (play_match if options.measure == "match" else compare_choices)(options.count, options.visits)
