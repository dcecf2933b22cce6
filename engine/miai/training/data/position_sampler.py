"""Sample recorded positions for distillation, varied to resemble those that a search and its users evaluate."""

from functools import cache

import numpy as np

from miai.go.coordinates import BLACK, PASS, WHITE, BoardSize
from miai.go.game import Game
from miai.go.handicap import get_fixed_handicap, get_max_fixed_handicap
from miai.go.position import LEGAL, SET_UP, Position, check_legality, play_move
from miai.go.rules import NAMED_RULES, Rules
from miai.jit import Array, concatenate_records, kernel, take_records
from miai.rollout.policy import Tables
from miai.rollout.simulation import choose_rollout_move
from miai.rollout.state import Playout, play_playout_move, seed_playout, start_playout
from miai.training.data.dataset import GameDataset
from miai.training.games.policy_games import play_moves

RULES = (Rules(), Rules(), *(NAMED_RULES[name] for name in ("chinese", "aga", "tromp-taylor", "japanese", "japanese")))
RULE_FIELDS = np.array([(rules.ko, rules.territory, rules.suicide) for rules in RULES])
ENDING_PROBABILITY = 0.07  # the position continues from the end of a record
BLUNDER_PROBABILITY = 0.25  # it follows a few moves of the rollout policy
PASS_PROBABILITY, ENDING_PASS_PROBABILITY = 0.02, 0.3  # it follows a pass
NO_HISTORY_PROBABILITY = 0.06  # it has no recent moves, like a diagram
HANDICAP_PROBABILITY = 0.2  # an opening has handicap stones
KOMI_NOISE_PROBABILITY = 0.3
KOMI_NOISE_SCALE = 0.4  # points per point of board width
MEAN_SYNTHETIC_LENGTH, SYNTHETIC_ENDING_LENGTH = 0.5, 0.7  # moves per point of area, on a size without records


@kernel
def play_rollout_moves(position: Position, playout: Playout, tables: Tables, move_count: int) -> None:
    """Play up to `move_count` moves of the rollout policy, stopping before a pass that would end the game."""
    start_playout(playout, tables.weights_3x3, position)
    for _ in range(move_count):
        move = choose_rollout_move(playout, tables)
        if check_legality(position, move) != LEGAL or (move == PASS and position.passes > 0):
            return
        play_playout_move(playout, tables.weights_3x3, move)
        play_move(position, move)


@kernel
def play_rollout_moves_batch(positions: Array, playout: Playout, tables: Tables, move_counts: Array) -> None:
    for index in range(len(positions)):
        if move_counts[index]:
            play_rollout_moves(positions[index], playout, tables, move_counts[index])


@cache
def create_initial_positions(size: BoardSize) -> Array:
    """The empty board, followed by one position for each fixed handicap."""
    games = [Game(*size, komi=7)]
    for stone_count in range(2, get_max_fixed_handicap(size) + 1):
        games.append(Game(*size, komi=0.5))
        games[-1].set_up(dict.fromkeys(get_fixed_handicap(size, stone_count), BLACK), WHITE)
    return concatenate_records([np.array([game.position]) for game in games])


def round_komi(points: Array) -> Array:
    return np.round(2 * points) / 2


class PositionSampler:
    """Not thread-safe."""

    def __init__(self, dataset: GameDataset, tables: Tables, rng: np.random.Generator) -> None:
        self._dataset, self._tables, self._rng = dataset, tables, rng
        self._playout = Playout.new()
        seed_playout(self._playout, rng)

    def sample_openings(self, count: int, size: BoardSize) -> Array:
        """Positions before the first move, some with a handicap."""
        initial, rng = create_initial_positions(size), self._rng
        positions = take_records(
            initial, rng.integers(len(initial), size=count) * self._draw(count, HANDICAP_PROBABILITY)
        )
        positions["komi"] += rng.integers(-1, 2, count) / 2
        self._randomise_rules(positions, size)
        return positions

    def sample_positions(self, count: int, size: BoardSize, held_out: bool = False) -> Array:
        """Positions of recorded games, or of rollouts if the dataset has no game of `size`."""
        rng, dataset = self._rng, self._dataset
        if len(dataset.select_games(size)[0]):
            games, turns = dataset.sample_turns(rng, count, size, held_out)
            is_ending = self._draw(count, ENDING_PROBABILITY)
            positions, _ = dataset.get_positions(games, np.where(is_ending, dataset.headers["length"][games], turns))
            self._randomise_rules(positions, size)
            move_counts = (is_ending * rng.random(count) ** 2 * size.area).astype(int)
        else:
            positions = self.sample_openings(count, size)
            move_counts = rng.exponential(MEAN_SYNTHETIC_LENGTH * size.area, count).astype(int)
            is_ending = move_counts > SYNTHETIC_ENDING_LENGTH * size.area
        move_counts += self._draw(count, BLUNDER_PROBABILITY) * rng.geometric(0.6, count)
        play_rollout_moves_batch(positions, self._playout, self._tables, move_counts)
        is_passing = self._draw(count, np.where(is_ending, ENDING_PASS_PROBABILITY, PASS_PROBABILITY))
        rows = np.flatnonzero(is_passing & (positions["passes"] == 0))
        play_moves(positions, rows, np.full(len(rows), PASS))
        self._remove_history(positions)
        return positions

    def _draw(self, count: int, probability: float | Array) -> Array:
        return self._rng.random(count) < probability

    def _randomise_rules(self, positions: Array, size: BoardSize) -> None:
        count = len(positions)
        positions["ko_rule"], positions["territory"], positions["suicide"] = self._rng.choice(RULE_FIELDS, count).T
        positions["friendly_pass"] = False  # not an input of the student
        noise = round_komi(self._rng.laplace(0, KOMI_NOISE_SCALE * size.width, count))
        positions["komi"] += self._draw(count, KOMI_NOISE_PROBABILITY) * noise

    def _remove_history(self, positions: Array) -> None:
        """Clear the recent moves of some positions, and for half of those also the age of every stone."""
        rows = np.flatnonzero(self._draw(len(positions), NO_HISTORY_PROBABILITY))
        positions["recent_count"][rows] = positions["passes"][rows] = positions["passed_on"][rows] = 0
        positions["placed_at"][rows[::2]] = SET_UP
