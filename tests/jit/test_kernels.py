"""The kernel compiler and its cache, through a small program in a separate process."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
from numba.core import event
from miai.jit import kernel

@kernel
def compute_factorial(value):
    return 1 if value <= 1 else value * compute_factorial(value - 1)

@kernel
def add_factorials(first, second):
    return compute_factorial(first) + compute_factorial(second)

with event.install_recorder("numba:run_pass") as passes:
    print(add_factorials(5, 3), compute_factorial(4), "compiled" if passes.buffer else "loaded")
"""


def run_program(directory, *prefix, source=PROGRAM):
    (directory / "program.py").write_text(source)
    environment = os.environ | {"MIAI_CACHE": str(directory / "cache")}
    command = [*prefix, sys.executable, directory / "program.py"]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_damaged_and_stale_cache_files_are_recompiled(tmp_path):
    assert run_program(tmp_path) == "126 24 compiled"
    truncated, *corrupted = (tmp_path / "cache" / "kernels").iterdir()
    os.truncate(truncated, 100)
    for path in corrupted:
        path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    assert run_program(tmp_path) == "126 24 compiled"
    assert run_program(tmp_path) == "126 24 loaded"
    assert run_program(tmp_path, source=PROGRAM.replace("return 1 if", "return 2 if")) == "252 48 compiled"


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv, so that permissions apply to root too")
def test_a_read_only_cache_is_used(tmp_path):
    run_program(tmp_path)
    for directory in (tmp_path / "cache", tmp_path / "cache" / "kernels"):
        directory.chmod(0o555)
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*prefix, "test", "-w", tmp_path / "cache"]).returncode == 1
    assert run_program(tmp_path, *prefix) == "126 24 loaded"
