"""Interrupted matches: their directories and their processes."""

import json
import shlex
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import Conditions
from miai.arena.tournament import Tournament
from miai.errors import InputError
from miai.go.sgf import GameRecord
from support.matches import MOCK_ENGINE, get_mock_command, list_results, play_mock_match
from support.needs import needs
from support.processes import has_exited, wait_until


def read_games(directory):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in directory.glob("*.sgf")}


def resume_format_1(directory, **options):
    """The fixture holds three of six games, written by miai 0.15.0 before it stored `options`."""
    engines = {"a": "python3 mock_engine.py pass", "b": "python3 mock_engine.py resign"}
    conditions = Conditions(9, 6.5, "japanese", clock="fischer 30 2")
    tournament = Tournament(directory, engines, conditions, **{"games": 8, "opening_moves": 3, "seed": 5} | options)
    tournament.run()
    return tournament


def test_a_directory_of_format_1_resumes(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("match-format-1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(MOCK_ENGINE.parent)
    old_games, old_file = read_games(tmp_path), json.loads((tmp_path / "match.json").read_text())
    for options, cause in (
        ({"opening_moves": 4}, "--opening-moves was 3"),
        ({"fixed_colours": True}, "--fixed-colours"),
    ):
        with pytest.raises(InputError, match=cause):
            resume_format_1(tmp_path, **options)
    assert list_results(resume_format_1(tmp_path)) == ["W+1", "W+R"] * 4
    assert len(old_games) == 3 and old_games.items() < read_games(tmp_path).items()
    new_file = json.loads((tmp_path / "match.json").read_text())
    assert new_file["openings"][:3] == old_file.pop("openings") and old_file.items() < new_file.items()
    first, second = (GameRecord.read(tmp_path / f"0002-{colours}.sgf").game() for colours in ("1v2", "2v1"))
    assert first.moves[:3] == second.moves[:3]


def test_resuming_with_other_settings_is_refused_by_name(tmp_path):
    play_mock_match(tmp_path, games=2)
    games, settings = read_games(tmp_path), (tmp_path / "match.json").read_bytes()
    for options, cause in (
        ({"behaviour": "resign"}, "its engines are `first="),
        ({"conditions": Conditions(komi=6)}, "--komi was 7.5 and is now 6"),
        ({"opening_moves": 2}, "--opening-moves was 4 and is now 2"),
        ({"seed": 2}, "--seed was 1"),
        ({"referee": "other"}, "--referee was not given"),
        ({"fixed_colours": True}, "--fixed-colours was not given"),
        ({"opening_files": [tmp_path / "0001-1v2.sgf"]}, "--openings was not given"),
    ):
        with pytest.raises(InputError, match=cause):
            play_mock_match(tmp_path, **options)
    assert games == read_games(tmp_path) and settings == (tmp_path / "match.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("match.json", "[", "missing or damaged"),
        ("match.json", '{"format": 2}', "newer miai"),
        ("0001-1v2.sgf", "", "0001-1v2.sgf.*Delete it"),
    ],
)
def test_a_damaged_directory_is_reported(tmp_path, name, text, cause):
    play_mock_match(tmp_path, games=2)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        play_mock_match(tmp_path)


def test_a_killed_match_loses_no_finished_game(tmp_path, compiled):
    engines = [f"a={get_mock_command('slow')}", f"b={get_mock_command('slow')}", get_mock_command("resign")]
    command = [*peers.MIAI, "match", *engines, "--games=12", "--parallel=2", f"--out={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert all(process.stderr.readline() for _ in range(5))
        process.kill()
    finished_games = {name: game for name, game in read_games(tmp_path).items() if name[0] != "."}
    output = subprocess.check_output(command, text=True)
    assert 5 <= len(finished_games) < len(list(tmp_path.glob("0*.sgf"))) == 36
    assert finished_games.items() < read_games(tmp_path).items()
    assert "a won 6 of 12 against b: 50.0% (25.4% to 74.6%)" in output


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_terminated_match_leaves_no_process(tmp_path, compiled, signal_number):
    wrapper = shlex.join(["sh", "-c", get_mock_command("hang") + "; exit"])
    command = [*peers.MIAI, "match", get_mock_command("pass"), wrapper, f"--out={tmp_path}"]
    with subprocess.Popen(["env", "--default-signal", *command], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"1/20 0001-1v2.sgf W+1")  # the second game hangs
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal_number)
        assert process.stderr.read() == b""
    assert len(descendants) == 4  # two engines, the wrapper and the watchdog
    wait_until(lambda: all(map(has_exited, descendants)))
    assert list(read_games(tmp_path)) == ["0001-1v2.sgf"]
    assert (tmp_path / "report.html").exists() == (signal_number != signal.SIGKILL)


@pytest.mark.parametrize("script", ["(sleep 1000 & echo = $!); echo; cat", "setsid sleep 1000 & echo = $!; echo; cat"])
def test_closing_an_engine_kills_orphans_and_children_outside_its_group(script):
    client = GtpClient(["sh", "-c", script])
    descendant = psutil.Process(int(client.receive()))
    wait_until(lambda: descendant.name() == "sleep")
    client.close(timeout=0)
    wait_until(lambda: has_exited(descendant))


@needs("Ray")
def test_a_match_on_two_ray_nodes_survives_the_loss_of_one(tmp_path, compiled, ray_cluster, sample):
    game_count = sample(60, 2000)
    engines = [f"a={get_mock_command('slow')}", f"b={get_mock_command('resign')}"]
    options = [f"--games={game_count}", "--size=9", f"--out={tmp_path}", f"--ray={ray_cluster.address}"]
    with subprocess.Popen([*peers.MIAI, "match", *engines, *options], stderr=subprocess.PIPE, text=True) as process:
        lines = (line for line in process.stderr if ".sgf " in line)
        reported_lines = [next(lines) for _ in range(game_count // 2)]
        ray_cluster.remove_second_node()
        reported_lines += lines
    report = json.loads((tmp_path / "report.json").read_text())
    assert process.returncode == 0 and len(read_games(tmp_path)) == game_count
    assert sorted(line.split()[1] for line in reported_lines) == sorted(read_games(tmp_path))
    assert Counter(game["result"] for game in report["games"]) == {"W+1": game_count // 2, "W+R": game_count // 2}
    command = [*peers.MIAI, "match", engines[0], "no-such-engine", *options, f"--out={tmp_path / 'invalid'}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "miai: cannot start `no-such-engine`" in result.stderr
