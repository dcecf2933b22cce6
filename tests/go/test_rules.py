from itertools import islice

import pytest

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.go.board import MAX_COUNTED_LIBERTIES, count_liberties, count_liberties_after
from miai.go.coordinates import BLACK, COLOUR_LETTERS, PASS, WHITE, BoardSize, Move
from miai.go.game import MAX_GAME_MOVES, Game, IllegalMove
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.go.rules import Ko, Rules, parse_rules
from support.boards import create_random_game, iterate_random_moves, parse_diagram, to_vertices
from support.needs import needs
from support.oracle import Oracle


@pytest.mark.parametrize("ko", Ko)
@pytest.mark.parametrize("suicide", [False, True])
@pytest.mark.parametrize("sides", [(2, 2), (3, 2), (2, 19), (4, 5), (7, 7)])
def test_random_games_agree_with_the_oracle(sides, ko, suicide, sample):
    for seed in range(sample(1, 20)):
        game = Game(*sides, rules=Rules(ko, suicide=suicide))
        oracle, board = Oracle(game.size, game.rules), game.position.board
        for _ in iterate_random_moves(game, seed, 150):
            if game.moves:
                oracle.play(game.moves[-1].point)
            stones, side_to_move = oracle.history[-1]
            assert game.get_stones() == stones, str(game)
            assert game.list_legal_points() == [*filter(oracle.is_legal, game.size.list_points()), PASS], str(game)
            assert all(
                count_liberties(board, point) == len(oracle.find_liberties(stones, point)) for point in stones
            ), str(game)
            for point in game.list_legal_points()[:-1]:
                after = oracle.apply_move(stones, side_to_move, point)
                expected = len(oracle.find_liberties(after, point)) if point in after else 0
                assert count_liberties_after(board, side_to_move, point, MAX_COUNTED_LIBERTIES) == min(
                    expected, MAX_COUNTED_LIBERTIES
                ), str(game)


@needs("GNU Go")
@pytest.mark.parametrize("side", [3, 5, 9, 19])
def test_legality_agrees_with_gnu_go(side, sample):
    with GtpClient(peers.get_gnugo_command()) as gnugo:
        for seed in range(sample(1, 20)):
            gnugo.send_command(f"boardsize {side}")
            gnugo.send_command("clear_board")
            for game in iterate_random_moves(Game(side, rules=parse_rules("chinese")), seed, min(4 * side * side, 480)):
                for colour, point in game.moves[-1:]:
                    gnugo.send_command(f"play {COLOUR_LETTERS[colour]} {game.size.to_vertex(point)}")
                expected = set(gnugo.send_command(f"all_legal {COLOUR_LETTERS[game.side_to_move]}").split())
                assert to_vertices(game, game.list_legal_points()[:-1]) == expected, str(game)


@needs("GNU Go")
def test_fixed_handicap_agrees_with_gnu_go():
    with GtpClient(peers.get_gnugo_command()) as gnugo:
        for side in (7, 8, 9, 10, 13, 14, 19):
            for count in range(2, get_max_fixed_handicap(BoardSize(side, side)) + 1):
                gnugo.send_command(f"boardsize {side}")
                gnugo.send_command("clear_board")
                assert to_vertices(Game(side), get_fixed_handicap(BoardSize(side, side), count)) == set(
                    gnugo.send_command(f"fixed_handicap {count}").split()
                )


@needs("the game records")
@pytest.mark.parametrize("archive", ["human19", "engine19", "nine", "thirteen", "ranks19"])
def test_recorded_games_are_legal(archive, sample):
    for record in islice(peers.read_records(archive), sample(60, None)):
        recorded = record.game()
        game = recorded.after(0)
        game.rules = Rules()
        for move in recorded.moves:
            game.add(move)
        assert game.get_stones() == recorded.get_stones()


def test_undo_restores_everything():
    game = create_random_game(5, 1, 60)
    before = (game.get_stones(), game.list_legal_points(), game.prisoner_lead, game.side_to_move)
    list(iterate_random_moves(game, 2, 40))
    game.undo(40)
    assert (game.get_stones(), game.list_legal_points(), game.prisoner_lead, game.side_to_move) == before


def test_an_illegal_move_names_its_cause_and_changes_nothing():
    game = parse_diagram("""
        . X O .
        X O . O
        . X O .""")
    game.play("b", "C2")
    before = game.position.tobytes()
    for vertex, cause in (("B2", "ko"), ("C2", "occupied"), ("A1", "suicide")):
        with pytest.raises(IllegalMove, match=cause):
            game.play("w", vertex)
    assert game.position.tobytes() == before


@pytest.mark.parametrize(
    ("colours", "handicap"), [("b", 0), ("bw", 0), ("bb", 2), ("bbbwbb", 3), ("wbb", 0), ("bbbww", 0)]
)
def test_opening_black_stones_are_a_handicap(colours, handicap):
    game = Game(9, komi=0.5)
    for colour, row in zip(colours, "123456", strict=False):
        game.play(colour, f"C{row}")
    assert (game.handicap, game.position.komi) == (handicap, 0.5 + handicap)


def test_rule_names_and_points_are_accepted_as_arguments():
    game = Game(9, rules="japanese")
    game.play("w", game.size.from_vertex("C3"))
    assert game.rules == parse_rules("japanese") and to_vertices(game, game.get_stones()) == {"C3"}


@pytest.mark.parametrize(
    "call",
    [
        lambda game: Game("9"),
        lambda game: Game(9, rules=7),
        lambda game: Game(9, komi="7"),
        lambda game: Rules(handicap_bonus="all"),
        lambda game: game.play(None, "A1"),
        lambda game: game.play("b", 100_000),
        lambda game: game.play("b", (1, 1)),
        lambda game: game.extend(["A1"]),
        lambda game: game.undo("1"),
        lambda game: game.after("1"),
    ],
)
def test_arguments_of_the_wrong_type_raise_value_error(call):
    with pytest.raises(ValueError):
        call(Game(9))


def test_limits():
    for sides in ((1, 5), (20, 20), (9, 0)):
        with pytest.raises(ValueError, match="2 to 19"):
            Game(*sides)
    with pytest.raises(ValueError, match="komi"):
        Game(komi=float("nan"))
    with pytest.raises(ValueError, match="at most"):
        Game(5).extend([Move(BLACK, PASS), Move(WHITE, PASS)] * MAX_GAME_MOVES)
    with pytest.raises(ValueError, match="no liberty"):
        parse_diagram("X O\nO .")
