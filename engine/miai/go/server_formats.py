"""Conversion of Tygem (GIB), WBaduk (NGF) and Pandanet (UGF, UGI) records to SGF game trees."""

import re
from collections.abc import Callable, Mapping

import pysgf

from miai.errors import InputError
from miai.go.game import MAX_GAME_MOVES
from miai.go.sgf_tree import Node, Tree, create_tree, to_values

GIB_SIGNATURE = re.compile(r"\A\s*+\\(?:HS|GS|\[)", re.IGNORECASE)
NGF_SIGNATURE = re.compile(r"^[ \t]*+PM[A-Z]{2}[BW][A-Z]{4}[ \t]*+$", re.IGNORECASE | re.MULTILINE)
UGF_SIGNATURE = re.compile(r"\A(?:\s*+#.*+)*+\s*+\[(?:Header|Data)\]", re.IGNORECASE)
# An older NGF header prefixes each line with `GI`: its lines 7 to 10 are size, handicap, an unused value and komi.
OLD_NGF_HEADER = re.compile(r"(?:GI.*\n){6}GI(\d+) *\nGI(\d+) *\nGI.*\nGI(-?[\d.]+)", re.IGNORECASE)
UGF_RESULT_REASONS = {"C": "R", "T": "T", "F": "F"}
SGF_PASS = ""

Moves = list[tuple[str, str]]  # colour letter and SGF point


def convert_server_record(text: str) -> Tree | None:
    """Return the game in `text`, or None if it is in none of these formats. Raises InputError."""
    converters = ((GIB_SIGNATURE, _convert_gib), (UGF_SIGNATURE, _convert_ugf), (NGF_SIGNATURE, _convert_ngf))
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")
    for signature, convert in converters:
        if signature.search(text):
            if text.count("\n") > 10 * MAX_GAME_MOVES:
                raise InputError(f"a GIB, NGF or UGF file may have at most {10 * MAX_GAME_MOVES} lines")
            return convert([line.strip() for line in text.strip("\n").split("\n")])
    return None


def _convert_gib(lines: list[str]) -> Tree:
    """pysgf reads the names, date and stones. It drops passes and the board size, and sometimes the komi."""
    lines = [_normalise_gib_line(line) for line in lines]
    move_lines = [line.split() for line in lines if line.startswith(("STO", "SKI"))]
    is_pass = [words[0] == "SKI" or words[4:6] == ["19", "19"] for words in move_lines]
    header = [line for line in lines if not line.startswith(("STO", "SKI"))]
    stone_lines = [" ".join(words) for words, passes in zip(move_lines, is_pass, strict=True) if not passes]
    root, stones = _run_pysgf(pysgf.GoGame.parse_gib, "GIB", header + stone_lines)

    header_text = "\n".join(header)
    if size := re.search(r"[=,]LINE:(9|13)\b", header_text):
        root["SZ"] = to_values(size[1])
        root.pop("AB", None)  # the reader places the fixed handicap of this size
    if komi_tenths := re.search(r"GONGJE[:=](-?\d{1,4})", header_text):
        root["KM"] = to_values(f"{int(komi_tenths[1]) / 10:g}")
    moves: Moves = []
    remaining_stones, colour = iter(stones), "B" if "HA" in root else "W"
    for passes in is_pass:
        colour, point = ("W" if colour == "B" else "B", SGF_PASS) if passes else next(remaining_stones)
        moves.append((colour, point))
    return _build_tree(root, moves)


def _normalise_gib_line(line: str) -> str:
    key, separator, value = line.partition("=")
    if key.upper().endswith("INFOMAIN"):
        return line.upper().replace("\\]", ",\\]")  # pysgf requires a comma after the last field
    return key.upper() + separator + value


