"""Decide the status of each chain by reading its fight, with each side moving first.

1. The ownership estimate gives a provisional status.
2. A chain is *secure* if the estimate is certain of it and its group does not fail to make two eyes.
3. Each connected set of other points with a stone in it is a *fight*, which the exact solver reads if it can.
4. In a fight that is too large, it reads each enclosed group alone.
5. The network plays out the fights that remain doubtful.
"""

from dataclasses import dataclass, field

import numpy as np

from miai.go.coordinates import BLACK, EMPTY, WHITE, get_opponent, get_sign
from miai.go.game import Game
from miai.go.scoring import find_chains, find_components, find_territory, get_border
from miai.jit import Array
from miai.play.life_solver import BOTH_COLOURS, MAX_NAKADE_SIZE, Goal, Solution
from miai.play.local_solver import Chain, LocalSolver, Region
from miai.play.ownership import OwnershipEstimator, find_pass_alive_owners

# Thresholds for a chain's mean ownership, from its owner's view:
DEAD_OWNERSHIP = -0.2  # below this with its owner moving first, it is provisionally dead
SECURE_OWNERSHIP = 0.8  # above this with the opponent moving first, it may be secure
DOUBTFUL_OWNERSHIP = 0.55  # nearer to zero on average, it is doubtful
MAX_KILLABLE_EYE_SPACE = 8  # points
MIN_EYE_SPACE_STONES = 3  # a smaller chain encloses no eye space
MAX_PLAYOUT_POINTS = 100  # more empty points than this are an unfinished game, not a fight
MAX_PLAYOUT_FRACTION = 0.6  # the same limit for small boards, as a fraction of their area
MIN_VITAL_CHAIN_SIZE = 2  # a lone stone that either side can settle is an ordinary endgame move


@dataclass
class Reading:
    dead: set[int]  # stones that die even if their owner moves first
    solved_points: set[int] = field(default_factory=set)  # of the fights that the solver has read completely
    # By colour: moves that kill or save a chain whose status depends on who moves first. May include PASS.
    vital_moves: dict[int, set[int]] = field(default_factory=lambda: {BLACK: set(), WHITE: set()})


def estimate_dead_stones(game: Game, ownership: dict[int, Array]) -> set[int]:
    stones, dead = game.get_stones(), set()
    for chain in find_chains(stones):
        colour = stones[min(chain)]
        if get_sign(colour) * ownership[colour][list(chain)].mean() < DEAD_OWNERSHIP:
            dead |= chain
    return dead


def _get_mean_ownership(chain: Chain, ownership: Array) -> Array:
    """Convert Black's `ownership`, by point on the last axis, to the mean of `chain` for its owner."""
    return np.asarray(get_sign(chain.colour) * ownership[..., list(chain.stones)].mean(-1))


