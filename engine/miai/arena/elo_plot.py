"""`elo.png`: each engine's rating with its 95% interval."""

import io
import math

from PIL import Image, ImageDraw, ImageFont

from miai.arena.report import MatchReport

PLOT_WIDTH, ROW_HEIGHT, PADDING = 1000, 80, 50  # pixels
FONT_SIZE, MARKER_RADIUS = 24, 9
MAX_TICK_COUNT = 8
MARKER_COLOUR, GRID_COLOUR = "#3b76c4", "#dddddd"


def _choose_tick_step(span: float) -> int:
    return next(
        step for power in range(6) for digit in (1, 2, 5) if span / (step := digit * 10**power) < MAX_TICK_COUNT
    )


def render_elo_plot(report: MatchReport) -> bytes:
    rows, font = report.standings, ImageFont.load_default(FONT_SIZE)
    minimum = min(row.elo - row.elo_margin for row in rows)
    maximum = max(row.elo + row.elo_margin for row in rows)
    left = 2 * PADDING + round(max(font.getlength(row.name) for row in rows))
    bottom = PADDING + ROW_HEIGHT * len(rows)
    image = Image.new("RGB", (left + PLOT_WIDTH + PADDING, bottom + 2 * PADDING), "white")
    draw = ImageDraw.Draw(image)

    def compute_x(elo: float) -> float:
        return left + PLOT_WIDTH * (elo - minimum) / (maximum - minimum)

    step = _choose_tick_step(maximum - minimum)
    for tick in range(math.ceil(minimum / step) * step, math.floor(maximum) + 1, step):
        draw.line([(compute_x(tick), PADDING), (compute_x(tick), bottom)], GRID_COLOUR if tick else "grey", 2)
        draw.text((compute_x(tick), bottom + FONT_SIZE), str(tick), "black", font, "mm")
    for index, row in enumerate(rows):
        y = PADDING + ROW_HEIGHT * (index + 0.5)
        draw.text((left - PADDING, y), row.name, "black", font, "rm")
        draw.line([(compute_x(row.elo + sign * row.elo_margin), y) for sign in (-1, 1)], MARKER_COLOUR, 4)
        draw.circle((compute_x(row.elo), y), MARKER_RADIUS, MARKER_COLOUR)
    caption = f"Elo above {report.settings['engines'][-1][0]}, with 95% intervals"
    draw.text((left + PLOT_WIDTH / 2, bottom + PADDING + FONT_SIZE / 2), caption, "black", font, "mm")
    image.save(output := io.BytesIO(), "PNG")
    return output.getvalue()
