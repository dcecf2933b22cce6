"""The SGF properties that describe the engine and its moves in a saved game. An empty value is not written."""

import math

from miai import __version__
from miai.go.coordinates import BLACK, COLOUR_LETTERS, COLOUR_NAMES
from miai.play.levels import FULL_STRENGTH
from miai.play.time_control import Clock, TimeControl
from miai.protocols.bot import Bot, ChosenMove


def describe_bot(bot: Bot) -> str:
    player = bot.player
    settings = {
        "network": player.engine.network_name,
        "level": player.level or FULL_STRENGTH,
        "visits": player.visits,
        "seconds": player.seconds,
        "threads": player.engine.thread_count,
    }
    description = ", ".join([f"miai {__version__}", *(f"{name} {value}" for name, value in settings.items() if value)])
    return " ".join(description.split())


def create_root_properties(bot: Bot, colour: int, engine_name: str) -> dict[str, str]:
    letter, control = COLOUR_LETTERS[colour], bot.time_control
    return {
        f"P{letter}": engine_name,
        f"{letter}R": str(bot.player.level or ""),
        "GC": describe_bot(bot),
        "TM": f"{control.main:.10g}" if math.isfinite(control.main) else "",
        "OT": _format_overtime(control),
    }


def create_move_properties(move: ChosenMove, clock: Clock) -> dict[str, str]:
    """`clock` has been charged for `move`. SBKV is Black's win rate, from which Sabaki draws its graph."""
    letter, (seconds_left, count) = COLOUR_LETTERS[move.colour], clock.time_left
    return {
        "C": f"{COLOUR_NAMES[move.colour]}: {move}",
        "SBKV": f"{100 * (move.win_rate if move.colour == BLACK else 1 - move.win_rate):z.2f}",
        f"{letter}L": f"{seconds_left:.1f}" if math.isfinite(seconds_left) else "",
        f"O{letter}": str(count or ""),
    }


def _format_overtime(control: TimeControl) -> str:
    if not control.period:
        return f"{control.increment:.10g} fischer" if control.increment else ""
    if control.is_byo_yomi:
        return f"{control.periods}x{control.period:.10g} byo-yomi"
    return f"{control.stones}/{control.period:.10g} Canadian"
