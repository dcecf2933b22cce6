"""The cache directory, and atomic file writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import platformdirs


@cache
def get_configured_cache_directory() -> Path:
    """`MIAI_CACHE` or the user's cache directory. It may be read-only or missing."""
    return Path(os.environ.get("MIAI_CACHE") or platformdirs.user_cache_dir("miai"))


@cache
def get_cache_directory() -> Path:
    """The configured cache directory if it is writable, and otherwise a temporary one."""
    directory = get_configured_cache_directory()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=directory).cleanup()
    except OSError:
        return Path(_create_temporary_cache().name)
    return directory


@cache
def _create_temporary_cache() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="miai-", ignore_cleanup_errors=True)


def remove_temporary_cache() -> None:
    """Call before `os._exit`, which skips finalisers."""
    if _create_temporary_cache.cache_info().currsize:
        _create_temporary_cache().cleanup()


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, then rename it to `path`, so that no reader sees a partial file.

    An OSError about the temporary file is reported for `path`.
    """
    temporary_path = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, temporary_path, str(temporary_path)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)
