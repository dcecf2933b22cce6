"""Judge a position as if the game ended now: dead stones, settled points and the count under its rules."""

import time
from dataclasses import dataclass

import numpy as np

from miai.go.coordinates import BLACK, WHITE, get_opponent, get_sign
from miai.go.game import Game
from miai.go.scoring import Count, count_game, get_border, removes_dead_stones
from miai.network.evaluator import Evaluator
from miai.play.ownership import OwnershipEstimator
from miai.play.reading import Reader, Reading, estimate_dead_stones
from miai.rollout.policy import FastPolicies

SETTLED_OWNERSHIP = 0.6  # minimum for a point, with the other side moving first


@dataclass(frozen=True)
class Judgement:
    count: Count  # has no dead stones if the rules remove none
    reading: Reading
    settled_points: set[int]  # whose owner does not depend on who moves first


def judge_position(
    game: Game, evaluator: Evaluator, fast: FastPolicies, rollout_count: int, deadline: float, with_reading: bool
) -> Judgement:
    """Without `with_reading`, or past `deadline`, the ownership estimate alone decides."""
    estimator = OwnershipEstimator(game, evaluator, fast, rollout_count, deadline)
    ownership = estimator.estimate_ownership()
    estimated_dead = estimate_dead_stones(game, ownership)
    with_reading = with_reading and time.monotonic() < deadline
    reading = Reader(game, estimator, ownership, deadline).read_position() if with_reading else Reading(estimated_dead)
    corrected_stones = reading.dead ^ estimated_dead
    misjudged_points = corrected_stones | get_border(corrected_stones)
    owners = {
        point: colour
        for colour in (BLACK, WHITE)
        for point in np.flatnonzero(get_sign(colour) * ownership[get_opponent(colour)] > SETTLED_OWNERSHIP).tolist()
        if point not in misjudged_points
    }
    count = count_game(game, reading.dead, owners) if removes_dead_stones(game.rules) else count_game(game)
    return Judgement(count, reading, owners.keys() | reading.solved_points)
