"""The character encoding of a game file."""

import codecs
import re
from typing import NamedTuple

import chardet

LEGACY_ENCODINGS = ["gb18030", "cp932", "cp949", "big5hkscs", "cp1252", "cp1251"]
# Files that declare one of these encodings often use characters of its Windows superset.
SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "big5": "cp950"}
DECLARATION = re.compile(rb"(?:(?<![A-Z])CA\s*\[\s*|[\r\n]Lang=)([\w-]{2,20}) *[\]\r\n]", re.IGNORECASE)
# A bracket after a non-ASCII byte may be the second byte of a character, so it does not end the run.
TEXT_RUN = re.compile(rb"(?:[\x80-\xff][\[\]]?|[^\[\]\r\n])++")
# A three-byte character, or an accented letter within a word: legacy-encoded bytes are very unlikely to spell either.
UTF8_EVIDENCE = re.compile("[\u0800-\ufffc]|[A-Za-z][\u00c0-\u017f]")
ASCII_PROBE = b"(;C[\\]~{ +-x])"


class DecodedText(NamedTuple):
    text: str  # undecodable bytes are surrogate escapes
    uncertain_encoding: str | None  # the encoding that restores the original bytes, if `text` may be wrong


def decode_game_file(data: bytes) -> DecodedText:
    if b"\0" in data[:4] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = chardet.detect(data, include_encodings=["utf-16", "utf-16-le", "utf-16-be", "cp1252"])["encoding"]
        return DecodedText(data.decode(encoding or "utf-16", "replace"), None)
    if data.isascii():
        return DecodedText(data.decode(), None)
    encoding = _identify_encoding(data)
    if encoding is None:
        # The detector gets only the non-ASCII values: SGF syntax would bias it to a Western encoding.
        sample = b" ".join(run for run in TEXT_RUN.findall(data) if not run.isascii())
        guess = chardet.detect(sample, include_encodings=LEGACY_ENCODINGS)["encoding"] or "cp1252"
        guess = _find_codec(guess) or "cp1252"
        return DecodedText(data.decode(guess, "surrogateescape"), guess)
    try:
        return DecodedText(data.decode(encoding).removeprefix("\ufeff"), None)
    except UnicodeDecodeError:
        return DecodedText(data.decode(encoding, "surrogateescape").removeprefix("\ufeff"), encoding)


def _identify_encoding(data: bytes) -> str | None:
    """Return the encoding that `data` declares or evidently has, else None.

    An editor that converts a file to UTF-8 leaves its declaration unchanged, and servers truncate UTF-8 comments
    in the middle of a character.
    """
    declaration = DECLARATION.search(data)
    declared_encoding = _find_codec(declaration[1].decode()) if declaration else None
    text = data.decode("utf-8", "replace")
    invalid_count = text.count("\ufffd")
    if declared_encoding not in (None, "utf-8", "ascii"):
        return "utf-8" if not invalid_count and UTF8_EVIDENCE.search(text) else declared_encoding
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    is_utf8 = valid_count >= (1 if declared_encoding == "utf-8" else 2) * invalid_count
    return "utf-8" if is_utf8 or data.startswith(codecs.BOM_UTF8) else None


def _find_codec(name: str) -> str | None:
    """Return the canonical name of an ASCII-compatible text encoding, else None."""
    try:
        is_ascii_compatible = ASCII_PROBE.decode(name, "surrogateescape") == ASCII_PROBE.decode()
        b"\x80\xff".decode(name, "surrogateescape")
    except (LookupError, ValueError):
        return None
    canonical_name = codecs.lookup(name).name
    return SUPERSETS.get(canonical_name, canonical_name) if is_ascii_compatible else None
