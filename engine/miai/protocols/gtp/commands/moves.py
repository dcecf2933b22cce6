"""Commands that generate a move."""

import time
from collections.abc import Sequence

from miai.go.coordinates import COLOUR_LETTERS, get_opponent
from miai.go.game import Game
from miai.protocols.bot import ChosenMove
from miai.protocols.gtp.analysis_options import parse_analysis_options
from miai.protocols.gtp.analysis_reports import AnalysisReporter
from miai.protocols.gtp.chat import post_chat_line
from miai.protocols.gtp.commands.gogui import LiveGraphics
from miai.protocols.gtp.log import logger
from miai.protocols.gtp.record_properties import create_move_properties, create_root_properties
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.katago_settings import apply_doubling_advantage
from miai.search.handle import SearchHandle
from miai.search.restrictions import MoveRestriction

MAX_PONDER_SECONDS = 120.0


def _choose_move(
    session: Session,
    game: Game,
    restrictions: Sequence[MoveRestriction] = (),
    cleanup: bool = False,
    reporter: AnalysisReporter | None = None,
) -> ChosenMove:
    graphics = LiveGraphics(session.is_live_graphics_enabled)

    def should_continue(search: SearchHandle) -> bool:
        graphics.update_if_due(search)
        if reporter:
            reporter.report_if_due(search)
        return not session.command.interrupted.is_set()

    session.wait_for_engine()
    move = session.bot.choose_move(
        game,
        restrictions=restrictions,
        cleanup=cleanup,
        should_continue=should_continue,
        start_time=session.command.start_time,
    )
    graphics.clear()
    session.last_move_end_time = time.monotonic()
    return move


def _play_engine_move(session: Session, move: ChosenMove) -> str:
    bot, game = session.bot, session.game
    bot.play_move(game, move)
    root_properties = create_root_properties(bot, move.colour, session.name)
    if move.is_resignation:
        root_properties["RE"] = f"{COLOUR_LETTERS[get_opponent(move.colour)]}+R"
    move_properties = {} if move.is_resignation else create_move_properties(move, bot.clocks[move.colour])
    session.recorder.record_engine_move(game, root_properties, move_properties)
    session.last_move_game_id = session.recorder.get_game_id()
    logger.info("%s", move)
    if session.is_chat_enabled:
        post_chat_line(move)
    session.should_ponder = session.is_pondering_enabled and not move.is_resignation and not game.is_over
    return move.vertex


@register_command("genmove")
def generate_move(session: Session, colour: str) -> str:
    return _play_engine_move(session, _choose_move(session, session.get_game(colour)))


@register_command("kgs-genmove_cleanup")
def generate_cleanup_move(session: Session, colour: str) -> str:
    return _play_engine_move(session, _choose_move(session, session.get_game(colour), cleanup=True))


@register_command("reg_genmove")
def suggest_move(session: Session, colour: str) -> str:
    return _choose_move(session, session.get_game(colour)).vertex


def _generate_move_with_reports(session: Session, is_katago_format: bool, arguments: tuple[str, ...]) -> None:
    options = parse_analysis_options(is_katago_format, session.game.size, arguments)
    game, reporter = session.get_game(options.colour), AnalysisReporter(session, options)
    move = _choose_move(session, game, options.restrictions, reporter=reporter)
    if session.player.search and session.player.analysis:
        reporter.report(session.player.search, session.player.analysis)
    session.stream_line(f"play {_play_engine_move(session, move)}")


@register_command("lz-genmove_analyze")
def generate_move_with_leela_zero_reports(session: Session, *arguments: str) -> None:
    _generate_move_with_reports(session, False, arguments)


@register_command("kata-genmove_analyze")
def generate_move_with_katago_reports(session: Session, *arguments: str) -> None:
    _generate_move_with_reports(session, True, arguments)


@register_command("gomill-explain_last_move")
def explain_last_move(session: Session) -> str:
    return str(session.bot.last_move or "")


def ponder(session: Session) -> None:
    if not session.engine.is_policy_only:
        game = apply_doubling_advantage(session.game, session.settings, get_opponent(session.game.side_to_move))
        search = session.engine.start_analysis(session.player.prepare_pondering(game), seconds=MAX_PONDER_SECONDS)
        search.wait(lambda _: not session.transport.has_input())
