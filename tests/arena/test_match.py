"""Refereeing: forfeits, clocks, scoring and openings."""

import shlex
import sys

import pytest

from benchmarks import peers
from miai.arena.openings import sample_openings
from miai.arena.referee import Conditions
from miai.arena.results import Pairing
from miai.arena.tournament import Tournament
from miai.errors import InputError
from miai.go.game import Game
from miai.go.sgf import GameRecord
from support.matches import get_mock_command, list_results, play_mock_match
from support.needs import needs


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [("crash", "crashed"), ("hang", "in time"), ("illegal", "Z99"), ("noise", "hello"), ("flood", "exceeds 4 MB")],
)
def test_a_failing_engine_forfeits_that_game_only(tmp_path, behaviour, reason):
    tournament = play_mock_match(tmp_path, behaviour, games=2, timeout=2 if behaviour == "hang" else 30)
    assert list_results(tournament) == ["W+F", "W+1"]
    assert reason in tournament.results[Pairing(0, 0, 1)].reason


def test_the_first_engine_can_give_the_handicap_in_every_game(tmp_path):
    play_mock_match(tmp_path, conditions=Conditions(9, handicap=4), games=3, fixed_colours=True)
    records = list(map(GameRecord.read, tmp_path.glob("*.sgf")))
    assert [(record.text("PW"), record.text("HA")) for record in records] == [("first", "4")] * 3
    assert len({tuple(record.game().moves) for record in records}) == 3


def test_the_clock_is_enforced(tmp_path):
    tournament = play_mock_match(tmp_path, "hang", games=2, conditions=Conditions(clock="absolute 1"))
    assert list_results(tournament) == ["W+T", "W+1"]


@pytest.mark.parametrize(("rules", "expected"), [("chinese", "B+24.5"), ("tromp-taylor", "B+13.5")])
def test_the_rules_decide_whether_dead_stones_are_removed(tmp_path, compiled, rules, expected):
    # Black has a wall on the C column and a living shape; White's one stone at A1 is dead.
    (book := tmp_path / "book.sgf").write_text(
        "(;SZ[5];B[ca];W[ae];B[cb];W[];B[cc];W[];B[cd];W[];B[ce];W[];B[dc];W[];B[ec])"
    )
    conditions = Conditions(5, 0.5, rules)
    tournament = play_mock_match(tmp_path, "dispute", conditions=conditions, games=2, opening_files=[book])
    assert list_results(tournament) == [expected] * 2


def test_the_sprt_stops_a_decided_match(tmp_path):
    serial, parallel = (
        play_mock_match(
            tmp_path / str(count), conditions=Conditions(9), games=60, sprt_leads=(100, 300), parallel=count
        )
        for count in (1, 2)
    )
    assert len(serial.results) == 2 * len(serial.sprt.trace) < 30 and serial.sprt.accepted_elo == 100
    # One worker can play any number of games while the other starts, so only the test's samples are deterministic.
    assert parallel.sprt.trace == serial.sprt.trace and parallel.sprt.accepted_elo == 100


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-engine", "cannot start `no-such-engine`"),
        ("engine 'unclosed", "cannot parse"),
        (shlex.join([sys.executable, "-c", "exit('no ' + 'licence')"]), "ends with: no licence"),
    ],
)
def test_an_engine_or_referee_that_cannot_start_is_an_error(tmp_path, command, cause):
    with pytest.raises(InputError, match=cause):
        Tournament(tmp_path / "new", {"a": get_mock_command("pass"), "b": command}, games=2).run()
    assert not (tmp_path / "new").exists()
    with pytest.raises(InputError, match=cause):
        play_mock_match(tmp_path, referee=command)
    assert not list(tmp_path.glob("*.sgf"))


@needs("GNU Go")
def test_a_real_match_with_a_clock_and_a_handicap(tmp_path, compiled):
    engines = {
        "miai": shlex.join(peers.get_miai_command(None, "--visits", "30")),
        "gnugo": shlex.join(peers.get_gnugo_command("--level", "1")),
    }
    Tournament(tmp_path, engines, Conditions(9, 0.5, "japanese", 2, "byoyomi 60 10 2"), games=2).run()
    first, second = (GameRecord.read(path) for path in sorted(tmp_path.glob("*.sgf")))
    assert first.game().moves[:4] == second.game().moves[:4] and first.text("PB") == second.text("PW") == "miai"
    assert first.winner and second.winner and min(len(first.game().moves), len(second.game().moves)) > 15


def test_sampled_openings_are_distinct_and_stable():
    openings = sample_openings(Game(5), 12, 1, 0)
    assert len(set(openings)) == 12 and max(len(opening.split()) for opening in openings) > 1
    assert sample_openings(Game(5), 12, 1, 0, openings[:5]) == openings


def test_openings_from_files_repeat_in_order_without_mirror_images(tmp_path):
    (book := tmp_path / "book.sgf").write_text(
        "(;SZ[9];B[cc];W[gg])(;SZ[9];B[gg];W[cc])(;SZ[9]RE[B+R];B[ee];W[ce];B[aa])"
    )
    play_mock_match(tmp_path, conditions=Conditions(9), games=6, opening_files=[book], opening_moves=2)
    games = [GameRecord.read(path).game() for path in sorted(tmp_path.glob("*-2v1.sgf"))]
    vertices = [[game.size.to_vertex(move.point) for move in game.moves[:3]] for game in games]
    assert vertices == [["C7", "G3", "pass"], ["E5", "C5", "pass"], ["C7", "G3", "pass"]]
    book.write_text("(;SZ[9];B[dd])")
    with pytest.raises(InputError, match="--openings have changed"):
        play_mock_match(tmp_path, conditions=Conditions(9), games=8, opening_files=[book], opening_moves=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(;SZ[13];B[aa])", "--size is 19"),
        ("(;AB[aa];W[bb])", "setup stones"),
        ("(;B[aa];B[bb])", "move 2 is out of turn"),
        ("(;RE[W+R];B[aa])", "--opening-moves"),
        ("text", "no SGF"),
    ],
)
def test_an_unusable_opening_is_rejected_with_its_file_name(tmp_path, text, cause):
    (book := tmp_path / "book.sgf").write_text(text)
    with pytest.raises(InputError, match=f"book.sgf: .*{cause}"):
        play_mock_match(tmp_path, opening_files=[book])
