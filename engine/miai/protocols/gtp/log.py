"""The log file. Each line names its process and game, so that several processes can append to one file."""

import logging
from collections.abc import Callable
from pathlib import Path

logger = logging.getLogger("miai.gtp")


class PrefixFormatter(logging.Formatter):
    """Prefixes every line of a message, including those of a traceback."""

    def __init__(self, get_game_id: Callable[[], str | None]) -> None:
        super().__init__()
        self._get_game_id = get_game_id

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{self.formatTime(record)} pid={record.process} game={self._get_game_id() or '-'}"
        return "\n".join(f"{prefix} {line}" for line in super().format(record).splitlines())


def configure_logging(path: Path | None, get_game_id: Callable[[], str | None]) -> None:
    # A failed write would print a traceback, and block once the controller's unread stderr pipe is full.
    logging.raiseExceptions = False
    logger.propagate = False
    logger.addHandler(logging.NullHandler())
    if path:
        handler = logging.FileHandler(path, encoding="utf-8", errors="replace")
        handler.setFormatter(PrefixFormatter(get_game_id))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
