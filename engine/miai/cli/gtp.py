"""Play Go over GTP on standard input and output."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from miai import __version__
from miai.cli.katago_options import add_katago_options, has_katago_options, load_katago_config, read_config_value
from miai.cli.options import add_engine_options, create_engine, create_number_parser
from miai.cli.output_directory import create_writable_directory
from miai.filesystem import remove_temporary_cache
from miai.go.coordinates import MAX_SIDE
from miai.go.game import Game
from miai.go.katago_rules import apply_rule_object, parse_rule_text
from miai.go.rules import NAMED_RULES, Rules
from miai.play.endgame import RESIGN_BELOW
from miai.play.engine import Engine
from miai.play.levels import FULL_STRENGTH, LEVEL_RANGE
from miai.play.precompile import KernelLoader
from miai.play.time_control import DEFAULT_LAG
from miai.protocols.bot import MIN_MOVE_SECONDS, Bot
from miai.protocols.gtp.chat import announce_chat_format
from miai.protocols.gtp.game_recorder import GameRecorder
from miai.protocols.gtp.log import configure_logging, logger
from miai.protocols.gtp.record_properties import describe_bot
from miai.protocols.gtp.server import run_server
from miai.protocols.gtp.session import DEFAULT_SETTINGS, Session
from miai.protocols.gtp.terminal import enable_terminal_help
from miai.protocols.gtp.transport import Transport
from miai.protocols.katago_settings import DOUBLING_ADVANTAGE_ERROR, KataGoSettings, apply_settings
from miai.protocols.streams import open_standard_streams
from miai.protocols.values import normalise_limit, parse_boolean, parse_integer, parse_number

KATAGO_RULE_KEYS = {
    "koRule": "ko",
    "scoringRule": "scoring",
    "taxRule": "tax",
    "hasButton": "hasButton",
    "multiStoneSuicideLegal": "suicide",
    "whiteHandicapBonus": "whiteHandicapBonus",
    "friendlyPassOk": "friendlyPassOk",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_engine_options(parser)
    add, in_range = parser.add_argument, create_number_parser
    add("--visits", type=in_range(int, 1), metavar="N", help="maximum visits per move")
    parse_seconds = in_range(float, MIN_MOVE_SECONDS)
    add("--seconds", type=parse_seconds, metavar="S", help="maximum per move (default: 3, or 30 on a clock)")
    add("--level", default=FULL_STRENGTH, metavar="RANK", help=f"imitate a rank, {LEVEL_RANGE} (default: %(default)s)")
    add("--rules", metavar="R", help=f"{', '.join(NAMED_RULES)} (default: play to win by area and by territory)")
    add("--resign-below", type=in_range(float, 0, 1), metavar="P", help=f"a win rate (default: {RESIGN_BELOW})")
    add("--no-resign", dest="resign_below", action="store_const", const=0.0, help="play every game to its end")
    add("--ponder", action="store_true", help="search during the opponent's turn")
    add("--lag", type=in_range(float, 0), metavar="S", help=f"minimum lag per move (default: {DEFAULT_LAG})")
    add("--chat", action="store_true", help="write each move's evaluation to standard error, for gtp2ogs to post")
    add("--log", type=Path, metavar="FILE", help="append commands and replies to this file")
    add("--sgf-dir", type=Path, metavar="DIR", help="save each game in this directory")
    add("--name", metavar="TEXT", help="the reply to `name`; KataGo makes Lizzie show scores")
    add_katago_options(parser).add_argument("-override-version", metavar="TEXT", help="the reply to `version`")


def create_bot(engine: Engine, options: Namespace, config: Mapping[str, str], settings: KataGoSettings) -> Bot:
    resign_below = options.resign_below
    if resign_below is None:
        # KataGo's threshold is a utility from -1 to 1.
        threshold = read_config_value(config, "resignThreshold", partial(parse_number, minimum=-1, maximum=0), None)
        resign_below = RESIGN_BELOW if threshold is None else (1 + threshold) / 2
        resign_below *= read_config_value(config, "allowResignation", parse_boolean, True)
    visits = options.visits or normalise_limit(min(settings.max_visits, settings.max_playouts))
    seconds = options.seconds or normalise_limit(settings.max_seconds)
    lag = read_config_value(config, "lagBuffer", parse_number, DEFAULT_LAG) if options.lag is None else options.lag
    return Bot(
        engine,
        level=options.level,
        visits=visits or None,
        seconds=max(seconds, MIN_MOVE_SECONDS) if seconds else None,
        lag=lag,
        resign_below=resign_below,
        preload=False,  # the KernelLoader loads in the background
    )


def create_game(engine: Engine, options: Namespace, config: Mapping[str, str]) -> Game:
    rules = read_config_value(config, "rules", parse_rule_text, Rules())
    rules = apply_rule_object(rules, {name: config[key] for key, name in KATAGO_RULE_KEYS.items() if key in config})
    side = read_config_value(config, "defaultBoardSize", parse_integer, MAX_SIDE)
    return Game(*(engine.fixed_board_size or (side, side)), rules=options.rules or rules)


def create_session(options: Namespace, kernel_loader: KernelLoader, recorder: GameRecorder) -> Session:
    """miai's own options have priority over KataGo's configuration."""
    config = load_katago_config(options)
    settings = apply_settings(DEFAULT_SETTINGS, config)
    thread_limit = read_config_value(config, "numSearchThreads", partial(parse_integer, minimum=1), options.threads)
    options.threads = min(options.threads, thread_limit)
    streams, engine = open_standard_streams(), create_engine(options)
    bot, game = create_bot(engine, options, config, settings), create_game(engine, options, config)
    is_pondering_enabled = options.ponder or read_config_value(config, "ponderingEnabled", parse_boolean, False)
    bot.player.has_automatic_advantage = "playoutDoublingAdvantage" not in config
    if settings.doubling_advantage and not engine.supports_doubling_advantage:
        print(f"warning: {DOUBLING_ADVANTAGE_ERROR}, and is ignored", file=sys.stderr, flush=True)
        settings = replace(settings, doubling_advantage=0.0)
    return Session(
        Transport(*streams),  # starts the reader thread, so every option has been validated by now
        bot,
        game,
        kernel_loader,
        recorder,
        name=options.name or ("KataGo" if has_katago_options(options) else "miai"),
        version=options.override_version or __version__,
        is_pondering_enabled=is_pondering_enabled,
        is_chat_enabled=options.chat,
        is_deterministic=options.seed is not None,
        launch_time=options.launch_time,
        settings=settings,
    )


def run(options: Namespace) -> None:
    if options.sgf_dir:
        create_writable_directory(options.sgf_dir, "--sgf-dir")
    recorder = GameRecorder(options.sgf_dir)
    configure_logging(options.log, recorder.get_game_id)
    kernel_loader = KernelLoader()
    session = create_session(options, kernel_loader, recorder)
    kernel_loader.start(session.engine)
    if has_katago_options(options):
        print("GTP ready, beginning main protocol loop", file=sys.stderr, flush=True)  # LizGoban waits for this
    logger.info("%s", describe_bot(session.bot))
    if options.chat:
        announce_chat_format()
    enable_terminal_help()
    with suppress(BrokenPipeError, KeyboardInterrupt):
        run_server(session)
    kernel_loader.stop()
    remove_temporary_cache()
    os._exit(0)  # some controllers wait only 0.5 s, and the loader thread may be in a long import
