"""The results of reviewing one game."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from miai.go.coordinates import BLACK, WHITE, Move, get_sign
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import Node
from miai.jit import Array
from miai.play.engine import Engine
from miai.search.analysis import Analysis, Candidate

MISTAKE_POINTS = 3.0
GOOD_MOVE_POINTS = 1.0  # the maximum loss of a good move
MAX_LINE_MOVES = 10
MIN_LINE_VISITS = 2
POINTS_PER_WIN = 50  # converts a change of win rate to points
WHOLE_GAME = "whole game"
PHASE_ENDS = {"opening": 0.14, "middle game": 0.42, "endgame": float("inf")}  # move number / board area


def get_searched_line(candidate: Candidate) -> tuple[int, ...]:
    """Return the principal variation without its barely visited end. It always has the candidate's own move."""
    searched_count = sum(visits >= MIN_LINE_VISITS for visits in candidate.line_visits)
    return candidate.line[: min(max(searched_count, 1), MAX_LINE_MOVES)]


def play_line(game: Game, points: Iterable[int]) -> Game:
    """Return a copy of `game` after alternating moves at `points`."""
    game = game.copy()
    for point in points:
        game.extend([Move(game.side_to_move, point)])
    return game


@dataclass(eq=False)
class PositionEvaluation:
    """A position of the game or of a variation. `lead` and `win_rate` are Black's."""

    game: Game
    analysis: Analysis

    @property
    def is_searched(self) -> bool:
        """False if only the network evaluated the position."""
        return self.analysis.visits > 1

    @property
    def lead(self) -> float:
        return get_sign(self.game.side_to_move) * self.analysis.lead

    @property
    def win_rate(self) -> float:
        return self.analysis.win_rate if self.game.side_to_move == BLACK else 1 - self.analysis.win_rate

    def update_analysis(self, analysis: Analysis) -> None:
        """Keep the analysis that has more visits."""
        if analysis.visits > self.analysis.visits:
            self.analysis = analysis

    def get_ownership(self, colour: int) -> Array:
        """Return the ownership by index, where 1 is `colour`'s."""
        return get_sign(colour) * get_sign(self.game.side_to_move) * self.analysis.ownership.ravel()


def evaluate_games(engine: Engine, games: Sequence[Game], visits: int) -> list[PositionEvaluation]:
    return list(map(PositionEvaluation, games, engine.analyse_games(games, visits=visits)))


@dataclass(eq=False)
class Choice:
    """A move, evaluated by a search of the position after it. Values are from the perspective of its player."""

    point: int
    prior: float
    after: PositionEvaluation
    rollout_result: float | None = None

    @property
    def lead(self) -> float:
        """Rounded as it is displayed, so that a loss is exactly the difference of two displayed leads."""
        return round(-self.after.analysis.lead, 1)

    @property
    def line(self) -> tuple[int, ...]:
        return (self.point, *get_searched_line(self.after.analysis.best))


@dataclass
class Comparison:
    """The played move and its alternatives, each with its own search. `advised` is one of `choices`."""

    choices: list[Choice]  # by decreasing lead, including `played`
    played: Choice
    advised: Choice

    def get_loss(self, choice: Choice) -> float:
        return max(round(self.advised.lead - choice.lead, 1), 0.0)


@dataclass(eq=False)
class ReviewedMove:
    number: int
    move: Move
    node: Node
    before: PositionEvaluation
    after: PositionEvaluation
    comparison: Comparison | None = None  # only for the moves that were considered for a lesson
    human_policy: Array | None = None  # by index, of a player a few ranks stronger; only for mistakes

    @property
    def vertex(self) -> str:
        return self.before.game.size.to_vertex(self.move.point)

    @property
    def is_searched(self) -> bool:
        return self.before.is_searched and self.after.is_searched

    @property
    def better_line(self) -> tuple[int, ...]:
        return self.comparison.advised.line if self.comparison else get_searched_line(self.before.analysis.best)

    @property
    def better_point(self) -> int:
        return self.better_line[0]

    @property
    def better_vertex(self) -> str:
        return self.before.game.size.to_vertex(self.better_point)

    @property
    def played_line(self) -> tuple[int, ...]:
        return (self.move.point, *get_searched_line(self.after.analysis.best))

    @property
    def lead_decrease(self) -> float:
        return get_sign(self.move.colour) * (self.before.lead - self.after.lead)

    @property
    def loss(self) -> float:
        """In points; 0 for the engine's own choice."""
        if self.comparison:
            return self.comparison.get_loss(self.comparison.played)
        return 0.0 if self.better_point == self.move.point else max(round(self.lead_decrease, 1), 0.0)

    @property
    def is_mistake(self) -> bool:
        return self.loss >= MISTAKE_POINTS

    @property
    def severity(self) -> float:
        """The loss plus a term for win rate, so that mistakes in an undecided game rank higher."""
        win_rate_decrease = get_sign(self.move.colour) * (self.before.win_rate - self.after.win_rate)
        return self.loss + POINTS_PER_WIN * max(win_rate_decrease, 0)

    @property
    def phase(self) -> str:
        return next(name for name, end in PHASE_ENDS.items() if self.number <= end * self.before.game.size.area)


@dataclass(frozen=True)
class Explanation:
    kind: str
    text: str
    stones: tuple[int, ...] = ()  # the points of the group that `text` is about


@dataclass
class Lesson:
    """One mistake, and the `related_moves` of either player that miss the same point or fight."""

    move: ReviewedMove
    related_moves: list[ReviewedMove] = field(default_factory=list)
    explanation: Explanation | None = None  # None if the cause is unclear


@dataclass
class Review:
    record: GameRecord
    start: PositionEvaluation
    moves: list[ReviewedMove]
    record_error: str | None = None  # why the rest of the record could not be replayed
    students: dict[int, int | None] = field(default_factory=dict)  # by colour whose mistakes count: its rank, if known
    lessons: list[Lesson] = field(default_factory=list)  # most important first
    network_name: str = "unnamed"

    def get_worst_moves(self) -> list[ReviewedMove]:
        return [lesson.move for lesson in self.lessons]

    def compute_mean_losses(self) -> dict[int, dict[str, float | None]]:
        """Return the mean loss by colour and phase; None where a player made no move."""

        def compute_mean(colour: int, phase: str) -> float | None:
            moves = [move for move in self.moves if move.move.colour == colour and phase in (move.phase, WHOLE_GAME)]
            return fmean(move.loss for move in moves) if moves else None

        phases = (*PHASE_ENDS, WHOLE_GAME)
        return {colour: {phase: compute_mean(colour, phase) for phase in phases} for colour in (BLACK, WHITE)}

    def list_warnings(self) -> list[str]:
        """Describe whatever makes the review incomplete."""
        warnings = [f"{self.record.warning}."] if self.record.warning else []
        if self.record_error:
            warnings.append(f"Only the first {len(self.moves)} moves are reviewed: {self.record_error}.")
        if unsearched_count := sum(not move.is_searched for move in self.moves):
            warnings.append(
                f"{unsearched_count} of {len(self.moves)} moves were not searched within the time limit, so their "
                "losses are the network's estimates. Increase --seconds to search them."
            )
        return warnings
