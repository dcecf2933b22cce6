"""Label recorded positions together with positions of the student's own games, and advance those games.

A student that sees only recorded games misjudges the fights that it steers into. Its own games show it those fights.
"""

from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BLACK
from miai.jit import Array, concatenate_records, take_records, view_as_bytes
from miai.network.evaluator import Evaluator, Predictions, get_board_size
from miai.training.data.examples import create_labelled_examples
from miai.training.data.position_sampler import round_komi
from miai.training.games.policy_games import play_indices, sample_indices

TEMPERATURES = (0.6, 0.8, 1.0, 1.3)  # of the policy that a move is sampled from
MAX_GAME_LENGTH = 1.4  # moves per point of area
RESTART_PROBABILITY, DECIDED_RESTART_PROBABILITY = 0.015, 0.05  # per label
DECIDED_VALUE = 0.98
OPENING_PROBABILITY = 0.3  # a new game starts at move 1; else from a recorded position that the student misjudges
FAIR_KOMI_PROBABILITY = 0.2  # per label: komi changes to make the game close, so that its value is informative
FAIR_KOMI_NOISE = 0.25  # points per point of board width
MAX_FAIR_KOMI = 4  # the same unit
REPEATED_FRACTIONS = (0.2, 0.05)  # of the labels, by largest error; each adds one more copy of those labels


class LabellingTask(NamedTuple):
    """Arrays of positions of one board size."""

    games: Array  # in progress; the first half are played against the teacher, and the others are self-play
    recorded: Array
    openings: Array  # for games that restart


class LabellingResult(NamedTuple):
    examples: Array
    games: Array  # for the next task
    lead_errors: Array  # the student's, in points, on the task's games


def label_positions(
    teacher: Evaluator, student: Evaluator, task: LabellingTask, rng: np.random.Generator
) -> LabellingResult:
    positions, game_count = concatenate_records([task.games, task.recorded]), len(task.games)
    labels, predictions = teacher.predict(positions, int(rng.integers(8))), student.predict(positions)
    lead_errors = abs(labels.values["lead"] - predictions.values["lead"])
    errors = lead_errors + np.square(labels.ownership - predictions.ownership).sum(1)
    ranking = np.argsort(-errors)
    repeated = [ranking[: int(fraction * len(ranking))] for fraction in REPEATED_FRACTIONS]
    examples = create_labelled_examples(positions, labels, predictions.inputs)

    is_decided = abs(labels.values["win"] - labels.values["loss"])[:game_count] > DECIDED_VALUE
    restarts = rng.random(game_count) < np.where(is_decided, DECIDED_RESTART_PROBABILITY, RESTART_PROBABILITY)
    _randomly_balance_komi(positions, labels.values["lead"], rng)
    games = positions[:game_count]
    _advance_games(games, labels, predictions, student, rng)
    restarts |= (games["passes"] >= 2) | (games["turn"] > MAX_GAME_LENGTH * get_board_size(games["board"]).area)
    misjudged = ranking[ranking >= game_count]
    for index, row in enumerate(np.flatnonzero(restarts)):
        from_opening = rng.random() < OPENING_PROBABILITY or index >= len(misjudged)
        source = task.openings[rng.integers(len(task.openings)) :] if from_opening else positions[misjudged[index] :]
        view_as_bytes(games)[row] = view_as_bytes(source)[0]
    examples = take_records(examples, np.concatenate([ranking, *repeated]))
    return LabellingResult(examples, games, lead_errors[:game_count])


def _randomly_balance_komi(positions: Array, leads: Array, rng: np.random.Generator) -> None:
    count, width = len(positions), get_board_size(positions["board"]).width
    black_leads = np.where(positions["side_to_move"] == BLACK, leads, -leads)
    komis = positions["komi"] + round_komi(black_leads + rng.normal(0, FAIR_KOMI_NOISE * width, count))
    is_changed = (rng.random(count) < FAIR_KOMI_PROBABILITY) & (abs(komis) <= MAX_FAIR_KOMI * width)
    positions["komi"] = np.where(is_changed, komis, positions["komi"])


def _advance_games(
    games: Array, labels: Predictions, predictions: Predictions, student: Evaluator, rng: np.random.Generator
) -> None:
    """Against the teacher, play its move and the student's reply. In self-play, play three moves."""
    rows = np.arange(len(games))
    self_play_rows = rows[len(rows) // 2 :]

    def play_sampled_moves(rows: Array, policy: Array) -> None:
        is_active = games["passes"][rows] < 2
        weights = policy ** (1 / rng.choice(TEMPERATURES, (len(rows), 1))).astype(np.float32)
        play_indices(games, rows[is_active], sample_indices(weights, rng)[is_active])

    play_sampled_moves(rows, np.concatenate([labels.policy[: len(rows) // 2], predictions.policy[self_play_rows]]))
    for moving_rows in (rows, self_play_rows):
        play_sampled_moves(moving_rows, student.predict(take_records(games, moving_rows), int(rng.integers(8))).policy)
