"""What an operator sees: chat lines, the log, the details of saved games, and the greeting in a terminal."""

import os
import re
import subprocess
from types import SimpleNamespace

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import get_comments, get_simple_text

CHAT_LINE = r"MALKOVICH:Visits \d+ Winrate (\d+\.\d\d)% ScoreLead -?\d+\.\d ScoreStdev \d+\.\d PV (\w+)(?: \w+)*"
COMMANDS = (
    "kgs-time_settings byoyomi 0 30 5", "boardsize 9", "play b E5", "genmove w", "play b A1", "genmove w",
    "undo", "play w A9", "boardsize 7", "miai-param level full", "time_settings 600 0 0", "genmove b",
)  # fmt: skip


@pytest.fixture(scope="module")
def run(compiled, tmp_path_factory):
    """The outputs of one process that plays two games. `paths` has the 9x9 game first."""
    directory = tmp_path_factory.mktemp("bot")
    outputs = ["--chat", "--log", str(directory / "log"), "--sgf-dir", str(directory)]
    options = ["--level", "12k", "--visits", "9", "--threads", "1", "--name", "a]\n\nb"]
    with GtpClient(peers.get_miai_command(None, *outputs, *options)) as client:
        replies = [(command, client.send_command(command)) for command in COMMANDS]
    return SimpleNamespace(
        moves=[reply for command, reply in replies if command.startswith("genmove")],
        stderr_lines=client.stderr_tail.splitlines(),
        log_lines=(directory / "log").read_text().splitlines(),
        paths=sorted(directory.glob("*.sgf"), key=lambda path: -GameRecord.read(path).size.width),
    )


def test_each_move_has_a_chat_line_that_starts_with_it(run):
    notice, *lines = run.stderr_lines
    assert "KataGo" in notice and [re.fullmatch(CHAT_LINE, line)[2] for line in lines] == run.moves


def test_every_log_line_names_the_process_and_the_game(run):
    entries = [re.fullmatch(r"\S+ \S+ pid=(\d+) game=(\S+) (.*)", line).groups() for line in run.log_lines]
    assert len({process_id for process_id, _, _ in entries}) == 1 and "level 12k" in entries[0][2]
    first_id, second_id = (path.stem for path in run.paths)
    assert [game_id for _, game_id, text in entries if text.startswith("visits")] == [first_id, first_id, second_id]
    assert [game_id for _, game_id, text in entries if text.startswith("<- play")] == ["-", first_id, first_id]


def test_saved_games_record_the_engine_and_the_clock(run):
    first, second = map(GameRecord.read, run.paths)
    assert [first.text(name) for name in ("PW", "WR", "TM", "OT")] == ["a] b", "12k", "0", "5x30 byo-yomi"]
    assert [second.text(name) for name in ("BR", "TM", "OT")] == ["", "600", ""]
    assert re.fullmatch(r"miai \S+, network default.safetensors, level 12k, visits 9, threads 1", first.text("GC"))
    assert 0 < float(get_simple_text(second.nodes[1], "BL")) < 600


def test_saved_games_evaluate_only_the_engines_remaining_moves(run):
    _, *nodes = GameRecord.read(run.paths[0]).nodes
    assert [sorted(node) for node in nodes] == [["B"], ["C", "OW", "SBKV", "W", "WL"], ["B"], ["W"]]
    pattern = rf"White: visits \d+, win rate [\d.]+%, lead [+-][\d.]+, time [\d.]+ s, line {run.moves[0]}.*"
    assert re.fullmatch(pattern, *get_comments(nodes[1]))
    white_win_rate = float(re.fullmatch(CHAT_LINE, run.stderr_lines[1])[1])
    assert float(get_simple_text(nodes[1], "SBKV")) == pytest.approx(100 - white_win_rate, abs=0.011)


def test_a_controller_has_no_help_command(gtp):
    assert gtp.send_command("known_command help") == "false"


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_one_greeting_and_help_that_lists_known_commands(gtp):
    primary, secondary = os.openpty()
    with open(primary, "r+b", buffering=0) as terminal, open(secondary, "r+b", buffering=0) as device:
        terminal.write(b"help\nquit\n")
        process = subprocess.run(peers.MIAI, stdin=device, stdout=device, stderr=subprocess.PIPE, timeout=60)
        device.write(b"END\n")
        output = b"".join(iter(terminal.readline, b"END\r\n")).decode()
    assert re.fullmatch(r"miai .* Go engine .* help .*\n", process.stderr.decode())
    commands = re.findall(r"^  (\S.*?)  ", output, re.MULTILINE)
    assert len(commands) > 5 and all(gtp.supports_command(command.split()[0]) for command in commands)
