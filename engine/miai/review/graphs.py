"""Line graphs as SVG. `web/page.css` defines their classes."""

from collections.abc import Mapping

WIDTH, HEIGHT, LEFT_X, RIGHT_X, TOP_Y, BOTTOM_Y = 480, 130, 52, 466, 10, 106
MAX_TICK_COUNT = 8
TICK_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)


def draw_graph(
    title: str, values: Mapping[int, float], x_range: range, labels: tuple[str, str, str], marks: Mapping[int, str],
    baseline: float = 0.5,
) -> str:  # fmt: skip
    """Plot `values`, from 0 to 1, by x. `labels` are for 1, 0.5 and 0; `marks` are the tooltips of dots, by x."""

    def get_x(x: int) -> float:
        return round(LEFT_X + (x - x_range.start) * (RIGHT_X - LEFT_X) / max(len(x_range) - 1, 1), 1)

    def get_y(value: float) -> float:
        return round(BOTTOM_Y - value * (BOTTOM_Y - TOP_Y), 1)

    parts = []
    for label, y in zip(labels, map(get_y, (1, 0.5, 0)), strict=True):
        parts.append(f'<path class="rule" d="M{LEFT_X} {y}H{RIGHT_X}"/>')
        parts.append(f'<text x="{LEFT_X - 6}" y="{y + 4}" text-anchor="end">{label}</text>')
    tick_step = next((step for step in TICK_STEPS if len(x_range) <= MAX_TICK_COUNT * step), len(x_range))
    for x in x_range:
        if x % tick_step == 0:
            parts.append(f'<text x="{get_x(x)}" y="{HEIGHT - 4}" text-anchor="middle">{x}</text>')
    if values:
        curve = " ".join(f"{get_x(x)},{get_y(value)}" for x, value in values.items())
        start, end = (f"{get_x(x)},{get_y(baseline)}" for x in (min(values), max(values)))
        parts.append(f'<polygon class="area" points="{start} {curve} {end}"/>')
        parts.append(f'<polyline class="curve" points="{curve}"/>')
    for x, tooltip in marks.items():
        attributes = f'class="mark" data-x="{x}" cx="{get_x(x)}" cy="{get_y(values[x])}" r="4"'
        parts.append(f"<circle {attributes}><title>{tooltip}</title></circle>")
    parts.append(
        f'<rect class="plot" x="{LEFT_X}" y="{TOP_Y}" width="{RIGHT_X - LEFT_X}" height="{BOTTOM_Y - TOP_Y}"/>'
    )
    svg = f'<svg class="graph" viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg>'
    return f"<figure><figcaption>{title}</figcaption>{svg}</figure>"
