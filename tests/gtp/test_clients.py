"""The commands that each client sends, and the replies that it requires."""

import io
import json
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient, GtpCommandError
from miai.go.coordinates import BLACK
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.protocols.bot import Bot
from miai.protocols.gtp.server import handle_command
from miai.protocols.gtp.session import Session
from miai.protocols.gtp.transport import InputLine, Transport
from support.conversation import get_vertices_with, read_first_report
from support.needs import needs

VERTEX = r"[A-HJ-T]\d+"
LINE = rf"pv(?: (?:{VERTEX}|pass))+"


def assert_replies(gtp, script):
    """Each line of `script` is `command => reply pattern`. Without `=>`, the reply must be empty."""
    for line in script.strip().splitlines():
        command, _, pattern = line.strip().partition(" => ")
        assert re.fullmatch(pattern, gtp.send_command(command), re.DOTALL), command


@needs("Sabaki's packages")
def test_sabaki_controller(compiled):
    command = [
        "node",
        Path(__file__).with_name("sabaki.js"),
        peers.PEERS / "node_modules",
        *peers.MIAI,
        "--visits",
        "30",
    ]
    observed = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=200).stdout)
    assert observed["synced"].count("X") == 3 and observed["synced"].count("O") == 1
    assert observed["resynced"].count("X") == 2
    assert len(observed["reports"]) >= 3
    assert all(
        re.fullmatch(rf"(info move \S+ visits \d+ .*?winrate \d\.\d+ .*?{LINE} ?)+", line)
        for line in observed["reports"]
    )
    assert len(observed["moves"]) > 20 and (
        observed["moves"][-2:] == ["pass", "pass"] or observed["moves"][-1] == "resign"
    )


def test_lizzie(gtp):
    assert gtp.send_command("1 name") == "1 miai"
    assert int(gtp.send_command("2 version").split(".")[1]) >= 15
    assert_replies(gtp, f"3 boardsize 13 9 => 3\n4 fixed_handicap 2 => 4 {VERTEX} {VERTEX}")
    report = read_first_report(gtp, "5 lz-analyze 10 avoid w A1:N4,pass 1")
    assert re.fullmatch(rf"(info move [A-N][5-9] visits \d+ winrate \d+ prior \d+ lcb \d+ order \d+ {LINE} ?)+", report)
    assert len(read_first_report(gtp, "6 kata-analyze 10 ownership true").split("ownership")[1].split()) == 13 * 9


def test_lizzie_yzy(gtp):
    assert gtp.send_command("list_commands").startswith("protocol_version\n")
    assert_replies(
        gtp,
        r"""
        rectangular_boardsize 7 5
        kata-get-param playoutDoublingAdvantage => 0.0
        kata-get-param analysisWideRootNoise => 0.0
        kata-set-rules {"ko":"SIMPLE","scoring":"TERRITORY","tax":"SEKI","suicide":false,"hasButton":false}
        kata-get-rules => \{.*"scoring":"TERRITORY".*\}
        place_free_handicap 3 => \S+ \S+ \S+
        kata-raw-nn 0 => symmetry 0\nwhiteWin .*\npolicy(\n\S+( \S+){6}){5}\npolicyPass .*
        stop-ponder
        clear_cache""",
    )
    report = read_first_report(
        gtp, "kata-analyze W 10 pvVisits true movesOwnership true maxmoves 1 allow b A1 3 allow w B2,C2 3"
    )
    assert re.fullmatch(rf"info move [BC]2 .* {LINE} pvVisits( \d+)+ movesOwnership( \S+){{35}}", report)


