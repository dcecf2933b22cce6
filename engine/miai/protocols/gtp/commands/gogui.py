"""GoGui's analyze commands and live graphics."""

import sys
import time

import numpy as np

from miai.go.coordinates import BLACK, PASS, get_sign
from miai.protocols.gtp.commands.analysis import format_board
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.search.analysis import Analysis
from miai.search.handle import SearchHandle

ANALYZE_COMMANDS = """\
gfx/Policy/miai-policy
dboard/Ownership/miai-ownership
gfx/Best line/miai-line
param/Parameters/miai-param
plist/Dead stones/final_status_list dead
string/Final score/final_score"""
MIN_LABELLED_PRIOR = 0.01
DEFAULT_SEARCH_SECONDS = 1.0
GRAPHICS_INTERVAL_SECONDS = 0.5


@register_command("gogui-analyze_commands")
def list_analyze_commands(session: Session) -> str:
    return ANALYZE_COMMANDS


@register_command("gogui-interrupt")
def confirm_interrupt_support(session: Session) -> None:
    """GoGui only checks that this command exists. The transport handles the interrupt, which is a comment line."""


@register_command("miai-policy")
def show_policy(session: Session) -> str:
    size, priors = session.game.size, session.wait_for_engine().evaluate_position(session.game).policy[0]
    indices = np.flatnonzero(priors[:-1] >= min(MIN_LABELLED_PRIOR, priors[:-1].max()))
    labels = " ".join(f"{size.to_vertex(size.list_points()[index])} {100 * priors[index]:.0f}" for index in indices)
    return f"LABEL {labels}\nTEXT The policy's priors in percent; pass {100 * priors[-1]:.0f}"


def _analyse_position(session: Session) -> Analysis:
    seconds = session.player.seconds or DEFAULT_SEARCH_SECONDS
    return session.wait_for_engine().analyse(session.game, visits=session.player.visits, seconds=seconds)


@register_command("miai-ownership")
def show_ownership(session: Session) -> str:
    black_ownership = get_sign(session.game.side_to_move) * _analyse_position(session).ownership
    return format_board(black_ownership, session.game.size.width, 2)


@register_command("miai-line")
def show_principal_variation(session: Session) -> str:
    return _format_variation_graphics(_analyse_position(session))


def _format_variation_graphics(analysis: Analysis) -> str:
    letters = "bw" if analysis.side_to_move == BLACK else "wb"
    line = analysis.best.line if analysis.candidates else (PASS,)
    moves = " ".join(f"{letters[ply % 2]} {analysis.size.to_vertex(point)}" for ply, point in enumerate(line))
    return f"VAR {moves}\nTEXT {analysis.win_rate:.1%}, {analysis.lead:+.1f} points, {analysis.visits} visits"


class LiveGraphics:
    """Writes to stderr, and so is disabled by default: other clients treat stderr as protocol or as chat."""

    def __init__(self, is_enabled: bool) -> None:
        self._is_enabled, self._next_update_time = is_enabled, 0.0

    def update_if_due(self, search: SearchHandle) -> None:
        if self._is_enabled and time.monotonic() >= self._next_update_time:
            print(f"gogui-gfx:\n{_format_variation_graphics(search.get_analysis())}\n", file=sys.stderr, flush=True)
            self._next_update_time = time.monotonic() + GRAPHICS_INTERVAL_SECONDS

    def clear(self) -> None:
        if self._is_enabled:
            print("gogui-gfx: CLEAR", file=sys.stderr, flush=True)
