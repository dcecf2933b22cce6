import dataclasses
import re

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient, GtpCommandError
from miai.search.settings import Settings
from support.needs import needs


@pytest.fixture(scope="module")
def client(compiled):
    with GtpClient(peers.get_miai_command(None, "--threads", "1", "--set", "transpositions=0")) as client:
        client.send_command("boardsize 7")
        yield client


def test_every_search_setting_is_listed_with_its_type(client):
    listing = client.send_command("miai-param")
    assert {field.name for field in dataclasses.fields(Settings)} <= set(re.findall(r"\] (\w+) ", listing))
    assert "[bool] transpositions 0" in listing
    client.send_command("miai-param transpositions true")
    assert client.send_command("miai-param transpositions") == "1"


def test_lower_of_katagos_two_visit_limits_applies(client):
    def count_visits():
        client.send_command("clear_board")
        client.send_command("clear_cache")
        return int(re.search(r"rootInfo visits (\d+)", client.send_command("kata-genmove_analyze b rootInfo true"))[1])

    unlimited = str(2**50)
    for setting in ("maxVisits 20", f"maxPlayouts {unlimited}", "maxTime 1e20", "numSearchThreads 6"):
        client.send_command(f"kata-set-param {setting}")
    assert count_visits() == 20
    client.send_command("kata-set-param maxPlayouts 10")
    client.send_command(f"kata-set-param maxVisits {unlimited}")
    assert (count_visits(), client.send_command("kata-get-param maxVisits")) == (10, unlimited)
    with pytest.raises(GtpCommandError, match="not a number"):
        client.send_command("kata-set-param maxVisits -1")


@needs("KataGo")
@pytest.mark.parametrize(
    ("config", "command", "is_automatic"),
    [
        ("", "name", True),
        ("playoutDoublingAdvantage=0", "name", False),
        ("", "kata-set-param playoutDoublingAdvantage 0", False),
    ],
)
def test_an_explicit_zero_advantage_replaces_the_automatic_one(compiled, config, command, is_automatic):
    """The automatic advantage limits the reported search to fewer visits than the main one."""
    options = ["--threads", "1", "--visits", "60", "-override-config", config]
    with GtpClient(peers.get_miai_command("b6c96", *options)) as client:
        for line in (command, "boardsize 9", "komi 0.5", "fixed_handicap 4", "genmove w"):
            client.send_command(line)
        assert client.send_command("gomill-explain_last_move").startswith("visits 60,") != is_automatic
