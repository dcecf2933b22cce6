"""Training on several machines, simulated by local processes."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks import peers
from support.needs import needs
from support.runs import read_metrics

RECIPE = """
stages = ["examples", "sl", "rl", "value", "distil", "selfplay"]
sizes = { 5 = 1 }
network = { depth = 1, channels = 16 }
examples = { games = 32 }
sl = { minutes = 0.02, rate = 0.02 }
rl = { minutes = 0.02, games = 8 }
value = { minutes = 0.1 }
distil = { minutes = 0.05, other_sizes = 0 }
selfplay = { minutes = 0.02, games = 4, gate_games = 4, visits = 8 }
"""
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


@pytest.fixture
def train_arguments(tmp_path, compiled):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    teacher = peers.ROOT / "models" / "default.safetensors"
    return ["train", "--recipe", tmp_path / "recipe.toml", "--out", tmp_path, "--model", teacher, "--threads", "1"]


@needs("Ray")
def test_a_run_on_two_ray_nodes_survives_the_loss_of_one(train_arguments, ray_cluster, tmp_path):
    with subprocess.Popen(
        [*peers.MIAI, *train_arguments, "--ray", ray_cluster.address], stdout=subprocess.DEVNULL
    ) as process:
        while not (tmp_path / "value.unfinished.checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.02)
        ray_cluster.remove_second_node()
    assert process.returncode == 0
    assert read_metrics(tmp_path, "value")[-1]["examples"] >= 64 and read_metrics(tmp_path, "distil")[-1]["samples"] > 0
    assert read_metrics(tmp_path, "selfplay")[-1]["generations"] > 0


def test_two_ranks_run_the_stages_once(train_arguments, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(', "value", "distil", "selfplay"', ""))
    subprocess.run([*TORCHRUN, "-m", "miai", *train_arguments], check=True)
    assert len(read_metrics(tmp_path, "examples")) == 1
    for stage in ("sl", "rl"):
        sample_counts = [row["samples"] for row in read_metrics(tmp_path, stage)]
        assert sample_counts and sample_counts == sorted(set(sample_counts))


def test_two_ranks_take_the_same_steps_as_one_process(compiled):
    script = Path(__file__).parents[1] / "support" / "compare_ranks.py"
    update_norm, difference_norm = map(float, subprocess.check_output([*TORCHRUN, script]).split()[-2:])
    assert difference_norm < update_norm / 1000
