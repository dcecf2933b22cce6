"""Rules, endings and tactics over GTP, from faults that users report in other engines."""

import re

import pytest

from miai.arena.gtp_client import GtpCommandError
from support.boards import LADDER, SEKI, WALL, parse_stone_ranges, play_stone_ranges
from support.conversation import get_vertices_with, read_first_report


def test_does_not_pass_with_a_border_open(gtp):
    play_stone_ranges(gtp, WALL.replace("E1-E9", "E1-E8").replace("F1-F9", "F1-F8"))
    gtp.send_command("play w pass")
    assert gtp.send_command("genmove b") != "pass"


@pytest.mark.parametrize("rules", ["chinese", "japanese"])
def test_does_not_pass_while_only_the_opponents_border_is_open(gtp, rules):
    gtp.send_command(f"kata-set-rules {rules}")
    play_stone_ranges(gtp, WALL.replace("F1-F9", "F2-F8"))
    gtp.send_command("play w pass")
    assert gtp.send_command("genmove b") != "pass"


@pytest.mark.parametrize("after_pass", [True, False])
def test_does_not_fill_its_territory(gtp, after_pass):
    gtp.send_command("kata-set-rules japanese")
    play_stone_ranges(gtp, WALL)
    if after_pass:
        gtp.send_command("play w pass")
    assert gtp.send_command("genmove b") == "pass"


def test_cleans_up_when_asked(gtp):
    gtp.send_command("kgs-rules chinese")
    play_stone_ranges(gtp, WALL + "; w: A1")
    for _ in range(6):
        gtp.send_command("play w pass")
        move = gtp.send_command("kgs-genmove_cleanup b")
        assert move != "pass" or "A1" not in get_vertices_with(gtp, "O")
    assert move == "pass"


def test_keeps_a_seki(gtp):
    play_stone_ranges(gtp, SEKI)
    gtp.send_command("play b pass")
    assert gtp.send_command("genmove w") not in ("A1", "E1")


def test_dead_stones_stay_dead_and_play_resumes(gtp):
    play_stone_ranges(gtp, WALL + "; w: A1")
    for colour in "bwb":
        assert (gtp.send_command("final_status_list dead"), gtp.send_command("final_score")) == ("A1", "B+2.5")
        gtp.send_command(f"play {colour} pass")
    gtp.send_command("play b A2")
    assert re.fullmatch(r"[A-J]\d|pass", gtp.send_command("genmove w"))


def test_a_seki_is_alive(gtp):
    play_stone_ranges(gtp, SEKI)
    gtp.send_command("gogui-play_sequence b pass w pass")
    assert gtp.send_command("final_status_list dead") == ""
    assert set(gtp.send_command("final_status_list seki").split()) == {
        vertex for _, vertex in parse_stone_ranges("w: A2-F2 F1 B1-D1")
    }
    assert gtp.send_command("final_score") == "B+22.5"
    gtp.send_command("kata-set-rules japanese")
    assert gtp.send_command("final_score") == "B+16.5"


@pytest.mark.parametrize(
    ("rules", "stones", "score"),
    [("chinese", "", "B+2.5"), ("japanese", "", "B+1.5"), ("japanese", "; w: A1", "B+2.5")],
)
def test_area_and_territory(gtp, rules, stones, score):
    gtp.send_command(f"kata-set-rules {rules}")
    play_stone_ranges(gtp, WALL + stones)
    assert gtp.send_command("final_score") == score


@pytest.mark.parametrize(("rules", "score"), [("chinese", "B+6.5"), ("aga", "B+7.5"), ("japanese", "B+7.5")])
def test_handicap_compensation(gtp, rules, score):
    for line in (f"kgs-rules {rules}", "komi 0.5", "set_free_handicap C3 C7"):
        gtp.send_command(line)
    play_stone_ranges(gtp, WALL.replace(" C3 C7", ""))
    assert gtp.send_command("final_score") == score


def test_diagram_sent_as_free_handicap_gives_no_compensation(gtp):
    stones = list(parse_stone_ranges(WALL))
    gtp.send_command("set_free_handicap " + " ".join(vertex for colour, vertex in stones if colour == "b"))
    gtp.send_command("gogui-play_sequence " + " ".join(f"w {vertex}" for colour, vertex in stones if colour == "w"))
    assert gtp.send_command("final_score") == "B+2.5"


@pytest.mark.parametrize("as_moves", [False, True])
def test_white_plays_on_in_a_handicap_game(gtp, as_moves, sample):
    gtp.send_command("boardsize 19")
    gtp.send_command("komi 0.5")
    if as_moves:
        play_stone_ranges(gtp, "b: D4 Q4 D16 Q16 D10 Q10", 19)
    else:
        assert set(gtp.send_command("fixed_handicap 9").split()) == {
            column + row for column in "DKQ" for row in ("4", "10", "16")
        }
    for _ in range(sample(12, 50)):
        assert gtp.send_command("genmove w") not in ("pass", "resign")
        gtp.send_command("genmove b")


