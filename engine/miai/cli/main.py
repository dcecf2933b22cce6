"""`miai [SUBCOMMAND] [OPTIONS]`. Only the chosen subcommand is imported, so that each starts quickly."""

import importlib
import os
import sys
import time

from miai import __version__
from miai.cli.options import Parser
from miai.errors import InputError, describe_missing_package

SUBCOMMANDS = ("gtp", "analysis", "review", "match", "train", "bench", "models")
# Each optional package, and the others that its extra in setup.cfg installs.
OPTIONAL_PACKAGES = {"torch": ["matplotlib"], "matplotlib": ["torch"], "ray": []}
EXIT_INTERRUPTED = 130


def main() -> int:
    # The search has its own threads; a BLAS pool would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a console may not encode players' names
    arguments, launch_time = sys.argv[1:], time.monotonic()
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    name = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "gtp"
    parser = Parser(prog=f"miai {name}", epilog=f"subcommands: {', '.join(SUBCOMMANDS)}")
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(launch_time=launch_time)
    if name not in SUBCOMMANDS:
        parser.error(f"unknown subcommand {name!r}: choose from {', '.join(SUBCOMMANDS)}, or help")
    try:
        subcommand = importlib.import_module(f"miai.cli.{name}")
        parser.description = subcommand.__doc__
        subcommand.add_arguments(parser)
        return int(subcommand.run(parser.parse_args(arguments)) or 0)
    except (InputError, OSError) as error:
        parser.error(str(error))
    except MemoryError as error:
        parser.error(f"out of memory: {error}".removesuffix(": "))
    except ModuleNotFoundError as error:
        if (package := (error.name or "").partition(".")[0]) not in OPTIONAL_PACKAGES:
            raise
        parser.error(describe_missing_package(package, *OPTIONAL_PACKAGES[package]))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
