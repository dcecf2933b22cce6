"""Paths and commands of the peer engines and game records, for benchmarks and tests. `.ci/run` installs the peers."""

import os
import shutil
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from miai.go.sgf import GameRecord

ROOT = Path(__file__).resolve().parents[2]
GAMES = Path(os.environ.get("MIAI_GAMES", ROOT.parent / "shared" / "games"))
PEERS = ROOT / ".peers"
KATAGO = Path(os.environ.get("MIAI_KATAGO", PEERS / "katago" / "bin" / "katago"))  # transformers need 1.17 or later
GNUGO = Path(shutil.which("gnugo") or "/usr/games/gnugo")
MIAI = [str(Path(sys.executable).with_name("miai"))]
NETWORKS = {
    "b6c96": "g170-b6c96*.bin.gz",
    "b10c128": "g170e-b10c128*.bin.gz",
    "b10c384": "b10c384*.bin.gz",
    "b28c512": "kata1-b28c512*.bin.gz",
}
KATAGO_SETTINGS = {
    "logDir": "",
    "logAllGTPCommunication": "false",
    "logSearchInfo": "false",
    "rules": "chinese",
    "resignThreshold": -0.94,
    "lagBuffer": 0,
}


def find_katago_network(name: str) -> Path:
    """`name` is a key of NETWORKS, or a path."""
    return next(PEERS.rglob(NETWORKS[name])) if name in NETWORKS else Path(name)


def get_katago_command(network: str = "b6c96", threads: int = 1, **settings: object) -> list[str]:
    """KataGo with its example configuration, overridden by `settings`."""
    overrides = KATAGO_SETTINGS | {"numSearchThreads": threads, "maxVisits": 10**9} | settings
    return [
        str(KATAGO), "gtp", "-model", str(find_katago_network(network)),
        "-config", str(PEERS / "katago" / "var" / "katago" / "configs" / "gtp_example.cfg"),
        "-override-config", ",".join(f"{key}={value}" for key, value in overrides.items()),
    ]  # fmt: skip


def get_gnugo_command(*options: str) -> list[str]:
    return [str(GNUGO), "--mode", "gtp", *options]


def get_pachi_command() -> list[str]:
    """Pachi from PATH, built without dcnn, at 1 s per move on one thread. DATA_DIR locates its patterns."""
    # It reserves up to 2 s for lag, but never reduces a longer limit below 1 s. With `-t 1` it would barely search.
    return ["pachi", "--rules", "chinese", "-d", "0", "-t", "2", "threads=1"]


def get_miai_command(network: str | None = None, *options: str) -> list[str]:
    return [*MIAI, *(["--model", str(find_katago_network(network))] if network else []), *options]


def read_record_files(archive: str, directory: str = "") -> Iterator[tuple[str, bytes]]:
    with tarfile.open(GAMES / f"{archive}.tar.xz") as files:
        for member in files:
            if member.name.startswith(f"{archive}/{directory}") and (file := files.extractfile(member)):
                yield member.name, file.read()


def read_records(archive: str, directory: str = "") -> Iterator[GameRecord]:
    return (GameRecord.parse(data) for _, data in read_record_files(archive, directory))
