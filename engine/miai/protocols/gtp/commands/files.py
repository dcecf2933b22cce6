"""Commands that read and write game files."""

import os.path
from pathlib import Path

from miai.errors import InputError
from miai.filesystem import write_atomically
from miai.go.sgf import GameRecord
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.values import parse_integer


def _parse_path(text: str) -> Path:
    return Path(text.removeprefix('"').removesuffix('"'))


@register_command("loadsgf")
def load_game(session: Session, path: str, *further_words: str) -> str | None:
    """The path may contain spaces. A final integer is the number of the move to stop before."""
    path_text, move_count = session.command.argument_text, None
    if further_words and further_words[-1].isdecimal() and not os.path.isfile(_parse_path(path_text)):
        move_count = max(parse_integer(further_words[-1]) - 1, 0)
        path_text = path_text.removesuffix(further_words[-1]).rstrip()
    try:
        record = GameRecord.read(_parse_path(path_text))
        game = record.game(move_count, komi=session.game.komi, rules=session.game.rules)
        session.engine.check_board_size(game.size)
    except FileNotFoundError:
        raise InputError("cannot load file") from None
    except (OSError, InputError) as error:
        raise InputError(f"cannot load file: {error}") from None
    session.start_game(game)
    return record.warning


@register_command("printsgf")
def print_game(session: Session, *path_words: str) -> str | None:
    data = session.recorder.serialise_game(session.game)
    if path_words in ((), ("-",)):
        return data.decode(errors="replace").strip()
    try:
        path = _parse_path(session.command.argument_text).resolve()
        if path.exists() and not path.is_file():
            raise InputError("cannot write file: it is not a regular file")
        write_atomically(path, data)
    except OSError as error:
        raise InputError(f"cannot write file: {error.strerror}") from None
    return None
