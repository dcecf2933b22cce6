"""Generated eye spaces, and an exhaustive solver for them that shares no code with the engine."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from miai.go.coordinates import get_opponent, get_point
from miai.go.game import Game

BOARD_SIDE = 13
LOCATIONS = ("corner", "side", "centre")
ORTHOGONAL = ((1, 0), (0, 1), (-1, 0), (0, -1))
SURROUNDING = (*ORTHOGONAL, (1, 1), (1, -1), (-1, 1), (-1, -1))
CAPTURED = "captured"


def normalise_shape(cells):
    min_x, min_y = map(min, zip(*cells, strict=True))
    return tuple(sorted((x - min_x, y - min_y) for x, y in cells))


def list_orientations(shape):
    flips = [[(x * x_sign, y * y_sign) for x, y in shape] for x_sign in (1, -1) for y_sign in (1, -1)]
    return sorted({normalise_shape(cells) for flip in flips for cells in (flip, [(y, x) for x, y in flip])})


@cache
def list_shapes(size):
    """Return the polyominoes of `size` cells, up to rotation and reflection."""
    if size == 1:
        return [((0, 0),)]
    grown = {(*shape, (x + dx, y + dy)) for shape in list_shapes(size - 1) for x, y in shape for dx, dy in ORTHOGONAL}
    return sorted({list_orientations(cells)[0] for cells in grown if len(set(cells)) == size})


def get_neighbours(cells, offsets):
    neighbours = {(x + dx, y + dy) for x, y in cells for dx, dy in offsets}
    return {cell for cell in neighbours - set(cells) if min(cell) >= 0 and max(cell) < BOARD_SIDE}


def is_connected(cells):
    reached = {min(cells)}
    while frontier := get_neighbours(reached, ORTHOGONAL) & cells:
        reached |= frontier
    return reached == cells


class State(NamedTuple):
    defenders: int  # bit masks over the cells of the eye space
    attackers: int
    outside_liberty_count: int
    ko: int
    is_defender_to_move: bool


class EyeSpace:
    """An eye space inside one solid chain, the wall, which a ring of attackers surrounds."""

    def __init__(self, cells, outside_liberty_count):
        self.cells, self.wall = cells, get_neighbours(cells, SURROUNDING)
        liberties = sorted(get_neighbours({*cells, *self.wall}, ORTHOGONAL))[1::2][:outside_liberty_count]
        self.outside_liberty_count = len(liberties)
        self.ring = get_neighbours({*cells, *self.wall, *liberties}, SURROUNDING)
        self._wall_bit, self._all_cells = 1 << len(cells), (1 << len(cells)) - 1
        adjacent = [self._to_mask(get_neighbours([cell], ORTHOGONAL)) for cell in cells]
        adjacent.append(self._to_mask(get_neighbours(self.wall, ORTHOGONAL)) & self._all_cells)
        self._borders = [0]  # by mask
        for neighbours in adjacent:
            self._borders += [border | neighbours for border in self._borders]
        self._play = cache(self._play)

    def _to_mask(self, cells):
        mask = sum(1 << index for index, cell in enumerate(self.cells) if cell in cells)
        return mask | self._wall_bit * bool(self.wall & set(cells))

    def _find_captives(self, stones, others, has_outside_liberty):
        """Return the part of `stones` without a liberty."""
        empty = self._all_cells & ~stones & ~others
        safe = stones & (self._borders[empty] | self._wall_bit * has_outside_liberty)
        while (grown := safe | stones & self._borders[safe]) != safe:
            safe = grown
        return stones & ~safe

    def _play(self, own, others, move, has_outside_liberty):
        """Return both masks and the ko after `move`, or None for a suicide. The defender's mask includes the wall."""
        own |= move
        captives = self._find_captives(others, own, has_outside_liberty)
        others &= ~captives
        if not captives and self._find_captives(own, others, has_outside_liberty):
            return None
        is_ko = captives.bit_count() == 1 and self._borders[move] & ~others == captives
        return own, others, captives * is_ko

    def _list_successors(self, state):
        defenders, attackers, outside_count, ko, is_defender = state
        own, others = (defenders | self._wall_bit, attackers)[:: 1 if is_defender else -1]
        yield State(defenders, attackers, outside_count, 0, not is_defender)
        moves = [
            (1 << index, outside_count) for index in range(len(self.cells)) if not (own | others | ko) >> index & 1
        ]
        for move, count in moves + [(0, outside_count - 1)] * bool(outside_count):
            if result := self._play(own, others, move, count > 0):
                walled, attackers = result[:2] if is_defender else result[1::-1]
                is_wall_alive = walled & self._wall_bit
                yield (
                    State(walled & self._all_cells, attackers, count, result[2], not is_defender)
                    if is_wall_alive
                    else CAPTURED
                )

    def solve(self, defender_cells, attacker_cells):
        """Return whether the wall dies even if it moves first, and whether it gets two eyes even if it moves second."""
        start = State(self._to_mask(defender_cells), self._to_mask(attacker_cells), self.outside_liberty_count, 0, True)
        successors, predecessors, stack = {}, defaultdict(set), [start]
        while stack:
            if (state := stack.pop()) not in successors and state != CAPTURED:
                successors[state] = set(self._list_successors(state))
                stack += successors[state]
                for successor in successors[state]:
                    predecessors[successor].add(state)

        def find_attractor(goals, is_defender, has_choice=lambda state, successor: True):
            """Return the states from which one side can force play into `goals`."""
            queue, reached = list(goals), set(goals)
            escape_counts = {state: sum(has_choice(state, s) for s in successors[state]) for state in successors}
            for successor in queue:
                for state in predecessors[successor] - reached:
                    escape_counts[state] -= has_choice(state, successor)
                    if state.is_defender_to_move == is_defender or not escape_counts[state]:
                        reached.add(state)
                        queue.append(state)
            return reached

        def is_pass_or_attack(state, successor):
            return not state.is_defender_to_move or successor[:3] == state[:3]

        pass_alive_states = successors.keys() - find_attractor({CAPTURED}, False, is_pass_or_attack)
        is_dead = start in find_attractor({CAPTURED}, False)
        return is_dead, start._replace(is_defender_to_move=False) in find_attractor(pass_alive_states, True)

    def create_game(self, defender, defender_cells, attacker_cells, **options):
        """Raises ValueError if a stone has no liberty."""
        stones = dict.fromkeys(self.wall | defender_cells, defender)
        stones |= dict.fromkeys(self.ring | attacker_cells, get_opponent(defender))
        game = Game(BOARD_SIDE, **options)
        game.set_up({get_point(*cell): colour for cell, colour in stones.items()}, defender)
        return game


def place_shape(shape, location, rng):
    """Return a random orientation of `shape` at `location`, or None if none has a connected wall and ring."""
    orientations = list_orientations(shape)
    for cells in rng.sample(orientations, len(orientations)):
        width, height = (max(values) + 1 for values in zip(*cells, strict=True))
        left = 0 if location == "corner" else (BOARD_SIDE - width) // 2
        top = (BOARD_SIDE - height) // 2 if location == "centre" else 0
        space = EyeSpace([(x + left, y + top) for x, y in cells], rng.choice((0, 0, 1, 2)))
        if is_connected(space.wall) and is_connected(space.ring):
            return space
    return None
