"""One player's clock under any time control, and the time budget of a move. All times are in seconds."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

DEFAULT_LAG = 0.3  # per move: time that the controller charges and the engine cannot measure
MAX_LAG = 5.0
MIN_LAG_SAMPLE = -1.0  # rounding explains no lower sample: the controller has added time or started a new game
LAG_SMOOTHING = 0.2  # weight of a new sample in the moving average
LAG_SAFETY_FACTOR = 1.5
MAX_OVERRUN = 1.0
OVERRUN_DECAY = 0.95  # per move
USABLE_PERIOD_FRACTION = 0.95
MAX_EXTENSION = 2.5  # ratio of the hard limit to the soft limit
RESERVED_MOVE_COUNT = 120  # sudden death reserves the lag of this many moves, in case the opponent never passes
MAX_MAIN_TIME_FRACTION = 0.25  # of the remaining main time, for one move


class TimeBudget(NamedTuple):
    soft_limit: float  # the search may exceed it while the best move is undecided
    hard_limit: float
    saves_time: bool = True  # whether unused time carries over to later moves
    is_binding: bool = True  # whether exceeding `hard_limit` can lose on time


@dataclass(frozen=True)
class TimeControl:
    """`main` time, then either `periods` of `period` seconds for `stones` moves each, or a Fischer `increment`."""

    main: float = math.inf
    period: float = 0.0
    stones: int = 1
    periods: int = 1
    is_byo_yomi: bool = False  # if true, `time_left` counts periods instead of stones
    increment: float = 0.0
    cap: float = math.inf
    max_move_time: float = math.inf

    @classmethod
    def canadian(cls, main: float, period: float, stones: int) -> Self:
        """Build from the arguments of `time_settings`, where a `period` with zero `stones` means no limit."""
        return cls() if period > 0 and stones == 0 else cls(main, period, max(stones, 1))

    @classmethod
    def fischer(cls, main: float, increment: float, cap: float = math.inf, max_move_time: float = math.inf) -> Self:
        return cls(main, increment=increment, cap=cap, max_move_time=max_move_time)


class Clock:
    def __init__(self, control: TimeControl, min_lag: float = DEFAULT_LAG) -> None:
        self.min_lag = min_lag
        self._measured_lag = self._overrun = 0.0
        self._moves_since_report: int | None = None
        self.reset(control)
        self._expected_time_left = self.time_left  # after the last charged move

    def reset(self, control: TimeControl) -> None:
        """Restart under `control`, keeping the measured lag and overrun.

        Some controllers repeat the time settings before every move, so the next report is still compared with
        the time that was left after the last move.
        """
        self.control = control
        self.main, self.periods = control.main, control.periods
        self.period_left, self.stones_left = control.period, control.stones
        self.has_expired = False

    @property
    def lag(self) -> float:
        return max(self.min_lag, min(LAG_SAFETY_FACTOR * self._measured_lag, MAX_LAG))

    @property
    def time_left(self) -> tuple[float, int]:
        """The seconds and the stone or period count, as in the `time_left` command."""
        if self.main > 0 or not self.control.period:
            return self.main, 0
        return self.period_left, self.periods if self.control.is_byo_yomi else self.stones_left

    @property
    def time_until_expiry(self) -> float:
        """The maximum duration of the next move that does not lose on time."""
        return min(self.main + self.period_left + (self.periods - 1) * self.control.period, self.control.max_move_time)

    def charge_move(self, seconds: float) -> None:
        control = self.control
        overtime, self.main = seconds - self.main, max(self.main - seconds, 0.0)
        if overtime <= 0:
            self.main = min(self.main + control.increment, control.cap)
        elif not control.period:
            self.has_expired, self.main = True, control.increment
        else:
            self.period_left -= overtime
            if self.period_left < 0:
                lost_periods = math.ceil(-self.period_left / control.period)
                self.has_expired |= lost_periods >= self.periods
                self.periods = max(self.periods - lost_periods, 1)
            self.stones_left -= 1
            if self.stones_left <= 0:
                self.period_left, self.stones_left = control.period, control.stones
        self._expected_time_left = self.time_left
        if self._moves_since_report is not None:
            self._moves_since_report += 1

    def charge_move_with_lag(self, seconds: float) -> None:
        self.charge_move(seconds + self.lag)

    def record_overrun(self, seconds: float) -> None:
        """Record that a move exceeded its hard limit by `seconds`, as on a busy machine. Later budgets subtract it."""
        self._overrun = max(min(seconds, MAX_OVERRUN), OVERRUN_DECAY * self._overrun)

    def discard_lag_sample(self) -> None:
        """Do not measure the lag from the next report, because it belongs to another game than the last move."""
        self._moves_since_report = None

    def apply_report(self, seconds: float, count: int) -> None:
        """Adopt the controller's `time_left`, and update the lag from its difference to the local clock."""
        if self._moves_since_report == 1:
            expected_seconds, expected_count = self._expected_time_left
            is_comparable = count == expected_count and (count == 0 or 1 < self.control.stones != count)
            lag = self.lag + expected_seconds - seconds
            if is_comparable and MIN_LAG_SAMPLE <= lag < math.inf:
                self._measured_lag += LAG_SMOOTHING * (min(lag, MAX_LAG) - self._measured_lag)
        self._moves_since_report = 0
        self.main = seconds if count == 0 else 0.0
        if count == 0:
            self.period_left, self.stones_left = self.control.period, self.control.stones
        elif self.control.is_byo_yomi:
            self.period_left, self.periods = seconds or self.control.period, count
        else:
            self.period_left, self.stones_left = seconds, count
            if not self.control.period:
                self.control = TimeControl(0, seconds, count)

    def compute_budget(self, moves_left: float) -> TimeBudget | None:
        """Return the budget of the next of `moves_left` expected moves, or None if time is unlimited."""
        control, lag = self.control, self.lag + LAG_SAFETY_FACTOR * self._overrun
        if math.isinf(self.main):
            return None
        spare_stones = control.stones > 1  # so that one slow move leaves time for the period's last
        overtime = USABLE_PERIOD_FRACTION * self.period_left / (self.stones_left + spare_stones)
        is_sudden_death = not control.period and not control.increment
        reserve = min(RESERVED_MOVE_COUNT * lag, control.main / 2, self.main) if is_sudden_death else 0.0
        soft_limit = (self.main - reserve) / moves_left + control.increment + overtime
        if self.main >= 0.9 * control.cap:
            soft_limit += control.increment  # the cap would discard it
        if control.period:
            available = overtime + self.main * MAX_MAIN_TIME_FRACTION
        else:
            available = max(self.main * MAX_MAIN_TIME_FRACTION, min(control.increment, self.main / 2))
        hard_limit = max(min(MAX_EXTENSION * soft_limit, available, control.max_move_time) - lag, 0.0)
        soft_limit = min(max(soft_limit - lag, 0.0), hard_limit)
        return TimeBudget(soft_limit, hard_limit, saves_time=self.main > 0 or control.stones > 1)
