"""Standard input and output as a protocol channel."""

import importlib
import sys
from collections.abc import Iterator
from typing import BinaryIO


def open_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return binary stdin and stdout, and redirect `print` to stderr. Call this before any thread reads stdin.

    On Windows, loading SciPy's BLAS deadlocks while another thread blocks on a piped stdin (numpy/numpy#24290).
    Numba loads it when `numba.np.arraymath` is imported, which would otherwise happen at the first kernel call.
    """
    importlib.import_module("numba.np.arraymath")
    sys.stdout = sys.stderr
    return open(0, "rb", closefd=False), open(1, "wb", closefd=False)


def read_bounded_lines(source: BinaryIO, max_bytes: int) -> Iterator[tuple[bytes, bool]]:
    """Yield each line and whether it exceeds `max_bytes`. The remainder of such a line is discarded."""
    while line := source.readline(max_bytes + 1):
        remainder = line
        while len(remainder) > max_bytes and not remainder.endswith(b"\n"):
            remainder = source.readline(max_bytes + 1)
        yield line, len(line) > max_bytes
