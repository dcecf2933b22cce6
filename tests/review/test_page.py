"""Runs over many games, and their pages in a browser."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks import peers
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import get_comments
from support.needs import needs

GAME = "(;SZ[9]KM[7]PB[<i>Ann</i>]BR[6k]PW[Bo];B[ee];W[eg];B[aa]C[</script><b>note];W[cd])"


def review_directory(directory):
    command = [*peers.MIAI, "review", directory, "--threads=1", "--seconds=1", "--player=<i>ANN</i>"]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def directory(tmp_path_factory, compiled):
    directory = tmp_path_factory.mktemp("games")
    (directory / "game #1.sgf").write_text(GAME)
    (directory / "other.sgf").write_text("(;SZ[9]PB[Cy]PW[Bo];B[aa])")
    assert "its players are 'Cy' and 'Bo'" in review_directory(directory).stderr
    return directory


@needs("Chromium", "Playwright")
def test_stepping_variations_quiz_and_index_work_at_desktop_and_phone_width(directory):
    script, index_url = Path(__file__).with_name("drive_page.js"), (directory / "review-index.html").as_uri()
    command = [shutil.which("node"), script, peers.PEERS / "node_modules", shutil.which("chromium"), index_url]
    subprocess.run(command, check=True, timeout=180)


def test_heading_table_sgf_and_problem_state_the_same_loss(directory):
    page = (directory / "game #1.review.html").read_text("utf-8")
    loss, better = re.search(r"<h3>Move 3: Black A9 lost (\S+) points; (\w+) was better", page).groups()
    leads = dict(re.findall(r"<td>(\w+) \((?:played|advised)\)</td><td>(\S+?)</td>", page))
    assert f"{float(leads[better]) - float(leads['A9']):.1f}" == loss
    assert "Lessons for Bo" not in page and "a 3k player would find" in page
    assert (
        f"loses {loss} points; {better} was"
        in get_comments(GameRecord.read(directory / "game #1.review.sgf").nodes[3])[0]
    )
    problem = GameRecord.read(directory / "game #1.review.problems.sgf")
    game, answer, _ = next(problem.turns())
    assert len(game.setup) == 2 and game.komi == 7 and game.size.to_vertex(answer.point) == better
    assert any(f"A9 loses {loss}" in get_comments(child.sequence[0])[0] for child in problem.tree.children)


def test_a_second_run_reviews_only_new_games_and_keeps_an_edited_index(directory, tmp_path):
    directory = shutil.copytree(directory, tmp_path / "games")
    (directory / "other.sgf").write_text(GAME + GAME.replace("aa", "ia"))
    (directory / "review-index.html").write_text("edited")
    output = review_directory(directory).stdout
    assert output.count("Mean points lost") == 1 and output.count("Unchanged") == 2
    assert "Mean points lost" not in review_directory(directory).stdout
    pages = {"game #1.review.html", "other.review.html", "review-index.html", "review-index-2.html"}
    assert {path.name for path in directory.glob("*.html")} == pages
    assert (directory / "review-index.html").read_text() == "edited"
    assert (directory / "review-index-2.html").read_text("utf-8").count("<a href") == 3
