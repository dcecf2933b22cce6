import pytest

from benchmarks import peers
from miai.errors import InputError
from miai.go import sgf, sgf_tree
from miai.go.coordinates import BLACK, WHITE
from miai.go.game import Game
from miai.go.rules import NAMED_RULES, Ko, Rules, Tax, parse_rules
from miai.go.sgf import GameRecord, parse_records, to_sgf
from support.boards import create_random_game, parse_diagram, to_vertices
from support.needs import needs

GIB = """\\HS
\\[GAMEWHITENAME=Lee (5D)\\]
\\[GAMEBLACKNAME=Kim (3D)\\]
\\[GAMEINFOMAIN=GBKIND:3,GRLT:1,ZIPSU:25,DUM:0,GONGJE:5,LINE:19\\]
\\HE
\\GS
2 1 0
5 0 &4
INI 0 1 3 &4
STO 0 2 2 16 14
SKI 0 3
STO 0 4 2 2 5
STO 0 5 1 0 18
\\GE
"""
NGF = """Friendly game
19
Lee         5D*
Kim         3D*
www.example.org
3
0
0.5
20240229 [10:15]
5
White wins by 2.5!
4
PMABWRPPR
PMACBAAAA
PMADWDGGD
PMAEBBTTB
"""
UGF = """[Header]
Lang=SJIS
Rule=JPN
Size=19
Hdcp=3,0.50
Winner=W,2.50
CoordinateType=IGS
PlayerB=Kim,3d,,
PlayerW=Lee,5d,,
[Data]
DD,B1,0,0
PP,B1,0,0
DP,B1,0,0
QE,W1,1,0
YA,B1,2,0
CN,W1,3,0
AA,B1,4,0
[Figure]
"""
SGF = "(;SZ[19]HA[3]KM[0.5]RE[W+2.5]\nPB[Kim]BR[3d]PW[Lee]WR[5d]\nAB[dp][pd][dd];W[qo];B[];W[cf];B[as])\n"


def parse_text(text):
    return GameRecord.parse(text.encode())


def describe_game(game):
    state = (game.size, game.moves, game.setup, game.komi, game.rules, game.side_to_move)
    return (*state, game.handicap, game.prisoner_lead)


@needs("the game records")
def test_collected_files_match_their_index():
    directory = peers.GAMES / "odd-sgf"
    rows = [line.split(" | ") for line in (directory / "INDEX.md").read_text().splitlines() if ".sgf | " in line]
    assert len(rows) == 29
    for name, _, side, _, moves, komi, _ in rows:
        record = GameRecord.read(directory / name.strip("| "))
        expected = (int(side), int(moves), None if komi.startswith("no") else float(komi))
        assert (record.game().size.width, len(list(record.turns())), record.komi) == expected, name


@pytest.mark.parametrize("text", [SGF, GIB, NGF, UGF], ids=["sgf", "gib", "ngf", "ugf"])
def test_formats_agree_for_any_line_ending_case_and_byte_order_mark(text):
    texts = [text, text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\n" + text, text.lower(), text.upper()]
    files = [variant.encode() for variant in texts] + [text.encode("utf-8-sig"), text.encode("utf-16")]
    for data in files:
        record = GameRecord.parse(data)
        game = record.game()
        assert to_vertices(game, game.setup) == {"D4", "Q16", "D16"}
        moves = [(colour, game.size.to_vertex(point)) for colour, point in game.moves]
        assert moves == [(WHITE, "R5"), (BLACK, "pass"), (WHITE, "C14"), (BLACK, "A1")]
        assert (game.komi, game.handicap, record.margin) == (0.5, 3, -2.5)
        assert [record.text(name).lower() for name in ("PB", "BR", "PW", "WR")] == ["kim", "3d", "lee", "5d"]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "囲碁 é"),
        ("utf-16", "囲碁 é"),
        ("gb18030", "黑棋在右下角的定式选择有问题"),
        ("euc-kr", "흑이 우하귀에서 정석을 잘못 선택했습니다"),
        ("shift_jis", "黒の右下の定石はよくないと思います。対局の表"),
        ("shift_jis", "黒の右下の定石はよくないと思います。ゾ"),
        ("latin-1", "Partie commentée"),
        ("cp1251", "Ольга"),
    ],
)
def test_encodings(encoding, text, declared):
    header = f"CA[{encoding.removesuffix('-sig')}]" * declared
    record = GameRecord.parse(f"(;{header}SZ[9]C[{text}];B[cg]C[{text}];W[gc])".encode(encoding))
    assert to_vertices(record.game(), record.game().get_stones()) == {"C3", "G7"}
    assert record.text("C") == text
    output = sgf_tree.serialise_tree(record.tree, record.uncertain_encoding)
    assert text.encode("utf-8" if declared or encoding.startswith("utf") else encoding) in output


