"""Parsers for SGF's game-info values, in the notations that programs and people use."""

import re
import unicodedata

from miai.errors import InputError

# Fox writes komi in hundredths: these are hundredths of a Chinese stone, and other values hundredths of a point.
FOX_STONE_KOMI = {275: 5.5, 325: 6.5, 375: 7.5}
MAX_LITERAL_KOMI = 200
STONE_KOMI_VALUES = (2.25, 2.75, 3.25, 3.75)  # Chinese komi is stated in stones, each worth 2 points
KANJI_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
VULGAR_FRACTIONS = str.maketrans({"¼": " 1/4", "½": " 1/2", "¾": " 3/4", "−": "-"})
QUANTITY = re.compile(
    r"(?P<prefix>[^\d.+-]*)(?P<sign>[-+]?) ?(?P<number>\d+(?:[.,]\d*)?|\.\d+)"
    r"(?:[ 又](?P<numerator>[13])/(?P<denominator>[24]))?(?P<unit>\D*)"
)
UNSPECIFIED_VALUES = ("", "?", "-", "unknown")
NO_KOMI_VALUES = ("none", "なし", "無し", "无", "無", "없음")
NO_KOMI_HANDICAPS = ("定先", "让先", "讓先", "先", "정선")  # Black moves first without komi
MAX_VALUE_LENGTH = 100


def parse_komi(text: str, is_from_fox: bool = False) -> float | None:
    """Convert a `KM` value to points; None if it is unspecified. Raises InputError if it is not a number."""
    if text.lower() in UNSPECIFIED_VALUES:
        return None
    if text.lower() in NO_KOMI_VALUES:
        return 0.0
    match = QUANTITY.fullmatch(_normalise_digits(text))
    if not match:
        raise InputError(f"KM[{text[:MAX_VALUE_LENGTH]}] is not a number")
    komi, unit = float(match["number"].replace(",", ".")), match["unit"]
    if match["numerator"]:
        komi += int(match["numerator"]) / int(match["denominator"])
    if "半" in unit or "반" in unit:
        komi += 0.5
    if "子" in unit or "stone" in unit.lower() or (not unit and komi in STONE_KOMI_VALUES):
        komi *= 2
    elif match["number"].isdigit() and (komi > MAX_LITERAL_KOMI or (is_from_fox and komi >= 50)):
        komi = FOX_STONE_KOMI.get(int(komi), komi / 100)
    return -komi if match["sign"] == "-" or "逆" in match["prefix"] else komi


def parse_handicap(text: str) -> int:
    """Convert an `HA` value to a stone count: 0 for an even game, 1 for a game without komi."""
    if text in NO_KOMI_HANDICAPS:
        return 1
    digits = re.search(r"\d+", _normalise_digits(text))
    return int(digits[0]) if digits else 0


def _normalise_digits(text: str) -> str:
    text = text[:MAX_VALUE_LENGTH]
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text.translate(VULGAR_FRACTIONS)).translate(KANJI_DIGITS)
    return text.replace("半目", "0目半") if not re.search(r"\d", text) else text
