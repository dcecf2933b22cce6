import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from benchmarks import peers
from miai.protocols.gtp.transport import MAX_LINE_BYTES

WORDS = [
    *"b w b w black WHITE pass resign A1 b2 C3 d4 E5 B3 c2 T19 I1 Z99 A0 A1:B2 A1,B2".split(),
    *"0 1 2 3 5 7 -1 0.5 1e9 1e999 nan".split(),
    *"interval allow avoid minmoves maxmoves ownership rootInfo true false dead seki".split(),
    *"all japanese ko byoyomi absolute".split(),
    *'{ {} {"ko":1} [[ ] \\ é ٣ ² \x00 \x7f \t = ? %s . /'.split(" "),
    "9" * 5000,
]
VALID_COMMANDS = ("play b C3", "play w C2", "genmove b", "genmove w", "boardsize 5", "undo")
EXCLUDED_COMMANDS = ("quit", "printsgf", "miai-param", "kata-set-param")  # they exit, write files or remove limits


def run_script(data, *options):
    process = subprocess.run([*peers.MIAI, *options], input=data, capture_output=True, check=True)
    assert process.stderr == b""
    *replies, remainder = process.stdout.decode().split("\n\n")
    assert remainder == ""
    return replies


def test_generated_lines_get_one_reply_each_and_a_failure_changes_nothing(gtp, sample):
    rng, names = (
        random.Random(0),
        [name for name in gtp.send_command("list_commands").split() if name not in EXCLUDED_COMMANDS],
    )
    lines = [
        rng.choice(VALID_COMMANDS)
        if rng.random() < 0.05
        else " ".join([rng.choice(names), *rng.choices(WORDS, k=rng.choice((0, 1, 1, 2, 2, 3, 5)))])
        for _ in range(sample(4000, 100_000))
    ]
    script = "boardsize 5\nprintsgf\n" + "".join(f"{index} {line}\nprintsgf\n" for index, line in enumerate(lines))
    _, *replies = run_script(script.encode(), "--visits", "3", "--seed", "0", "--memory", "5")
    assert len(replies) == 2 * len(lines) + 1
    for index, line in enumerate(lines):
        before, reply, after = replies[2 * index : 2 * index + 3]
        assert re.match(rf"={index}\b|\?{index} \S.*\Z", reply) and "internal error" not in reply, (line[:200], reply)
        assert reply[0] == "=" or before == after, line


def test_framing(compiled, tmp_path):
    data = (
        b"\xef\xbb\xbf7 protocol_version\r\n\n  # a comment\n8 nonsense\n0\tna\x01me # why\n\xff\xfe\n9\n"
        + b"x" * 3 * MAX_LINE_BYTES
        + b"\nname"
    )
    assert run_script(data, "--log", tmp_path / "log") == [
        "=7 2", "?8 unknown command", "=0 miai", "? unknown command", "?9 unknown command",
        f"? a command line may have at most {MAX_LINE_BYTES} bytes", "= miai",
    ]  # fmt: skip


def test_every_command_is_documented(gtp):
    reference = (Path(peers.ROOT) / "docs" / "gtp.md").read_text()
    assert [name for name in gtp.send_command("list_commands").split() if f"`{name}" not in reference] == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_log_on_a_full_disk_writes_nothing_to_stderr(compiled):
    assert run_script(b"name\n" * 100, "--log", "/dev/full") == ["= miai"] * 100


def test_scipy_is_imported_before_the_reader_thread_starts(compiled, tmp_path, monkeypatch):
    package = tmp_path / "scipy"
    (package / "linalg").mkdir(parents=True)
    (package / "__init__.py").write_text("__version__ = '99.0.0'")
    record_thread_count = f"open({str(tmp_path / 'thread_counts')!r}, 'a').write(str(threading.active_count()))"
    (package / "linalg" / "cython_blas.py").write_text(f"import threading\n{record_thread_count}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    run_script(b"time_settings 0 1 0\n")
    assert (tmp_path / "thread_counts").read_text() == "1"
