"""A review as JSON data for the page's script. `web/types.d.ts` declares the format."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from miai.go.coordinates import BLACK, COLOUR_NAMES, COLUMN_LETTERS, EMPTY, BoardSize, Move, get_index
from miai.go.game import Game
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.go.scoring import format_margin
from miai.go.sgf_tree import get_comments
from miai.jit import Array
from miai.review.results import Lesson, PositionEvaluation, Review, ReviewedMove, get_searched_line
from miai.review.text import format_heading, list_answers

Json = dict[str, Any]
MAX_CANDIDATE_COUNT = 4
MIN_CANDIDATE_VISITS, MIN_CANDIDATE_VISIT_FRACTION = 4, 0.15  # the fraction is of the best candidate's visits
OWNERSHIP_STEPS = 4  # digit 0 is White's, 4 is neutral and 8 is Black's


def _get_indices(points: Sequence[int], size: BoardSize) -> list[int]:
    return [int(get_index(point, *size, 0)) for point in points]


def _get_colours(game: Game) -> Array:
    return game.position.board.stones[game.size.list_points()]


def _encode_digits(values: Array) -> str:
    return (values.astype(np.uint8) + ord("0")).tobytes().decode()


def _encode_geometry(size: BoardSize) -> Json:
    star_count = get_max_fixed_handicap(size)
    stars = get_fixed_handicap(size, star_count if size.width > 13 else 4) if star_count else []
    return {"columns": COLUMN_LETTERS[: size.width], "height": size.height, "stars": _get_indices(stars, size)}


def _encode_line(game: Game, points: Sequence[int]) -> list[list[int]]:
    """Return, for each move, its index and then the indices that it clears."""
    game, steps = game.copy(), []
    for point, index in zip(points, _get_indices(points, game.size), strict=True):
        was_occupied = (_get_colours(game) != EMPTY) | (np.arange(game.size.area) == index)
        game.extend([Move(game.side_to_move, point)])
        steps.append([index, *np.flatnonzero(was_occupied & (_get_colours(game) == EMPTY)).tolist()])
    return steps


def _encode_candidates(position: PositionEvaluation, move: ReviewedMove | None) -> list[Json]:
    """A compared move's candidates are its comparison's choices, so that the board agrees with the table."""
    if move and move.comparison:
        losses = {choice.line: move.comparison.get_loss(choice) for choice in move.comparison.choices}
    else:
        best, losses = position.analysis.best, {}
        min_visits = max(MIN_CANDIDATE_VISITS, MIN_CANDIDATE_VISIT_FRACTION * best.visits)
        for candidate in position.analysis.candidates[:MAX_CANDIDATE_COUNT]:
            if candidate.visits >= min_visits:
                loss = move.loss if move and candidate.point == move.move.point else best.lead - candidate.lead
                losses[get_searched_line(candidate)] = max(round(loss, 1), 0)
    return [{"loss": loss, "line": _encode_line(position.game, line)} for line, loss in losses.items()]


def _encode_position(game: Game, last_move: Move | None) -> Json:
    last_index = _get_indices([last_move.point], game.size)[0] if last_move else None
    return {"stones": _encode_digits(_get_colours(game)), "colour": game.side_to_move, "lastIndex": last_index}


def _encode_frame(position: PositionEvaluation, previous: ReviewedMove | None, following: ReviewedMove | None) -> Json:
    status = "Start"
    if previous:
        status = f"Move {previous.number}: {COLOUR_NAMES[previous.move.colour]} {previous.vertex}"
        status += f" lost {previous.loss:.1f}" + ("" if previous.is_searched else " (not searched)")
    evaluation = f"{format_margin(round(position.lead, 1))} · Black wins {position.win_rate:.0%}"
    return _encode_position(position.game, previous.move if previous else None) | {
        "status": f"{status} · {evaluation} · visits: {position.analysis.visits}",
        "comment": "\n".join(get_comments(previous.node)) if previous else "",
        "ownership": _encode_digits(np.rint(OWNERSHIP_STEPS * (1 + position.get_ownership(BLACK)))),
        "candidates": _encode_candidates(position, following),
    }


def _encode_lesson(lesson: Lesson) -> Json:
    move, game = lesson.move, lesson.move.before.game
    return {
        "number": move.number,
        "better": _encode_line(game, move.better_line),
        "played": _encode_line(game, move.played_line),
        "group": _get_indices(lesson.explanation.stones if lesson.explanation else (), game.size),
    }


def encode_problems(review: Review) -> list[Json]:
    """Return a quiz problem for each confirmed lesson."""
    problems = []
    for lesson in review.lessons:
        move, game = lesson.move, lesson.move.before.game
        answers = [
            {"line": _encode_line(game, answer.line), "isCorrect": answer.is_correct, "feedback": answer.feedback}
            for answer in list_answers(lesson)
        ]
        if answers:
            position = _encode_position(game, game.moves[-1] if game.moves else None)
            problem = {"number": move.number, "heading": format_heading(move), "answers": answers}
            problems.append(problem | {"geometry": _encode_geometry(game.size), "position": position})
    return problems


def encode_game(review: Review) -> Json:
    """Frame n is the position after n moves."""
    positions = [*(move.before for move in review.moves), review.moves[-1].after if review.moves else review.start]
    return {
        "geometry": _encode_geometry(review.record.size),
        "frames": list(map(_encode_frame, positions, [None, *review.moves], [*review.moves, None])),
        "lessons": list(map(_encode_lesson, review.lessons)),
        "problems": encode_problems(review),
    }
