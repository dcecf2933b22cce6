"""Choose a move: manage the time, vary the opening, pass when the game is over, and resign when it is lost."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import BLACK, PASS, RESIGN
from miai.go.game import Game
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.play import endgame
from miai.play.candidates import (
    MIN_GAIN,
    costs_point,
    is_better_than_pass,
    list_equivalents,
    move_to_front,
    prefer_win_under_both,
)
from miai.play.endgame import EndgameStatus
from miai.play.engine import DEFAULT_SECONDS, Engine
from miai.play.handicap import add_white_advantage, compute_white_advantage
from miai.play.levels import VISITS_PER_MOVE, Level
from miai.play.mirror import find_mirror_breaking_moves
from miai.play.move_request import CHECK_VISITS, MoveRequest
from miai.play.races import find_race_move
from miai.play.time_control import Clock, TimeBudget
from miai.play.unnamed_rules import ScoringVariants, is_close_endgame
from miai.search.analysis import Analysis, Candidate
from miai.search.handle import SearchHandle
from miai.search.restrictions import MoveRestriction

MAX_MOVE_SECONDS = 30.0  # under any clock, unless `Player.seconds` is set
MIN_MOVES_LEFT = 25
MOVES_PER_EMPTY_POINT = 0.25  # our expected remaining moves, for the time budget
VARIED_MOVES_PER_LINE = 0.6  # the length of the varied opening, for each line of the board

QUICK_JUDGEMENT_ROLLOUTS, QUICK_JUDGEMENT_TIME_FRACTION = 60, 0.15  # of the soft limit


@dataclass
class Player:
    engine: Engine
    visits: int | None = None  # `visits` and `seconds` are upper limits under any clock
    seconds: float | None = None
    resign_below: float = endgame.RESIGN_BELOW
    level: Level | None = None  # None is full strength
    analysis: Analysis | None = None  # the result of `search`
    search: SearchHandle | None = None  # the main search for the last move
    has_automatic_advantage: bool = True  # whether a handicap game sets a KataGo network's playoutDoublingAdvantage
    _white_advantage: float = 0.0  # the automatic one, in the last move
    _hopeless_turns: list[int] = field(default_factory=list)

    def choose_move(
        self, game: Game, clock: Clock | None = None, *, restrictions: Sequence[MoveRestriction] = (),
        cleanup: bool = False, should_continue: Callable[[SearchHandle], bool] = lambda search: True,
        elapsed_seconds: float = 0.0,
    ) -> int:  # fmt: skip
        """Return a point, PASS or RESIGN for the side to move.

        `cleanup` forbids a pass until the opponent's dead stones are captured. `should_continue` is called between the
        batches of the main search. `elapsed_seconds` of this move have already run on `clock`.
        """
        start_time, budget = time.monotonic(), self.compute_budget(game, clock, elapsed_seconds)
        game = endgame.forbid_endless_cycle(game)
        if variants := None if cleanup else ScoringVariants.from_game(game):  # only area rules have a cleanup
            game, restrictions = variants.likely, [*restrictions, variants.forbid_repetitions()]
        point = self._decide_move(
            MoveRequest(
                self.engine, game, self.visits, budget, restrictions, cleanup, should_continue, start_time, variants
            )
        )
        if clock and budget.is_binding:
            clock.record_overrun(time.monotonic() - start_time - max(budget.hard_limit, 0))
        return point

    def prepare_pondering(self, game: Game) -> Game:
        """Return `game` as the next `choose_move` will probably search it, so that it can reuse the tree."""
        variants = ScoringVariants.from_game(game)
        return add_white_advantage(variants.likely if variants else game, self._white_advantage)

    def place_handicap(self, game: Game, count: int) -> list[int]:
        """Return the fixed handicap points, followed by the policy's choices if `count` exceeds them."""
        if not 2 <= count < game.size.area:
            raise InputError("invalid number of stones")
        fixed_count = min(count, get_max_fixed_handicap(game.size))
        stones, trial = get_fixed_handicap(game.size, fixed_count) if fixed_count else [], game.after(0)
        while len(stones) < count:
            trial.set_up(dict.fromkeys(stones, BLACK), BLACK)
            prediction = self.engine.evaluate_position(trial)
            stones.append(game.size.list_points()[np.argmax(prediction.policy[0, :-1] + prediction.legal[0, :-1])])
        return stones

    def compute_budget(self, game: Game, clock: Clock | None, elapsed_seconds: float = 0.0) -> TimeBudget:
        """Return the time budget from now, after `elapsed_seconds` of the move have run on `clock`."""
        empty_count = game.size.area - len(game.get_stones())
        budget = clock and clock.compute_budget(max(MIN_MOVES_LEFT, MOVES_PER_EMPTY_POINT * empty_count))
        if not budget:
            seconds = self.seconds or (math.inf if self.visits else DEFAULT_SECONDS)
            return TimeBudget(seconds, seconds, saves_time=not self.seconds, is_binding=False)
        max_seconds = self.seconds or MAX_MOVE_SECONDS
        hard_limit = min(budget.hard_limit - elapsed_seconds, max_seconds)
        saves_time = budget.saves_time or budget.soft_limit > max_seconds
        return TimeBudget(min(budget.soft_limit, hard_limit), hard_limit, saves_time)

    def _decide_move(self, request: MoveRequest) -> int:
        game = request.game
        self.search = self.engine.start_analysis(game, visits=1, restrictions=request.restrictions)
        self.analysis = root = self.search.wait()
        request, status = replace(request, root_seconds=time.monotonic() - request.start_time), None
        if PASS not in request.banned_moves and (
            request.cleanup or endgame.may_be_over(game, root, self.search.pass_prior, request.is_short_of_time)
        ):
            request, status = self._assess_endgame(request)
        may_pass = status is not None and status.is_countable
        pass_check = request.run_check([PASS]) if may_pass else None

        moves, visits = self._select_moves(request, status, root)
        is_close = request.variants is not None and not self.level and is_close_endgame(game, root)
        self._white_advantage = self._compute_white_advantage(game, root) if status is None and moves else 0.0
        if self._white_advantage:
            return self._decide_with_advantage(request, moves, visits)
        analysis = self._publish_search(request.run_main_search(moves, visits, may_pass + is_close))
        if analysis.candidates and not request.cleanup and self._should_resign(game, analysis):
            return RESIGN
        if request.variants and is_close and analysis.candidates:
            other_request = replace(request, game=request.variants.get_other(request.game))
            self.analysis = analysis = prefer_win_under_both(analysis, other_request.run_check)
        if status is None:
            return self._vary_opening(game, analysis) if analysis.candidates else PASS
        for candidate in self._propose_last_moves(request, status, analysis):
            if pass_check is None or is_better_than_pass(request.game, status, candidate, pass_check.best.lead):
                return candidate.point
        captures = status.forced_captures - request.banned_moves
        return request.run_check(captures).best.point if captures else PASS

    def _publish_search(self, search: SearchHandle) -> Analysis:
        """Return the result of `search`, which becomes the reported one if it has candidates."""
        if (analysis := search.get_analysis()).candidates:
            self.search, self.analysis = search, analysis
        return analysis

    def _compute_white_advantage(self, game: Game, root: Analysis) -> float:
        is_automatic = self.has_automatic_advantage and not game.position.doubling_advantage and not self.level
        return compute_white_advantage(game, root) if is_automatic and self.engine.supports_doubling_advantage else 0.0

    def _decide_with_advantage(self, request: MoveRequest, moves: set[int], visits: int | None) -> int:
        """The advantage biases win rates and leads, so short searches without it supply reports and resignation."""
        game, report = request.game, request.run_report_search(moves)
        if not (analysis := self._publish_search(report)).candidates:
            return PASS
        if self._should_resign(game, analysis):
            return RESIGN
        biased_request = replace(
            request, game=add_white_advantage(game, self._white_advantage),
            should_continue=lambda _: request.should_continue(report),
        )  # fmt: skip
        point = self._vary_opening(game, biased_request.run_main_search(moves, visits, check_count=1).get_analysis())
        if all(candidate.point != point for candidate in analysis.candidates):
            analysis = self._publish_search(request.run_report_search([point]))
        self.analysis = move_to_front(analysis, point)
        return point

    def _assess_endgame(self, request: MoveRequest) -> tuple[MoveRequest, EndgameStatus]:
        """Return `request`, under the scoring that decides on a pass, and the status of its game.

        Reading is slow, so it starts only when a quick judgement finds the borders closed.
        """
        game, deadline = request.game, request.reading_deadline
        quick_deadline = min(deadline, request.start_time + QUICK_JUDGEMENT_TIME_FRACTION * request.budget.soft_limit)
        judgement = self.engine.judge(game, QUICK_JUDGEMENT_ROLLOUTS, quick_deadline, with_reading=False)
        status = endgame.assess_endgame(game, judgement, request.cleanup)
        if not status.is_countable:
            return request, status
        if not self.engine.is_policy_only and time.monotonic() < deadline:
            judgement = self.engine.judge(game, deadline=deadline)
        capture_points = None
        if variants := request.variants:
            dead_points = judgement.reading.dead
            game, capture_points = variants.select_for_ending(dead_points), variants.plan_captures(dead_points)
        return replace(request, game=game), endgame.assess_endgame(game, judgement, request.cleanup, capture_points)

    def _select_moves(
        self, request: MoveRequest, status: EndgameStatus | None, root: Analysis
    ) -> tuple[set[int], int | None]:
        """Return the board moves for the main search, and its visit limit."""
        game, banned_moves = request.game, request.banned_moves
        moves = request.list_undecided_points()
        if self.level:
            level_moves = status.open_moves if status else endgame.list_sensible_moves(game)
            if level_moves := level_moves & moves - banned_moves:
                proposed_moves = self.level.propose_moves(game, sorted(level_moves), self.engine.rng)
                return set(proposed_moves), 2 + VISITS_PER_MOVE * (len(proposed_moves) - 1)
            return moves, CHECK_VISITS
        if not self.engine.is_policy_only:
            if breaking_moves := find_mirror_breaking_moves(game, request.reading_deadline) - banned_moves:
                return breaking_moves, None
            race_move = find_race_move(game, root.ownership, request.reading_deadline)
            if race_move is not None and race_move not in banned_moves:
                return {race_move}, CHECK_VISITS
        return moves, None

    def _propose_last_moves(
        self, request: MoveRequest, status: EndgameStatus, analysis: Analysis
    ) -> Iterator[Candidate]:
        """Yield the alternatives to a pass in order of preference, searching for each only when it is needed."""
        open_moves = status.open_moves
        if analysis.candidates:
            best = next((move for move in list_equivalents(analysis) if move.point in open_moves), analysis.best)
            if not status.is_countable and costs_point(request.game, status, best.point):
                closing_candidates = request.run_check(status.closing_moves).candidates[:1]
                yield from (move for move in closing_candidates if best.lead - move.lead < MIN_GAIN)
            yield best
        for moves in (status.closing_moves, status.unsettled_moves):
            if moves:
                yield from request.run_check(moves).candidates[:1]
        if self.level and open_moves:  # its main search covered only the level's proposals
            yield from request.run_check(request.list_undecided_points()).candidates[:1]

    def _vary_opening(self, game: Game, analysis: Analysis) -> int:
        if len(game.moves) >= VARIED_MOVES_PER_LINE * game.size.area**0.5:
            return analysis.best.point
        candidates = list_equivalents(analysis)
        weights = np.array([candidate.visits + candidate.prior for candidate in candidates])
        return candidates[self.engine.rng.choice(len(candidates), p=weights / weights.sum())].point

    def _should_resign(self, game: Game, analysis: Analysis) -> bool:
        turn, margin_scale = len(game.moves), self.level.resign_margin_scale if self.level else 1
        first_turn = turn - 2 * endgame.RESIGN_TURN_COUNT
        self._hopeless_turns = [earlier for earlier in self._hopeless_turns if first_turn < earlier < turn]
        has_score = self.engine.has_output("score")
        if not endgame.is_hopeless(game, analysis, self.resign_below, margin_scale if has_score else None):
            return False
        self._hopeless_turns.append(turn)
        return len(self._hopeless_turns) >= endgame.RESIGN_TURN_COUNT
