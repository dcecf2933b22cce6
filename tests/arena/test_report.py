"""Statistics and the report."""

import json
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from benchmarks import peers
from benchmarks.sprt import measure_error_rate, sample_pair_wins
from miai.arena.ratings import compute_elo_ratings, compute_win_rate_interval, estimate_elo
from support.matches import get_mock_command


def test_ratings_match_known_values():
    ratings, margins = compute_elo_ratings(np.array([[0, 7600, 9093], [2400, 0, 7600], [907, 2400, 0]]))
    assert ratings == pytest.approx([400, 200, 0], abs=1) and 0 < margins[1] < margins[0] < 10
    assert compute_win_rate_interval(18, 20) == pytest.approx((0.699, 0.972), abs=1e-3)


def test_the_pair_interval_agrees_with_the_normal_approximation_in_large_samples():
    # The mean score is 0.55 and its variance 0.0975 / 10,000, so the interval is 0.55 ± 0.00612.
    assert estimate_elo([1500, 0, 6000, 0, 2500]) == pytest.approx((34.86, 30.57, 39.16), abs=0.05)


def test_the_pair_interval_covers_the_true_lead():
    rng = np.random.default_rng(0)
    histograms = [np.bincount([2 * sample_pair_wins(rng, 60) for _ in range(50)], minlength=5) for _ in range(100)]
    assert (
        90 <= sum(low < 60 < high for _, low, high in (estimate_elo(list(map(int, row))) for row in histograms)) < 100
    )


@pytest.mark.parametrize("true_elo", [0, 100])
def test_the_sprt_keeps_its_error_rate(sample, true_elo):
    assert 0 < measure_error_rate(0, 100, true_elo, sample(150, 1000))[0] < sample(0.11, 0.07)


def test_the_report_describes_every_game(tmp_path, compiled):
    engines = [f"a={get_mock_command('crash')}", f"b={get_mock_command('slow')}"]
    command = [*peers.MIAI, "match", *engines, "--games=4", "--sprt", "0", "50", f"--out={tmp_path}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "3/4 0002-1v2.sgf W+F (Black: the engine crashed), score 1 : 2" in output.stderr
    assert "    fatal <error> [red] 致命的" in output.stderr and "SPRT: undecided" in output.stdout

    report = json.loads((tmp_path / "report.json").read_text())
    first, second = sorted(report["standings"], key=lambda row: row["name"])
    assert (first["forfeits"], first["as_black"], first["as_white"]) == (
        2,
        {"wins": 0, "games": 2},
        {"wins": 2, "games": 2},
    )
    assert second["forfeits"] == 0 and second["seconds_per_move"] >= 0.05
    assert report["pairs"][0]["openings_by_wins"] == [0, 0, 2, 0, 0] and len(report["sprt"]["trace"]) == 2
    assert [game["moves"] for game in report["games"]] == [4, 6, 4, 6]

    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'href="(.*?)"', page) == sorted(path.name for path in tmp_path.glob("*.sgf"))
    assert "fatal &lt;error&gt; [red] 致命的" in page and "<polyline" in page
    assert len(Image.open(tmp_path / "elo.png").getcolors()) > 2
