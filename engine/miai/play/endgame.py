"""What remains to be played before a pass, and when to resign."""

from dataclasses import dataclass, replace

import numpy as np

from miai.go.board import count_liberties
from miai.go.coordinates import PASS, WHITE, get_opponent, get_sign
from miai.go.game import Game
from miai.go.rules import Ko
from miai.go.scoring import Count, count_game, find_components, get_border, removes_dead_stones
from miai.play.adjudication import Judgement
from miai.play.ownership import is_sensible
from miai.rollout.tactics import is_self_atari
from miai.search.analysis import Analysis

# Any one of these signs makes a position worth judging:
DECIDED_OWNERSHIP, MIN_DECIDED_FRACTION = 0.7, 0.8
MIN_PASS_PRIOR = 0.02
MIN_OCCUPIED_FRACTION = 0.75

MAX_DAME_COUNT = 4  # a position with more has open borders
OPENING_FRACTION = 0.25  # of the area: with fewer stones, all of one colour, the game has hardly begun
MAX_CYCLE_REPETITIONS = 3  # enough for a referee that would declare the game void

RESIGN_BELOW = 0.03  # a win rate
RESIGN_TURN_COUNT = 3  # consecutive turns
RESIGN_MARGIN_PER_LINE = 0.5  # points for each line of the board
MIN_RESIGN_MOVES, MIN_HANDICAP_RESIGN_MOVES = 0.3, 0.6  # as a fraction of the area


@dataclass(frozen=True)
class EndgameStatus:
    """From the view of the side to move. Moves are sensible ones."""

    is_countable: bool  # whether the borders are closed, so that a controller would count the board as we do
    closing_moves: set[int]  # dame, vital points, open kos, and captures that the rules count
    unsettled_moves: set[int]  # on other points whose owner is uncertain
    forced_captures: set[int]  # if not empty, one of these must be played instead of a pass
    invasions: set[int]  # moves outside our territory that reading has not refuted
    territory: set[int]
    counted_lead: float
    untaxed_lead: float  # without the group tax, as a network that has no tax input estimates it

    @property
    def open_moves(self) -> set[int]:
        return self.closing_moves | self.unsettled_moves


def forbid_endless_cycle(game: Game) -> Game:
    """Return `game`, or a copy under superko if this position has recurred MAX_CYCLE_REPETITIONS times."""
    position = game.position
    is_same = (position.earlier_hashes == position.board.hash) & (position.earlier_colours == game.side_to_move)
    if is_same.sum() >= MAX_CYCLE_REPETITIONS and game.rules.ko == Ko.SIMPLE:
        game = game.copy()
        game.rules = replace(game.rules, ko=Ko.SITUATIONAL)
    return game


def may_be_over(game: Game, analysis: Analysis, pass_prior: float, is_short_of_time: bool) -> bool:
    """Decided ownership alone is common long before the end, so it does not count if `is_short_of_time`."""
    return bool(
        game.position.passes
        or game.position.button_holder
        or pass_prior > MIN_PASS_PRIOR
        or (not is_short_of_time and np.mean(abs(analysis.ownership) > DECIDED_OWNERSHIP) > MIN_DECIDED_FRACTION)
        or len(game.get_stones()) > MIN_OCCUPIED_FRACTION * game.size.area
    )


def list_sensible_moves(game: Game) -> set[int]:
    colour, board = game.side_to_move, game.position.board
    return {point for point in game.list_legal_points()[:-1] if is_sensible(board, colour, point)}


def assess_endgame(
    game: Game, judgement: Judgement, cleanup: bool, capture_points: set[int] | None = None
) -> EndgameStatus:
    """`cleanup` requires the opponent's dead stones to be captured, whatever the rules.

    `capture_points`, unless None, are the regions in which they must be captured.
    """
    colour, board, reading = game.side_to_move, game.position.board, judgement.reading
    count = count_game(game, reading.dead)  # as a server would: no territory behind an open border
    moves, lead = list_sensible_moves(game), get_sign(colour) * count.margin
    dame_moves = {point for point in moves & count.dame if not is_self_atari(board, colour, point)}
    live_stones = count.alive.keys() - count.seki
    last_liberties = get_border([point for point in live_stones if count_liberties(board, point) == 1])  # an open ko
    closing_moves = dame_moves | moves & (reading.vital_moves[colour] | last_liberties)
    unsettled_moves = moves - judgement.settled_points - count.dame - get_border(count.seki)

    captures = _list_capturing_moves(game, count, moves)
    is_removal_agreed = game.rules.friendly_pass or game.rules.territory
    must_capture = cleanup or (not is_removal_agreed and get_sign(colour) * count_game(game).margin <= 0 <= lead)
    forced_captures = captures if must_capture else set()
    if capture_points is not None:
        forced_captures = _list_capturing_moves(game, count, moves & capture_points)
    if not removes_dead_stones(game.rules):
        closing_moves |= captures

    own_territory = {point for point, owner in count.territory.items() if owner == colour}
    is_countable = len(dame_moves) <= MAX_DAME_COUNT and not _is_opening(game)
    invasions = moves - own_territory - reading.solved_points
    untaxed_lead = lead + get_sign(colour) * count.group_tax
    return EndgameStatus(
        is_countable, closing_moves, unsettled_moves, forced_captures, invasions, own_territory, lead, untaxed_lead
    )


def _is_opening(game: Game) -> bool:
    """Whether only the side to move has played, as when a controller asks for handicap stones one by one."""
    opponent, stones = get_opponent(game.side_to_move), game.get_stones()
    opponent_points = {move.point for move in game.moves if move.colour == opponent}
    if opponent in stones.values() or opponent_points - {PASS}:
        return False
    return not opponent_points or len(stones) < OPENING_FRACTION * game.size.area


def _list_capturing_moves(game: Game, count: Count, moves: set[int]) -> set[int]:
    """Return the safe liberties of the opponent's dead stones or, if there are none, the territory around them."""
    colour = game.side_to_move
    dead_stones = [point for point, owner in count.dead.items() if owner != colour]
    liberties = {p for p in moves & get_border(dead_stones) if not is_self_atari(game.position.board, colour, p)}
    regions = (region for region in find_components(count.territory) if not region.isdisjoint(dead_stones))
    return liberties or moves & set().union(*regions)


def is_hopeless(game: Game, analysis: Analysis, max_win_rate: float, margin_scale: float | None) -> bool:
    """`margin_scale` multiplies the deficit that resigning requires. It is None if the network has no score."""
    gave_handicap = game.handicap > 0 and game.side_to_move == WHITE
    min_move_count = game.size.area * (MIN_HANDICAP_RESIGN_MOVES if gave_handicap else MIN_RESIGN_MOVES)
    min_deficit = RESIGN_MARGIN_PER_LINE * game.size.area**0.5
    return (
        len(game.moves) >= min_move_count
        and (margin_scale is None or analysis.best.lead < -margin_scale * min_deficit)
        and max(analysis.win_rate, analysis.best.win_rate) < max_win_rate
    )