def test_truncated_character_affects_only_itself():
    comment = "妙手".encode()[:-1]
    record = GameRecord.parse("(;CA[UTF-8]PB[古力];B[aa]C[".encode() + comment + b"];W[bb])")
    assert (record.text("PB"), record.text("C"), len(record.game().moves)) == ("古力", "妙\ufffd", 2)
    assert b"C[" + comment + b"]" in sgf_tree.serialise_tree(record.tree, record.uncertain_encoding)


def test_declared_encoding_has_priority_unless_the_file_was_converted_to_utf8():
    assert GameRecord.parse("(;CA[gb2312]PB[陆])".encode("gbk")).text("PB") == "陆"  # these bytes are valid UTF-8
    assert parse_text("(;CA[gb2312]PB[常昊])").text("PB") == "常昊"
    assert parse_text("(;CA[ISO-8859-1]PB[Jürgen])").text("PB") == "Jürgen"


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("KM[6,5]", 6.5),
        ("KM[2.75]RU[Chinese]", 5.5),
        ("KM[黑贴3又3/4子]", 7.5),
        ("KM[3¾子]", 7.5),
        ("KM[5.5目]", 5.5),
        ("KM[六目半]", 6.5),
        ("KM[6집반]", 6.5),
        ("KM[7 points]", 7),
        ("KM[逆コミ5目]", -5),
        ("KM[750]", 7.5),
        ("KM[0]", 0),
        ("KM[0]HA[0]AP[foxwq]RU[Japanese]", 6.5),
        ("KM[0]HA[0]AP[foxwq]RU[Chinese]", 7.5),
        ("KM[0]HA[1]AP[foxwq]", 0),
        ("HA[互先]", 7.5),
        ("HA[定先]", 0.5),
    ],
)
def test_komi_notations(properties, expected):
    assert parse_text(f"(;{properties};B[dd])").game().komi == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Japanese Rules", NAMED_RULES["japanese"]),
        ("日本ルール", NAMED_RULES["japanese"]),
        ("TrompTaylor", NAMED_RULES["tromp-taylor"]),
        ("NewZealand", NAMED_RULES["new-zealand"]),
        ("GOE", NAMED_RULES["ing"]),
        ("koSIMPLEscoreTERRITORYtaxSEKIsui0", NAMED_RULES["japanese"]),
        ("koSITUATIONALscoreAREAtaxNONEsui1whbN-1", Rules(Ko.SITUATIONAL, suicide=True, handicap_bonus="N-1")),
        ("Stone Scoring", NAMED_RULES["ancient-area"]),
        ("koSITUATIONALscoreAREAtaxNONEsui0button1whbN-1fpok1", NAMED_RULES["aga-button"]),
        ('{"ko":"SIMPLE"}', Rules(Ko.SIMPLE, suicide=True, handicap_bonus="0")),
    ],
)
def test_rule_names(name, expected):
    record = parse_text(f"(;RU[{name}])")
    assert (record.rules, record.warning) == (expected, None)


def test_unknown_rules_give_a_warning():
    assert "RU[Tibetan]" in parse_text("(;RU[Tibetan])").warning


def test_handicap_without_setup_stones_uses_the_fixed_points():
    game = parse_text("(;SZ[13]HA[3];W[jj])").game()
    assert (to_vertices(game, game.setup), game.handicap) == ({"D4", "K10", "D10"}, 3)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("HA[3];B[cc];W[];B[gg];W[tt];B[cg];W[gc]", 3),
        ("HA[2];B[cc];B[gg];W[gc]", 2),
        ("HA[2];B[cc];W[gg];B[gc]", 0),
        ("AB[cc][gg];W[gc];B[cg];AE[gc]AW[aa]", 2),
        (";B[cc];W[gc];B[cg];AE[gc]", 0),
    ],
)
def test_handicap_count(nodes, expected):
    assert parse_text(f"(;SZ[9]{nodes})").game().handicap == expected


