"""Options that several subcommands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from miai.arguments import describe_range
from miai.errors import InputError
from miai.hardware import count_usable_cores
from miai.named_networks import NAMED_NETWORKS, resolve_model

if TYPE_CHECKING:
    from miai.play.engine import Engine

MAX_THREADS = 256
BOOLEANS = {"true": True, "false": False}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Exit with a one-line message, since a GUI shows little more."""
        self.exit(2, f"miai: {' '.join(message.splitlines())}\n")


def create_number_parser(kind: type[float], minimum: float, maximum: float = math.inf) -> Callable[[str], float]:
    def parse_number(text: str) -> float:
        if not (minimum <= (value := kind(text)) <= maximum and value != math.inf):
            raise ArgumentTypeError(f"must be {describe_range(minimum, maximum)}, not {text}")
        return value

    parse_number.__name__ = "integer" if kind is int else "number"  # argparse names the type in its errors
    return parse_number


def parse_existing_path(text: str) -> Path:
    if not (path := Path(text).expanduser()).exists():
        raise ArgumentTypeError(f"no such file or directory: {text}")
    return path


def parse_model(text: str) -> Path:
    """Return the path of a network file, downloading it if `text` is one of the names in `miai models`."""
    try:
        path = resolve_model(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None
    if not path.exists():
        raise ArgumentTypeError(f"{text} is neither a file nor one of {', '.join(NAMED_NETWORKS)}")
    return path


def parse_setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, BOOLEANS[value.lower()] if value.lower() in BOOLEANS else float(value)
    except ValueError:
        raise ArgumentTypeError(f"expected NAME=VALUE with a number, true or false, not {text!r}") from None


def add_machine_options(parser: ArgumentParser, model_help: str = "a miai network, or KataGo's .bin.gz") -> None:
    add, parse_thread_count = parser.add_argument, create_number_parser(int, 1, MAX_THREADS)
    add("--model", type=parse_model, metavar="FILE", help=f"{model_help}, or a name from `miai models`")
    add("--threads", type=parse_thread_count, default=count_usable_cores(), metavar="N", help="default: every core")
    add("--device", default="auto", metavar="D", help="cpu, cuda, cuda:N or mps (default: a usable GPU, else cpu)")


def add_engine_options(parser: ArgumentParser) -> None:
    add_machine_options(parser)
    add, in_range = parser.add_argument, create_number_parser
    add("--rollout-weight", type=in_range(float, 0, 1), metavar="W", help="AlphaGo's lambda (default: the network's)")
    add("--set", type=parse_setting, action="append", default=[], metavar="NAME=VALUE", help="any other search setting")
    add("--memory", type=in_range(float, 1, 2**20), metavar="MB", help="the search's memory limit (default: 350)")
    add("--seed", type=in_range(int, 0), metavar="N", help="with one thread, and --visits or a level, games repeat")
    add("--precision", choices=("int16", "float32"), help="on a CPU (default: int16 with AVX2, else float32)")


def create_engine(options: Namespace) -> "Engine":
    from miai.play.engine import DEFAULT_MEMORY, Engine

    settings, memory = dict(options.set), options.memory or DEFAULT_MEMORY
    if options.rollout_weight is not None:
        settings["rollout_weight"] = options.rollout_weight
    try:
        return Engine(
            options.model,
            threads=options.threads,
            device=options.device,
            memory=memory,
            seed=options.seed,
            settings=settings,
            precision=options.precision,
        )
    except MemoryError:
        raise InputError(f"cannot allocate the network and {memory:g} MB for the search: lower --memory") from None
