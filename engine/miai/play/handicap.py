"""Tell a KataGo network that Black is the weaker player in a handicap game, for as long as Black leads."""

from miai.go.coordinates import get_sign
from miai.go.game import Game
from miai.search.analysis import Analysis

ADVANTAGE_PER_POINT = 0.045  # of Black's lead: KataGo's published value
MAX_ADVANTAGE = 2.5
ADVANTAGE_STEP = 0.5  # each change discards the search tree


def compute_white_advantage(game: Game, analysis: Analysis) -> float:
    """Return White's playoutDoublingAdvantage, given an `analysis` of `game` without one. It is 0 in an even game."""
    black_lead = get_sign(analysis.side_to_move) * analysis.lead if game.handicap else 0.0
    return min(ADVANTAGE_STEP * round(ADVANTAGE_PER_POINT * max(black_lead, 0) / ADVANTAGE_STEP), MAX_ADVANTAGE)


def add_white_advantage(game: Game, advantage: float) -> Game:
    game = game.copy()
    game.position.doubling_advantage -= advantage
    return game
