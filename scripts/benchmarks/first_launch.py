"""The time from a launch with an empty kernel cache to the first searched move, and the slowest reply before it."""

import argparse
import os
import re
import tempfile
import time

from benchmarks import peers
from miai.arena.gtp_client import GtpClient

SECONDS_BETWEEN_MOVES = 0.5


def measure_first_launch() -> str:
    reply_seconds: list[float] = []
    start_time, reply = time.monotonic(), ""
    with GtpClient([*peers.MIAI, "--visits", "50"]) as engine:
        while not re.search(r"visits [1-9]", reply):
            time.sleep(SECONDS_BETWEEN_MOVES if reply else 0)
            request_time = time.monotonic()
            reply = engine.send_command(f"lz-genmove_analyze {'bw'[len(reply_seconds) % 2]}")
            reply_seconds.append(time.monotonic() - request_time)
        total_seconds = time.monotonic() - start_time
    return (
        f"first move after {reply_seconds[0]:.1f} s, first searched move after {total_seconds:.1f} s; "
        f"the slowest of the {len(reply_seconds) - 1} later replies took {max(reply_seconds[1:]):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    for _ in range(parser.parse_args().runs):
        with tempfile.TemporaryDirectory() as directory:
            os.environ["MIAI_CACHE"] = directory
            print(measure_first_launch(), flush=True)


if __name__ == "__main__":
    main()
