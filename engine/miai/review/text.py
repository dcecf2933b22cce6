"""The wording that the page, the SGF files and the terminal summary share."""

from typing import NamedTuple

from miai.go.coordinates import BLACK, COLOUR_LETTERS, COLOUR_NAMES, WHITE
from miai.review.results import GOOD_MOVE_POINTS, Lesson, Review, ReviewedMove


class Answer(NamedTuple):
    """A move that a quiz can grade."""

    line: tuple[int, ...]
    loss: float
    is_correct: bool
    feedback: str


def remove_control_characters(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def format_player(review: Review, colour: int) -> str:
    name = remove_control_characters(review.record.text("P" + COLOUR_LETTERS[colour]))
    colour_name = COLOUR_NAMES[colour]
    return colour_name if name.capitalize() in ("", colour_name) else f"{name} ({colour_name})"


def format_title(review: Review) -> str:
    return f"{format_player(review, BLACK)} against {format_player(review, WHITE)}"


def format_heading(move: ReviewedMove) -> str:
    played = f"{COLOUR_NAMES[move.move.colour]} {move.vertex}"
    heading = f"Move {move.number}: {played} lost {move.loss:.1f} points; {move.better_vertex} was better"
    return heading if move.is_searched else f"{heading} (not searched)"


def list_answers(lesson: Lesson) -> list[Answer]:
    """Return the advised move, then the other compared moves. An unconfirmed lesson has no answers."""
    move, comparison, answers = lesson.move, lesson.move.comparison, []
    if not comparison:
        return []
    for choice in sorted(comparison.choices, key=lambda choice: choice is not comparison.advised):
        loss, vertex = comparison.get_loss(choice), move.before.game.size.to_vertex(choice.point)
        is_correct = loss <= GOOD_MOVE_POINTS
        feedback = f"Correct: {vertex} is a good move." if is_correct else f"{vertex} loses {loss:.1f} points."
        feedback += " It was played in the game." if choice is comparison.played else ""
        if lesson.explanation and choice in (comparison.advised, comparison.played):
            feedback += f" {lesson.explanation.text}"
        answers.append(Answer(choice.line, loss, is_correct, feedback))
    return answers
