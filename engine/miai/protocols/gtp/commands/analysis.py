"""Commands that analyse the position without playing a move."""

import math
import time

import numpy as np

import gtp
from miai.errors import InputError
from miai.go.coordinates import WHITE
from miai.go.game import Game
from miai.jit import Array
from miai.play.engine import Engine
from miai.protocols.gtp.analysis_options import parse_analysis_options
from miai.protocols.gtp.analysis_reports import AnalysisReporter
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.values import parse_integer, parse_number
from miai.search.handle import SearchHandle

DEFAULT_INTERVAL_SECONDS = 1.0
POLL_SECONDS = 0.005
POLICY_ONLY_MOVE_COUNT = 5
SYMMETRY_COUNT = 8


def _stream_analysis(session: Session, is_katago_format: bool, arguments: tuple[str, ...]) -> None:
    """Send reports until the next input line arrives."""
    options = parse_analysis_options(is_katago_format, session.game.size, arguments)
    if math.isinf(options.interval_seconds):
        options.interval_seconds = DEFAULT_INTERVAL_SECONDS
    game, engine = session.get_game(options.colour), session.wait_for_engine()
    reporter = AnalysisReporter(session, options)

    def report_until_input(search: SearchHandle) -> bool:
        if session.transport.has_input():
            return False
        reporter.report_if_due(search)
        return True

    session.stream_line()
    if engine.is_policy_only:
        search = engine.start_analysis(game, visits=1, restrictions=options.restrictions)
        search.wait()
        reporter.report(search, search.get_analysis(max(options.min_moves, POLICY_ONLY_MOVE_COUNT)))
        while engine.is_policy_only and not session.transport.has_input():
            time.sleep(POLL_SECONDS)
    if not session.transport.has_input():
        search = engine.start_analysis(game, restrictions=options.restrictions)
        search.wait(report_until_input)
        while report_until_input(search):  # the search ends early if the restrictions exclude every move
            time.sleep(POLL_SECONDS)


@register_command("lz-analyze")
def stream_leela_zero_analysis(session: Session, *arguments: str) -> None:
    _stream_analysis(session, False, arguments)


@register_command("kata-analyze")
def stream_katago_analysis(session: Session, *arguments: str) -> None:
    _stream_analysis(session, True, arguments)


def format_board(values: Array, width: int, precision: int) -> str:
    rows = values.reshape(-1, width).tolist()
    return "\n".join(
        " ".join("NAN" if math.isnan(value) else f"{value:.{precision}f}" for value in row) for row in rows
    )


@register_command("kata-raw-nn")
def get_raw_outputs(session: Session, *arguments: str) -> str:
    """The arguments are `[COLOUR] SYMMETRY [POLICY_OPTIMISM]`. There is one policy head, so optimism has no effect."""
    words = list(arguments)
    colour = words.pop(0) if words and gtp.parse_color(words[0]) else None
    if not arguments or len(words) > 2:
        raise InputError("syntax error: expected [COLOUR] SYMMETRY [POLICY_OPTIMISM]")
    if len(words) == 2:
        parse_number(words[1], maximum=1)
    text = words[0].lower() if words else "0"
    symmetries = range(SYMMETRY_COUNT) if text == "all" else [parse_integer(text, maximum=SYMMETRY_COUNT - 1)]
    game, engine = session.get_game(colour), session.wait_for_engine()
    # KataGo separates the symmetries with an empty line, which would end a GTP reply.
    return "\n".join(_format_raw_outputs(engine, game, symmetry) for symmetry in symmetries)


def _format_raw_outputs(engine: Engine, game: Game, symmetry: int) -> str:
    prediction = engine.evaluate_position(game, symmetry)
    win, loss, score, deviation, lead = prediction.values[0].item()
    sign, result_probability = 1 if game.side_to_move == WHITE else -1, max(win + loss, 1e-9)
    policy = np.where(prediction.legal[0], prediction.policy[0], np.nan)
    fields = {
        "whiteWin": win if sign > 0 else loss,
        "whiteLoss": loss if sign > 0 else win,
        "noResult": max(1 - result_probability, 0),
        "whiteLead": sign * lead,
        "whiteScoreSelfplay": sign * score,
        "whiteScoreSelfplaySq": score**2 / result_probability + result_probability * deviation**2,
    }
    lines = [f"symmetry {symmetry}", *(f"{name} {value:.6f}" for name, value in fields.items())]
    lines += ["policy", format_board(policy[:-1], game.size.width, 6), f"policyPass {policy[-1]:.6f}"]
    lines += ["whiteOwnership", format_board(sign * prediction.ownership[0], game.size.width, 7)]
    return "\n".join(lines)
