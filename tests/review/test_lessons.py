"""Lesson selection, explanations and advice, on analyses with chosen values."""

from dataclasses import replace

import numpy as np
import pytest

from miai.go.coordinates import BLACK, WHITE, Move, get_index
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.review import explanation
from miai.review.comparison import select_advice
from miai.review.lessons import select_lessons
from miai.review.results import Choice, PositionEvaluation, ReviewedMove, play_line
from miai.review.students import PlayerNotFound, find_students

SIZE = Game(9).size


def to_points(vertices):
    return [SIZE.from_vertex(vertex) for vertex in vertices.split()]


def create_array(vertices, value):
    array = np.zeros(SIZE.area + 1)
    array[[get_index(point, *SIZE, 0) for point in to_points(vertices)]] = value
    return array


@pytest.fixture(scope="module")
def create_mistake(engine):
    analysis = engine.analyse(Game(9), visits=1)

    def create_position(game, best_point, lead):
        best = replace(analysis.best, point=best_point, line=(best_point,))
        changes = {"lead": lead, "win_rate": 0.5, "ownership": np.zeros(SIZE), "visits": 10, "candidates": [best]}
        return PositionEvaluation(game, replace(analysis, **changes))

    def create_mistake(vertices, loss=10, number=1, black="", white="", colour=BLACK):
        """`vertices` are the played move, the better move and the reply."""
        (played, better, reply), game = to_points(vertices), Game(9)
        game.set_up(dict.fromkeys(to_points(black), BLACK) | dict.fromkeys(to_points(white), WHITE), colour)
        before, after = create_position(game, better, loss), create_position(play_line(game, [played]), reply, 0)
        return ReviewedMove(number, Move(colour, played), {}, before, after)

    return create_mistake


def test_mistakes_that_miss_one_point_become_one_lesson(create_mistake):
    moves = [create_mistake("A1 G7 G7", 20 + n % 3, n, colour=(WHITE, BLACK)[n % 2]) for n in (41, 42, 43, 70)]
    first, second = select_lessons([*moves, create_mistake("J1 C3 C3", 5, 44)])
    assert (first.move.number, len(first.related_moves), second.move.number) == (41, 3, 44)


@pytest.mark.parametrize(("second_number", "lesson_count"), [(42, 1), (70, 2)])
def test_adjacent_mistakes_in_one_sequence_become_one_lesson(create_mistake, second_number, lesson_count):
    moves = [create_mistake("E5 A1 A1", 9, 41), create_mistake("E6 J9 J9", 8, second_number, colour=WHITE)]
    assert len(select_lessons(moves)) == lesson_count


def test_mistakes_that_lose_the_same_area_become_one_lesson(create_mistake):
    moves = [create_mistake("A1 C3 E5", 9, 11), create_mistake("J1 G7 E5", 8, 61)]
    assert len(select_lessons(moves)) == 2
    for move in moves:
        move.before.analysis.ownership.flat[:6] = 0.3
    assert len(select_lessons(moves)) == 1


def test_each_player_and_phase_gets_a_lesson(create_mistake):
    endgame = [create_mistake(f"{column}7 {column}9 E5", 30, 50) for column in "ACEGJ"]
    small = [create_mistake("A1 C3 E5", 4, 3), create_mistake("J1 G3 E5", 3, 20, colour=WHITE)]
    assert [lesson.move for lesson in select_lessons(endgame + small)] == endgame[:4] + small


def test_mistakes_that_a_stronger_player_avoids_come_first(create_mistake):
    common, avoidable = create_mistake("A1 C3 E5", 10), create_mistake("J1 G7 E5", 8)
    assert select_lessons([common, avoidable])[0].move is common
    common.human_policy, avoidable.human_policy = create_array("A1", 1), create_array("G7", 1)
    assert select_lessons([common, avoidable])[0].move is avoidable


def test_advice_is_the_good_move_that_a_stronger_player_finds(create_mistake):
    move = create_mistake("A1 C3 E5")
    choices = [
        Choice(point, 0, replace(move.after, analysis=replace(move.after.analysis, lead=-lead)))
        for point, lead in zip(to_points("C3 G7 E5 A1"), (10, 9.5, 7, 0), strict=True)
    ]
    assert select_advice(move, choices, choices[-1]) is choices[0]
    move.human_policy = create_array("C3 G7 E5", [0.1, 0.2, 0.7])
    assert select_advice(move, choices, choices[-1]) is choices[1]


@pytest.mark.parametrize(
    ("vertices", "black", "white", "lost", "expected"),
    [
        ("J9 B1 B1", "A2 B2 C2 D1", "A3 B3", "A2 B2 C2 D1", "Black's group of 4 stones at A2 dies after J9"),
        ("J9 B1 B1", "A3 B3", "A2 B2 C2", "A2 B2 C2", "White's group of 3 stones at A2 lives after J9"),
        ("J9 E4 E4", "E5", "D5 F5 E6", "E5", "Black's stone at E5 was in atari, and is captured after J9"),
        ("J9 E4 E4", "D5 F5 E6", "E5", "E5", "White's stone at E5 was in atari, and E4 captures it"),
        ("E4 G7 E3", "E5", "D5 F5 E6 F4", "E5", "Black's stone at E5 cannot escape: after E4 it is caught in a ladder"),
        ("A1 H8 H8", "", "", "G7 G8 H7 H8 J8", "The upper right, around H8, was bigger than the lower left"),
        ("A1 H8 H8", "", "", "A9 B9 C9 A8 B8", None),
    ],
)
def test_explanation_names_the_cause_or_nothing(create_mistake, vertices, black, white, lost, expected):
    ownership = np.tile(create_array(lost, 0.9)[:-1], (2, 1))
    result = explanation.explain_move(create_mistake(vertices, black=black, white=white), ownership, -ownership)
    assert result.text.startswith(expected) if expected else result is None


def test_a_group_that_lives_at_the_end_of_the_played_line_is_not_called_dead(create_mistake):
    ownership = create_array("A2 B2 C2", 0.9)[:-1]
    better, played = np.array([ownership, ownership]), np.array([-ownership, ownership])
    assert explanation.explain_move(create_mistake("C1 B1 B1", black="A2 B2 C2"), better, played) is None


def test_an_unsettled_group_is_only_called_endangered(create_mistake):
    better = np.tile(create_array("A2 B2 C2", 0.9)[:-1], (2, 1))
    result = explanation.explain_move(create_mistake("C1 B1 B1", black="A2 B2 C2"), better, 0 * better)
    assert result.text == "Black's group of 3 stones at A2 is in danger after C1, and safer after B1."


def test_students_are_selected_by_name_or_colour_with_the_file_rank_or_level():
    record = GameRecord.parse(b"(;PB[White]BR[6k]PW[Bo]WR[?])")
    assert find_students(record, None, None) == {BLACK: -6, WHITE: None}
    assert find_students(record, "white", "full") == {BLACK: None}
    assert find_students(record, "BO", "2d") == {WHITE: 1} and find_students(record, "black", None) == {BLACK: -6}
    with pytest.raises(PlayerNotFound, match="'White' and 'Bo', not 'Cy'"):
        find_students(record, "Cy", None)
