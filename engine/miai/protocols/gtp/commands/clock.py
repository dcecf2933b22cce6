"""Commands that set and update the clocks."""

from miai.go.coordinates import parse_colour
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.gtp.time_settings import TIME_SYSTEMS, parse_time_control
from miai.protocols.values import DEFAULT_MAXIMUM, parse_integer, parse_number


@register_command("kgs-time_settings", "kata-time_settings")
def set_time_control(session: Session, system: str, *arguments: str) -> None:
    session.bot.reset_clocks(parse_time_control(system, *arguments))
    session.wait_for_engine()  # on a busy machine, loading the kernels could exceed the first move's time


@register_command("time_settings")
def set_canadian_time_control(session: Session, main: str, period: str, stones: str) -> None:
    set_time_control(session, "canadian", main, period, stones)


@register_command("kata-list_time_settings")
def list_time_systems(session: Session) -> str:
    return " ".join(TIME_SYSTEMS)


@register_command("time_left")
def set_time_left(session: Session, colour: str, seconds: str, stones: str) -> None:
    remaining_seconds = max(parse_number(seconds, -DEFAULT_MAXIMUM), 0)
    clock, count = session.bot.clocks[parse_colour(colour)], parse_integer(stones)
    session.recorder.reopen_record(session.game)
    if session.recorder.get_game_id() != session.last_move_game_id:  # a pooled process alternates between games
        clock.discard_lag_sample()
    session.bot.set_time_left(colour, remaining_seconds, count)
