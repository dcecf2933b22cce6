"""The disk cache of compiled kernels: one checksummed file per kernel and signature.

A damaged file is a cache miss, concurrent writers share no index, and a read-only cache is still read.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from miai.filesystem import get_cache_directory, get_configured_cache_directory, write_atomically

IMPORT_STATEMENT = re.compile(r"^from (miai[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
CHECKSUM_SIZE = hashlib.sha256().digest_size
SUBDIRECTORY = "kernels"

loaded_file_names: set[str] = set()  # of the machine code that this process has loaded or saved


@cache
def hash_sources(path: Path) -> str:
    """Hash the module at `path` and its transitive imports from miai, which define its callees and constants."""
    source = path.read_bytes() if path.is_file() else b""
    digest = hashlib.sha256(source)
    for module, names in IMPORT_STATEMENT.findall(source.decode()):
        base = Path(__file__).parents[1].joinpath(*module.split("."))
        for imported in [base / name for name in re.findall(r"\w+", names)] if base.is_dir() else [base]:
            digest.update(hash_sources(imported.with_suffix(".py")).encode())
    return digest.hexdigest()


def create_file_name(label: str, *key: object) -> str:
    """A file name that depends on `key`, the compiler's version and options, and the processor."""
    target = cpu_target.target_context.codegen().magic_tuple()
    identity = (key, sys.version, numba.__version__, numba.config.BOUNDSCHECK, target)
    return f"{label}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}"


def _read_verified_bytes(name: str) -> bytes:
    for directory in (get_configured_cache_directory(), get_cache_directory()):
        with suppress(OSError):
            data = (directory / SUBDIRECTORY / name).read_bytes()
            if hashlib.sha256(payload := data[CHECKSUM_SIZE:]).digest() == data[:CHECKSUM_SIZE]:
                return payload
    return b""


def is_file_intact(name: str) -> bool:
    return bool(_read_verified_bytes(name))


def read_cache_file(name: str) -> Any:
    """The value stored under `name`, or None if the file is missing or damaged."""
    return pickle.loads(payload) if (payload := _read_verified_bytes(name)) else None


def write_cache_file(name: str, value: Any) -> None:
    """Store `value`. A failed write, as on a full disk, only costs a later recompilation."""
    data, directory = dumps(value), get_cache_directory() / SUBDIRECTORY
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        write_atomically(directory / name, hashlib.sha256(data).digest() + data)


class KernelCache:
    """One function's cache files, behind the interface of Numba's `FunctionCache`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source_hash = hash_sources(Path(function.__code__.co_filename))

    def get_file_name(self, argument_types: Any, role: str = "entry") -> str:
        function = self._function
        closure = dumps([cell.cell_contents for cell in function.__closure__ or ()])
        location = (function.__module__, function.__code__.co_firstlineno, self._source_hash)
        return create_file_name(f"{function.__name__}-{role}", location, closure, [*map(str, argument_types)])

    def load_overload(self, argument_types: Any, context: Any) -> Any:
        context.refresh()
        if not (state := read_cache_file(name := self.get_file_name(argument_types))):
            return None
        loaded_file_names.add(name)
        return CompileResult._rebuild(context, *state)

    def save_overload(self, argument_types: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses are valid in one process only
            write_cache_file(name := self.get_file_name(argument_types), result._reduce())
            loaded_file_names.add(name)