def test_gogui(gtp):
    assert_replies(
        gtp,
        f"""
        gogui-interrupt
        gogui-setup B D4 W F6
        gogui-setup_player W
        showboard => White to move.*
        gogui-play_sequence W C3 B PASS
        gg-undo 2
        time_settings 300 0 0
        time_left w 295 0
        reg_genmove w => {VERTEX}
        cputime => [\\d.]+""",
    )
    assert get_vertices_with(gtp, "O") == {"F6"}
    reply_patterns = {
        "gfx": r"(LABEL|VAR) .*\nTEXT .*",
        "dboard": r"(\s*-?[01]\.\d\d){81}",
        "param": r"(\[(bool|string)\] \w+ \S+\n?)+",
    }
    for kind, _, command in (line.split("/") for line in gtp.send_command("gogui-analyze_commands").splitlines()):
        assert re.fullmatch(reply_patterns.get(kind, "(?s).*"), gtp.send_command(command)), command


def test_gogui_interrupts_a_search_and_receives_live_graphics(compiled):
    script = b"miai-param live_graphics 1\nboardsize 9\ngenmove b\n"
    with subprocess.Popen([*peers.MIAI, "--seconds", "1000"], stdin=-1, stdout=-1, stderr=-1) as process:
        process.stdin.write(script)
        process.stdin.flush()
        assert process.stderr.readline() == b"gogui-gfx:\n" and process.stderr.readline().startswith(b"VAR b ")
        output, errors = process.communicate(b"# interrupt\nname\n", timeout=30)
    assert re.fullmatch(rf"=\n\n=\n\n= {VERTEX}\n\n= miai\n\n", output.decode()) and errors.endswith(
        b"gogui-gfx: CLEAR\n"
    )


def test_gtp2ogs(gtp):
    assert "fischer-capped" in gtp.send_command("kata-list_time_settings\r").split()
    clocks = (
        "time_settings 0 30 1",
        "kgs-time_settings byoyomi 600 30 5",
        "kgs-time_settings canadian 600 180 10",
        "kata-time_settings fischer-capped 120 10 300 -1",
    )
    for clock in clocks:
        for line in (clock, "time_left black 20 0", "time_left white 20 0"):
            gtp.send(line + "\r")
        assert [gtp.receive() for _ in range(3)] == ["", "", ""]
        assert re.fullmatch(VERTEX, gtp.send_command("genmove black\r"))


def test_kgs_with_a_log_and_a_record_of_each_game(compiled, tmp_path):
    with GtpClient(
        peers.get_miai_command(
            None, "--visits", "9", "--log", str(tmp_path / "log"), "--sgf-dir", str(tmp_path), "--name", "a]b"
        )
    ) as gtp:
        for _ in range(2):
            assert_replies(
                gtp,
                f"""
                boardsize 9
                clear_board
                komi 0.5
                kgs-rules new_zealand
                kgs-time_settings byoyomi 0 10 3
                time_left b 0 0
                genmove b => {VERTEX}
                kgs-game_over
                time_left w 10 3
                genmove w => {VERTEX}""",
            )
        assert not gtp.supports_command("kgs-chat") and not gtp.supports_command("analyze")
    records = [GameRecord.read(path) for path in tmp_path.glob("*.sgf")]
    assert [(len(record.game().moves), record.text("PB"), record.rules.suicide) for record in records] == [
        (2, "a]b", True)
    ] * 2
    assert (tmp_path / "log").read_text().count("<- genmove") == 4


def test_cgos(gtp):
    assert_replies(
        gtp,
        f"""
        time_settings 300 0 0
        clear_board
        time_left b 274 0
        kata-genmove_analyze b ownership true => info .*{LINE} ownership( \\S+){{81}}\\nplay {VERTEX}
        lz-genmove_analyze w 100000 => info .*{LINE}\\nplay {VERTEX}
        cgos-gameover B+Resign""",
    )


def test_a_new_time_setting_replaces_the_old_one(gtp):
    reports = []
    for period in (0.01, 30):
        gtp.send_command(f"time_settings 0 {period} 1")
        gtp.send_command("clear_cache")
        reports.append(gtp.send_command("kata-genmove_analyze b rootInfo true"))
    assert [re.search(r"rootInfo visits (\d+)", report)[1] for report in reports] == ["1", "100"]


