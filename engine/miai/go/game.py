"""A game: its size, rules, setup stones and moves."""

from collections.abc import Iterable, Mapping
from copy import copy as shallow_copy
from functools import cache
from itertools import takewhile
from numbers import Integral, Real

import numpy as np

from miai.errors import InputError
from miai.go import board as boards
from miai.go import position as positions
from miai.go.coordinates import (
    BLACK,
    COLUMN_LETTERS,
    EMPTY,
    MAX_MOVES,
    PASS,
    POINTS,
    WHITE,
    BoardSize,
    Move,
    parse_colour,
)
from miai.go.position import Position
from miai.go.rules import Rules, parse_rules
from miai.jit import Array, copy

DEFAULT_KOMI = 7.5
DEFAULT_TERRITORY_KOMI = 6.5
DEFAULT_BUTTON_KOMI = 7.0
MAX_KOMI = 400
MAX_INFERRED_HANDICAP = 9
MAX_GAME_MOVES = 10_000
ILLEGAL_MOVE_REASONS = {
    positions.OCCUPIED: "the point is occupied",
    positions.SUICIDE: "suicide",
    positions.REPETITION: "the ko rule forbids it",
}


class IllegalMove(InputError):
    """A move on an occupied point, or one that violates the ko or suicide rule."""


