"""Play for each count that a controller with unnamed rules may use: area, territory, or all stones alive."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from miai.go.coordinates import get_sign
from miai.go.game import DEFAULT_KOMI, Game
from miai.go.rules import NAMED_RULES, Rules
from miai.go.scoring import Count, count_game, find_components, get_border
from miai.search.analysis import Analysis
from miai.search.restrictions import MoveRestriction

AREA_KOMIS = (7, DEFAULT_KOMI)  # customary under area scoring only
CLOSE_LEAD = 4.0  # points; within it, the scoring methods may name different winners
MIN_ENDGAME_MOVES = 0.5  # as a fraction of the area


@dataclass(frozen=True)
class ScoringVariants:
    """One game under area and under territory scoring. Leads are those of the side to move."""

    area: Game
    territory: Game

    @classmethod
    def from_game(cls, game: Game) -> Self | None:
        """Return None if the rules of `game` were named."""
        if game.rules != Rules():
            return None
        territory = game.copy()
        territory.rules = NAMED_RULES["japanese"]
        return cls(game, territory)

    @property
    def likely(self) -> Game:
        """The variant that the komi suggests. It has priority where no line wins both."""
        return self.area if self.area.komi in AREA_KOMIS else self.territory

    def get_other(self, variant: Game) -> Game:
        return self.territory if variant is self.area else self.area

    def forbid_repetitions(self) -> MoveRestriction:
        """Return a restriction that keeps superko in the territory variant, which has only simple ko."""
        repetitions = set(self.territory.list_legal_points()) - set(self.area.list_legal_points())
        return MoveRestriction(self.area.side_to_move, sorted(repetitions))

    def select_for_ending(self, dead_points: Collection[int]) -> Game:
        """Return the variant that decides on a pass. Only territory scoring charges for a needless move."""
        return self.territory if 0 < _count_lead(self.territory, dead_points) < CLOSE_LEAD else self.likely

    def plan_captures(self, dead_points: Collection[int]) -> set[int]:
        """Return the regions to clear of dead stones, so that an area win also holds if every stone counts as alive.

        Each capturing move costs a point of territory. The result is empty if that would lose the likely count.
        """
        count, deficit = count_game(self.area, dead_points), -_count_lead(self.area)
        if deficit < 0 or get_sign(self.area.side_to_move) * count.margin < 0:
            return set()
        move_count, points = _find_cheapest_captures(self.area, count, deficit)
        is_too_costly = self.likely is self.territory and 0 <= _count_lead(self.territory, dead_points) <= move_count
        return set() if is_too_costly else points


def is_close_endgame(game: Game, analysis: Analysis) -> bool:
    """Whether the search is exact enough, and the lead small enough, for the scoring method to matter."""
    return len(game.moves) > MIN_ENDGAME_MOVES * game.size.area and abs(analysis.lead) < CLOSE_LEAD


def _count_lead(game: Game, dead_points: Collection[int] = ()) -> float:
    return get_sign(game.side_to_move) * count_game(game, dead_points).margin


def _find_cheapest_captures(game: Game, count: Count, deficit: float) -> tuple[int, set[int]]:
    """Return the fewest moves that gain more than `deficit` with all stones alive, and the regions that they clear."""
    colour, stones = game.side_to_move, game.get_stones()
    plans: dict[int, tuple[int, set[int]]] = {0: (0, set())}  # by move count: the highest gain, and its points
    for region in find_components(point for point, owner in count.territory.items() if owner == colour):
        if dead_stones := region & stones.keys():
            region_move_count = len(get_border(dead_stones) & region)
            for move_count, (gain, points) in list(plans.items()):
                plan = gain + len(region) + len(dead_stones), points | region
                if plan[0] > plans.get(move_count + region_move_count, (0,))[0]:
                    plans[move_count + region_move_count] = plan
    move_count = min((key for key, (gain, _) in plans.items() if gain > deficit), default=max(plans))
    return move_count, plans[move_count][1]