def _convert_ngf(lines: list[str]) -> Tree:
    """pysgf reads the header and moves. It ignores a malformed header, the ranks, and how the game was won."""
    if old_header := OLD_NGF_HEADER.match("\n".join(lines[:10])):
        size, handicap, komi = old_header.groups()
        lines = ["-", size, "White", "Black", "-", handicap, "0", komi, "-", "-", "-", *lines[10:]]
    if len(lines) < 12 or not re.fullmatch(r"\d{1,2} \d{1,2} -?\d{1,3}(\.\d+)?", f"{lines[1]} {lines[5]} {lines[7]}"):
        raise InputError("invalid NGF header: lines 2, 6 and 8 must be the board size, handicap and komi")
    white, black = lines[2].split() or ["White"], lines[3].split() or ["Black"]
    root, moves = _run_pysgf(pysgf.GoGame.parse_ngf, "NGF", ["-", lines[1], white[0], black[0], *lines[4:]])
    root.setdefault("KM", to_values("0"))
    for identifier, words in (("WR", white), ("BR", black)):
        if len(words) > 1:
            root[identifier] = to_values(words[-1].upper().rstrip("*").replace("DP", "P"))
    if result := re.search(r"(black|white) (win|los)\D*?(resign|time|\d+(?:\.\d+)?|$)", lines[10].lower()):
        winner = "B" if (result[1] == "black") == (result[2] == "win") else "W"
        root["RE"] = to_values(f"{winner}+{result[3][0].upper() if result[3].isalpha() else result[3]}")
    return _build_tree(root, moves)


def _run_pysgf(parse: Callable[[str], pysgf.GoNode], format_name: str, lines: list[str]) -> tuple[Node, Moves]:
    try:
        node = parse("\n".join(lines))
    except (pysgf.ParseError, ValueError, IndexError) as error:
        raise InputError(f"invalid {format_name} record: {error}") from None
    root = {
        identifier: sorted(escaped for value in values for escaped in to_values(str(value)))
        for identifier, values in node.properties.items()
    }
    moves: Moves = []
    while node.children:
        node = node.children[0]
        moves += [(colour, points[0]) for colour, points in node.properties.items()]
    return root, moves


def _convert_ugf(lines: list[str]) -> Tree:
    sections: dict[str, list[str]] = {}
    section_lines: list[str] = []
    for line in lines:
        if line.startswith("[") and line.endswith("]"):
            section_lines = sections.setdefault(line[1:-1].lower(), [])
        elif line and not line.startswith("#"):
            section_lines.append(line)
    entries = (line.partition("=") for line in sections.get("header", []))
    header = {key.strip().lower(): value.strip() for key, _, value in entries}
    root = _convert_ugf_header(header)
    size = header.get("size") or "19"
    if not re.fullmatch(r"\d{1,2}", size):
        raise InputError(f"invalid UGF header: Size={size[:20]} is not a board size")
    rows_start_at_bottom = header.get("coordinatetype", "IGS").upper() == "IGS"
    moves: Moves = []
    for line in sections.get("data", []):
        match = re.match(r"([A-Z])([A-Z]) *, *([BW])\d* *, *(\d+)", line.upper())
        if not match:
            if line[2:].upper().startswith(",MK"):  # a mark on a point
                continue
            raise InputError(f"invalid UGF move {line[:40]!r}")
        column, row, colour = ord(match[1]) - ord("A"), ord(match[2]) - ord("A"), match[3]
        is_pass = max(column, row) >= int(size)  # conventionally YA
        row = int(size) - 1 - row if rows_start_at_bottom else row
        point = SGF_PASS if is_pass else chr(ord("a") + column) + chr(ord("a") + row)
        if match[4] == "0" and not moves:
            root.setdefault("A" + colour, []).append(point.encode())
        else:
            moves.append((colour, point))
    return _build_tree(root, moves)


def _convert_ugf_header(header: Mapping[str, str]) -> Node:
    def get_field(key: str, index: int = 0) -> str:
        return [*header.get(key, "").split(","), ""][index].strip()

    properties = {"SZ": get_field("size"), "RU": get_field("rule"), "EV": get_field("title")}
    properties |= {"HA": get_field("hdcp"), "KM": get_field("hdcp", 1), "DT": get_field("date").replace("/", "-")}
    properties |= {"PC": header.get("place", ""), "CP": header.get("copyright", "")}
    for colour in "BW":
        key = f"player{colour.lower()}"
        properties |= {f"P{colour}": get_field(key), f"{colour}R": get_field(key, 1)}
    winner, reason = get_field("winner").upper(), get_field("winner", 1).upper()
    if winner in ("B", "W"):
        properties["RE"] = f"{winner}+{UGF_RESULT_REASONS.get(reason, reason)}"
    return {identifier: to_values(text) for identifier, text in properties.items() if text}


def _build_tree(root: Node, moves: Moves) -> Tree:
    root = {"FF": [b"4"], "GM": [b"1"], "SZ": [b"19"]} | root
    return create_tree([root, *({colour: to_values(point)} for colour, point in moves)])
