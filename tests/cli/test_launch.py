"""Launching and exiting: options, the first launch, and the installed package."""

import os
import re
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.filesystem import get_cache_directory
from miai.play.precompile import KERNEL_GROUPS
from support.matches import get_mock_command
from support.processes import has_exited, wait_until

WITHOUT_EXTRAS = [
    *(sys.executable, "-c"),
    "import sys; sys.modules.update(torch=None, matplotlib=None, ray=None); import miai.__main__",
]


def assert_one_line_error(command, cause, **options):
    result = subprocess.run(command, input="name\n", capture_output=True, text=True, **options)
    assert result.returncode == 2 and re.fullmatch(f"miai: .*{cause}.*\n", result.stderr), result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "missing.bin.gz"], "missing.bin.gz"),
        (["--model", __file__], "cannot load the network"),
        (["--vizits", "5"], "--vizits"),
        (["--threads", "0"], "at least 1"),
        (["--rules", "chess"], "chess"),
        (["--set", "greed=1"], "greed"),
        (["--set", "exploration"], "NAME=VALUE"),
        (["--device", "abacus"], "abacus"),
        (["revew", "game.sgf"], "unknown subcommand 'revew'.*review"),
        (["match", "a"], "two engines"),
        (["match", "a", "b", "--handicap", "1"], "handicap must be 0, or 2 to 9"),
        (["match", "a", "b", "--clock", "hourglass 5"], "time control"),
        (["train", "--recipe", "none", "--out", "none"], "none"),
    ],
)
def test_a_bad_option_gives_one_line_that_names_it(arguments, cause):
    assert assert_one_line_error([*peers.MIAI, *arguments], cause) == ""


def test_a_match_finds_miai_without_path(compiled, tmp_path):
    command = [*peers.MIAI, "match", "miai --version", "miai --version", "--games=2", "--out", tmp_path]
    assert_one_line_error(command, "is not a GTP reply", env=os.environ | {"PATH": str(tmp_path)})


def test_help_describes_a_subcommand():
    assert subprocess.check_output([*peers.MIAI, "help", "models"], text=True).startswith("usage: miai models")


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
def test_exhausted_memory_or_disk_space_gives_one_line(tmp_path, compiled):
    assert assert_one_line_error(["prlimit", f"--as={2**33}", *peers.MIAI, "--memory=100000"], "lower --memory") == ""
    with_full_disk, engine = ["prlimit", "--fsize=100", *peers.MIAI], get_mock_command("pass")
    assert_one_line_error([*with_full_disk, "match", engine, engine, "--out", tmp_path], "too large.*match.json")
    assert_one_line_error([*with_full_disk, "train", "--recipe=tiny", "--out", tmp_path / "run"], "too large.*run")


@pytest.mark.parametrize("value", ["0", "false"])
def test_a_boolean_setting_stays_boolean(compiled, value):
    with GtpClient(peers.get_miai_command(None, "--set", f"transpositions={value}")) as gtp:
        assert re.search(r"\[bool\] transpositions (0|false)\b", gtp.send_command("miai-param"))
        assert gtp.send_command("miai-param transpositions true") == ""


@pytest.mark.parametrize("ending", ["quit", "close"])
@pytest.mark.parametrize("command", ["name", "lz-analyze 1", "genmove b"])
def test_the_process_exits_with_its_controller(compiled, command, ending):
    with GtpClient(peers.get_miai_command(None, "--ponder", "--visits", "2")) as gtp:
        gtp.send(command)
        gtp.read_line(time.monotonic() + 60)
        gtp.send("quit") if ending == "quit" else gtp.process.stdin.close()
        assert gtp.process.wait(20) == 0


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_first_launch_plays_without_torch_while_it_compiles_and_leaves_no_child(tmp_path, monkeypatch, is_killed):
    monkeypatch.setenv("MIAI_CACHE", str(tmp_path))
    with GtpClient(WITHOUT_EXTRAS) as gtp:
        gtp.send_command("boardsize 9")
        assert re.search(r"visits 0 .*\nplay [C-G][3-7]", gtp.send_command("lz-genmove_analyze b"))
        compilers = psutil.Process(gtp.process.pid).children()
        gtp.process.kill() if is_killed else gtp.send("quit")
        wait_until(lambda: all(map(has_exited, compilers)))
    assert compilers and len(list(tmp_path.glob("kernels/manifest-*"))) < len(KERNEL_GROUPS)


