"""Find the winning move of a large capturing race. Networks miscount the liberties of large chains."""

from itertools import product

from miai.go.coordinates import PASS, get_opponent
from miai.go.game import Game
from miai.go.scoring import find_components, get_border
from miai.jit import Array
from miai.play.life_solver import MAX_NAKADE_SIZE, Goal
from miai.play.local_solver import LocalSolver

MAX_RACE_LIBERTIES = 8
MIN_WALL_OWNERSHIP = 0.5  # of each stone around the race, for its owner


def find_race_move(game: Game, ownership: Array, deadline: float) -> int | None:
    """Return a move that wins a race between two large chains, if whoever moves first wins it without a ko.

    `ownership` is the network's, by index, for the side to move.
    """
    colour, opponent, solver = game.side_to_move, get_opponent(game.side_to_move), LocalSolver(game, deadline)
    chains = [
        chain
        for chain in solver.chains
        if len(chain.stones) > MAX_NAKADE_SIZE and len(chain.liberties) <= MAX_RACE_LIBERTIES
    ]
    for chain, rival in product(chains, chains):
        if (chain.colour, rival.colour) != (colour, opponent) or chain.border.isdisjoint(rival.stones):
            continue
        cores = find_components(solver.empty_points | chain.stones | rival.stones)
        region = solver.build_region(next(core for core in cores if chain.anchor in core))
        owners = dict(zip(game.size.list_points(), ownership.flat, strict=True))
        wall = get_border(region) & solver.stones.keys()
        if any(owners[point] * (1 if solver.stones[point] == colour else -1) < MIN_WALL_OWNERSHIP for point in wall):
            continue
        attack = solver.solve(region, rival, Goal.CAPTURE, colour, opponent)
        is_legal = attack.is_proved and attack.move != PASS and attack.move in game.list_legal_points()
        if is_legal and solver.solve(region, chain, Goal.CAPTURE, opponent, colour).is_proved:
            return attack.move
    return None
