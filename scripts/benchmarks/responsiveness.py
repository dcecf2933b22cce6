"""Measure start-up time, command latency during analysis, and memory use."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.peers import MIAI, get_miai_command
from miai.arena.gtp_client import GtpClient
from miai.play.precompile import ensure_kernels_compiled

INTERRUPTIONS = (
    "name",
    "protocol_version",
    "play b K10",
    "undo",
    "komi 6.5",
    "showboard",
    "clear_cache",
    "boardsize 19",
)


@contextmanager
def use_empty_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        os.environ["MIAI_CACHE"] = directory
        yield
        del os.environ["MIAI_CACHE"]


def time_launch(command: list[str], *lines: str) -> float:
    start_time = time.monotonic()
    with GtpClient(command) as engine:
        for line in lines:
            engine.send_command(line)
        return time.monotonic() - start_time


def get_resident_megabytes(engine: GtpClient) -> float:
    return float(psutil.Process(engine.process.pid).memory_info().rss / 2**20)


def measure_start_up() -> None:
    first = []
    for _ in range(5):
        with use_empty_cache():
            first.append(time_launch(MIAI, "name", "list_commands"))
    print(f"name and list_commands, first launch: at most {max(first):.2f} s")
    for network, visits in ((None, "50"), ("b10c128", "1")):
        times = [time_launch(get_miai_command(network, "--visits", visits), "genmove b") for _ in range(6)][1:]
        print(f"first move at {visits} visits, {network or 'default network'}: at most {max(times):.2f} s")


def interrupt_analysis(engine: GtpClient, seconds: float, line: str) -> float:
    engine.send("kata-analyze 10 ownership true")
    end_time = time.monotonic() + seconds
    engine.read_line(end_time + 60)
    while time.monotonic() + 0.12 < end_time:
        engine.read_line(end_time + 60)
    time.sleep(max(end_time - time.monotonic(), 0))
    start_time = time.monotonic()
    engine.send(line)
    while engine.read_line(start_time + 60):
        pass
    engine.receive()
    return time.monotonic() - start_time


def measure_latency() -> None:
    rng = np.random.default_rng(0)
    with GtpClient(MIAI) as engine:
        times = [interrupt_analysis(engine, rng.uniform(0.1, 0.5), line) for line in INTERRUPTIONS * 12]
    median, maximum = 1000 * np.median(times), 1000 * max(times)
    print(f"{len(times)} commands during analysis: median {median:.0f} ms, at most {maximum:.0f} ms")


def measure_memory() -> None:
    """Analyse for four minutes after a launch with an empty cache."""
    with use_empty_cache(), GtpClient(MIAI) as engine:
        engine.send_command("boardsize 9")  # the tree fills soonest on a small board
        while " visits 0 " in engine.send_command("lz-genmove_analyze b"):  # still compiling
            engine.send_command("undo")
            time.sleep(5)
        engine.send_command("undo")
        for minute in range(1, 5):
            seconds = interrupt_analysis(engine, 60, "name")
            print(
                f"minute {minute}: {get_resident_megabytes(engine):.0f} MB, answered in {1000 * seconds:.0f} ms",
                flush=True,
            )


def main() -> None:
    parts = {"start_up": measure_start_up, "latency": measure_latency, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    names = parser.parse_args().parts
    ensure_kernels_compiled()
    for name in names:
        parts[name]()


if __name__ == "__main__":
    main()
