"""`report.html`: a self-contained page that displays a report and links to each game's SGF file."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from miai.arena.report import MatchGame, MatchReport, SprtSummary
from miai.arena.summary import STANDINGS_HEADER, format_standings, format_summary

CHART_WIDTH, CHART_HEIGHT, CHART_MARGIN = 640, 160, 45
MAX_BAR_COUNT = 16
GAMES_HEADER = ("Game", "Black", "White", "Result", "Moves", "Black's seconds", "White's seconds", "Note")


def render_page(report: MatchReport, elo_plot: bytes) -> str:
    settings = report.settings
    setting_rows = [*settings["engines"], *settings["conditions"].items(), *settings["options"].items()]
    return Template(files("miai.arena").joinpath("report.html").read_text("utf-8")).substitute(
        title=escape(" v ".join(name for name, _ in settings["engines"])),
        progress=f"{len(report.games)} of {report.planned_games} games have been played.",
        standings=_render_table(STANDINGS_HEADER, (map(escape, row) for row in format_standings(report))),
        elo_plot=base64.b64encode(elo_plot).decode(),
        summary="\n".join(f"<p>{escape(line)}</p>" for line in format_summary(report)),
        sprt=_render_sprt(report.sprt) if report.sprt else "",
        lengths=_render_lengths([game.moves for game in report.games]),
        settings=_render_table(("Name", "Value"), ((escape(name), escape(str(value))) for name, value in setting_rows)),
        games=_render_table(GAMES_HEADER, map(_render_game_cells, report.games)),
    )


def _render_table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells of `rows` are HTML."""
    lines = ["".join(f"<th>{title}</th>" for title in header)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return '<div class="scroll"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def _render_game_cells(game: MatchGame) -> list[str]:
    return [
        f'<a href="{game.file}">{game.file.removesuffix(".sgf")}</a>',
        *map(escape, (game.black, game.white, game.result, str(game.moves))),
        *(f"{seconds:.1f}" for seconds in (game.black_seconds, game.white_seconds)),
        escape(game.reason) + (f"<pre>{escape(game.stderr)}</pre>" if game.stderr else ""),
    ]


def _render_chart(label: str, elements: Iterable[str]) -> str:
    view_box = f"{-CHART_MARGIN} -20 {CHART_WIDTH + 2 * CHART_MARGIN} {CHART_HEIGHT + 20 + CHART_MARGIN}"
    caption = _render_label(CHART_WIDTH / 2, CHART_HEIGHT + 36, label)
    return f'<svg role="img" aria-label="{label}" viewBox="{view_box}">{"".join(elements)}{caption}</svg>'


def _render_label(x: float, y: float, text: object) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="middle">{text}</text>'


def _render_sprt(sprt: SprtSummary) -> str:
    trace, bound = [0.0, *sprt.trace], sprt.bound
    limit, sample_count = max(bound, *map(abs, trace)), len(trace) - 1

    def compute_y(ratio: float) -> float:
        return CHART_HEIGHT / 2 * (1 - ratio / limit)

    elements = []
    for ratio in (-bound, 0, bound):
        y = compute_y(ratio)
        elements.append(
            f'<line x2="{CHART_WIDTH}" y1="{y:.1f}" y2="{y:.1f}"/>' + _render_label(-24, y + 4, f"{ratio:.2f}")
        )
    points = (
        f"{CHART_WIDTH * index / max(sample_count, 1):.1f},{compute_y(ratio):.1f}" for index, ratio in enumerate(trace)
    )
    elements.append(f'<polyline points="{" ".join(points)}"/>')
    label = f"Log-likelihood ratio of {sprt.high_elo:g} to {sprt.low_elo:g} Elo, over {sample_count} openings"
    return "<h2>SPRT</h2>\n" + _render_chart(label, elements)


def _render_lengths(move_counts: list[int]) -> str:
    minimum = min(move_counts)
    bin_size = (max(move_counts) - minimum) // MAX_BAR_COUNT + 1
    game_counts = Counter((move_count - minimum) // bin_size for move_count in move_counts)
    bar_width, elements = CHART_WIDTH / MAX_BAR_COUNT, []
    for index in range(MAX_BAR_COUNT):
        x, height = index * bar_width, CHART_HEIGHT * game_counts[index] / max(game_counts.values())
        elements.append(f'<rect x="{x}" y="{CHART_HEIGHT - height:.1f}" width="{bar_width}" height="{height:.1f}"/>')
        elements.append(_render_label(x + bar_width / 2, CHART_HEIGHT - height - 4, game_counts[index] or ""))
        elements.append(_render_label(x, CHART_HEIGHT + 16, minimum + index * bin_size))
    return _render_chart("Games by number of moves", elements)
