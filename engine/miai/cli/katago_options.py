"""KataGo's command-line options, so that miai can replace the `katago` executable."""

from argparse import SUPPRESS, ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Callable, Mapping
from pathlib import Path

from miai.errors import InputError
from miai.named_networks import resolve_model
from miai.protocols.katago_config import read_config


def add_katago_options(parser: ArgumentParser) -> _ArgumentGroup:
    group = parser.add_argument_group("KataGo's options")
    add = group.add_argument
    add("-model", dest="katago_model", metavar="FILE", help="the same as --model")
    add("-config", type=Path, action="append", default=[], metavar="FILE", help="a KataGo configuration file")
    add("-override-config", action="append", default=[], metavar="KEY=VALUE,...", help="replaces values of the files")
    add("-human-model", help=SUPPRESS)  # human profiles come from the network of miai's levels
    return group


def load_katago_config(options: Namespace) -> dict[str, str]:
    """Return the configuration, and copy `-model` to `options.model`."""
    options.model = resolve_model(options.katago_model) if options.katago_model else options.model
    return read_config(options.config, options.override_config)


def has_katago_options(options: Namespace) -> bool:
    return bool(options.katago_model or options.config or options.override_config)


def read_config_value[Value](
    config: Mapping[str, str], key: str, parse: Callable[[str], Value], default: Value
) -> Value:
    try:
        return parse(config[key]) if key in config else default
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
