"""Run one game between two engines, enforcing the clocks and the rules."""

import json
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from miai.arena.gtp_client import EngineFailure, GtpClient, GtpCommandError
from miai.errors import InputError
from miai.go.coordinates import BLACK, COLOUR_LETTERS, COLOUR_NAMES, WHITE, Move, get_opponent
from miai.go.game import DEFAULT_KOMI, Game
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.go.katago_rules import to_rule_object
from miai.go.rules import parse_rules
from miai.go.scoring import count_game, format_margin, removes_dead_stones
from miai.play.time_control import Clock, TimeControl
from miai.protocols.gtp.time_settings import parse_clock

MAX_MOVES_PER_POINT = 4  # a game that reaches this length is scored as it stands
MAX_QUOTED_LENGTH = 200  # of an engine's text in the reason for a forfeit
SCORE_PATTERN = re.compile(r"[BW]\+[\d.]{0,10}|0")


@dataclass(frozen=True)
class Conditions:
    size: int = 19
    komi: float = DEFAULT_KOMI
    rules: str = "chinese"
    handicap: int = 0
    clock: str = "none"  # the arguments of `kata-time_settings`
    lag: float = 0.0  # seconds charged in addition to every move
    always_referee: bool = False

    def create_game(self) -> Game:
        game = Game(self.size, komi=self.komi, rules=parse_rules(self.rules))
        if self.handicap:
            if self.handicap not in range(2, (max_handicap := get_max_fixed_handicap(game.size)) + 1):
                choices = f"0, or 2 to {max_handicap}," if max_handicap else "0"
                raise InputError(f"handicap must be {choices} for size {self.size}, not {self.handicap!r}")
            game.set_up(dict.fromkeys(get_fixed_handicap(game.size, self.handicap), BLACK), WHITE)
        return game

    def parse_clock(self) -> TimeControl:
        return parse_clock(self.clock)


class Outcome(NamedTuple):
    result: str  # in the form of SGF's RE property
    reason: str = ""
    failed_colour: int | None = None  # of an engine that must be restarted


def send_game(engine: GtpClient, game: Game) -> None:
    engine.send_command(f"boardsize {game.size.width}")
    engine.send_command("clear_board")
    if engine.supports_command("kata-set-rules"):
        engine.send_command(f"kata-set-rules {json.dumps(to_rule_object(game.rules), separators=(',', ':'))}")
    engine.send_command(f"komi {game.komi:g}")
    if game.setup:
        engine.send_command(f"set_free_handicap {' '.join(map(game.size.to_vertex, game.setup))}")
    for move in game.moves:
        _send_move(engine, game, move)


def _send_move(engine: GtpClient, game: Game, move: Move) -> None:
    engine.send_command(f"play {COLOUR_LETTERS[move.colour]} {game.size.to_vertex(move.point)}")


def _send_time_settings(engine: GtpClient, conditions: Conditions) -> None:
    control = conditions.parse_clock()
    if math.isinf(control.main):
        return
    if engine.supports_command("kata-time_settings"):
        engine.send_command(f"kata-time_settings {conditions.clock}")
    elif control.is_byo_yomi and engine.supports_command("kgs-time_settings"):
        engine.send_command(f"kgs-time_settings {conditions.clock}")
    elif engine.supports_command("time_settings"):
        period = int(control.period or control.increment)
        engine.send_command(f"time_settings {int(control.main)} {period} {control.stones if period else 0}")


def _send_time_left(engine: GtpClient, colour: int, clock: Clock) -> None:
    seconds, stone_count = clock.time_left
    if math.isinf(seconds) or not engine.supports_command("time_left"):
        return
    accepts_fractions = engine.supports_command("kata-time_settings")
    if clock.control.is_byo_yomi and not accepts_fractions and not engine.supports_command("kgs-time_settings"):
        stone_count = min(stone_count, 1)  # the engine was given one stone per period, and would misread a period count
    seconds = round(seconds, 3) if accepts_fractions else int(seconds)
    engine.send_command(f"time_left {COLOUR_LETTERS[colour]} {seconds} {stone_count}")


def _request_move(engine: GtpClient, colour: int, clock: Clock, lag: float) -> tuple[str, float]:
    """Return the reply to `genmove` and its duration. Charges `clock`, and times out when it expires."""
    _send_time_left(engine, colour, clock)
    timeout, start_time = clock.time_until_expiry, time.monotonic()
    try:
        reply = engine.send_command(f"genmove {COLOUR_LETTERS[colour]}", timeout if math.isfinite(timeout) else None)
    finally:
        clock.charge_move((elapsed_seconds := time.monotonic() - start_time) + lag)
    return reply, elapsed_seconds


def _request_score(engine: GtpClient) -> str | None:
    with suppress(GtpCommandError):
        if SCORE_PATTERN.fullmatch(score := engine.send_command("final_score").upper()):
            return score
    return None


def _request_referee_score(referee: GtpClient, game: Game) -> Outcome:
    try:
        send_game(referee, game)
        if score := _request_score(referee):
            return Outcome(score, "counted by the referee")
    except EngineFailure as failure:
        raise InputError(f"the referee failed: {failure}") from None
    raise InputError("the referee gave no valid reply to final_score")


def play_game(
    game: Game,
    players: dict[int, GtpClient],
    conditions: Conditions,
    get_referee: Callable[[], GtpClient],
    record_move_time: Callable[[int, float], None] = lambda colour, seconds: None,
) -> Outcome:
    """Play `game` to its end. `players` are by colour. Raises InputError if the referee fails."""
    clocks = {colour: Clock(conditions.parse_clock()) for colour in players}
    colour = BLACK  # of the engine that is being addressed, which is responsible for a failure

    def create_loss(cause: str) -> str:
        return f"{COLOUR_LETTERS[get_opponent(colour)]}+{cause}"

    try:
        for colour, engine in players.items():  # noqa: B007
            send_game(engine, game)
            _send_time_settings(engine, conditions)
        while not game.is_over and len(game.moves) < MAX_MOVES_PER_POINT * game.size.area:
            colour = game.side_to_move
            reply, seconds = _request_move(players[colour], colour, clocks[colour], conditions.lag)
            record_move_time(colour, seconds)
            if clocks[colour].has_expired:
                return Outcome(create_loss("T"))
            if reply.lower() == "resign":
                return Outcome(create_loss("R"))
            game.add(Move(colour, game.size.from_vertex(reply[:20])))
            colour = get_opponent(colour)
            _send_move(players[colour], game, game.moves[-1])
        if not removes_dead_stones(game.rules):  # nothing can be disputed
            return Outcome(format_margin(count_game(game).margin))
        scores = []
        for colour in () if conditions.always_referee else players:
            scores.append(_request_score(players[colour]))
    except (EngineFailure, InputError) as failure:
        reason = f"{COLOUR_NAMES[colour]}: {str(failure)[:MAX_QUOTED_LENGTH]}"
        return Outcome(create_loss("T" if clocks[colour].has_expired else "F"), reason, colour)
    if scores and scores[0] and scores[1] and scores[0][0] == scores[1][0]:
        return Outcome(scores[0] if scores[0] == scores[1] else scores[0][:2])
    return _request_referee_score(get_referee(), game)
