"""Plot a run's metrics against time: one row per stage, and one panel per metric."""

import json
import re
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from miai.filesystem import replace_atomically
from miai.training.run import CURVES_FILE, METRICS_FILE

UNPLOTTED_KEYS = ("stage", "minutes", "samples")
PANEL_WIDTH, PANEL_HEIGHT = 2.9, 2.6  # inches

Panel = dict[str, list[tuple[float, float]]]  # (minutes, value) points by legend label


def read_curves(directory: Path) -> dict[str, dict[str, Panel]]:
    """Panels by stage and metric. A metric that is always 0, such as the loss of a head without targets, has none."""
    path = directory / METRICS_FILE
    rows_by_stage: dict[str, list[dict[str, float]]] = defaultdict(list)
    for row in map(json.loads, path.read_text("utf-8").splitlines() if path.exists() else []):
        if "minutes" in row:
            rows = rows_by_stage[row["stage"]]
            while rows and rows[-1]["minutes"] >= row["minutes"]:  # the stage was resumed from before that row
                rows.pop()
            rows.append(row)
    curves: dict[str, dict[str, Panel]] = defaultdict(lambda: defaultdict(dict))
    for stage, rows in rows_by_stage.items():
        for key in dict.fromkeys(key for row in rows for key in row if row[key] and key not in UNPLOTTED_KEYS):
            metric = re.sub(r"^held-out | \d+x\d+$", "", key)
            label = " ".join(key.replace(metric, "").split()) or "training"
            curves[stage][metric][label] = [(row["minutes"], row[key]) for row in rows if key in row]
    return curves


def plot_curves(directory: Path) -> None:
    if not (curves := read_curves(directory)):
        return
    row_count, column_count = len(curves), max(map(len, curves.values()))
    figure = Figure(figsize=(PANEL_WIDTH * column_count, PANEL_HEIGHT * row_count))
    for row, (stage, panels) in enumerate(curves.items()):
        for column, (metric, panel) in enumerate(panels.items()):
            axes = figure.add_subplot(row_count, column_count, row * column_count + column + 1)
            for label, points in panel.items():
                colour = "grey" if label == "training" else None
                axes.plot(*zip(*points, strict=True), marker=".", label=label, color=colour)
            axes.set_title(f"{stage}: {metric}", fontsize=10)
            axes.set_xlabel("minutes", fontsize=8)
            axes.tick_params(labelsize=8)
            if list(panel) != ["training"]:
                axes.legend(fontsize=7)
    # Fixed margins, as fractions of a panel: automatic layout would double the time.
    horizontal, vertical = 0.2 / column_count, 0.2 / row_count
    figure.subplots_adjust(horizontal, vertical, 1 - horizontal / 4, 1 - vertical * 0.6, 0.3, 0.5)
    with replace_atomically(directory / CURVES_FILE) as temporary_path:
        figure.savefig(temporary_path, dpi=80)
