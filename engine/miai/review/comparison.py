"""Confirmation of a mistake: the played move and its alternatives each get a search of their own."""

from collections.abc import Iterable, Sequence
from itertools import islice

from miai.go.coordinates import get_index
from miai.play.engine import Engine
from miai.review.results import (
    GOOD_MOVE_POINTS,
    MISTAKE_POINTS,
    Choice,
    Comparison,
    Lesson,
    ReviewedMove,
    evaluate_games,
    play_line,
)
from miai.review.students import get_human_probability

MAX_CHOICE_COUNT = 4  # including the played move
ROLLOUT_COUNT = 50


def _list_alternatives(move: ReviewedMove) -> list[int]:
    """Return the search's best moves and the stronger player's most probable move, without the played move."""
    points = [candidate.point for candidate in move.before.analysis.candidates]
    if move.human_policy is not None:
        points.insert(
            1, max(move.before.game.list_legal_points(), key=lambda point: get_human_probability(move, point))
        )
    return [point for point in dict.fromkeys(points) if point != move.move.point][: MAX_CHOICE_COUNT - 1]


def select_advice(move: ReviewedMove, choices: Sequence[Choice], played: Choice) -> Choice:
    """Return the good choice that the stronger player most probably finds. `choices` is sorted by decreasing lead."""
    min_lead = max(choices[0].lead - GOOD_MOVE_POINTS, played.lead + MISTAKE_POINTS)
    good_choices = [choice for choice in choices if choice.lead >= min_lead]
    return max(good_choices, key=lambda choice: get_human_probability(move, choice.point), default=choices[0])


def compare_moves(engine: Engine, moves: Sequence[ReviewedMove], visits: int) -> None:
    """Set each move's `comparison`, from at least `visits` visits for every choice."""
    alternatives = {move: _list_alternatives(move) for move in moves}
    games = [play_line(move.before.game, [point]) for move in moves for point in (move.move.point, *alternatives[move])]
    positions = iter(evaluate_games(engine, games, visits))
    policies = engine.evaluate_positions([move.before.game for move in moves]).policy
    for move, policy in zip(moves, policies, strict=True):
        points = [move.move.point, *alternatives[move]]
        choices = [
            Choice(point, float(policy[get_index(point, *position.game.size, 0)]), position)
            for point, position in zip(points, islice(positions, len(points)), strict=True)
        ]
        played = choices[0]
        move.after.update_analysis(played.after.analysis)
        played.after.update_analysis(move.after.analysis)
        choices.sort(key=lambda choice: -choice.lead)
        move.comparison = Comparison(choices, played, select_advice(move, choices, played))


def add_rollout_results(engine: Engine, lessons: Iterable[Lesson]) -> None:
    for lesson in lessons:
        for choice in lesson.move.comparison.choices if lesson.move.comparison else ():
            choice.rollout_result = 1 - engine.estimate_rollout_win_rate(choice.after.game, ROLLOUT_COUNT)
