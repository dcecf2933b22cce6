import json
import re
import shutil
import subprocess
import sys

import pytest
from sgfmill import sgf

from benchmarks import peers
from miai.go.sgf import GameRecord, parse_records, to_sgf
from miai.review import report
from miai.review.analysis import review_game
from support.boards import create_random_game
from support.needs import needs

NAME = "<script>document.title='owned'</script> [red]"
BLUNDERS = (
    "(;SZ[9]KM[7]PB["
    + NAME.replace("]", "\\]")
    + "];B[ee];W[eg];B[aa]C[my <b>own</b> note];W[cd](;B[ia];W[gd];B[ai];W[ec])(;B[gg]C[a thought]))"
)
COUNT_NODES = """
const sgf = require(process.argv[1] + '/@sabaki/sgf')
const count = node => node.children.reduce((sum, child) => sum + count(child), 1)
const total = path => sgf.parseFile(path).reduce((sum, root) => sum + count(root), 0)
console.log(JSON.stringify(process.argv.slice(2).map(total)))"""


def run_review(*arguments):
    command = [*peers.MIAI, "review", "--threads", "1", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def index_nodes(path):
    """Return each node of a file by its variation choices and its depth."""
    nodes, stack = {}, [((index,), 0, record.tree) for index, record in enumerate(parse_records(path.read_bytes()))]
    while stack:
        choices, depth, tree = stack.pop()
        nodes |= {(choices, depth + offset): node for offset, node in enumerate(tree.sequence)}
        depth += len(tree.sequence)
        for index, child in enumerate(tree.children):
            stack.append(((*choices, depth, index) if index else choices, depth, child))
    return nodes


def assert_content_is_preserved(review_path, original_path):
    reviewed_nodes = index_nodes(review_path)
    for key, node in index_nodes(original_path).items():
        for name in node.keys() - {"CA"}:
            values = reviewed_nodes[key][name]
            assert values == node[name] or (name == "C" and values[0].startswith(node[name][0])), original_path
    return len(reviewed_nodes)


@pytest.fixture(scope="module")
def directory(tmp_path_factory, compiled):
    directory = tmp_path_factory.mktemp("review")
    (directory / "game.sgf").write_text(BLUNDERS)
    (directory / "bad.sgf").write_text("(;SZ[9];B[aa")
    (directory / "game.review.html").write_text("edited")
    collection = "(;SZ[5]PB[Ольга];B[cc];W[bb];B[bb]) (;SZ[50]) (;SZ[7]RU[Tibetan];B[dd])"
    (directory / "collection.sgf").write_bytes(collection.encode("cp1251"))
    (directory / "tygem.GIB").write_text("\\HS\n\\HE\n\\GS\nSTO 0 2 1 3 3\n\\GE\n")
    process = run_review(directory, "--seconds", "0.6")
    assert process.returncode == 1 and "bad.sgf" in process.stderr and "[red]" in process.stdout
    assert re.search(r"game 2 of \S+collection.sgf: board size 50x50", process.stderr)
    return directory


def test_nothing_is_overwritten_and_the_blunder_gets_a_variation(directory):
    assert (directory / "game.sgf").read_text() == BLUNDERS and (directory / "game.review.html").read_text() == "edited"
    assert_content_is_preserved(directory / "game.review-2.sgf", directory / "game.sgf")
    line = sgf.Sgf_game.from_bytes((directory / "game.review-2.sgf").read_bytes()).get_main_sequence()
    rates = [float(node.get_raw("SBKV")) for node in line]
    assert len(rates) == 9 and rates[3] < rates[2] - 20
    assert line[3].has_property("BM") and "better than A9" in line[2][1].get("C")


def test_every_game_of_a_collection_is_reviewed_up_to_its_first_invalid_move(directory):
    data = (directory / "collection.review.sgf").read_bytes()
    first, second = parse_records(data)
    assert ["SBKV" in node for node in first.nodes + second.nodes] == [True, True, True, False, True, True]
    assert "Ольга".encode("cp1251") in data and "Only the first 2 moves" in first.text("C")
    page = (directory / "collection.review.html").read_text("utf-8")
    assert page.count("<h1>") == 2 and all(text in page for text in ("Ольга", "move 3, B4", "RU[Tibetan]"))


def test_server_formats_are_found_in_a_directory(directory):
    assert len(GameRecord.read(directory / "tygem.review.sgf").game().moves) == 1


def test_review_without_time_to_search_lists_mistakes_and_unsearched_moves(engine):
    review = review_game(engine, GameRecord.parse(to_sgf(create_random_game(9, 0, 30))), seconds=0)
    page = report.render_game(review, 1)
    assert review.get_worst_moves() and report.NO_MISTAKES_MESSAGE not in page
    assert "was better (not searched)" in page and "moves were not searched" in page


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, which even root cannot write to")
def test_unwritable_output_directory_fails_before_the_review(directory):
    process = run_review(directory / "game.sgf", "--out", "/proc")
    assert process.stdout == "" and re.fullmatch(r"miai: cannot write to /proc: .*--out\n", process.stderr)


@needs("Chromium")
def test_the_page_opens_offline_and_keeps_text_as_text(directory):
    options = [
        "--headless",
        "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={directory / 'profile'}",
        "--dump-dom",
    ]
    page = subprocess.run(
        ["chromium", *options, (directory / "game.review-2.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert page.count('class="graph"') == 2 and 'id="move-3"' in page and "Rollouts" in page
    assert "&lt;script&gt;" in page and "my &lt;b&gt;own" in page and not re.search("<b>|src=|https?:", page)
    assert re.findall("<script[^>]*>", page) == ['<script type="application/json">', "<script>"]


@needs("the game records", "Sabaki's packages")
def test_every_odd_file_is_reviewed_with_its_content_intact(tmp_path, compiled, sample):
    originals = sorted((peers.GAMES / "odd-sgf").glob("*.sgf"), key=lambda path: len(GameRecord.read(path).nodes))
    originals = originals[: sample(13, None)]
    assert run_review(*originals, "--out", tmp_path, "--seconds", "0.05").returncode == 0
    reviews = [tmp_path / f"{path.stem}.review.sgf" for path in originals]
    counts = list(map(assert_content_is_preserved, reviews, originals))
    for path in reviews:
        assert sgf.Sgf_game.from_bytes(path.read_bytes()).get_root().has_property("SBKV")
        assert all("SBKV" in node for _, _, node in GameRecord.read(path).turns())
    output = subprocess.run(
        [shutil.which("node"), "-e", COUNT_NODES, peers.PEERS / "node_modules", *reviews],
        capture_output=True,
        check=True,
    )
    assert json.loads(output.stdout) == counts