class Game:
    """Either colour may move at any time. A method that raises leaves the game unchanged."""

    def __init__(
        self,
        width: int = 19,
        height: int | None = None,
        *,
        komi: float = DEFAULT_KOMI,
        rules: Rules | str | None = None,
    ) -> None:
        self.size = BoardSize(width, width if height is None else height)
        self.size.check()
        self.position = Position.new()
        self.setup: dict[int, int] = {}  # colours by point
        self.first_colour = BLACK
        self.moves: list[Move] = []
        self.setup_prisoner_lead = 0
        self._komi: float
        self._declared_handicap: int | None = None
        self._rules = _resolve_rules(rules)
        self.komi = komi
        self._rebuild()

    @property
    def komi(self) -> float:
        return self._komi

    @komi.setter
    def komi(self, komi: float) -> None:
        if not (isinstance(komi, Real) and abs(komi) <= MAX_KOMI):
            raise InputError(f"komi must be a number between -{MAX_KOMI} and {MAX_KOMI}, not {komi!r}")
        self._komi = komi
        self._apply_rules()

    @property
    def rules(self) -> Rules:
        return self._rules

    @rules.setter
    def rules(self, rules: Rules | str) -> None:
        self._rules = _resolve_rules(rules)
        if self._rules.has_button != self.position.has_button:  # the meaning of the recorded passes changes
            side_to_move = self.side_to_move
            self._rebuild()
            self.set_side_to_move(side_to_move)
        self._apply_rules()

    @property
    def side_to_move(self) -> int:
        return int(self.position.side_to_move)

    @property
    def is_over(self) -> bool:
        return bool(self.position.passes >= 2)

    @property
    def handicap(self) -> int:
        """The declared handicap, else Black's setup stones or up to nine consecutive first moves; 0 if under two.

        Two consecutive White stones after them mean that a controller is sending a diagram, which has no handicap.
        """
        if self._declared_handicap is not None:
            return self._declared_handicap
        if self.setup:
            stone_count = 0 if WHITE in self.setup.values() else len(self.setup)
            replies = self.moves[:2]
        else:
            black_moves = list(takewhile(lambda move: move.colour == BLACK, self.moves[: MAX_INFERRED_HANDICAP + 1]))
            stone_count = sum(move.point != PASS for move in black_moves) * (len(black_moves) <= MAX_INFERRED_HANDICAP)
            replies = self.moves[len(black_moves) : len(black_moves) + 2]
        is_diagram = sum(move.colour == WHITE and move.point != PASS for move in replies) == 2
        return stone_count if stone_count >= 2 and not is_diagram else 0

    def declare_handicap(self, stone_count: int) -> None:
        """Override the inferred handicap until the next `set_up`."""
        self._declared_handicap = stone_count
        self._apply_rules()

    @property
    def prisoner_lead(self) -> int:
        """The count of stones captured by White minus the count captured by Black."""
        return int(self.position.stone_balance) - _get_stone_balance(self.get_stones())

    def get_stones(self) -> dict[int, int]:
        """The colours on the board, by point."""
        stones = self.position.board.stones.tolist()
        return {point: stones[point] for point in self.size.list_points() if stones[point] != EMPTY}

    def list_legal_points(self) -> list[int]:
        """The legal moves of the side to move, with pass last."""
        points = np.zeros(MAX_MOVES, np.int16)
        return points[: positions.list_legal(self.position, points)].tolist()

    def play(self, colour: str, vertex: str | int) -> None:
        """Play a GTP vertex or a point, as in `play("b", "D4")`. Raises InputError with the reason."""
        point = int(vertex) if isinstance(vertex, Integral) else self.size.from_vertex(str(vertex))
        self.add(Move(parse_colour(str(colour)), point))

    def add(self, move: Move, *, tolerant: bool = False) -> None:
        """Play `move`, or raise IllegalMove. `tolerant` permits superko repetitions and multi-stone suicide."""
        self._pack_moves([move])  # validates the colour and the point
        position = self.copy_position_for(move.colour)
        if tolerant:
            position.ko_rule, position.suicide = positions.SIMPLE_KO, True
        legality = positions.check_legality(position, move.point)
        if legality != positions.LEGAL:
            raise IllegalMove(f"{self.size.to_vertex(move.point)} is illegal: {ILLEGAL_MOVE_REASONS[legality]}")
        self.extend([move])

    def extend(self, moves: Iterable[Move], first_move_number: int | None = None) -> None:
        """Play the moves of a record, ignoring the ko and suicide rules. Errors count from `first_move_number`."""
        moves = list(moves)
        if len(self.moves) + len(moves) > MAX_GAME_MOVES:
            raise InputError(f"a game may have at most {MAX_GAME_MOVES} moves")
        played_count = positions.replay(self.position, self._pack_moves(moves))
        if played_count < len(moves):
            if played_count:
                self._rebuild()
            move_number = (first_move_number or len(self.moves) + 1) + played_count
            vertex = self.size.to_vertex(moves[played_count].point)
            raise IllegalMove(f"move {move_number}, {vertex}, is on an occupied point")
        self.moves += moves
        self._apply_rules()

    def undo(self, count: int = 1) -> None:
        if count not in range(len(self.moves) + 1):
            raise InputError("cannot undo")
        del self.moves[len(self.moves) - int(count) :]
        self._rebuild()

    def set_up(self, stones: Mapping[int, int], side_to_move: int, prisoner_lead: int = 0) -> None:
        """Replace the board with `stones`, colours by point, and clear the move history."""
        if PASS in stones:
            raise InputError("a setup stone cannot be a pass")
        board, points = boards.Board.new(), list(stones)
        self._place_stones(board, stones)
        if surrounded_indices := np.flatnonzero(board.liberties[board.chain[points]] == 0).tolist():
            raise InputError(f"the stone on {self.size.to_vertex(points[surrounded_indices[0]])} has no liberty")
        self.setup, self.first_colour, self.moves = dict(stones), side_to_move, []
        self.setup_prisoner_lead, self._declared_handicap = prisoner_lead, None
        self._rebuild()

    def set_side_to_move(self, colour: int) -> None:
        positions.set_side_to_move(self.position, colour)

    def copy_position_for(self, colour: int) -> Position:
        """A copy of the position, with `colour` to move."""
        position = Position.new()
        copy(position, self.position)
        positions.set_side_to_move(position, colour)
        return position

    def after(self, move_count: int) -> "Game":
        """Return a copy that has only the first `move_count` moves."""
        if not isinstance(move_count, Integral):
            raise InputError(f"move_count must be an integer, not {move_count!r}")
        game = self.copy()
        game.undo(len(self.moves[move_count:]))
        return game

    def with_side_to_move(self, colour: int) -> "Game":
        """Return a copy with `colour` to move."""
        game = shallow_copy(self)
        game.moves, game.position = list(self.moves), self.copy_position_for(colour)
        return game

    def copy(self) -> "Game":
        return self.with_side_to_move(self.side_to_move)

    def __str__(self) -> str:
        width, height = self.size
        marks = [".XO"[colour] for colour in self.position.board.stones[self.size.list_points()]]
        rows = [f"{height - row:2} " + " ".join(marks[row * width :][:width]) for row in range(height)]
        return "\n".join(["   " + " ".join(COLUMN_LETTERS[:width]), *rows])

    def _place_stones(self, board: boards.Board, stones: Mapping[int, int]) -> None:
        grid = np.zeros(POINTS, np.uint8)
        grid[list(stones)] = list(stones.values())
        boards.set_stones(board, self.size.width, self.size.height, grid)

    def _pack_moves(self, moves: list[Move]) -> Array:
        """Encode `moves` for the replay kernel, which has no bounds checks."""
        packed_moves = _get_packed_moves(self.size)
        try:
            return np.array([packed_moves[move.colour, move.point] for move in moves], np.int16)
        except (KeyError, AttributeError) as error:
            raise InputError(f"invalid move for the {self.size.width}x{self.size.height} board: {error}") from None

    def _rebuild(self) -> None:
        position = self.position
        copy(position, Position.new())
        self._place_stones(position.board, self.setup)
        position.placed_at[list(self.setup)] = positions.SET_UP
        position.stone_balance = _get_stone_balance(self.setup) + self.setup_prisoner_lead
        position.side_to_move = self.first_colour
        self._apply_rules()
        positions.replay(position, self._pack_moves(self.moves))

    def _apply_rules(self) -> None:
        position, rules = self.position, self._rules
        position.ko_rule = rules.ko
        position.territory, position.suicide = rules.territory, rules.suicide
        position.friendly_pass = rules.friendly_pass
        position.has_button, position.stated_tax = rules.has_button, rules.tax or 0
        position.komi = self._komi + rules.get_handicap_bonus(self.handicap)


def get_default_komi(rules: Rules) -> float:
    return DEFAULT_TERRITORY_KOMI if rules.territory else DEFAULT_BUTTON_KOMI if rules.has_button else DEFAULT_KOMI


def _get_stone_balance(stones: Mapping[int, int]) -> int:
    return 2 * list(stones.values()).count(BLACK) - len(stones)


def _resolve_rules(rules: Rules | str | None) -> Rules:
    if rules is None:
        return Rules()
    return rules if isinstance(rules, Rules) else parse_rules(rules)


@cache
def _get_packed_moves(size: BoardSize) -> dict[tuple[int, int], int]:
    moves = [Move(colour, point) for colour in (BLACK, WHITE) for point in (*size.list_points(), PASS)]
    return {move: positions.pack_move(*move) for move in moves}
