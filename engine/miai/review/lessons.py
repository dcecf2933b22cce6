"""Selection of lessons: merge the mistakes that miss the same point or fight, and rank them for each player."""

from collections.abc import Iterable
from itertools import product, starmap

import numpy as np

from miai.go.coordinates import BLACK, PASS, WHITE, get_coordinates
from miai.jit import Array
from miai.review.results import Lesson, ReviewedMove
from miai.review.students import compute_avoidance

LESSONS_PER_PLAYER = 5
SAME_POINT_DISTANCE = 1  # between two better moves, at any time
FIGHT_RADIUS_FRACTION, FIGHT_MOVE_COUNT = 1 / 6, 16  # of the board's side; between two mistakes in one fight
MIN_OWNERSHIP_CHANGE = 0.2  # low, because a small network underestimates the change in a large fight
MIN_SHARED_POINTS, MIN_SHARED_FRACTION = 4, 0.5


def get_distance(first: int, second: int) -> float:
    """Return the Chebyshev distance between two points. A pass is infinitely far from every board point."""
    if PASS in (first, second):
        return 0 if first == second else float("inf")
    return max(abs(a - b) for a, b in zip(get_coordinates(first), get_coordinates(second), strict=True))


def _find_lost_area(move: ReviewedMove) -> Array:
    """Return a mask, by index, of the points whose ownership `move` loses."""
    colour, better = move.move.colour, move.comparison.advised.after if move.comparison else move.before
    baseline = np.maximum(move.before.get_ownership(colour), better.get_ownership(colour))
    return baseline - move.after.get_ownership(colour) >= MIN_OWNERSHIP_CHANGE


def _is_same_fight(first: ReviewedMove, second: ReviewedMove) -> bool:
    if get_distance(first.better_point, second.better_point) <= SAME_POINT_DISTANCE:
        return True
    point_pairs = product(*((move.move.point, move.better_point) for move in (first, second)))
    is_nearby = min(starmap(get_distance, point_pairs)) <= FIGHT_RADIUS_FRACTION * max(first.before.game.size)
    if is_nearby and abs(first.number - second.number) <= FIGHT_MOVE_COUNT:
        return True
    areas = _find_lost_area(first), _find_lost_area(second)
    min_shared_count = max(MIN_SHARED_POINTS, MIN_SHARED_FRACTION * min(map(np.count_nonzero, areas)))
    return bool(np.count_nonzero(areas[0] & areas[1]) >= min_shared_count)


def _get_sort_key(move: ReviewedMove) -> tuple[bool, float]:
    """Searched mistakes precede the network's estimates. Avoidance scales the severity by 0.5 to 1.5."""
    return not move.is_searched, -move.severity * (0.5 + compute_avoidance(move))


def _merge_mistakes(mistakes: Iterable[ReviewedMove]) -> list[Lesson]:
    """Each lesson is represented by its most important confirmed mistake, or else by its most important one."""
    lessons: list[Lesson] = []
    for move in sorted(mistakes, key=lambda move: (not move.comparison, _get_sort_key(move))):
        if lesson := next((lesson for lesson in lessons if _is_same_fight(lesson.move, move)), None):
            lesson.related_moves.append(move)
        else:
            lessons.append(Lesson(move))
    return sorted(lessons, key=lambda lesson: _get_sort_key(lesson.move))


def select_lessons(mistakes: Iterable[ReviewedMove]) -> list[Lesson]:
    """Return, for each player, the top lesson of each phase and then the top remaining ones, most important first."""
    lessons, selected_moves = _merge_mistakes(mistakes), set[ReviewedMove]()
    for colour in (BLACK, WHITE):
        moves = [lesson.move for lesson in lessons if lesson.move.move.colour == colour]
        top_by_phase = {move.phase: move for move in reversed(moves) if move.is_searched}
        selected_moves.update(list(dict.fromkeys([*top_by_phase.values(), *moves]))[:LESSONS_PER_PLAYER])
    return [lesson for lesson in lessons if lesson.move in selected_moves]
