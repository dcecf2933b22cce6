"""`final_score` against the recorded result of every counted human game that ends in a pass."""

import argparse
import re
import time

from benchmarks import peers
from miai.arena.gtp_client import EngineFailure, GtpClient
from miai.arena.referee import send_game
from miai.go.game import Game
from miai.go.sgf import GameRecord

TIMEOUT_SECONDS = 20  # per game; a timeout counts as a wrong result
HELD_OUT_PERIOD = 4  # the last game of each four is not used for tuning


def is_held_out(index: int) -> bool:
    return index % HELD_OUT_PERIOD == HELD_OUT_PERIOD - 1


def is_counted(data: bytes) -> bool:
    """Whether an SGF file states komi, rules and a margin, and ends in a pass."""
    return all(re.search(pattern, data) for pattern in (rb"RE\[[BW]\+\d", rb"KM\[", rb"RU\[", rb"[BW]\[\]\s*\)\s*$"))


def get_gnugo_command(game: Game) -> list[str]:
    return peers.get_gnugo_command("--japanese-rules" if game.rules.territory else "--chinese-rules")


def get_command(name: str, game: Game) -> list[str]:
    if name == "gnugo":
        return get_gnugo_command(game)
    return peers.get_katago_command(maxVisits=100) if name == "katago" else peers.get_miai_command(None, "--seed", "0")


def measure_engine(name: str, records: list[tuple[str, GameRecord]]) -> None:
    clients: dict[tuple[str, ...], GtpClient] = {}
    results, durations = [], []
    for index, (path, record) in enumerate(records):
        game, expected = record.game(), record.margin or 0
        if (command := tuple(get_command(name, game))) not in clients:
            clients[command] = GtpClient(list(command))
            clients[command].send_command("boardsize 5")
            clients[command].send_command("final_score")  # so that the timings exclude start-up
        try:
            send_game(clients[command], game)
            start_time = time.monotonic()
            score = clients[command].send_command("final_score", TIMEOUT_SECONDS)
        except EngineFailure as failure:
            clients.pop(command).close(0)
            print(f"{name}: {path}: {failure}")
            continue
        durations.append(time.monotonic() - start_time)
        margin = float(score[2:] or 0) * (1 if score[0] == "B" else -1)
        results.append((is_held_out(index), margin * expected > 0, abs(margin - expected) <= 1))
        if not all(results[-1][1:]):
            print(f"{name}: game {index}, {path}: {game.rules.name}, {margin:+g} instead of {expected:+g}", flush=True)
    for client in clients.values():
        client.close()
    for label, rows in (("all", results), ("held-out", [row for row in results if row[0]])):
        _, winner_count, margin_count = map(sum, zip(*rows, strict=True))
        print(f"{name}, {label} {len(rows)} games: the winner in {winner_count}, within a point in {margin_count}")
    print(f"{name}: {sum(durations) / len(durations):.2f} s per game, at most {max(durations):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="+", choices=("miai", "katago", "gnugo"))
    names = parser.parse_args().engines
    records = [(path, GameRecord.parse(data)) for path, data in peers.read_record_files("human19") if is_counted(data)]
    for name in names:
        measure_engine(name, records)


if __name__ == "__main__":
    main()
