"""Stored root visit counts. A refactoring keeps them, and a commit that changes the search states the new ones."""

import numpy as np
import pytest

from benchmarks.stand_ins import create_stand_in_engine
from miai.go.coordinates import BLACK, WHITE
from miai.go.game import Game
from miai.rollout.policy import FastPolicies
from miai.search.restrictions import MoveRestriction, restrict_to_moves
from support.search import SymmetricBackend

SIZE = Game(7).size


def parse_points(vertices):
    return [SIZE.from_vertex(vertex) for vertex in vertices.split()]


RESTRICTIONS = [
    restrict_to_moves(BLACK, parse_points("C4 D5 F2 C6"), SIZE),
    MoveRestriction(WHITE, parse_points("C4 D5 E4 E3"), 4),
]
CASES = {
    "default": {},
    "no transpositions": {"settings": {"transpositions": False, "prior_temperature": 0.5, "subtree_bias": 0}},
    "restrictions": {"restrictions": RESTRICTIONS},
    "rollouts": {"settings": {"rollout_weight": 0.5, "expansion_threshold": 2, "virtual_loss": 3}},
    "pruning": {"memory": 1, "visits": 2500},
}
SIGNATURES = {
    "default": "F7:166 B6:75 E1:11 C1:8 B7:8 G1:8 D5:6 F6:6 B4:4 E5:3 A1:2 C2:1 A7:1",
    "no transpositions": "B6:204 F7:73 E1:11 D5:6 F6:5",
    "restrictions": "D5:295 C6:2 F2:1 C4:1",
    "rollouts": "B6:128 D5:119 C1:23 G1:16 F7:3 C2:2 E1:1 F6:1 B4:1 E5:1 A1:1 B7:1 A7:1 A2:1",
    "pruning": "C2:517 B6:503 E1:418 F7:399 B4:203 D5:161 F3:82 B7:65 D7:60 A2:32 C1:14 F6:12 G1:8 E5:7 A1:4 G7:3 "
    "E2:2 C6:2 D2:2 F5:2 A7:1 G5:1 C7:1",
}


def compute_signature(visits=300, restrictions=(), memory=10, settings=None):
    game = Game(7)
    for colour, vertex in zip("bwbwbw", "D4 C3 D3 C5 E6 B2".split(), strict=True):
        game.play(colour, vertex)
    uniform_policies = FastPolicies.untrained(np.zeros(0, np.int64))  # exact on every processor
    engine = create_stand_in_engine(SymmetricBackend(), uniform_policies, memory=memory, settings=settings)
    analysis = engine.analyse(game, visits=visits, restrictions=restrictions)
    return " ".join(f"{candidate.move}:{candidate.visits}" for candidate in analysis.candidates)


@pytest.mark.parametrize("name", CASES)
def test_root_visits_match_the_stored_signature(name):
    assert compute_signature(**CASES[name]) == SIGNATURES[name]
