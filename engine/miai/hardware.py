"""Count the usable cores and select a device. torch is imported only if a GPU is requested or likely."""

import ctypes
import math
import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from miai.errors import InputError, describe_missing_package

CGROUP = Path("/sys/fs/cgroup")


def count_usable_cores(cgroup: Path = CGROUP) -> int:
    """The number of cores that this process may use, within the CPU quota of `cgroup`."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            if quota > 0:
                core_count = min(core_count, math.ceil(quota / period))
    return core_count


def has_gpu_driver() -> bool:
    if platform.system() == "Darwin":
        return platform.machine() == "arm64"
    with suppress(OSError):
        ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1")
        return True
    return False


def _resolve_gpu(requested_device: str) -> str:
    try:
        import torch
    except ModuleNotFoundError:
        raise InputError(describe_missing_package("torch")) from None
    cuda_devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    gpus = ["cuda"] * bool(cuda_devices) + cuda_devices + ["mps"] * torch.backends.mps.is_available()
    if not gpus:
        raise InputError(f"torch {torch.__version__} finds no GPU")
    if requested_device not in ("auto", *gpus):
        raise InputError(f"choose from {', '.join(gpus)}, cpu")
    return gpus[0] if requested_device == "auto" else requested_device


def create_on_device[Result](
    requested_device: str, create: Callable[[str], Result], run_trial: Callable[[Result], object]
) -> Result:
    """Return `create(device)` for `auto`, `cpu`, `cuda`, `cuda:N` or `mps`. On a GPU, `run_trial` must succeed too.

    If the GPU fails, `auto` prints one line and uses the CPU, and a named device raises InputError.
    """
    if requested_device not in ("auto", "cpu", "mps") and requested_device.partition(":")[0] != "cuda":
        raise InputError(f"unknown device {requested_device!r}: expected auto, cpu, cuda, cuda:N or mps")
    if requested_device != "cpu" and (requested_device != "auto" or has_gpu_driver()):
        try:
            run_trial(result := create(_resolve_gpu(requested_device)))
            return result
        except Exception as error:  # drivers and torch raise many types
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            if requested_device != "auto":
                raise InputError(f"cannot use the device {requested_device!r}: {reason}") from error
            print(f"miai: using the CPU instead of the GPU: {reason}", file=sys.stderr)
    return create("cpu")


def choose_device(requested_device: str = "auto") -> str:
    """Resolve `requested_device` as `create_on_device` does, with one convolution as the trial."""

    def run_convolution(device: str) -> None:
        import torch

        ones = torch.ones(1, 1, 3, 3, device=device)
        torch.conv2d(ones, ones).item()

    return create_on_device(requested_device, str, run_convolution)
