"""One game's part of the HTML page, and its terminal summary."""

import math
from html import escape
from statistics import median

from rich.console import Group
from rich.table import Table
from rich.text import Text

from miai.go.rank import format_rank
from miai.go.sgf_tree import get_comments
from miai.review.graphs import draw_graph
from miai.review.page_data import encode_game
from miai.review.results import MISTAKE_POINTS, Comparison, Lesson, Review
from miai.review.students import get_advice_rank
from miai.review.templates import Rows, fill_template, render_data, render_table
from miai.review.text import format_heading, format_player, format_title, remove_control_characters

NO_MISTAKES_MESSAGE = f"No move lost {MISTAKE_POINTS:g} points or more."
NO_LESSONS_MESSAGE = "This player's mistakes are all part of the opponent's lessons."
LEAD_AXIS_STEP = 5  # points


def _format_loss_rows(review: Review) -> Rows:
    losses = review.compute_mean_losses()
    rows = [
        [format_player(review, colour), *("-" if loss is None else f"{loss:.1f}" for loss in by_phase.values())]
        for colour, by_phase in losses.items()
    ]
    return [["Player", *map(str.capitalize, next(iter(losses.values())))], *rows]


def _list_lessons(review: Review, colour: int) -> list[Lesson]:
    return [lesson for lesson in review.lessons if lesson.move.move.colour == colour]


def _get_empty_message(review: Review, colour: int) -> str:
    has_mistake = any(move.is_mistake and move.move.colour == colour for move in review.moves)
    return NO_LESSONS_MESSAGE if has_mistake else NO_MISTAKES_MESSAGE


def create_summary(review: Review) -> Group:
    header, *rows = _format_loss_rows(review)
    table = Table(*header, title="Mean points lost per move")
    for row in rows:
        table.add_row(*map(Text, row))
    lines = []
    for colour in review.students:
        lines.append(f"Lessons for {format_player(review, colour)}")
        for lesson in (lessons := _list_lessons(review, colour)):
            lines.append(f"  {format_heading(lesson.move)}")
            lines += [f"    {lesson.explanation.text}"] if lesson.explanation else []
        lines += [] if lessons else [f"  {_get_empty_message(review, colour)}"]
    return Group(table, Text("\n".join([*lines, *map(remove_control_characters, review.list_warnings())])))


def _render_comparison(comparison: Comparison) -> str:
    rows = [["Move", "Lead", "Loss", "Value", "Prior", "Rollouts", "Visits"]]
    for choice in comparison.choices:
        analysis = choice.after.analysis
        role = {comparison.played: " (played)", comparison.advised: " (advised)"}.get(choice, "")
        points = [f"{choice.lead:+.1f}", f"{comparison.get_loss(choice):.1f}"]
        rates = [f"{1 - analysis.win_rate:.0%}", f"{choice.prior:.1%}", f"{choice.rollout_result:.0%}"]
        rows.append([analysis.size.to_vertex(choice.point) + role, *points, *rates, str(analysis.visits)])
    return render_table(rows)


def get_anchor(game_number: int, move_number: int | None = None) -> str:
    """Return the HTML id of a game, or of one of its lessons."""
    if move_number is None:
        return f"game-{game_number}"
    return f"move-{move_number}" if game_number == 1 else f"game-{game_number}-move-{move_number}"


def _render_lesson(lesson: Lesson, game_number: int) -> str:
    move, note = lesson.move, lesson.move.phase.capitalize()
    if related_numbers := sorted(related.number for related in lesson.related_moves):
        note += f" · the same point or fight was also missed at {', '.join(map(str, related_numbers))}"
    return fill_template(
        "lesson.html",
        anchor=get_anchor(game_number, move.number),
        number=str(move.number),
        heading=format_heading(move),
        explanation=f"<p>{escape(lesson.explanation.text)}</p>" if lesson.explanation else "",
        note=note,
        table=_render_comparison(move.comparison) if move.comparison else "",
        comments="".join(f"<blockquote>{escape(comment)}</blockquote>" for comment in get_comments(move.node)),
    )


def _render_student(review: Review, colour: int, game_number: int) -> str:
    parts = [f"<h2>Lessons for {escape(format_player(review, colour))}</h2>"]
    if (rank := review.students[colour]) is not None:
        advice = f"The advice for {format_rank(rank)} prefers good moves that a {format_rank(get_advice_rank(rank))}"
        parts.append(f'<p class="note">{advice} player would find.</p>')
    lessons = [_render_lesson(lesson, game_number) for lesson in _list_lessons(review, colour)]
    return "\n".join(parts + (lessons or [f"<p>{_get_empty_message(review, colour)}</p>"]))


def _render_graphs(review: Review) -> str:
    positions = dict(enumerate([review.start, *(move.after for move in review.moves)]))
    x_range, marks = range(len(positions)), {move.number: f"Move {move.number}" for move in review.get_worst_moves()}
    max_lead = max(abs(position.lead) for position in positions.values())
    max_lead = LEAD_AXIS_STEP * math.ceil(max_lead / LEAD_AXIS_STEP + 0.01)
    win_rates = {number: position.win_rate for number, position in positions.items()}
    leads = {number: (1 + position.lead / max_lead) / 2 for number, position in positions.items()}
    lead_graph = draw_graph("Lead in points", leads, x_range, (f"B+{max_lead}", "0", f"W+{max_lead}"), marks)
    return lead_graph + draw_graph("Black's win rate", win_rates, x_range, ("100%", "50%", "0%"), marks)


def render_game(review: Review, game_number: int) -> str:
    """Return the HTML for one game. `game_number` counts from 1 within its file."""
    game = review.start.game
    visits = median([review.start.analysis.visits, *(move.after.analysis.visits for move in review.moves)])
    details = [review.record.text(name) for name in ("EV", "DT", "RE")]
    details += [f"{game.size.width}×{game.size.height}", f"komi {game.komi:g}", f"{len(review.moves)} moves"]
    details.append(f"reviewed with the network {review.network_name} at a median of {visits:.0f} visits per position")
    return fill_template(
        "game.html",
        anchor=get_anchor(game_number),
        title=escape(format_title(review)),
        details=escape(" · ".join(filter(None, details))),
        warnings="".join(f'<p class="warning">{escape(warning)}</p>' for warning in review.list_warnings()),
        graphs=_render_graphs(review),
        losses=render_table(_format_loss_rows(review)),
        lessons="\n".join(_render_student(review, colour, game_number) for colour in review.students),
        data=render_data(encode_game(review)),
    )
