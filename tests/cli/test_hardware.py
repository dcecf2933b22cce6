"""Core counts and device selection."""

import sys

import pytest

from miai import Engine, Game, hardware
from miai.errors import InputError


def test_the_core_count_respects_a_containers_quota(tmp_path):
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert hardware.count_usable_cores(tmp_path) == hardware.count_usable_cores(tmp_path / "missing")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert hardware.count_usable_cores(tmp_path) == 1


@pytest.fixture
def unusable_gpu(monkeypatch):
    """A driver and a card that torch lists, but cannot run on."""
    import torch

    if torch.cuda.is_available():
        pytest.skip("needs a machine without a usable GPU")
    monkeypatch.setattr(hardware, "has_gpu_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_auto_falls_back_to_the_cpu_with_one_message(unusable_gpu, compiled, capsys):
    assert hardware.choose_device("auto") == "cpu"
    assert capsys.readouterr().err.startswith("miai: using the CPU instead of the GPU: ")
    assert Engine(threads=1, memory=1).analyse(Game(9), visits=4).visits >= 4
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(("device", "cause"), [("cuda", "cannot use the device 'cuda'"), ("cuda:1", "choose from")])
def test_a_named_gpu_that_fails_is_an_error(unusable_gpu, device, cause):
    with pytest.raises(InputError, match=cause):
        hardware.choose_device(device)


def test_auto_without_torch_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(hardware, "has_gpu_driver", lambda: True)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert hardware.choose_device("auto") == "cpu" and "-m pip install torch`" in capsys.readouterr().err
