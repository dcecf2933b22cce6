import json
import subprocess
import sys
from pathlib import Path

from benchmarks import peers
from miai.network import storage
from support.needs import needs


@needs("KaTrain")
def test_katrain_runs_every_opponent_a_sweep_while_pondering_and_a_whole_game(compiled):
    driver = Path(__file__).with_name("katrain_driver.py")
    command = [sys.executable, driver, peers.PEERS / "katrain", *peers.MIAI, storage.DEFAULT]
    process = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr
    observed = json.loads(process.stdout)
    assert observed["errors"] == [] and observed["open"] >= 1
    assert {"ai:human", "ai:pro", "ai:handicap", "ai:settle"} <= observed["opponents"].keys()
    assert len(observed["game"]) > 10 and observed["game"][-2:] == ["pass", "pass"]
