"""Compare a search's candidates with each other and with a pass."""

from collections.abc import Callable
from dataclasses import replace

from miai.go.game import Game
from miai.go.position import is_button_available
from miai.play.endgame import EndgameStatus
from miai.search.analysis import Analysis, Candidate

# Differences in lead, in points:
CLEAR_DIFFERENCE = 2.0  # less may be the network's noise
MIN_GAIN = 1.25  # over a pass: the best of several noisy estimates exceeds the true gain
MIN_DEFENCE_GAIN = 2.5  # of a move inside our territory, where that costs a point: networks imagine small threats
# A candidate is equivalent to the best one within these:
MAX_LEAD_LOSS, MAX_WIN_RATE_LOSS, MIN_VISIT_RATIO = 0.7, 0.02, 0.3
MIN_WIN_RATE_GAIN = 0.1  # under the other scoring method, for which an equivalent replaces the best move


def move_to_front(analysis: Analysis, point: int) -> Analysis:
    return replace(analysis, candidates=sorted(analysis.candidates, key=lambda candidate: candidate.point != point))


def list_equivalents(analysis: Analysis) -> list[Candidate]:
    best = analysis.best
    return [
        candidate
        for candidate in analysis.candidates
        if candidate.visits >= MIN_VISIT_RATIO * best.visits
        and candidate.lead > best.lead - MAX_LEAD_LOSS
        and candidate.win_rate > best.win_rate - MAX_WIN_RATE_LOSS
    ]


def prefer_win_under_both(analysis: Analysis, search_other_scoring: Callable[[list[int]], Analysis]) -> Analysis:
    """Replace a winning best move by an equivalent that clearly does better, and wins, under the other scoring."""
    points = [candidate.point for candidate in list_equivalents(analysis)]
    if len(points) == 1 or analysis.best.win_rate < 0.5:
        return analysis
    other = search_other_scoring(points)
    win_rate = next((candidate.win_rate for candidate in other.candidates if candidate.point == points[0]), None)
    if win_rate is None or other.best.win_rate < max(0.5, win_rate + MIN_WIN_RATE_GAIN):
        return analysis
    return move_to_front(analysis, other.best.point)


def costs_point(game: Game, status: EndgameStatus, point: int) -> bool:
    """Whether a move at `point` fills territory that would count for the side to move."""
    return game.rules.territory and point in status.territory and point not in status.closing_moves


def is_better_than_pass(game: Game, status: EndgameStatus, candidate: Candidate, pass_lead: float) -> bool:
    """A move that closes the position is played unless it loses points. Any other move must gain some."""
    gain, is_territory = candidate.lead - pass_lead, game.rules.territory
    if game.position.passes and is_territory and candidate.point in status.territory and 0 < status.counted_lead <= 1:
        return False  # a pass wins now, and this move would cost the winning point
    has_move_cost = is_territory or is_button_available(game.position)
    if candidate.point in (status.closing_moves if has_move_cost else status.open_moves):
        return gain > -CLEAR_DIFFERENCE
    settled_lead = max(status.counted_lead, status.untaxed_lead)
    if candidate.point in status.invasions and candidate.lead > settled_lead + CLEAR_DIFFERENCE:
        return gain > -MAX_LEAD_LOSS  # the search can also gain this after a pass, which the real game may not allow
    if costs_point(game, status, candidate.point):  # it can only preserve the count, so a higher lead is an error
        return min(candidate.lead, settled_lead) - pass_lead > MIN_DEFENCE_GAIN
    return gain > MIN_GAIN
