"""docs/python.md is complete, and its examples run."""

import os
import re
from pathlib import Path

import pytest

import miai
from benchmarks import peers

DOCUMENTATION = (peers.ROOT / "docs" / "python.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", DOCUMENTATION, re.DOTALL)
EXPECTED_OUTPUTS = {
    "bot": r"(\w+ took \d+\.\d\d s and leads by [+-]\d+\.\d\n){4,}   A B C D E F G\n.*PB\[12k\].*",
    "analysis": r"([A-J]\d \d+ \d+%\n){3}",
    "review": r".*Move \d: [AJ][19] lost \d+\.\d points.*reviews.game\.review\.html.*",
    "match": r"(([BW]\+\S*|0)\n){2}(\d+k won [\d.]+ of 2, [+-]\d+ Elo\n){2}",
}


@pytest.mark.parametrize(
    ("example", "pattern"), list(zip(EXAMPLES, EXPECTED_OUTPUTS.values(), strict=True)), ids=list(EXPECTED_OUTPUTS)
)
def test_example_prints_its_results(compiled, tmp_path, monkeypatch, capsys, example, pattern):
    (tmp_path / "game.sgf").write_text("(;SZ[9]KM[7];B[ee];W[gc];B[aa];W[cf];B[ii];W[fg])")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(peers.MIAI[0]).parent), prepend=os.pathsep)
    exec(example, {})
    assert re.fullmatch(pattern, capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("name", miai.__all__)
def test_public_name_exists_and_is_documented(name):
    assert getattr(miai, name) and re.search(rf"`(miai\.)?{name}\b", DOCUMENTATION)
