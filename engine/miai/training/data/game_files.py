"""Read the game files in directories and archives. A damaged archive member does not affect the others."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Self

from miai.errors import InputError
from miai.go.sgf import GAME_FILE_SUFFIXES, MAX_FILE_BYTES, read_game_file

TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES)
READ_ERRORS = (
    ValueError,
    OSError,
    EOFError,
    RuntimeError,  # zipfile's, for an encrypted member or an unsupported method
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)

FileContents = tuple[str, bytes | Exception]  # a name, with the data or the reason that it is unreadable


def list_game_files(paths: Iterable[Path]) -> Iterator[Path]:
    """`paths`, with each directory replaced by the game files and archives below it."""
    for path in paths:
        try:
            children = sorted(path.iterdir())
        except OSError:  # a file, or an unreadable directory, which reading will report
            yield path
        else:
            yield from list_game_files(child for child in children if child.is_dir() or _is_supported(child.name))


def read_game_files(paths: Iterable[Path]) -> Iterator[FileContents]:
    """Raises InputError for an archive that fails part of the way through, since it hides how much is lost."""
    for path in list_game_files(paths):
        name, file_count = path.name.lower(), 0
        reader = _read_zip if name.endswith(".zip") else _read_tar if name.endswith(TAR_SUFFIXES) else _read_plain_file
        try:
            for contents in reader(path):
                file_count += isinstance(contents[1], bytes)
                yield contents
        except READ_ERRORS as error:
            if file_count:
                raise InputError(
                    f"the archive {path} is truncated or corrupt after {file_count} game files ({error}): "
                    "replace it, or extract what is readable and pass that to --games"
                ) from None
            yield str(path), error


def _is_supported(name: str) -> bool:
    return name.lower().endswith(GAME_FILE_SUFFIXES + ARCHIVE_SUFFIXES)


def _read_plain_file(path: Path) -> Iterator[FileContents]:
    yield str(path), read_game_file(path)


def _read_member(name: str, file: IO[bytes]) -> bytes | Exception:
    if name.lower().endswith(ARCHIVE_SUFFIXES):
        return InputError("an archive inside an archive is not read: extract it first")
    return file.read(MAX_FILE_BYTES + 1)


def _read_zip(path: Path) -> Iterator[FileContents]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if _is_supported(member.filename):
                try:
                    with archive.open(member) as file:
                        data = _read_member(member.filename, file)
                except READ_ERRORS as error:
                    data = error
                yield f"{path}/{member.filename}", data


def _read_tar(path: Path) -> Iterator[FileContents]:
    """With `ignore_zeros`, tarfile resumes at the next valid header, but reports neither that nor a truncation."""
    invalid_offsets: list[int] = []
    has_end_marker = False

    class MonitoredTarInfo(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal has_end_marker
            try:
                member = super().fromtarfile(archive)
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                has_end_marker = True
                raise
            except tarfile.TruncatedHeaderError:  # type: ignore[attr-defined]
                if has_end_marker:
                    raise
                raise tarfile.ReadError("truncated header") from None
            except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
                if not invalid_offsets:  # the member's data blocks follow, and are invalid as headers too
                    invalid_offsets.append(archive.offset)
                raise
            has_end_marker = False
            return member

    with tarfile.open(path, ignore_zeros=True, tarinfo=MonitoredTarInfo) as archive:
        while member := archive.next():
            if invalid_offsets:
                yield _describe_invalid_header(path, invalid_offsets.pop())
            if member.isfile() and _is_supported(member.name) and (file := archive.extractfile(member)):
                yield f"{path}/{member.name}", _read_member(member.name, file)
            archive.members.clear()  # type: ignore[attr-defined]  # it would otherwise grow with every member
    if invalid_offsets:
        yield _describe_invalid_header(path, invalid_offsets.pop())
    if not has_end_marker:
        yield str(path), InputError("the end-of-archive marker is missing, so the archive may be truncated")


def _describe_invalid_header(path: Path, offset: int) -> FileContents:
    return str(path), InputError(f"the member at byte {offset} has a damaged header")
