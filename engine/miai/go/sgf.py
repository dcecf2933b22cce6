"""Game records: the one reader behind `loadsgf`, review and training."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path

from miai.errors import InputError
from miai.go.coordinates import (
    BLACK,
    COLOUR_LETTERS,
    EMPTY,
    PASS,
    WHITE,
    BoardSize,
    Move,
    list_rectangle_points,
    to_sgf_point,
)
from miai.go.game import MAX_GAME_MOVES, Game, get_default_komi
from miai.go.game_info import parse_handicap, parse_komi
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.go.katago_rules import parse_rule_text
from miai.go.rules import Rules
from miai.go.server_formats import convert_server_record
from miai.go.sgf_tree import Node, Tree, get_simple_text, iterate_main_branches, parse_trees
from miai.go.sgf_writer import APPLICATION, EXACT_RULES, PRISONER_LEAD, get_sgf_rules_name, to_sgf
from miai.go.text_encoding import decode_game_file

__all__ = ["GAME_FILE_SUFFIXES", "MAX_FILE_BYTES", "GameRecord", "parse_records", "read_game_file", "to_sgf"]

GAME_FILE_SUFFIXES = (".sgf", ".gib", ".ngf", ".ugf", ".ugi")
MAX_FILE_BYTES = 8 * 2**20
MAX_MAIN_LINE_NODES = MAX_GAME_MOVES + 2
MAX_SETUP_VALUES = 20_000
SETUP_COLOURS = {"AE": EMPTY, "AB": BLACK, "AW": WHITE}
PLAYER_COLOURS = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}
SETUP_IDENTIFIERS = frozenset([*SETUP_COLOURS, "PL"])
DEFAULT_HANDICAP_KOMI = 0.5


def read_game_file(path: Path) -> bytes:
    """Read at most one byte more than `parse_records` accepts. Raises InputError or OSError."""
    if path.exists() and not path.is_file():
        raise InputError("it is not a regular file")
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def parse_records(data: bytes) -> Iterator["GameRecord | InputError"]:
    """Yield each game of an SGF, GIB, NGF or UGF file, or the error that makes that game unreadable.

    The format is identified by content. Yields at least one item, and never raises.
    """
    if len(data) > MAX_FILE_BYTES:
        yield InputError(f"a game file may have at most {MAX_FILE_BYTES // 2**20} MB")
        return
    text, uncertain_encoding = decode_game_file(data)
    try:
        converted_tree = None if text.startswith("(;") else convert_server_record(text)
    except InputError as error:
        yield error
        return
    tree = None
    for tree in [converted_tree] if converted_tree else parse_trees(text):
        try:
            yield tree if isinstance(tree, InputError) else GameRecord(tree, uncertain_encoding)
        except InputError as error:
            yield error
    if tree is None:
        yield InputError("no SGF, GIB, NGF or UGF game found")


class GameRecord:
    """The main line of one game tree. Methods raise InputError for values that they cannot interpret."""

    def __init__(self, tree: Tree, uncertain_encoding: str | None = None) -> None:
        self.tree, self.uncertain_encoding = tree, uncertain_encoding
        self.nodes: list[Node] = [node for branch in iterate_main_branches(tree) for node in branch.sequence]
        if len(self.nodes) > MAX_MAIN_LINE_NODES:
            raise InputError(f"a main line may have at most {MAX_MAIN_LINE_NODES} nodes")
        if self.text("GM") not in ("", "1"):
            raise InputError(f"GM[{self.text('GM')[:20]}] is a game other than Go")
        sides = re.fullmatch(r"(\d{1,3})(?:\s*[:xX×]\s*(\d{1,3}))?", self.text("SZ") or "19")
        if not sides:
            raise InputError(f"SZ[{self.text('SZ')[:20]}] is not a board size")
        self.size = BoardSize(int(sides[1]), int(sides[2] or sides[1]))
        self.size.check()
        self._moves_by_value = _get_moves_by_value(self.size)

    @classmethod
    def parse(cls, data: bytes) -> "GameRecord":
        """Return the first game of a file's contents."""
        if not isinstance(data, bytes | bytearray):
            raise InputError(f"data must be bytes, not {type(data).__name__}")
        record = next(parse_records(bytes(data)))
        if isinstance(record, InputError):
            raise record
        return record

    @classmethod
    def read(cls, path: str | Path) -> "GameRecord":
        return cls.parse(read_game_file(Path(path)))

    def text(self, name: str) -> str:
        """Return a game-info property, or "". Some programs write these in the second node."""
        return next((get_simple_text(node, name) for node in self.nodes[:2] if name in node), "")

    @cached_property
    def komi(self) -> float | None:
        """In points; None if the file does not specify it."""
        text = self.text("KM")
        if not text:  # Nihon Ki-in writes the komi in KO, which is otherwise a move annotation with no value
            return parse_komi(self.text("KO")) if "目" in self.text("KO") else None
        if self.text("AP") == APPLICATION and re.fullmatch(r"-?\d+(\.\d+)?", text):
            return float(text)
        is_from_fox = b"foxwq" in map(bytes.lower, self.nodes[0].get("AP", []))
        komi = parse_komi(text, is_from_fox)
        return None if is_from_fox and komi == 0 and not parse_handicap(self.text("HA")) else komi

    @property
    def rules(self) -> Rules | None:
        """None if the file names no rules, or unknown ones."""
        return self._rules_and_warning[0]

    @property
    def warning(self) -> str | None:
        """A message if the file's rules are unknown."""
        return self._rules_and_warning[1]

    @cached_property
    def _rules_and_warning(self) -> tuple[Rules | None, str | None]:
        name = self.text("RU")
        if not name:
            return None, None
        try:
            rules = parse_rule_text(self.text(EXACT_RULES) or name)
            # An editor that changes RU leaves the private property stale.
            return rules if get_sgf_rules_name(rules) == name else parse_rule_text(name), None
        except InputError:
            return None, f"RU[{name[:80]}] names unknown rules and is ignored"

    @property
    def winner(self) -> int | None:
        """EMPTY for a draw; None if there is no result, or a win on time or by forfeit."""
        result = self.text("RE").upper()
        if re.match(r"[BW]\+(?![TF])", result):
            return BLACK if result[0] == "B" else WHITE
        return EMPTY if result in ("0", "DRAW", "JIGO") else None

    @property
    def margin(self) -> float | None:
        """Black's margin, if the game was counted."""
        if match := re.fullmatch(r"([BW])\+(\d+(?:\.\d+)?)", self.text("RE").upper()):
            return float(match[2]) * (1 if match[1] == "B" else -1)
        return 0.0 if self.winner == EMPTY else None

    def game(self, move_count: int | None = None, *, komi: float | None = None, rules: Rules | None = None) -> Game:
        """Return the game after `move_count` moves, or all. `komi` and `rules` apply if the file has none."""
        if move_count is not None and not (isinstance(move_count, int) and move_count >= 0):
            raise InputError(f"move_count must be a non-negative integer, not {move_count!r}")
        game, played_count = self._create_empty_game(komi, rules), 0
        for segment in self._iterate_segments(game):
            moves = [move for _, move in segment[: None if move_count is None else move_count - played_count]]
            game.extend(moves, played_count + 1)
            played_count += len(moves)
            if len(moves) < len(segment):
                return game.with_side_to_move(segment[len(moves)][1].colour)
        return game

    def turns(self) -> Iterator[tuple[Game, Move, Node]]:
        """Yield a copy of the game before each move, the move and its node. Raises on reaching an invalid move."""
        game = self._create_empty_game(None, None)
        segments = self._iterate_segments(game)
        for move_number, (node, move) in enumerate((entry for segment in segments for entry in segment), 1):
            previous_game = game.with_side_to_move(move.colour)
            game.extend([move], move_number)
            yield previous_game, move, node

    def _create_empty_game(self, komi: float | None, rules: Rules | None) -> Game:
        game = Game(*self.size, rules=self.rules or rules)
        if self.komi is not None:
            komi = self.komi
        elif komi is None and parse_handicap(self.text("HA")):
            komi = DEFAULT_HANDICAP_KOMI
        elif komi is None:
            komi = get_default_komi(game.rules)
        game.komi = komi
        return game

    def _iterate_segments(self, game: Game) -> Iterator[list[tuple[Node, Move]]]:
        """Yield each sequence of moves between setup nodes. The caller plays them on `game`; this applies the setup."""
        segment: list[tuple[Node, Move]] = []
        setup_nodes, handicap = self._find_handicap()
        move_count, setup_value_count, last_node = 0, 0, self.nodes[0]
        for node in self.nodes:
            if not SETUP_IDENTIFIERS.isdisjoint(node):
                setup_nodes.append(node)
                setup_value_count += sum(len(node.get(identifier, ())) for identifier in SETUP_COLOURS)
                if setup_value_count > MAX_SETUP_VALUES:
                    raise InputError(f"a main line may have at most {MAX_SETUP_VALUES} setup values")
            try:
                move = self._get_move(node)
            except InputError as error:
                yield segment
                raise InputError(f"move {move_count + 1}: {error}") from None
            if move:
                if setup_nodes or (not move_count and (handicap or move.colour != BLACK)):
                    yield segment
                    self._apply_setup(game, setup_nodes, handicap, move.colour)
                    segment, setup_nodes = [], []
                segment.append((node, move))
                move_count, last_node = move_count + 1, node
        yield segment
        if move_count and last_node is not self.nodes[0] and "PL" in last_node:
            setup_nodes.insert(0, {"PL": last_node["PL"]})
        if setup_nodes:
            self._apply_setup(game, setup_nodes, handicap, None)

    def _find_handicap(self) -> tuple[list[Node], int]:
        """Return setup nodes for handicap stones that `HA` only implies, and `HA` if the stones confirm it, else 0."""
        handicap = parse_handicap(self.text("HA"))
        if handicap < 2:
            return [], 0
        black_stones, has_setup = set[int](), False
        for node in self.nodes:
            has_setup |= any(node.get("AB", [])) or any(node.get("AW", []))
            for value in node.get("AB", [])[: self.size.area] + node.get("B", [])[:1]:
                black_stones.update(_parse_point_list_value(self.size, value))
            if "W" in node and _parse_point_list_value(self.size, node["W"][0]):
                break
        if black_stones or has_setup:
            return [], handicap if len(black_stones) >= handicap else 0
        if handicap > get_max_fixed_handicap(self.size):
            raise InputError(f"HA[{handicap}] has no AB stones, and the board has too few fixed handicap points")
        return [{"AB": [to_sgf_point(point).encode() for point in get_fixed_handicap(self.size, handicap)]}], handicap

    def _apply_setup(self, game: Game, nodes: list[Node], handicap: int, next_colour: int | None) -> None:
        """Apply consecutive setup `nodes` at once. `next_colour` is that of the move after them, if there is one."""
        previous_stones = game.get_stones()
        stones, player, prisoner_lead = dict(previous_stones), None, game.prisoner_lead
        for node in nodes:
            for identifier, colour in SETUP_COLOURS.items():
                for value in node.get(identifier, []):
                    stones.update(dict.fromkeys(_parse_point_list_value(self.size, value), colour))
            player = PLAYER_COLOURS.get(get_simple_text(node, "PL")[:1].upper(), player)
            if re.fullmatch(r"-?\d{1,5}", text := get_simple_text(node, PRISONER_LEAD)):
                prisoner_lead = int(text)
        stones = {point: colour for point, colour in stones.items() if colour != EMPTY}
        is_handicap_setup = not game.moves and set(stones.values()) == {BLACK}
        side_to_move = next_colour or player or (WHITE if is_handicap_setup else game.side_to_move)
        if game.moves and stones == previous_stones:
            game.set_side_to_move(side_to_move)
        elif game.moves:
            handicap = game.handicap
            game.set_up(stones, side_to_move, prisoner_lead)
            game.declare_handicap(handicap)
        elif stones != previous_stones or side_to_move != game.side_to_move:
            game.set_up(stones, side_to_move, prisoner_lead)
        if handicap:
            game.declare_handicap(handicap)

    def _get_move(self, node: Node) -> Move | None:
        for letter, moves_by_value in self._moves_by_value:
            if letter in node:
                value = node[letter][0]
                return moves_by_value.get(value) or moves_by_value[_normalise_point(self.size, value)]
        return None


@cache
def _get_points_by_value(size: BoardSize) -> dict[bytes, int]:
    points_by_value = {to_sgf_point(point).encode(): point for point in size.list_points()}
    return points_by_value | dict.fromkeys([b"", b"tt", b"pass"], PASS)


@cache
def _get_moves_by_value(size: BoardSize) -> list[tuple[str, dict[bytes, Move]]]:
    return [
        (letter, {value: Move(colour, point) for value, point in _get_points_by_value(size).items()})
        for colour, letter in COLOUR_LETTERS.items()
    ]


def _normalise_point(size: BoardSize, value: bytes) -> bytes:
    normalised = b"".join(value.lower().split())
    if normalised not in _get_points_by_value(size):
        text = value[:20].decode(errors="replace")
        raise InputError(f"[{text}] is not a point of the {size.width}x{size.height} board")
    return normalised


@lru_cache(maxsize=4096)
def _parse_point_list_value(size: BoardSize, value: bytes) -> list[int]:
    """Expand a point or a rectangle such as `aa:cc`. A pass expands to no points."""
    corners = [_get_points_by_value(size)[_normalise_point(size, corner)] for corner in value.split(b":", 1)]
    return [] if PASS in corners else list_rectangle_points(corners)
