"""The same generated queries go to miai and to KataGo, both with KataGo's smallest network."""

import random

import pytest

from benchmarks import peers
from miai.go.coordinates import COLOUR_LETTERS
from miai.protocols.json_analysis.query import OUTPUT_FLAGS
from support.analysis_client import AnalysisClient
from support.boards import create_random_game
from support.needs import needs

RULES = ("chinese", "Japanese", "new zealand", "tromp_taylor", "aga", {"ko": "SIMPLE", "scoring": "TERRITORY"})
RULES += ("aga_button", "stone_scoring", "ancient-territory", {"tax": "SEKI", "hasButton": True})
INVALID_FIELDS = [
    {"boardXSize": 29}, {"boardYSize": "9"}, {"moves": [["B", "Z9"]]}, {"moves": [["B", "A1"], ["W", "A1"]]},
    {"moves": ["A1"]}, {"rules": "draughts"}, {"rules": {"ko": "NEVER"}}, {"komi": 0.3}, {"komi": 500},
    {"whiteHandicapBonus": "2N"}, {"initialStones": [["B", "pass"]]}, {"initialPlayer": "red"},
    {"analyzeTurns": [99]}, {"maxVisits": 0}, {"analysisPVLen": 0}, {"includePolicy": 1}, {"priority": "high"},
    {"priorities": [1] * 9}, {"avoidMoves": [{"player": "B"}]}, {"avoidMoves": [], "allowMoves": []},
    {"overrideSettings": {"maxTime": "soon"}}, {"overrideSettings": []}, {"reportDuringSearchEvery": 0},
    {"rootPolicyTemperature": 0}, {"id": 7}, {"action": "unknown"}, {"action": "terminate"},
]  # fmt: skip
WARNING_FIELDS = [{"unknownField": 1}, {"overrideSettings": {"unknownKey": 1}}]


def generate_query(rng, index):
    game = create_random_game(rng.choice((5, 7, 9)), index, rng.randrange(1, 12))
    moves = [[COLOUR_LETTERS[colour], game.size.to_vertex(point)] for colour, point in game.moves]
    settings = {"reportAnalysisWinratesAs": rng.choice(("BLACK", "WHITE", "SIDETOMOVE"))}
    settings |= {"playoutDoublingAdvantage": rng.choice((0, 0, 2)), "playoutDoublingAdvantagePla": rng.choice("BW")}
    query = {"id": str(index), "boardXSize": game.size.width, "boardYSize": game.size.height, "moves": moves}
    query |= {"rules": rng.choice(RULES), "komi": rng.choice((-4.5, 6.5, 15)), "overrideSettings": settings}
    query |= {"maxVisits": 4, "analyzeTurns": rng.sample(range(len(moves) + 1), 2)}
    query |= dict.fromkeys(rng.sample(OUTPUT_FLAGS[:-1], 3), True)
    if index % 2:
        changes = INVALID_FIELDS + WARNING_FIELDS
        return query | {"analyzeTurns": [0]} | changes[index // 2 % len(changes)]
    return query


def describe_reply(reply):
    """Return what must be equal: the keys, the field that is reported, and the lengths of maps."""
    move_keys = {key for move in reply.get("moveInfos", []) for key in move} - {"isSymmetryOf"}
    map_lengths = {key: len(reply[key]) for key in ("policy", "ownership", "ownershipStdev") if key in reply}
    root = reply.get("rootInfo", {})
    return set(reply), reply.get("field"), set(root), root.get("currentPlayer"), move_keys, map_lengths


@needs("KataGo")
def test_fields_errors_and_perspectives_match_katago(compiled, sample, tmp_path):
    (tmp_path / "analysis.cfg").write_text(
        "numAnalysisThreads = 1\nnumSearchThreads = 1\nnnMaxBatchSize = 1\nnnCacheSizePowerOfTwo = 12\n"
        "nnMutexPoolSizePowerOfTwo = 8\nnnRandomize = false\nignorePreRootHistory = false\n"
    )
    arguments = ["analysis", "-model", peers.find_katago_network("b6c96"), "-config", tmp_path / "analysis.cfg"]
    rng = random.Random(0)
    with AnalysisClient([*peers.MIAI, *arguments]) as miai, AnalysisClient([peers.KATAGO, *arguments]) as katago:
        for index in range(sample(60, 200)):
            query = generate_query(rng, index)
            replies, expected_replies = miai.run_query(query), katago.run_query(query)
            assert list(map(describe_reply, replies)) == list(map(describe_reply, expected_replies)), query
            for reply, expected in zip(replies, expected_replies, strict=True):
                if "rootInfo" in expected:
                    for key, tolerance in (("rawWinrate", 0.03), ("rawLead", 0.3)):
                        assert reply["rootInfo"][key] == pytest.approx(expected["rootInfo"][key], abs=tolerance), query
                    assert reply.get("policy", []) == pytest.approx(expected.get("policy", []), abs=0.03), query
