import subprocess
from itertools import pairwise

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient, GtpCommandError
from miai.go.coordinates import PASS, WHITE, Move
from miai.go.game import Game
from miai.go.rank import format_rank, parse_rank
from miai.go.rules import parse_rules
from miai.play.engine import Engine
from miai.play.levels import RANKS, parse_level
from miai.play.player import Player
from miai.search.restrictions import restrict_to_moves
from support.boards import SEKI, WALL, create_random_game, parse_diagram, play_stone_ranges, to_vertices
from support.conversation import read_first_report

SEEDS = range(20)


@pytest.fixture
def weakest_gtp(gtp):
    gtp.send_command("miai-param level 20k")
    yield gtp
    gtp.send_command("miai-param level full")


@pytest.mark.parametrize(("text", "name"), [("5K", "5k"), ("3 dan", "3d"), ("2d?", "2d"), ("4p", "9d"), ("1级", "1k")])
def test_common_rank_notations_are_parsed(text, name):
    assert format_rank(parse_rank(text)) == name


def test_each_level_has_a_lower_temperature_or_more_samples_than_the_previous():
    levels = [parse_level(format_rank(rank)) for rank in range(RANKS[0], RANKS[-1] + 1)]
    assert all(a.temperature > b.temperature or a.mean_sample_count < b.mean_sample_count for a, b in pairwise(levels))


def test_the_level_is_set_over_gtp(weakest_gtp):
    for invalid_level in ("21k", "9d", "0k", "easy"):
        with pytest.raises(GtpCommandError, match="20k to"):
            weakest_gtp.send_command(f"miai-param level {invalid_level}")
    assert weakest_gtp.send_command("miai-param level") == "20k" and "[string] level 20k" in weakest_gtp.send_command(
        "miai-param"
    )


def test_an_invalid_level_fails_at_launch():
    process = subprocess.run(peers.get_miai_command(None, "--level", "30k"), capture_output=True, text=True, input="")
    assert process.returncode and "20k to" in process.stderr and len(process.stderr.splitlines()) == 1


def test_the_weakest_level_passes_when_the_game_is_over(weakest_gtp):
    play_stone_ranges(weakest_gtp, WALL)
    weakest_gtp.send_command("play w pass")
    assert {weakest_gtp.send_command("reg_genmove b") for _ in SEEDS} == {"pass"}


@pytest.mark.parametrize("after_pass", [True, False])
def test_the_weakest_level_keeps_a_seki(weakest_gtp, after_pass):
    play_stone_ranges(weakest_gtp, SEKI)
    if after_pass:
        weakest_gtp.send_command("play b pass")
    assert not {weakest_gtp.send_command("reg_genmove w") for _ in SEEDS} & {"A1", "E1"}


def test_the_weakest_level_answers_an_atari(engine):
    game = parse_diagram(
        """
        . . . . . . . . .
        . . . . . . . . .
        . . O O O . . . .
        . . O X X O . . .
        . . . O X . . X .
        . . . . . . X . .
        . . . . . X . . .
        . . . . . . . . .
        . . . . . . . . .""",
        WHITE,
    )
    game.play("w", "F5")
    player = Player(engine, level=parse_level("20k"))
    assert to_vertices(game, [player.choose_move(game) for _ in SEEDS]) == {"E4"}


def test_analysis_and_scoring_ignore_the_level(weakest_gtp):
    assert read_first_report(weakest_gtp, "lz-analyze b 30").count("info move") > 4
    play_stone_ranges(weakest_gtp, WALL + "; w: A1")
    assert (weakest_gtp.send_command("final_status_list dead"), weakest_gtp.send_command("final_score")) == (
        "A1",
        "B+2.5",
    )


def test_earlier_analysis_does_not_make_a_level_stronger(engine):
    game, player = create_random_game(9, 0, 6), Player(engine, level=parse_level("20k"))
    engine.analyse(game, visits=300)
    moves = {player.choose_move(game) for _ in SEEDS}
    assert len(moves) > 5 and PASS not in moves


def test_a_level_obeys_restrictions(engine):
    game = Game(9)
    player, corner = Player(engine, level=parse_level("10k")), game.size.from_vertex("A1")
    assert player.choose_move(game, restrictions=[restrict_to_moves(game.side_to_move, [corner], game.size)]) == corner
    assert player.choose_move(game, restrictions=[restrict_to_moves(game.side_to_move, [PASS], game.size)]) == PASS


@pytest.mark.parametrize("rules", ["chinese", "japanese", "tromp-taylor"])
@pytest.mark.parametrize(("level", "size"), [("20k", (7, 7)), ("20k", (2, 2)), ("1d", (7, 5))])
def test_levels_end_their_games(rules, level, size):
    engine = Engine(threads=1, seed=0, memory=10)
    game, player = Game(*size, rules=parse_rules(rules)), Player(engine, resign_below=0, level=parse_level(level))
    while not game.is_over:
        game.add(Move(game.side_to_move, player.choose_move(game)))
        assert len(game.moves) < 150 + game.size.area, str(game)
    assert len(engine.judge(game).count.dame) <= 4, str(game)


def test_games_vary_unless_seeded(compiled):
    def play_opening(*options):
        with GtpClient(peers.get_miai_command(None, "--level", "5k", "--threads", "1", *options)) as gtp:
            return [gtp.send_command(f"genmove {colour}") for colour in "bw" * 8]

    assert play_opening("--seed", "1") == play_opening("--seed", "1") and play_opening() != play_opening()