def test_a_later_launch_compiles_nothing_and_imports_no_torch(compiled):
    script = """
import sys
from numba.core import event
from miai import Engine, Game
from miai.play.player import Player
with event.install_recorder("numba:run_pass") as passes:
    engine, game = Engine(device="cpu", memory=1), Game(9)
    game.play("b", "E5"), game.play("w", "pass"), game.undo(0)
    Player(engine, seconds=0.5).choose_move(game), engine.analyse(game, visits=900)
    engine.evaluate_position(game), engine.judge(game), engine.estimate_rollout_win_rate(game, 1)
print(sorted({compiler_pass.data["qualname"] for _, compiler_pass in passes.buffer}), "torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


def test_a_launch_repairs_a_truncated_cache(tmp_path, monkeypatch, compiled):
    shutil.copytree(get_cache_directory() / "kernels", tmp_path / "kernels", ignore=shutil.ignore_patterns(".*"))
    damaged_paths = list(tmp_path.glob("kernels/replay-entry-*"))
    for path in damaged_paths:
        os.truncate(path, 100)
    monkeypatch.setenv("MIAI_CACHE", str(tmp_path))
    with GtpClient(peers.get_miai_command(None, "--visits", "8", "--seed", "0", "--threads", "1")) as gtp:
        gtp.send_command("play b D4")
        assert re.search(r"visits [1-9]", gtp.send_command("lz-genmove_analyze w"))
    assert any(path.stat().st_size > 100 for path in damaged_paths)


def test_only_training_and_gpus_need_extras(tmp_path, compiled):
    (game_path := tmp_path / "game.sgf").write_text("(;SZ[9];B[ee];W[aa])")
    match = ["match", get_mock_command("pass"), get_mock_command("pass"), "--games=2", "--out", tmp_path]
    for arguments in (["review", game_path, "--seconds=0.1"], match):
        subprocess.run([*WITHOUT_EXTRAS, *arguments], check=True)
    assert (tmp_path / "game.review.html").exists() and (tmp_path / "elo.png").exists()
    train = ["train", "--recipe=tiny", "--out", tmp_path / "run"]
    assert_one_line_error([*WITHOUT_EXTRAS, *train], "pip install (torch matplotlib|matplotlib torch)`")
    assert_one_line_error([*WITHOUT_EXTRAS, "--device=cuda"], "pip install torch`")
    assert not (tmp_path / "run").exists()


def test_a_wheel_plays_from_a_non_ascii_directory_without_a_writable_cache(tmp_path):
    source, target = tmp_path / "source", tmp_path / "my games" / "囲碁 é"
    shutil.copytree(peers.ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "*.egg-info", "__pycache__"))
    pip_options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_options, source], check=True)
    installed_paths = sorted(target.rglob("*"))
    variables = {"PYTHONPATH": str(target), "MIAI_CACHE": __file__ + "/impossible", "PYTHONDONTWRITEBYTECODE": "1"}
    options = {"env": os.environ | variables, "cwd": tmp_path, "text": True}
    script = "import miai_models; print(miai_models.__file__)"
    assert str(target) in subprocess.check_output([sys.executable, "-c", script], **options)
    reply = subprocess.check_output([target / "bin" / "miai"], input="genmove b\n", **options)
    assert re.fullmatch(r"= [A-T]\d+\n\n", reply) and sorted(target.rglob("*")) == installed_paths
    package = source / "engine" / "miai"
    assert {target / "miai" / path.relative_to(package) for path in package.rglob("*.*")} <= set(installed_paths)


def play_opening(*options):
    script = "boardsize 19\n" + "genmove b\ngenmove w\n" * 5
    return subprocess.check_output([*peers.MIAI, "--visits", "8", *options], input=script, text=True)


def test_games_vary_unless_seeded(compiled, sample):
    assert play_opening("--seed", "3", "--threads", "1") == play_opening("--seed", "3", "--threads", "1")
    assert len({play_opening() for _ in range(sample(3, 20))}) >= sample(2, 15)


def test_bench_prints_three_rates(compiled):
    output = subprocess.check_output([*peers.MIAI, "bench", "--seconds", "0.1", "--size", "9"], text=True)
    assert re.findall(r"[1-9][\d,]* (\w+) (?:a|per) second", output) == ["rollouts", "evaluations", "visits"]