def test_setup_stones_and_side_to_move():
    game = parse_text("(;SZ[9]AB[cc][gg]AW[ee]PL[W])").game()
    stones = {game.size.to_vertex(point): colour for point, colour in game.get_stones().items()}
    assert (stones, game.side_to_move) == ({"C7": BLACK, "G3": BLACK, "E5": WHITE}, WHITE)
    for text in ("(;B[aa];W[bb];PL[W])", "(;;B[aa];W[bb]PL[W])"):
        game = parse_text(text).game()
        assert (len(game.moves), game.side_to_move) == (2, WHITE)


def test_leading_text_unclosed_variations_and_move_count():
    record = parse_text("From: a friend\r\n(;SZ[9];B[cg](;W[gc];\r\n")
    assert (len(record.game().moves), len(record.game(1).moves), record.game(1).side_to_move) == (2, 1, WHITE)


def test_invalid_game_does_not_affect_the_rest_of_a_collection():
    first, second, third, fourth = parse_records(b"(;SZ[9]) (;B[aa]?!;W[bb]) (;SZ[99]) (;SZ[13]C[:-)])")
    assert (first.size.width, fourth.size.width) == (9, 13)
    assert "?!" in str(second) and "99x99" in str(third)


def test_round_trip_preserves_game_and_text():
    name = "a]b\\ (;B[aa]) 碁"
    unnamed_rules = (
        Rules(),
        Rules(territory=True),
        Rules(territory=True, tax=Tax.NONE),
        Rules(tax=Tax.SEKI, has_button=True),
    )
    games = [create_random_game(5, 3, 40, rules=rules) for rules in (*NAMED_RULES.values(), *unnamed_rules)]
    games += [Game(9, komi=komi) for komi in (300, 375, 3.75, -3)]
    games += [parse_diagram("X . O\n. . .", WHITE), create_random_game(9, 1, 5).with_side_to_move(BLACK)]
    games += [Game().with_side_to_move(WHITE), parse_text("(;SZ[5];B[ab];W[aa];B[ba];AW[cc])").game()]
    for game in games:
        record = GameRecord.parse(to_sgf(game, {"PB": name}))
        assert (describe_game(record.game()), record.text("PB")) == (describe_game(game), name)


def test_rules_are_written_with_standard_names_which_an_editor_can_change():
    assert b"RU[AGA]" in to_sgf(Game(rules="aga")) and b"RU[NZ]" in to_sgf(Game(rules="new-zealand"))
    assert GameRecord.parse(to_sgf(Game()).replace(b"RU[Chinese]", b"RU[AGA]")).rules == parse_rules("aga")


def test_consecutive_setup_nodes_rebuild_the_board_once(monkeypatch):
    calls = []
    monkeypatch.setattr(Game, "set_up", lambda _, stones, *arguments: calls.append(len(stones)))
    parse_text("(;" + ";AW[aa:rs];AE[aa:rs]" * 500 + ";AB[aa:cc])").game()
    assert calls == [9]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no SGF"),
        (b"(;SZ[9];B[a", "truncated"),
        (b"(;SZ[25])", "2 to 19"),
        (b"(;SZ[nine])", "board size"),
        (b"(;GM[3])", "other than Go"),
        (b"(;KM[lots])", "not a number"),
        (b"(;SZ[9];B[aa];W[kk])", r"move 2: \[kk\] is not a point"),
        (b"(;SZ[9];B[aa];W[bb];AW[cc];B[dd];W[aa])", "move 4, A9"),
        (b"(;SZ[9]HA[12];W[aa])", "handicap"),
        (NGF.replace("19", "large", 1).encode(), "NGF header"),
        (GIB.replace("16 14", "16").encode(), "GIB record"),
        (UGF.replace("QE,W1", "QE").encode(), "UGF move"),
        (b"(;" * (sgf_tree.MAX_DEPTH + 1), "nest"),
        (b"(" + b";" * 8_000_000 + b")", "at most 250000 nodes"),
        (b"(;AE" + b"[aa]" * (sgf.MAX_SETUP_VALUES + 1) + b")", "setup values"),
        (b" " * (sgf.MAX_FILE_BYTES + 1), "MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_files_name_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        GameRecord.parse(data).game()