class Reader:
    def __init__(self, game: Game, estimator: OwnershipEstimator, ownership: dict[int, Array], deadline: float) -> None:
        self._game, self._estimator, self._ownership = game, estimator, ownership
        self._solver = LocalSolver(game, deadline)
        self._reading = Reading(estimate_dead_stones(game, ownership))
        self._main_chains = {chain: chain for chain in self._solver.chains}  # the largest chain of each chain's group
        self._eyeless_chains: set[Chain] = set()  # main chains that get no two eyes if the opponent moves first

    def read_position(self) -> Reading:
        stones, pass_alive_owners = self._solver.stones, find_pass_alive_owners(self._game.position)
        secure_stones = self._find_secure_stones(pass_alive_owners)
        cores = find_components((self._solver.empty_points | stones.keys()) - secure_stones)
        fights = sorted((core for core in cores if not core.isdisjoint(stones)), key=min)
        doubtful_chains: list[Chain] = []
        playout_points: set[int] = set()
        for fight in fights:
            if self._solver.has_expired():
                return self._reading
            region = self._solver.build_region(fight, fights)
            chains = [chain for chain in self._solver.list_chains(fight) if pass_alive_owners[chain.anchor] == EMPTY]
            unsolved_chains = [chain for chain in chains if not self._solve_status(region, chain, chains)]
            if not unsolved_chains:
                self._reading.solved_points |= fight
            doubts = list(filter(self._is_doubtful, self._solve_enclosures(unsolved_chains)))
            if any(len(chain.stones) > 1 for chain in doubts):
                doubtful_chains += doubts
                playout_points |= region.keys()
        max_empty_count = min(MAX_PLAYOUT_POINTS, MAX_PLAYOUT_FRACTION * self._game.size.area)
        if 0 < len(playout_points - stones.keys()) <= max_empty_count:
            self._play_out(playout_points, doubtful_chains)
        return self._reading

    def _is_dead(self, chain: Chain) -> bool:
        return chain.anchor in self._reading.dead

    def _set_dead(self, chain: Chain, is_dead: bool) -> None:
        self._reading.dead = self._reading.dead | chain.stones if is_dead else self._reading.dead - chain.stones

    def _estimate_life(self, chain: Chain) -> float:
        return float(_get_mean_ownership(chain, self._ownership[BLACK] + self._ownership[WHITE])) / 2

    def _is_doubtful(self, chain: Chain) -> bool:
        return abs(self._estimate_life(chain)) < DOUBTFUL_OWNERSHIP

    def _find_secure_stones(self, pass_alive_owners: Array) -> set[int]:
        solver, secure_stones = self._solver, set()
        alive = {point: colour for point, colour in solver.stones.items() if point not in self._reading.dead}
        territory, neutral_regions = find_territory(self._game, alive)
        for group in find_chains(alive | territory):
            chains = solver.list_chains(group & alive.keys())
            self._main_chains |= dict.fromkeys(chains, chains[0])
            opponent, border = get_opponent(chains[0].colour), get_border(group)
            has_two_eyes: bool | None = True
            if pass_alive_owners[chains[0].anchor] == EMPTY:
                core = group.union(*(region for region in neutral_regions if not region.isdisjoint(border)))
                has_two_eyes = solver.solve(solver.build_region(core), chains[0], Goal.TWO_EYES, opponent).is_proved
                if has_two_eyes is False:
                    self._eyeless_chains.add(chains[0])
            if has_two_eyes or (has_two_eyes is None and len(group - alive.keys()) > MAX_KILLABLE_EYE_SPACE):
                for chain in chains:
                    if _get_mean_ownership(chain, self._ownership[opponent]) > SECURE_OWNERSHIP:
                        secure_stones |= chain.stones
        return secure_stones

    def _solve_status(self, region: Region, chain: Chain, fight_chains: list[Chain]) -> bool:
        """Update the status of `chain` and its vital moves. Returns False if the solver could not decide."""
        owner, opponent, was_dead = chain.colour, get_opponent(chain.colour), self._is_dead(chain)
        nearby_chains = self._solver.list_chains(chain.border | get_border(chain.liberties))
        attackers = [other for other in nearby_chains if other.colour == opponent]
        capturable_sizes = [len(other.stones) for other in attackers if other.anchor in region]
        if was_dead and not capturable_sizes and len(chain.stones) < MIN_EYE_SPACE_STONES:
            return True  # it can neither capture anything nor enclose an eye space

        shared_points = {point for point in region if region[point] == BOTH_COLOURS}
        is_enclosed = owner not in map(self._solver.stones.get, get_border(shared_points))
        largest_chain = next(other for other in fight_chains if other.colour == owner)
        # A ko is read without threats only where an enclosed group alone is at stake, as with bent four in the corner.
        # Elsewhere, the provisional status changes only if the side that it favours can win every ko and still fail.
        is_eye_space = (
            is_enclosed
            and max(capturable_sizes, default=0) <= MAX_NAKADE_SIZE
            and (chain is largest_chain or self._is_dead(largest_chain) != was_dead)
        )
        ko_winner = EMPTY if is_eye_space else opponent if was_dead else owner

        defence = self._solve_death(region, chain, attackers, owner, ko_winner)
        if defence.is_proved is None:
            return False
        attack = defence if defence.is_proved else self._solve_death(region, chain, attackers, opponent, ko_winner)
        self._set_dead(chain, defence.is_proved)
        if attack.is_proved and not defence.is_proved and len(chain.stones) >= MIN_VITAL_CHAIN_SIZE:
            self._reading.vital_moves[owner].add(defence.move)
            self._reading.vital_moves[opponent].add(attack.move)
        return attack.is_proved is not None

    def _solve_death(
        self, region: Region, chain: Chain, attackers: list[Chain], first_colour: int, ko_winner: int
    ) -> Solution:
        """Solve whether `chain` can be captured by a group that lives. A group that captures a nakade still dies."""
        capture = self._solver.solve(region, chain, Goal.CAPTURE, first_colour, ko_winner)
        if not capture.is_proved or len(chain.stones) > MAX_NAKADE_SIZE or not attackers:
            return capture
        is_known = True
        for attacker in dict.fromkeys(self._main_chains[attacker] for attacker in attackers):
            life = self._solver.solve(region, attacker, Goal.TWO_EYES, first_colour)
            if life.is_proved:
                return capture
            is_known &= life.is_proved is not None
        return Solution(False if is_known else None)

    def _solve_enclosures(self, chains: list[Chain]) -> list[Chain]:
        """Solve `chains` of a fight that is too large, assuming that the groups around each one live.

        Returns the chains that remain unsolved.
        """
        solver, solved_chains = self._solver, set[Chain]()
        for chain in chains:
            if (
                chain in solved_chains
                or self._main_chains[chain] is not chain
                or len(chain.stones) < MIN_EYE_SPACE_STONES
            ):
                continue
            walls = [
                other for other in solver.chains if self._main_chains[other] is not chain and not self._is_dead(other)
            ]
            points = (solver.empty_points | solver.stones.keys()).difference(*(wall.stones for wall in walls))
            cores = [core for core in find_components(points) if not core.isdisjoint(solver.stones)]
            core = next(core for core in cores if chain.anchor in core)
            inner_chains = [other for other in solver.list_chains(core | get_border(core)) if other.liberties <= core]
            if any(
                self._main_chains[wall] in self._eyeless_chains
                or (wall.colour == chain.colour and self._is_doubtful(wall))
                for wall in solver.list_chains(get_border(core))
                if wall not in inner_chains
            ):
                continue
            region = solver.build_region(core, cores)
            for other in inner_chains:
                if other in chains and other not in solved_chains and self._solve_status(region, other, inner_chains):
                    solved_chains.add(other)
        return [chain for chain in chains if chain not in solved_chains]

    def _play_out(self, points: set[int], chains: list[Chain]) -> None:
        if (ownership := self._estimator.play_out_region(points)) is None:
            return
        for chain in chains:
            defences = _get_mean_ownership(chain, ownership[chain.colour])
            attacks = _get_mean_ownership(chain, ownership[get_opponent(chain.colour)])
            mean_ownership = np.mean([*defences, *attacks, self._estimate_life(chain)])
            self._set_dead(chain, bool(mean_ownership < 0 and defences.min() < 0))