def test_does_not_extend_in_a_losing_ladder(gtp):
    gtp.send_command("boardsize 19")
    play_stone_ranges(gtp, LADDER, 19)
    assert gtp.send_command("genmove w") != "E4"


def test_abandons_a_broken_ladder(gtp):
    gtp.send_command("boardsize 19")
    play_stone_ranges(gtp, LADDER + "; w: Q16 E4", 19)
    for atari, extension in (("F4", "E5"), ("E6", "F5"), ("G5", "F6")):
        if gtp.send_command("genmove b") != atari:
            return
        gtp.send_command(f"play w {extension}")
    pytest.fail("Black chased three times")


def test_multi_stone_suicide_is_accepted_but_never_generated(gtp):
    play_stone_ranges(gtp, "w: A2 B2 C1 H9 J8; b: A1")
    assert gtp.send_command("lz-genmove_analyze b allow b B1,pass 1").endswith("play pass")
    gtp.send_command("play b B1")
    assert get_vertices_with(gtp, "X") == set()
    with pytest.raises(GtpCommandError, match=r"^illegal move$"):
        gtp.send_command("play b J9")


def test_ko(gtp):
    play_stone_ranges(gtp, "b: D5 E6 E4; w: F6 F4 G5 E5; b: F5")
    with pytest.raises(GtpCommandError, match="illegal move"):
        gtp.send_command("play w E5")
    play_stone_ranges(gtp, "w: A1; b: A9; w: E5")
    assert "F5" not in get_vertices_with(gtp, "X")


def test_superko(gtp):
    play_stone_ranges(gtp, "w: C2 D2 E1; b: A2 B2 C1; w: A1; b: D1; w: B1")
    assert gtp.send_command("lz-genmove_analyze b allow b C1,pass 1").endswith("play pass")
    gtp.send_command("undo")
    gtp.send_command("play b C1")
    assert "C1" in get_vertices_with(gtp, "X")


def test_moves_out_of_turn(gtp):
    play_stone_ranges(gtp, "b: C3 G7 C7")
    gtp.send_command("genmove b")
    assert len(get_vertices_with(gtp, "X")) == 4
    for _ in range(4):
        gtp.send_command("undo")
    assert get_vertices_with(gtp, "X") == set()
    with pytest.raises(GtpCommandError, match="cannot undo"):
        gtp.send_command("undo")


def test_a_restriction_applies_when_the_colour_is_not_to_move(gtp):
    assert re.findall(r"move (\S+)", read_first_report(gtp, "lz-analyze w 2 allow w C3 1")) == ["C3"]


def test_a_komi_change_invalidates_cached_evaluations(gtp):
    play_stone_ranges(gtp, WALL)
    rates = []
    for komi in (6.5, 12.5):
        gtp.send_command(f"komi {komi}")
        rates.append(
            float(re.search(r"rootInfo.* winrate (\S+)", read_first_report(gtp, "kata-analyze b 20 rootInfo true"))[1])
        )
    assert rates[0] > 0.9 and rates[1] < 0.1
    assert gtp.send_command("final_score") == "W+3.5"
    gtp.send_command("komi 9")
    assert gtp.send_command("final_score") == "0"


def test_loadsgf_takes_any_path_and_a_failure_keeps_the_board(gtp, tmp_path):
    path = tmp_path / "my games" / "囲碁  é 2.sgf"
    path.parent.mkdir()
    path.write_text("a note\n(;SZ[9]AB[cc][gg]AW[ee]PL[W];W[aa];B[bb])")
    gtp.send_command(f"loadsgf {path} 2")
    with pytest.raises(GtpCommandError, match=r"^cannot load file$"):
        gtp.send_command(f"loadsgf {tmp_path}/missing.sgf")
    assert (get_vertices_with(gtp, "X"), get_vertices_with(gtp, "O")) == ({"C7", "G3"}, {"E5", "A9"})
    board_text = gtp.send_command("showboard")
    gtp.send_command(f"printsgf {path}")
    gtp.send_command("clear_board")
    gtp.send_command(f"loadsgf {path}")
    assert gtp.send_command("showboard") == board_text


def test_loadsgf_reports_unknown_rules_and_keeps_the_current_ones(gtp, tmp_path):
    (tmp_path / "game.sgf").write_text("(;SZ[9]RU[Tibetan];B[cc])")
    assert "RU[Tibetan]" in gtp.send_command(f"loadsgf {tmp_path / 'game.sgf'}")
    assert (gtp.send_command("kata-get-rules"), get_vertices_with(gtp, "X")) == (gtp.default_rules, {"C7"})
