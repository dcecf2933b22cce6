"""The index of many games: loss by phase over time, recurring kinds of mistake, and one quiz."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from statistics import fmean
from typing import Any, TypedDict

from miai.review.graphs import draw_graph
from miai.review.page_data import encode_problems
from miai.review.report import get_anchor
from miai.review.results import PHASE_ENDS, WHOLE_GAME, Review
from miai.review.templates import fill_template, render_data, render_table
from miai.review.text import format_title

UNCLEAR_KIND = "Cause unclear"
MAX_QUIZ_PROBLEMS = 200


class GameSummary(TypedDict):
    game_number: int  # within its file
    title: str
    date: str
    result: str
    mean_losses: dict[str, float]  # of the students, by phase
    lessons: list[tuple[str, float]]  # the kind and the loss of each
    problems: list[dict[str, Any]]


def summarise_review(review: Review, game_number: int) -> GameSummary:
    losses = review.compute_mean_losses()
    by_phase = {
        phase: [loss for colour in review.students if (loss := losses[colour][phase]) is not None]
        for phase in (*PHASE_ENDS, WHOLE_GAME)
    }
    return GameSummary(
        game_number=game_number,
        title=format_title(review),
        date=review.record.text("DT"),
        result=review.record.text("RE"),
        mean_losses={phase: fmean(values) for phase, values in by_phase.items() if values},
        lessons=[
            (lesson.explanation.kind if lesson.explanation else UNCLEAR_KIND, lesson.move.loss)
            for lesson in review.lessons
        ],
        problems=encode_problems(review),
    )


class GameIndex:
    """Keeps one row for each game, and at most MAX_QUIZ_PROBLEMS problems."""

    def __init__(self) -> None:
        self._rows: list[tuple[list[int], str, dict[str, float]]] = []  # the date, the HTML cells and the mean losses
        self._kind_counts: Counter[str] = Counter()
        self._kind_losses: dict[str, float] = {}
        self._problems: list[tuple[int, int, dict[str, Any]]] = []  # a heap of (-rank in its game, row count, problem)

    def __len__(self) -> int:
        return len(self._rows)

    def add_game(self, summary: GameSummary, page_url: str) -> None:
        game_number, title, losses = summary["game_number"], summary["title"], summary["mean_losses"]
        cells = [f'<a href="{escape(page_url)}#{get_anchor(game_number)}">{escape(title)}</a>']
        cells += [escape(summary["date"]), escape(summary["result"])]
        cells.append(f"{losses[WHOLE_GAME]:.1f}" if losses else "-")
        date = [int(number) for number in re.findall(r"\d{1,4}", summary["date"])[:3]]
        self._rows.append((date, "".join(f"<td>{cell}</td>" for cell in cells), losses))
        for kind, loss in summary["lessons"]:
            self._kind_counts[kind] += 1
            self._kind_losses[kind] = self._kind_losses.get(kind, 0) + loss
        for rank, problem in enumerate(summary["problems"]):
            source = {"title": title, "url": f"{page_url}#{get_anchor(game_number, problem['number'])}"}
            heapq.heappush(self._problems, (-rank, len(self._rows), problem | {"source": source}))
            if len(self._problems) > MAX_QUIZ_PROBLEMS:
                heapq.heappop(self._problems)

    def render(self, title: str) -> str:
        rows = sorted(self._rows, key=lambda row: row[0])
        kinds = sorted(self._kind_counts, key=lambda kind: (kind == UNCLEAR_KIND, -self._kind_counts[kind]))
        kind_rows = [[kind, str(self._kind_counts[kind]), f"{self._kind_losses[kind]:.0f}"] for kind in kinds]
        return fill_template(
            "index.html",
            title=escape(title),
            graphs=_render_graphs([losses for _, _, losses in rows]),
            kinds=render_table([["Kind", "Lessons", "Points lost"], *kind_rows]),
            games="\n".join(f"<tr><td>{number}</td>{cells}</tr>" for number, (_, cells, _) in enumerate(rows, 1)),
            data=render_data([problem for _, _, problem in sorted(self._problems, reverse=True)]),
        )


def _render_graphs(games: Sequence[Mapping[str, float]]) -> str:
    max_loss = max(math.ceil(max((loss for losses in games for loss in losses.values()), default=0)), 1)
    labels, graphs = (str(max_loss), f"{max_loss / 2:g}", "0"), []
    for phase in PHASE_ENDS:
        values = {number: losses[phase] / max_loss for number, losses in enumerate(games, 1) if phase in losses}
        marks = {number: f"Game {number}: {value * max_loss:.1f}" for number, value in values.items()}
        graphs.append(draw_graph(phase.capitalize(), values, range(1, len(games) + 1), labels, marks, baseline=0))
    return "".join(graphs)
