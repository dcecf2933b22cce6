"""The time to analyse every turn of one game through `analyzeTurns`, in miai and in KataGo."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import peers
from miai.go.coordinates import COLOUR_LETTERS
from miai.hardware import count_usable_cores


def create_query(move_count: int, visits: int) -> dict[str, Any]:
    games = (record.game() for record in peers.read_records("ranks19", "1d"))
    game = next(game for game in games if len(game.moves) >= move_count)
    moves = [[COLOUR_LETTERS[colour], game.size.to_vertex(point)] for colour, point in game.moves[:move_count]]
    query = {"id": "game", "boardXSize": 19, "boardYSize": 19, "rules": "chinese", "moves": moves, "maxVisits": visits}
    return query | {"analyzeTurns": list(range(move_count + 1))}


def measure_seconds(command: list[str], query: dict[str, Any]) -> float:
    """Exclude start-up, by timing from the reply to a first, small query."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        warm_up_query: dict[str, Any] = query | {"analyzeTurns": [0], "maxVisits": 2}
        for request in (warm_up_query, query):
            start_time = time.monotonic()
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            for _ in request["analyzeTurns"]:
                assert "rootInfo" in json.loads(process.stdout.readline())
        return time.monotonic() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", default="b10c128")
    parser.add_argument("--moves", type=int, default=250)
    parser.add_argument("--visits", type=int, default=25)
    options = parser.parse_args()
    query, core_count = create_query(options.moves, options.visits), count_usable_cores()
    with tempfile.TemporaryDirectory() as directory:
        config = Path(directory, "analysis.cfg")
        config.write_text(
            f"numAnalysisThreads = {4 * core_count}\nnumSearchThreads = 1\nnumEigenThreadsPerModel = {core_count}\n"
            "nnMaxBatchSize = 8\nnnCacheSizePowerOfTwo = 16\nnnMutexPoolSizePowerOfTwo = 10\n"
        )
        arguments = ["analysis", "-model", str(peers.find_katago_network(options.network)), "-config", str(config)]
        for name, executable in (("miai", peers.MIAI), ("KataGo", [str(peers.KATAGO)])):
            print(f"{name}: {measure_seconds([*executable, *arguments], query):.1f} s", flush=True)


if __name__ == "__main__":
    main()
