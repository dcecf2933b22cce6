"""Validation of an output directory before any work is done."""

from pathlib import Path
from tempfile import TemporaryFile

from miai.errors import InputError


def create_writable_directory(directory: Path, option: str) -> None:
    """Create `directory` if necessary. Raises InputError, naming `option`, unless a file can be written there."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=directory, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror}; choose a directory with {option}") from None
