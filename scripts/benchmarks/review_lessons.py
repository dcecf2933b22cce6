"""Check the lessons of kyu games with a judge: whether they repeat, and their claims about life and death."""

import argparse
from collections.abc import Sequence

import numpy as np

from benchmarks import peers
from benchmarks.review_accuracy import load_kyu_games, review_with_scaled_time
from miai.go.coordinates import get_index
from miai.jit import Array
from miai.play.engine import Engine
from miai.play.precompile import ensure_kernels_compiled
from miai.review.analysis import DEFAULT_SECONDS
from miai.review.explanation import GROUP_DIES, GROUP_LIVES
from miai.review.lessons import get_distance
from miai.review.results import Lesson, evaluate_games, play_line

MAX_GAME_COUNT = 200
MIN_OWNERSHIP_LOSS, MIN_FIGHT_POINTS = 0.5, 4


def check_status_claims(judge: Engine, lessons: Sequence[Lesson], visits: int) -> list[bool]:
    """For each lesson that says that a group dies or lives: whether the judge agrees at the ends of both lines."""
    results = []
    for lesson in lessons:
        move, explanation = lesson.move, lesson.explanation
        if explanation and explanation.kind in (GROUP_DIES, GROUP_LIVES):
            game = move.before.game
            ends = evaluate_games(judge, [play_line(game, move.better_line), play_line(game, move.played_line)], visits)
            indices = [get_index(point, *game.size, 0) for point in explanation.stones]
            better, played = (end.get_ownership(move.move.colour)[indices].mean() for end in ends)
            results.append(bool(better > 0 > played))
    return results


def check_repetitions(judge: Engine, lessons: Sequence[Lesson], visits: int) -> list[bool]:
    """For each lesson of one game: whether it repeats an earlier one.

    It does if the judge's best moves are the same or adjacent, or if half of the smaller lost area is in both.
    """
    befores = evaluate_games(judge, [lesson.move.before.game for lesson in lessons], visits)
    afters = evaluate_games(judge, [lesson.move.after.game for lesson in lessons], visits)
    points = [position.analysis.best.point for position in befores]
    lost_areas: list[Array] = []
    for lesson, before, after in zip(lessons, befores, afters, strict=True):
        colour = lesson.move.move.colour
        lost_areas.append(before.get_ownership(colour) - after.get_ownership(colour) >= MIN_OWNERSHIP_LOSS)

    def is_same_fight(first: int, second: int) -> bool:
        shared_count = np.count_nonzero(lost_areas[first] & lost_areas[second])
        min_count = max(MIN_FIGHT_POINTS, min(lost_areas[first].sum(), lost_areas[second].sum()) / 2)
        return bool(get_distance(points[first], points[second]) <= 1 or shared_count >= min_count)

    return [any(is_same_fight(earlier, index) for earlier in range(index)) for index in range(len(lessons))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10, help="whose lessons are checked for repetitions")
    parser.add_argument("--claims", type=int, default=50, help="games are reviewed until they have this many")
    parser.add_argument("--seconds", type=float, default=DEFAULT_SECONDS, help="for 250 moves")
    parser.add_argument("--judge", default="b10c384", help=f"a network file, or one of {', '.join(peers.NETWORKS)}")
    parser.add_argument("--judge-visits", type=int, default=30)
    options = parser.parse_args()
    ensure_kernels_compiled()
    engine, judge = Engine(), Engine(peers.find_katago_network(options.judge))
    repetitions: list[bool] = []
    claims: list[bool] = []
    has_cause: list[bool] = []
    for count, record in enumerate(load_kyu_games(MAX_GAME_COUNT), 1):
        lessons = review_with_scaled_time(engine, record, options.seconds).lessons
        if count <= options.games:
            repetitions += check_repetitions(judge, lessons, options.judge_visits)
        claims += check_status_claims(judge, lessons, options.judge_visits)
        has_cause += [lesson.explanation is not None for lesson in lessons]
        print(
            f"{count} games: {sum(repetitions)} of {len(repetitions)} lessons repeat another; {sum(claims)} of "
            f"{len(claims)} claims are right; {sum(has_cause)} of {len(has_cause)} lessons name a cause",
            flush=True,
        )
        if count >= options.games and len(claims) >= options.claims:
            break


if __name__ == "__main__":
    main()