def test_gomill(gtp):
    assert_replies(
        gtp,
        """
        protocol_version => 2
        known_command gomill-explain_last_move => true
        known_command gomill-describe_engine => false
        genmove b => ..
        gomill-explain_last_move => visits .*""",
    )
    for line, error in (
        ("fixed_handicap 2", "board not empty"),
        ("boardsize 20", "unacceptable size"),
        ("foo", "unknown command"),
    ):
        with pytest.raises(GtpCommandError, match=f"^{error}$"):
            gtp.send_command(line)


def test_pondering_searches_until_the_next_command(compiled):
    with GtpClient(peers.get_miai_command(None, "--ponder", "--visits", "2", "--seed", "0")) as gtp:
        assert_replies(gtp, f"boardsize 9\ngenmove b => {VERTEX}")
        time.sleep(1)
        assert (
            int(re.search(r"rootInfo visits (\d+)", gtp.send_command("kata-genmove_analyze w rootInfo true"))[1]) > 20
        )


def test_button_and_tax_are_set_and_reported(gtp):
    gtp.send_command("kata-set-rules ancient-territory")
    with pytest.raises(GtpCommandError, match="requires area scoring"):
        gtp.send_command("kata-set-rule hasButton true")
    gtp.send_command("kata-set-rule scoring AREA")
    gtp.send_command("kata-set-rule hasButton true")
    assert re.search('"hasButton":true.*"scoring":"AREA".*"tax":"ALL"', gtp.send_command("kata-get-rules"))


def test_doubling_advantage_is_refused_without_a_katago_network(gtp):
    gtp.send_command("kata-set-param playoutDoublingAdvantage 0")
    with pytest.raises(GtpCommandError, match="requires a KataGo network"):
        gtp.send_command("kata-set-param playoutDoublingAdvantage 1")


def test_raw_outputs_accept_a_policy_optimism(gtp):
    assert gtp.send_command("kata-raw-nn 3 0.0") == gtp.send_command("kata-raw-nn b 3")


def test_symmetric_copies_name_the_searched_move(gtp):
    gtp.send_command("clear_cache")
    report = gtp.send_command("kata-genmove_analyze b rootInfo true allow b C3,C7,G3,G7 1")
    moves = re.findall(r"info move (\S+) visits (\d+) .*?(?:isSymmetryOf (\S+) )?order", report)
    [searched_corner] = {move for move, _, original in moves if not original}
    assert [original for _, _, original in moves if original] == [searched_corner] * 3
    assert f"rootInfo visits {1 + sum(int(visits) for _, visits, original in moves if not original)} " in report


def send_to_session(session, *commands):
    replies = [
        handle_command(session, InputLine(line, False, time.monotonic(), threading.Event())) for line in commands
    ]
    assert all(reply[0] == "=" for reply in replies)
    return replies[-1][1:].strip()


@pytest.fixture
def session(engine):
    return Session(Transport(io.BytesIO(), io.BytesIO()), Bot(engine, visits=1), Game(9))


def test_repeated_time_settings_keep_the_measured_lag(session):
    for move_index in range(6):
        send_to_session(session, "time_settings 600 0 0", f"time_left b {600 - 4 * move_index} 0", "genmove b")
    assert session.bot.clocks[BLACK].lag > 2


@pytest.mark.parametrize(("seconds_by_size", "has_lag"), [({9: 600}, True), ({9: 600, 13: 300}, False)])
def test_a_pooled_process_measures_the_lag_only_within_one_game(session, seconds_by_size, has_lag):
    histories = {size: [f"boardsize {size}", "time_settings 600 0 0"] for size in seconds_by_size}
    for move_index in range(6):
        for size, history in histories.items():
            time_left = f"time_left b {seconds_by_size[size] - 4 * move_index * has_lag} 0"
            history.append(f"play b {send_to_session(session, *history, time_left, 'genmove b')}")
    assert (session.bot.clocks[BLACK].lag > 1) == has_lag
