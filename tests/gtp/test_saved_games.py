"""`--sgf-dir` keeps one file for each game."""

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.go.sgf import GameRecord


@pytest.fixture(scope="module")
def server(compiled, tmp_path_factory):
    directory = tmp_path_factory.mktemp("games")
    with GtpClient(
        peers.get_miai_command(None, "--visits", "2", "--threads", "1", "--sgf-dir", str(directory))
    ) as client:
        yield client, directory


@pytest.fixture
def run_commands(server):
    """Return a function that sends commands and returns the move count and result of each file of this test."""
    client, directory = server
    earlier_paths = set(directory.iterdir())

    def send_commands(script):
        for command in script.split(","):
            client.send_command(command.strip())
        records = map(GameRecord.read, set(directory.iterdir()) - earlier_paths)
        return sorted((len(record.game().moves), record.text("RE")) for record in records)

    return send_commands


@pytest.mark.parametrize(
    ("size", "reset"), [(7, "set_position"), (8, "gogui-setup b A1"), (9, "clear_board"), (10, "gg-undo 6")]
)
def test_new_position_does_not_overwrite_the_previous_game(run_commands, size, reset):
    run_commands(f"boardsize {size}" + ", genmove b, genmove w" * 3)
    assert run_commands(f"{reset}, genmove b") == [(1, ""), (6, "")]


def test_undo_removes_the_result(run_commands):
    [(_, result)] = run_commands("boardsize 5, genmove b, play w pass, play b pass, final_score")
    assert result
    assert run_commands("undo, undo, genmove w") == [(2, "")]


def test_replayed_and_interleaved_games_keep_their_files(server, run_commands):
    client, _ = server
    histories = [["play b A1"], ["play b A2"]]
    for _ in range(3):
        for history in histories:
            run_commands(", ".join(["boardsize 17", *history]))
            history.extend(f"play {colour} {client.send_command(f'genmove {colour}')}" for colour in "wb")
    assert run_commands("cgos-gameover W+R") == [(7, ""), (7, "W+R")]


def test_a_replay_does_not_continue_a_shorter_game_with_the_same_opening(run_commands):
    first_move = "boardsize 15, lz-genmove_analyze b allow b H8 1"
    run_commands(f"{first_move}, play w A1, play b A2, {first_move}")
    assert run_commands("boardsize 15, play b H8, play w A1, play b A2, genmove w") == [(1, ""), (4, "")]
