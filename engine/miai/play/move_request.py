"""What a caller asks of one move, and the searches that share its time."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from miai.go.coordinates import EMPTY, PASS
from miai.go.game import Game
from miai.play.engine import Engine
from miai.play.ownership import find_pass_alive_owners
from miai.play.time_control import TimeBudget
from miai.play.unnamed_rules import ScoringVariants
from miai.search.analysis import Analysis
from miai.search.handle import SearchHandle
from miai.search.restrictions import MoveRestriction, restrict_to_moves

MIN_SOFT_LIMIT_FRACTION = 0.25  # no search stops early before this
READING_TIME_FRACTION = 0.5  # of the hard limit
MIN_SEARCH_TIME_FRACTION = 0.5  # of the soft limit, which the main search keeps after reading unless a clock binds
CHECK_VISITS, CHECK_TIME_FRACTION = 64, 0.15  # limits of each short search, such as the test of a pass
MIN_CHECK_VISITS = 16  # unless a clock binds: with fewer, a pass is compared with a much deeper search
JUDGING_SECONDS_PER_POINT = 0.0015  # about 20 times what a quick judgement takes on an idle core
RESERVED_ROOT_EVALUATIONS = 4  # the duration of a minimal short search and of the steps after it
REPORT_VISITS = 32  # of a short search that is only reported


@dataclass(frozen=True)
class MoveRequest:
    engine: Engine
    game: Game
    max_visits: int | None  # of each search
    budget: TimeBudget
    restrictions: Sequence[MoveRestriction]
    cleanup: bool
    should_continue: Callable[[SearchHandle], bool]
    start_time: float
    variants: ScoringVariants | None  # if the rules were never named; `game` is then one of them
    root_seconds: float = 0.0  # the duration of the root's evaluation, which measures the machine's current speed

    @property
    def banned_moves(self) -> set[int]:
        colour = self.game.side_to_move
        return {point for banned in self.restrictions if banned.colour == colour for point in banned.points}

    @property
    def reading_deadline(self) -> float:
        return self.start_time + READING_TIME_FRACTION * self.budget.hard_limit if self.budget.is_binding else math.inf

    @property
    def is_short_of_time(self) -> bool:
        """Whether a judgement, whose counting cannot be interrupted, could lose on time on a busy machine."""
        return self.budget.is_binding and self.budget.hard_limit < JUDGING_SECONDS_PER_POINT * self.game.size.area

    def list_undecided_points(self) -> set[int]:
        """Return the points that are not pass-alive, or all points if the request may need to play on those."""
        points = self.game.size.list_points()
        if self.cleanup or PASS in self.banned_moves:
            return set(points)
        owners = find_pass_alive_owners(self.game.position)
        return {point for point in points if owners[point] == EMPTY}

    def run_main_search(self, moves: Collection[int], visits: int | None, check_count: int) -> SearchHandle:
        """Search `moves`, leaving the time for `check_count` short searches."""
        budget = self.budget._replace(hard_limit=(1 - check_count * CHECK_TIME_FRACTION) * self.budget.hard_limit)
        search, start_time = self._start_search(moves, visits), self.start_time
        if not budget.is_binding:
            start_time = max(start_time, time.monotonic() - (1 - MIN_SEARCH_TIME_FRACTION) * budget.soft_limit)
        manager = TimeManager(budget, start_time, search.visits)
        search.wait(lambda _: self.should_continue(search) and manager.should_continue(search))
        return search

    def run_check(self, moves: Collection[int]) -> Analysis:
        """Run a short search of `moves`."""
        min_visits = 2 if self.budget.is_binding else MIN_CHECK_VISITS
        return self._run_short_search(moves, min_visits, CHECK_VISITS).get_analysis()

    def run_report_search(self, moves: Collection[int]) -> SearchHandle:
        return self._run_short_search(moves, 2, REPORT_VISITS)

    def _run_short_search(self, moves: Collection[int], min_visits: int, max_visits: int) -> SearchHandle:
        """Too near a clock's hard limit, `moves` are only ranked by their priors."""
        now = time.monotonic()
        hard_deadline = self.start_time + self.budget.hard_limit if self.budget.is_binding else math.inf
        deadline = min(now + CHECK_TIME_FRACTION * self.budget.soft_limit, hard_deadline)
        has_time = now + RESERVED_ROOT_EVALUATIONS * self.root_seconds < hard_deadline
        search = self._start_search(moves, max_visits if has_time else 1)
        search.wait(lambda _: search.visits < min_visits or time.monotonic() + search.expected_batch_seconds < deadline)
        return search

    def _start_search(self, moves: Collection[int], visits: int | None) -> SearchHandle:
        restrictions = [*self.restrictions, restrict_to_moves(self.game.side_to_move, moves, self.game.size)]
        visits = min(filter(None, (visits, self.max_visits)), default=None)
        return self.engine.start_analysis(self.game, visits=visits, restrictions=restrictions)


class TimeManager:
    """Decides between batches whether a search continues. `budget` counts from `start_time`."""

    def __init__(self, budget: TimeBudget, start_time: float, initial_visits: int) -> None:
        self._budget, self._start_time = budget, start_time
        self._initial_visits, self._search_start_time = initial_visits, time.monotonic()

    def should_continue(self, search: SearchHandle) -> bool:
        now, budget = time.monotonic(), self._budget
        elapsed_seconds = now - self._start_time
        if elapsed_seconds + search.expected_batch_seconds >= budget.hard_limit:
            return False
        if not budget.saves_time or elapsed_seconds < MIN_SOFT_LIMIT_FRACTION * budget.soft_limit:
            return True
        visit_rate = (search.visits - self._initial_visits) / max(now - self._search_start_time, 1e-3)
        margin = search.visit_margin
        return margin == 0 or visit_rate <= 0 or margin < visit_rate * (budget.soft_limit - elapsed_seconds)
