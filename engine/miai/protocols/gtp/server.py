"""The server loop: read a command, run its handler, and write one reply."""

import inspect
import re
from functools import cache

import gtp
from miai.errors import InputError
from miai.protocols.gtp.commands import (  # noqa: F401
    administration,
    analysis,
    board,
    clock,
    files,
    gogui,
    moves,
    parameters,
    rules,
    scoring,
)
from miai.protocols.gtp.log import logger
from miai.protocols.gtp.registry import COMMANDS
from miai.protocols.gtp.session import CommandContext, Session
from miai.protocols.gtp.transport import MAX_LINE_BYTES, InputLine

COMMAND_LINE = re.compile(r"(?:([0-9]+)(?: +|$))?(\S*)\s*(.*)", re.DOTALL)
LAUNCH_WINDOW_SECONDS = 3.0
MAX_ERROR_LENGTH = 400
get_signature = cache(inspect.signature)


def run_server(session: Session) -> None:
    """Serve commands until `quit` or the end of input."""
    while not session.has_quit and (line := session.transport.read_line()):
        if line.text:
            session.transport.write(handle_command(session, line))
        if session.should_ponder and not session.transport.has_input() and not session.has_quit:
            try:
                moves.ponder(session)
            except Exception:
                logger.exception("pondering failed")


def handle_command(session: Session, line: InputLine) -> str:
    """Run the command in `line` and return the rest of its reply. A bug fails the command, not the process."""
    logger.info("<- %.1000s", line.text)
    match = COMMAND_LINE.fullmatch(line.text)
    assert match
    reply_id, name, argument_text = match.groups("")
    # A server may launch the engine when a move is already due, in which case start-up counts on the game clock.
    is_at_launch = line.arrival_time < session.transport.start_time + LAUNCH_WINDOW_SECONDS
    start_time = session.launch_time if is_at_launch and session.launch_time else line.arrival_time
    command = CommandContext(reply_id, argument_text, max(start_time, session.last_move_end_time), line.interrupted)
    session.command = command
    try:
        if line.is_too_long:
            raise InputError(f"a command line may have at most {MAX_LINE_BYTES} bytes")
        reply = _dispatch_command(session, name, argument_text.split())
    except BrokenPipeError:
        raise
    except InputError as error:
        return _format_failure(command, str(error))
    except Exception as error:
        logger.exception("%s failed", name)
        return _format_failure(command, f"internal error: {error!r}")
    return "\n" if command.is_streaming else str(gtp.format_success(reply_id, reply or None))


def _format_failure(command: CommandContext, message: str) -> str:
    message = " ".join(message.split())[:MAX_ERROR_LENGTH]
    return f"error {message}\n\n" if command.is_streaming else str(gtp.format_error(command.reply_id, message))


def _dispatch_command(session: Session, name: str, arguments: list[str]) -> str | None:
    if name not in COMMANDS:
        raise InputError("unknown command")
    handler = COMMANDS[name]
    try:
        get_signature(handler).bind(session, *arguments)
    except TypeError as error:
        raise InputError(f"syntax error: {error}") from None
    return handler(session, *arguments)
