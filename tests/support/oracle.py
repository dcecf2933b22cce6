"""The rules of Go by sets and flood fill, sharing no logic with the kernels. Stones are colours by point."""

from miai.go.coordinates import ADJACENT, BLACK, WHITE
from miai.go.rules import Ko

OPPONENTS = {BLACK: WHITE, WHITE: BLACK}


class Oracle:
    def __init__(self, size, rules):
        self.points, self.rules = set(size.list_points()), rules
        self.history = [({}, BLACK)]

    def get_neighbours(self, points):
        return {point + step for point in points for step in ADJACENT} & self.points - set(points)

    def flood_fill(self, point, members):
        found = {point}
        while frontier := self.get_neighbours(found) & members:
            found |= frontier
        return frozenset(found)

    def find_chain(self, stones, point):
        return self.flood_fill(point, {member for member in stones if stones[member] == stones[point]})

    def find_liberties(self, stones, point):
        return self.get_neighbours(self.find_chain(stones, point)) - stones.keys()

    def apply_move(self, stones, colour, point):
        stones = stones | {point: colour}
        for captured_colour in (OPPONENTS[colour], colour):
            adjacent = [
                member for member in self.get_neighbours([point]) | {point} if stones.get(member) == captured_colour
            ]
            dead = {
                stone
                for member in adjacent
                if not self.find_liberties(stones, member)
                for stone in self.find_chain(stones, member)
            }
            stones = {member: stones[member] for member in stones.keys() - dead}
        return stones

    def is_legal(self, point):
        stones, colour = self.history[-1]
        if point in stones:
            return False
        next_stones = self.apply_move(stones, colour, point)
        if point not in next_stones and (next_stones == stones or not self.rules.suicide):
            return False
        if self.rules.ko == Ko.SIMPLE:
            return len(self.history) < 2 or next_stones != self.history[-2][0] or point not in next_stones
        return not any(
            next_stones == earlier_stones and (self.rules.ko == Ko.POSITIONAL or side_to_move != colour)
            for earlier_stones, side_to_move in self.history
        )

    def play(self, point):
        stones, colour = self.history[-1]
        self.history.append((self.apply_move(stones, colour, point) if point else stones, OPPONENTS[colour]))

    def find_pass_alive(self, stones, colour):
        own = {point for point in stones if stones[point] == colour}
        chains = {self.flood_fill(point, own) for point in own}
        regions = {self.flood_fill(point, self.points - own) for point in self.points - own}
        while True:
            alive = {
                chain
                for chain in chains
                if sum(region - stones.keys() <= self.get_neighbours(chain) for region in regions) >= 2
            }
            if alive == chains:
                return set().union(*chains)
            chains = alive
            regions = {region for region in regions if self.get_neighbours(region) <= set().union(*chains)}
