"""The greeting and the `help` command, which exist only when a person runs the engine in a terminal."""

import os
import sys

from miai import __version__
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session

GREETING = f"miai {__version__} is a Go engine for GUIs, and is waiting for GTP commands. Type help or quit."
HELP_TEXT = """\
To play with a mouse, add this program as an engine to a GUI such as Sabaki. Here, try:
  boardsize 9            start a game on a 9x9 board
  komi 6.5               set the komi
  miai-param level 12k   make miai play as a 12 kyu
  play black E5          play your move, or `play black pass`
  genmove white          let miai play a move
  showboard              show the board
  undo                   take back one move
  final_score            count the game
  printsgf game.sgf      save the game, which `loadsgf game.sgf` loads
  list_commands          list every command
  quit                   exit
In a shell, `miai --help` lists the options, and subcommands such as `miai review`."""


def get_help_text(session: Session, *topic: str) -> str:
    return HELP_TEXT


def enable_terminal_help() -> None:
    """Do nothing unless standard input and output are both terminals. A controller uses pipes."""
    if os.isatty(0) and os.isatty(1):
        register_command("help")(get_help_text)
        print(GREETING, file=sys.stderr, flush=True)
