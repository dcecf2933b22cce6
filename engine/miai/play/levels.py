"""Play at a human rank: a rank-conditioned policy proposes a few moves, and the search chooses among them.

Weak levels sample one move at a high temperature. Strong levels sample several, and search them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from miai.errors import InputError
from miai.go.board import count_stones_in_atari
from miai.go.coordinates import BLACK, WHITE, get_index
from miai.go.game import Game
from miai.go.rank import MAX_RANK, format_rank, parse_rank
from miai.jit import Array
from miai.network import storage
from miai.network.evaluator import Evaluator

FULL_STRENGTH = "full"
# By rank: the policy's temperature, and the mean number of samples from it. docs/levels.md has the calibration.
ANCHORS = {"20k": (2.65, 1), "15k": (1.75, 1), "10k": (1.2, 1), "5k": (0.8, 1), "1d": (0.7, 1.2), "5d": (0.6, 1.7)}
RANKS = list(map(parse_rank, ANCHORS))
LEVEL_RANGE = f"{format_rank(RANKS[0])} to {format_rank(RANKS[-1])}"
MIN_TRAINED_RANK = parse_rank("5k")  # the training data has no weaker games
MIN_PROBABILITY_RATIO = 0.003  # to the most probable move; a move below it is never sampled, at any temperature
VISITS_PER_MOVE = 8
RANKS_PER_RESIGN_MARGIN = 5  # each this many ranks below a professional add one resign margin


@cache
def load_levels_evaluator() -> Evaluator:
    return Evaluator(storage.load(storage.LEVELS).graph)


def predict_human_policy(game: Game, rank: int, symmetry: int = 0) -> Array:
    """Return the move probabilities of a player of `rank`, by index with pass last, at a temperature of 1."""
    predictions = load_levels_evaluator().predict(np.array([game.position]), symmetry, max(rank, MIN_TRAINED_RANK))
    return np.asarray(predictions.policy[0])


@dataclass(frozen=True)
class Level:
    rank: int
    temperature: float
    mean_sample_count: float

    def __str__(self) -> str:
        return format_rank(self.rank)

    @property
    def resign_margin_scale(self) -> float:
        """The multiple of the usual deficit at which this level resigns, since weak opponents lose large leads."""
        return 1 + (MAX_RANK + 1 - self.rank) / RANKS_PER_RESIGN_MARGIN

    def propose_moves(self, game: Game, points: Sequence[int], rng: np.random.Generator) -> list[int]:
        """Sample candidate moves from `points` with the rank-conditioned policy. `points` must not be empty."""
        policy = predict_human_policy(game, self.rank, int(rng.integers(8)))
        weights = policy[[get_index(point, *game.size, 0) for point in points]].astype(float) + np.finfo(float).tiny
        weights /= weights.max()
        weights = (weights >= MIN_PROBABILITY_RATIO) * weights ** (1 / self.temperature)
        samples = rng.choice(points, int(self.mean_sample_count + rng.random()), p=weights / weights.sum())
        top_move = points[weights.argmax()]
        if any(count_stones_in_atari(game.position.board, colour, top_move) for colour in (BLACK, WHITE)):
            samples[0] = top_move  # every level considers an obvious capture or escape
        return np.unique(samples).tolist()


def parse_level(text: str) -> Level | None:
    """Return None for full strength. Raises InputError, naming the valid range."""
    if text.lower() == FULL_STRENGTH:
        return None
    with suppress(InputError):
        if RANKS[0] <= (rank := parse_rank(text)) <= RANKS[-1]:
            parameters = zip(*ANCHORS.values(), strict=True)
            return Level(rank, *(float(np.interp(rank, RANKS, values)) for values in parameters))
    raise InputError(f"the level must be {LEVEL_RANGE} or {FULL_STRENGTH}, not {text!r}")
