"""Answer queries in KataGo's JSON analysis protocol on standard input and output."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial

from miai.cli.katago_options import add_katago_options, load_katago_config, read_config_value
from miai.cli.options import MAX_THREADS, add_engine_options, create_engine, create_number_parser
from miai.errors import InputError
from miai.filesystem import remove_temporary_cache
from miai.network import storage
from miai.play.precompile import ensure_kernels_compiled, is_cache_complete
from miai.protocols.json_analysis.server import AnalysisServer, ServerOptions
from miai.protocols.katago_settings import SETTING_KEYS, KataGoSettings, apply_settings
from miai.protocols.streams import open_standard_streams
from miai.protocols.values import parse_boolean, parse_integer

DEFAULT_VISITS = 500  # without a configuration file
DEFAULT_ACTIVE_SEARCHES = 12
MAX_ACTIVE_SEARCHES = 16_384
SERVER_KEYS = ("numAnalysisThreads", "numSearchThreads", "numSearchThreadsPerAnalysisThread", "warnUnusedFields")
IMPLEMENTATION_KEY = re.compile(r"nn|log|cuda|opencl|trt|metal|numEigen|numNN|homeDataDir")  # specific to KataGo's code
EXIT_LAUNCH_FAILURE = 1  # KaTrain reports any other status as a crash


def add_arguments(parser: ArgumentParser) -> None:
    add_engine_options(parser)
    add, parse_count = add_katago_options(parser).add_argument, create_number_parser(int, 1, MAX_ACTIVE_SEARCHES)
    add("-analysis-threads", type=parse_count, metavar="N", help="positions searched at once (default: 12)")
    add("-quit-without-waiting", action="store_true", help="abandon open queries at the end of input")


def print_status(message: str) -> None:
    """KaTrain shows a status according to the words `starting`, `ready` and `error` in these lines."""
    print(message, file=sys.stderr, flush=True)


def create_server(options: Namespace) -> AnalysisServer:
    config = load_katago_config(options)
    unused_keys = [key for key in config if key not in (*SETTING_KEYS, *SERVER_KEYS)]
    for key in unused_keys:
        if not IMPLEMENTATION_KEY.match(key):
            print_status(f"WARNING: Unused key '{key}' in the configuration")
    parse_count = partial(parse_integer, minimum=1, maximum=MAX_ACTIVE_SEARCHES)
    search_count = read_config_value(config, "numAnalysisThreads", parse_count, DEFAULT_ACTIVE_SEARCHES)
    search_count = options.analysis_threads or search_count
    for key in ("numSearchThreads", "numSearchThreadsPerAnalysisThread"):
        options.threads = min(options.threads, search_count * read_config_value(config, key, parse_count, MAX_THREADS))
    defaults = KataGoSettings() if options.config else KataGoSettings(max_visits=DEFAULT_VISITS)
    model = options.model or storage.DEFAULT
    server_options = ServerOptions(
        model_name=model.name,
        settings=apply_settings(defaults, config),
        max_active_searches=search_count,
        warns_of_unused_fields=read_config_value(config, "warnUnusedFields", parse_boolean, True),
        quits_without_waiting=options.quit_without_waiting,
    )
    streams, engine = open_standard_streams(), create_engine(options)
    if not is_cache_complete():
        print_status("Still starting: compiling the kernels for this processor. This happens only once.")
    ensure_kernels_compiled()
    return AnalysisServer(engine, server_options, *streams)


def run(options: Namespace) -> int:
    print_status("Analysis Engine starting...")
    try:
        server = create_server(options)
    except (InputError, OSError) as error:
        print_status(f"miai: error: {error}")
        return EXIT_LAUNCH_FAILURE
    print_status("Started, ready to begin handling requests")
    with suppress(BrokenPipeError, KeyboardInterrupt):
        server.run()
    remove_temporary_cache()
    os._exit(0)  # abandoned searches may still be running
