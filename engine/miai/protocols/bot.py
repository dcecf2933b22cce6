"""A player with its clocks. The GTP engine and the Python API both choose their moves here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from miai.arguments import check_integer, check_number
from miai.go.coordinates import BLACK, RESIGN, WHITE, Move, parse_colour
from miai.go.game import Game
from miai.play.endgame import RESIGN_BELOW
from miai.play.engine import Engine
from miai.play.levels import FULL_STRENGTH, parse_level
from miai.play.player import Player
from miai.play.precompile import ensure_kernels_compiled, load_kernels
from miai.play.time_control import DEFAULT_LAG, Clock, TimeControl
from miai.protocols.gtp.time_settings import parse_clock
from miai.search.handle import SearchHandle
from miai.search.restrictions import MoveRestriction

MIN_MOVE_SECONDS = 0.001


@dataclass(frozen=True)
class ChosenMove:
    """A move with its evaluation, from the perspective of its player."""

    colour: int
    point: int
    vertex: str  # a GTP vertex, "pass" or "resign"
    seconds: float
    visits: int  # of the main search
    win_rate: float
    lead: float  # in points
    deviation: float  # of the final score
    line: tuple[str, ...]  # the vertices of the principal variation, starting with `vertex`

    @property
    def is_resignation(self) -> bool:
        return self.point == RESIGN

    def __str__(self) -> str:
        evaluation = f"visits {self.visits}, win rate {self.win_rate:.1%}, lead {self.lead:+z.1f}"
        return f"{evaluation}, time {self.seconds:.2f} s, line {' '.join(self.line)}"


class Bot:
    """Each keyword is the option of that name in docs/gtp.md, and `clock` has the arguments of `kata-time_settings`.

    With `preload`, the constructor compiles and loads the kernels, so that the first move's time is not spent on them.
    """

    def __init__(
        self, engine: Engine, *, level: str = FULL_STRENGTH, visits: int | None = None, seconds: float | None = None,
        clock: str = "none", lag: float = DEFAULT_LAG, resign_below: float = RESIGN_BELOW, preload: bool = True,
    ) -> None:  # fmt: skip
        if visits is not None:
            check_integer("visits", visits, 1)
        if seconds is not None:
            check_number("seconds", seconds, MIN_MOVE_SECONDS)
        check_number("lag", lag, 0)
        check_number("resign_below", resign_below, 0, 1)
        self.player = Player(engine, visits, seconds, resign_below, parse_level(str(level)))
        self.time_control = parse_clock(clock)
        self.clocks = {colour: Clock(self.time_control, lag) for colour in (BLACK, WHITE)}
        self.last_move: ChosenMove | None = None
        if preload:
            ensure_kernels_compiled()
            load_kernels(engine)

    def reset_clocks(self, time_control: TimeControl | None = None) -> None:
        """Restart both clocks, as for a new game, under `time_control` if it is given."""
        self.time_control = time_control or self.time_control
        for clock in self.clocks.values():
            clock.reset(self.time_control)

    def set_time_left(self, colour: str, seconds: float, count: int = 0) -> None:
        """Adopt a server's clock. `count` is the stones or periods left in overtime, and 0 in main time."""
        check_number("seconds", seconds, 0)
        check_integer("count", count, 0)
        self.clocks[parse_colour(str(colour))].apply_report(seconds, count)

    def choose_move(
        self, game: Game, *, cleanup: bool = False, restrictions: Sequence[MoveRestriction] = (),
        should_continue: Callable[[SearchHandle], bool] = lambda search: True, start_time: float | None = None,
    ) -> ChosenMove:  # fmt: skip
        """Choose for the side to move, and change neither `game` nor the clock.

        `start_time` is the value of `time.monotonic` at which the move's clock started, by default now.
        `Player.choose_move` describes the other arguments.
        """
        start_time = time.monotonic() if start_time is None else start_time
        point = self.player.choose_move(
            game,
            self.clocks[game.side_to_move],
            restrictions=restrictions,
            cleanup=cleanup,
            should_continue=should_continue,
            elapsed_seconds=time.monotonic() - start_time,
        )
        analysis = self.player.analysis
        assert analysis
        # A pass, or a move that a later check chose, is not among the main search's candidates.
        candidate = next((candidate for candidate in analysis.candidates if candidate.point == point), None)
        evaluation = candidate or analysis
        self.last_move = ChosenMove(
            colour=game.side_to_move,
            point=point,
            vertex=game.size.to_vertex(point),
            seconds=time.monotonic() - start_time,
            visits=analysis.visits,
            win_rate=evaluation.win_rate,
            lead=evaluation.lead,
            deviation=evaluation.deviation,
            line=tuple(map(game.size.to_vertex, candidate.line if candidate else [point])),
        )
        return self.last_move

    def play_move(self, game: Game, move: ChosenMove | None = None) -> ChosenMove:
        """Add `move`, by default a newly chosen one, to `game` unless it resigns, and charge its time to the clock."""
        move = move or self.choose_move(game)
        if not move.is_resignation:
            game.add(Move(move.colour, move.point))
        self.clocks[move.colour].charge_move_with_lag(move.seconds)
        return move
