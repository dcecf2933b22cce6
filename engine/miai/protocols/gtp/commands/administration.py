"""Commands that identify the engine and control its process."""

import time

import gtp
from miai.protocols.gtp.registry import COMMANDS, register_command
from miai.protocols.gtp.session import Session


@register_command("protocol_version")
def get_protocol_version(session: Session) -> str:
    return "2"


@register_command("name")
def get_name(session: Session) -> str:
    return session.name


@register_command("version")
def get_version(session: Session) -> str:
    return session.version


@register_command("known_command")
def is_known_command(session: Session, name: str) -> str:
    return str(gtp.gtp_boolean(name in COMMANDS))


@register_command("list_commands")
def list_commands(session: Session) -> str:
    """LizzieYzy recognises the list by its first entry, `protocol_version`."""
    return "\n".join(sorted(COMMANDS, key=lambda name: (name != "protocol_version", name)))


@register_command("quit")
def end_session(session: Session) -> None:
    session.has_quit = True


@register_command("stop", "stop-ponder")
def stop_pondering(session: Session) -> None:
    session.should_ponder = False


@register_command("clear_cache")
def clear_cache(session: Session) -> None:
    session.engine.clear_cache()


@register_command("cputime", "gomill-cpu_time")
def get_cpu_time(session: Session) -> str:
    return f"{time.process_time():.3f}"
