"""Review of one game: evaluate and search every position, search suspected mistakes further, and confirm lessons."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from miai.arguments import check_number
from miai.errors import InputError
from miai.go.coordinates import Move
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import Node
from miai.play.engine import Engine
from miai.review.comparison import MAX_CHOICE_COUNT, add_rollout_results, compare_moves
from miai.review.explanation import explain_lessons
from miai.review.lessons import select_lessons
from miai.review.results import MISTAKE_POINTS, PositionEvaluation, Review, ReviewedMove, evaluate_games
from miai.review.students import add_human_policies, find_students

DEFAULT_SECONDS = 30.0
# Each pass ends at a fraction of the time limit. Later passes select moves by a minimum change of the lead.
FIRST_PASS_END = 0.42
LATER_PASSES = ((0.55, 0.5 * MISTAKE_POINTS), (0.66, 0.8 * MISTAKE_POINTS))
CONFIRMATION_END = 0.92
ROUND_TIME_FRACTION = 0.6  # of the remaining time, for one round of confirmation
MIN_ROUND_MOVES = 4  # a round with fewer moves saves time for later rounds
MIN_SEARCH_VISITS = 6  # with less time than this for each position, fewer positions are searched
MIN_CONFIRMATION_VISITS = 12


class RecordedMove(NamedTuple):
    move: Move
    node: Node
    before_index: int  # in the list of positions; the position after the move is the next one


def review_game(
    engine: Engine,
    record: GameRecord,
    seconds: float = DEFAULT_SECONDS,
    player: str | None = None,
    level: str | None = None,
) -> Review:
    """Review `record` up to its first invalid move. `find_students` describes `player` and `level`.

    Every position is evaluated and every searched lesson is confirmed, even if that exceeds `seconds`.
    """
    check_number("seconds", seconds, 0)
    engine.check_board_size(record.size)
    students = find_students(record, player, level)
    games, recorded_moves, record_error = _replay_record(record)
    engine.analyse(games[0], visits=1)  # loads the kernels, which would distort the estimate of the search's speed
    start_time, start_evaluation_count = time.monotonic(), engine.evaluation_count
    positions = evaluate_games(engine, games, visits=1)
    moves = [
        ReviewedMove(number, move, node, positions[index], positions[index + 1])
        for number, (move, node, index) in enumerate(recorded_moves, 1)
    ]

    def get_remaining_seconds(end_fraction: float) -> float:
        return start_time + end_fraction * seconds - time.monotonic()

    def estimate_remaining_visits(end_fraction: float) -> float:
        visit_count = max(engine.evaluation_count - start_evaluation_count, len(positions))
        return max(get_remaining_seconds(end_fraction), 0) * visit_count / max(time.monotonic() - start_time, 1e-3)

    def count_searchable_positions(end_fraction: float) -> int:
        return int(estimate_remaining_visits(end_fraction) / MIN_SEARCH_VISITS)

    if count_searchable_positions(FIRST_PASS_END) >= len(positions):
        _search_positions(engine, positions, get_remaining_seconds(FIRST_PASS_END))
    for end_fraction, min_lead_change in LATER_PASSES:
        suspects = [move for move in moves if abs(move.lead_decrease) >= min_lead_change or not move.is_searched]
        suspects.sort(key=lambda move: (move.is_searched, move.move.colour not in students, -move.severity))
        selected = _list_adjacent_positions(suspects)[: count_searchable_positions(end_fraction)]
        _search_positions(engine, selected, get_remaining_seconds(end_fraction))

    # A comparison can refute a mistake or change its better move, so lessons are selected again after each round.
    while True:
        add_human_policies(moves, students)
        lessons = select_lessons([move for move in moves if move.is_mistake and move.move.colour in students])
        unconfirmed = [lesson.move for lesson in lessons if lesson.move.is_searched and not lesson.move.comparison]
        if not unconfirmed:
            break
        total_visits = ROUND_TIME_FRACTION * estimate_remaining_visits(CONFIRMATION_END)
        visits = int(total_visits / (MAX_CHOICE_COUNT * max(len(unconfirmed), MIN_ROUND_MOVES)))
        compare_moves(engine, unconfirmed, max(visits, MIN_CONFIRMATION_VISITS))
    explain_lessons(engine, lessons)
    add_rollout_results(engine, lessons)
    return Review(record, positions[0], moves, record_error, students, lessons, engine.network_name)


def _replay_record(record: GameRecord) -> tuple[list[Game], list[RecordedMove], str | None]:
    """Return the positions, the moves, and the error that ended the replay early, if any."""
    games: list[Game] = []
    moves: list[RecordedMove] = []
    try:
        for game, move, node in record.turns():
            # A setup node or a move out of turn makes this position differ from the one after the previous move.
            if not games or _get_position_key(games[-1]) != _get_position_key(game):
                games.append(game.copy())
            moves.append(RecordedMove(move, node, len(games) - 1))
            game.extend([move])
            games.append(game)
    except InputError as error:
        if not moves:
            raise
        return games, moves, str(error)
    return games or [record.game()], moves, None


def _get_position_key(game: Game) -> tuple[int, int]:
    return game.side_to_move, game.position.board.hash


def _list_adjacent_positions(moves: Iterable[ReviewedMove]) -> list[PositionEvaluation]:
    return list(dict.fromkeys(position for move in moves for position in (move.before, move.after)))


def _search_positions(engine: Engine, positions: list[PositionEvaluation], seconds: float) -> None:
    if positions and seconds > 0:
        analyses = engine.analyse_games([position.game for position in positions], seconds=seconds)
        for position, analysis in zip(positions, analyses, strict=True):
            position.update_analysis(analysis)
