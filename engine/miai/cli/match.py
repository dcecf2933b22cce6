"""Play GTP engines against each other. To resume a match, run it again with its directory as --out."""

import os
import re
import signal
import sys
import sysconfig
import textwrap
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from miai.arena.match import MatchProgress, run_match
from miai.arena.summary import STANDINGS_HEADER, format_standings, format_summary
from miai.cli.options import parse_existing_path

NAMED_COMMAND = re.compile(r"([\w.+-]+)=(.+)", re.DOTALL)
EXIT_TERMINATED = 143


def add_arguments(parser: ArgumentParser) -> None:
    """Each option but --out is a keyword of `run_match`, which has the defaults and validates the values."""
    parser.add_argument("engines", nargs="+", metavar="[NAME=]COMMAND", help="two or more, each in quotes")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the match directory (default: a new one here)")
    add = partial(parser.add_argument, default=SUPPRESS)
    add("--games", type=int, metavar="N", help="for each pair (default: 20)")
    add("--size", type=int, help="default: 19")
    add("--komi", type=float, help="default: 7.5, or 0.5 with a handicap")
    add("--rules", help="default: chinese")
    add("--handicap", type=int, metavar="N")
    add("--fixed-colours", action="store_true", help="the earlier engine of each pair is always White")
    add("--clock", help="'absolute 300', 'byoyomi 60 10 3', 'canadian 60 30 10' or 'fischer 30 2'")
    add("--lag", type=float, metavar="S", help="extra seconds charged for every move")
    add("--parallel", type=int, metavar="N", help="games at a time (default: 1, or Ray's cores)")
    add("--ray", metavar="ADDRESS", help="play on this Ray cluster, such as `auto`")
    add("--openings", type=parse_existing_path, action="append", metavar="PATH", help="an SGF file or a directory")
    add("--opening-moves", type=int, metavar="N", help="default: 4, or all those of --openings")
    add("--seed", type=int, metavar="N", help="of the sampled openings")
    add("--referee", metavar="COMMAND", help="scores disputed games (default: miai)")
    add("--always-referee", action="store_true", help="use the referee even if the players agree")
    add("--timeout", type=float, metavar="S", help="for untimed replies")
    add("--sprt", nargs=2, type=float, metavar=("LOW", "HIGH"), help="Elo leads to test between")


def parse_engines(arguments: list[str]) -> dict[str, str]:
    """Return commands by unique name. The default name is the program's."""
    engines: dict[str, str] = {}
    for number, argument in enumerate(arguments, 1):
        match = NAMED_COMMAND.fullmatch(argument)
        name, command = match.groups() if match else (Path((argument.split() or [""])[0]).stem, argument)
        while name in engines:
            name = f"{name}-{number}"
        engines[name] = command
    return engines


@contextmanager
def show_progress() -> Iterator[Callable[[MatchProgress], None]]:
    """Yield a callback that updates a progress bar on a terminal, and otherwise prints one line on standard error."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=None)

        def report_game(progress: MatchProgress) -> None:
            game, completed, total = progress.game, progress.finished_games, progress.planned_games
            score = " : ".join(f"{win_count:g}" for win_count in progress.wins.values())
            bar.update(task, completed=completed, total=total, description=score)
            if progress.is_forfeit or not console.is_terminal:
                reason = f" ({game.reason})" if game.reason else ""
                console.print(f"{completed}/{total} {game.file} {game.result}{reason}, score {score}")
            if game.stderr:
                console.print(textwrap.indent(game.stderr, "    "))

        yield report_game


def run(options: Namespace) -> None:
    output_directory = options.out or Path(time.strftime("match-%Y-%m-%d-%H%M%S"))
    keywords = {name: value for name, value in vars(options).items() if name not in ("engines", "out", "launch_time")}
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])  # so `miai` is found
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(EXIT_TERMINATED))
    with show_progress() as report_game:
        report = run_match(parse_engines(options.engines), output_directory, on_game=report_game, **keywords)
    table = Table(*STANDINGS_HEADER, padding=(0, 1, 0, 0), box=None)
    for row in format_standings(report):
        table.add_row(*map(Text, row))
    Console().print(table)
    print(*format_summary(report), f"The games and report.html are in {output_directory}", sep="\n")
