import json
import re
import subprocess
from pathlib import Path

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from support.analysis_client import AnalysisClient

QUERY = {"id": "q", "boardXSize": 7, "boardYSize": 7, "rules": "chinese", "moves": [["B", "D4"]], "maxVisits": 10}
ENDLESS_QUERY = QUERY | {"maxVisits": 10**7, "reportDuringSearchEvery": 0.02}


@pytest.fixture(scope="module")
def client(compiled):
    with AnalysisClient([*peers.MIAI, "analysis", "--threads", "1", "-analysis-threads", "2"]) as client:
        yield client


def receive_final_replies(client, count):
    """Skip partial replies and the echoes of actions."""
    replies = []
    while len(replies) < count:
        if (reply := client.receive()).get("isDuringSearch") is False:
            replies.append(reply)
    return replies


def test_perspective_applies_to_values_and_ownership(client):
    def get_values(perspective):
        query = QUERY | {"komi": -10, "includeOwnership": True}
        [reply] = client.run_query(query | {"overrideSettings": {"reportAnalysisWinratesAs": perspective}})
        win_rates = [info["winrate"] for info in (reply["rootInfo"], *reply["moveInfos"])]
        return [reply["rootInfo"]["rawLead"], *(rate - 0.5 for rate in win_rates), *reply["ownership"]]

    get_values("BLACK")  # the later queries read this search's tree
    white_values = get_values("WHITE")
    assert get_values("SIDETOMOVE") == pytest.approx(white_values, abs=0.02)
    assert get_values("BLACK") == pytest.approx([-value for value in white_values], abs=0.02)


def test_pondering_shares_time_and_queued_turns_start_by_priority(client):
    client.send(ENDLESS_QUERY | {"id": "ponder", "priority": 100})
    assert client.receive()["isDuringSearch"]
    moves = [["B", "C3"], ["W", "E5"]]
    client.send(QUERY | {"moves": moves, "analyzeTurns": [0, 1, 2], "priorities": [-5, -9, 3]})
    assert [reply["turnNumber"] for reply in receive_final_replies(client, 3)] == [2, 0, 1]
    client.send({"id": "stop", "action": "terminate", "terminateId": "ponder"})
    [reply] = receive_final_replies(client, 1)
    assert reply["id"] == "ponder" and reply["rootInfo"]["visits"] > 10


def test_terminated_turns_get_exactly_one_final_reply(client):
    client.send(ENDLESS_QUERY | {"moves": [["B", "A1"], ["W", "A2"]], "analyzeTurns": [0, 1, 2]})
    client.receive()
    client.send({"id": "stop", "action": "terminate_all"})
    replies = receive_final_replies(client, 3)
    assert {reply["turnNumber"]: "noResults" in reply for reply in replies} == {0: False, 1: False, 2: True}
    assert client.run_query({"id": "version", "action": "query_version"})[0]["version"] == "1.17.2"


def test_replay_rejects_only_occupied_points_and_single_stone_suicide(client):
    stones = [["W", "A2"], ["W", "B2"], ["W", "C1"], ["W", "F7"], ["W", "G6"]]
    for moves, error in ((["A1", "B1"], None), (["A1", "A2"], "Illegal move 1: A2"), (["G7"], "Illegal move 0: G7")):
        [reply] = client.run_query(QUERY | {"initialStones": stones, "moves": [["B", move] for move in moves]})
        assert reply.get("error") == error


def test_human_profiles_give_different_policies(client):
    policies = []
    for profile in ("rank_20k", "preaz_5k", "proyear_1990"):
        query = QUERY | {"includePolicy": True, "overrideSettings": {"humanSLProfile": profile}}
        [reply] = client.run_query(query)
        policies.append(policy := reply["humanPolicy"])
        assert len(policy) == 50 and policy[24] == -1 and sum(policy) == pytest.approx(0, abs=1e-3)
    assert len(set(map(tuple, policies))) == 3


def test_unsupported_input_gives_warnings_and_is_still_analysed(client):
    settings = {"playoutDoublingAdvantage": 1}
    *warnings, reply = client.run_query(QUERY | {"overrideSettings": settings, "extra": 1})
    assert {warning["field"] for warning in warnings} == {"overrideSettings", "extra"} and reply["moveInfos"]


def test_values_of_every_type_get_a_reply_in_every_field(client):
    documented = (Path(peers.ROOT) / "docs" / "analysis.md").read_text().split("## Queries")[1].split("## Replies")[0]
    fields = {*documented.split("`")[1::2]} - {"analyzeTurns"}
    for field in sorted(filter(str.isalpha, fields)):
        for value in (None, 10**400, float("nan"), "\ud800", [[]], [[0, 0]], [{"player": 1}], {"ko": []}):
            reply = client.run_query(QUERY | {"maxVisits": 1, field: value})[-1]
            assert "internal" not in reply.get("error", ""), (field, value)
    for line in ("{", "[" * 100_000, "7", "x" * 2**21):
        assert list(client.run_query(line)[0]) == ["error"]


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "base.cfg").write_text("maxVisits = 99\nrules = japanese\nnnCacheSizePowerOfTwo = 20\n")
    text = '@include base.cfg\r\nreportAnalysisWinratesAs = "BLACK"  # a comment\r\ndefaultBoardSize=5\r\n'
    (tmp_path / "my config.cfg").write_text(text, "utf-8-sig", newline="")
    return str(tmp_path / "my config.cfg")


def test_katago_launch_line_and_end_of_input(compiled, config_path):
    command = [*peers.MIAI, "analysis", "-config", config_path, "-override-config", "maxVisits=7, homeDataDir="]
    query = {name: value for name, value in QUERY.items() if name != "maxVisits"}
    process = subprocess.run(command, input=json.dumps(query), capture_output=True, text=True, check=True)
    assert json.loads(process.stdout)["rootInfo"]["visits"] == 7
    assert "'defaultBoardSize'" in process.stderr and process.stderr.endswith("ready to begin handling requests\n")


def test_failed_launch_exits_with_status_1(tmp_path):
    (tmp_path / "loop.cfg").write_text("@include loop.cfg")
    process = subprocess.run(
        [*peers.MIAI, "analysis", "-config", tmp_path / "loop.cfg"], capture_output=True, text=True
    )
    assert process.returncode == 1 and "error" in process.stderr and "circular" in process.stderr


def test_katago_launch_line_for_gtp(compiled, config_path):
    with GtpClient([*peers.MIAI, "gtp", "-config", config_path, "-override-config", "maxVisits=9"]) as gtp:
        assert gtp.send_command("name") == "KataGo" and "TERRITORY" in gtp.send_command("kata-get-rules")
        gtp.send_command("komi -20")
        report = gtp.send_command("kata-genmove_analyze w rootInfo true ownership true")
        white_lead = float(re.search(r"lead (\S+),", gtp.send_command("gomill-explain_last_move"))[1])
    root_fields, ownership = report.splitlines()[0].split("rootInfo ")[1].split(" ownership ")
    assert root_fields.startswith("visits 9 ") and len(ownership.split()) == 25
    reported_lead = re.search(rf"info move {report.split()[-1]} .*?scoreLead (\S+)", report)[1]
    assert float(reported_lead) == pytest.approx(-white_lead, abs=0.06)
