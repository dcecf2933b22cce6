import random
from itertools import product

import pytest

from miai.go.coordinates import BLACK, WHITE, get_point
from support.eye_spaces import LOCATIONS, list_shapes, place_shape


def generate_fillings(space, rng):
    """Yield the defender's and the attacker's cells: none, attackers only, and both."""
    yield set(), set()
    yield set(), set(rng.sample(space.cells, rng.randrange(1, len(space.cells))))
    cells = rng.sample(space.cells, rng.randrange(2, len(space.cells)))
    yield set(cells[:1]), set(cells[1:])


def test_every_polyomino_is_generated():
    assert [len(list_shapes(size)) for size in range(3, 8)] == [2, 5, 12, 35, 108]


@pytest.mark.parametrize("size", range(3, 8))
def test_eye_spaces_agree_with_an_exhaustive_solver(engine, sample, size):
    rng, failures, outcomes = random.Random(size), [], []
    cases = list(product(list_shapes(size), LOCATIONS))
    for shape, location in rng.sample(cases, sample(2 if size < 7 else 1, len(cases))):
        if not (space := place_shape(shape, location, rng)):
            continue
        for defender_cells, attacker_cells in generate_fillings(space, rng):
            is_dead, has_two_eyes = space.solve(defender_cells, attacker_cells)
            for defender in (BLACK, WHITE):
                try:
                    game = space.create_game(defender, defender_cells, attacker_cells, rules="japanese")
                except ValueError:
                    continue
                expected = space.wall | defender_cells if is_dead else attacker_cells if has_two_eyes else set()
                dead = engine.judge(game).count.dead.keys()
                if not is_dead and not has_two_eyes:  # whether a lone defender inside can be saved is another question
                    dead -= {get_point(*cell) for cell in defender_cells}
                outcomes.append("dead" if is_dead else "alive" if has_two_eyes else "seki or unsettled")
                if dead != {get_point(*cell) for cell in expected}:
                    failures.append(f"expected {outcomes[-1]}, got {sorted(map(game.size.to_vertex, dead))}\n{game}")
    print({outcome: outcomes.count(outcome) for outcome in set(outcomes)}, f"{len(failures)} failures")
    assert outcomes and not failures, "\n".join(failures[:8])
