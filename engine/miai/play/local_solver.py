"""The chains of a position, and the regions around them on which the exact solver runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from miai.go.coordinates import EMPTY
from miai.go.game import Game
from miai.go.scoring import find_chains, get_border
from miai.play.life_solver import BOTH_COLOURS, Goal, LifeSolver, Solution

MAX_SOLVER_POINTS = 14  # empty points of a region

type Region = dict[int, int]  # by point: the colours that may play there, as `LifeSolver.solve` takes them


@dataclass(frozen=True, eq=False)
class Chain:
    colour: int
    stones: set[int]
    border: set[int]
    liberties: set[int]

    @property
    def anchor(self) -> int:
        return min(self.stones)


class LocalSolver:
    def __init__(self, game: Game, deadline: float) -> None:
        self._board, self._deadline, self._has_expired = game.position.board, deadline, False
        self.stones = game.get_stones()
        self.empty_points = set(game.size.list_points()) - self.stones.keys()
        self.chains = [  # largest first
            Chain(self.stones[min(stones)], stones, border := get_border(stones), border & self.empty_points)
            for stones in sorted(find_chains(self.stones), key=lambda stones: (-len(stones), min(stones)))
        ]

    @cached_property
    def _solver(self) -> LifeSolver:
        return LifeSolver()

    def has_expired(self) -> bool:
        self._has_expired = self._has_expired or time.monotonic() >= self._deadline
        return self._has_expired

    def list_chains(self, points: set[int]) -> list[Chain]:
        """Return the chains that have a stone in `points`, largest first."""
        return [chain for chain in self.chains if not chain.stones.isdisjoint(points)]

    def build_region(self, core: set[int], other_cores: Sequence[set[int]] = ()) -> Region:
        """Extend `core` by the adjacent chains that can be captured from it, and by the `other_cores` behind those.

        The remaining adjacent chains have liberties outside the region, so the solver treats them as alive.
        """
        points = set(core)
        owner_only: Region = {}
        for chain in self.list_chains(get_border(core)):
            if len(chain.liberties - core) <= 1:
                points |= chain.stones | chain.liberties
                owner_only |= dict.fromkeys(get_border(chain.liberties - core) & self.empty_points, chain.colour)
        reachable_points = points | get_border(points)
        if reached_cores := [other for other in other_cores if other & reachable_points and not other <= core]:
            return self.build_region(core.union(*reached_cores), other_cores)
        return owner_only | dict.fromkeys(points, BOTH_COLOURS)

    def solve(self, region: Region, chain: Chain, goal: Goal, first_colour: int, ko_winner: int = EMPTY) -> Solution:
        """The result is unknown if `region` is too large or the deadline has passed."""
        empty_count = sum(region[point] == BOTH_COLOURS for point in self.empty_points & region.keys())
        if empty_count > MAX_SOLVER_POINTS or self.has_expired():
            return Solution(None)
        return self._solver.solve(self._board, region, chain.anchor, goal, first_colour, ko_winner)
