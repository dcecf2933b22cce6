"""Points lost per move by each level, and by people of its rank in the same positions. KataGo b10c128 judges."""

import argparse
from collections.abc import Callable
from functools import cache

import numpy as np

from benchmarks import peers
from miai.go.board import count_stones_in_atari
from miai.go.coordinates import PASS, Move
from miai.go.game import Game
from miai.go.rank import format_rank
from miai.jit import Array
from miai.play.engine import Engine
from miai.play.levels import MIN_TRAINED_RANK, Level, parse_level
from miai.play.player import Player
from miai.play.precompile import ensure_kernels_compiled

MAX_LOSS = 20  # points: clipped, so that a few outliers do not dominate the mean


class PositionSet:
    """Positions sampled uniformly from the games of one rank."""

    def __init__(self, rank: str, count: int) -> None:
        records, rng = list(peers.read_records("ranks19", rank)), np.random.default_rng(0)
        turns = [(record, turn, move) for record in records for turn, move in enumerate(record.game().moves)]
        samples = [turns[index] for index in rng.choice(len(turns), count, replace=False)]
        self.games = [record.game(turn) for record, turn, _ in samples]
        self.human_moves = [move.point for _, _, move in samples]
        self._referee = Engine(peers.find_katago_network("b10c128"), threads=1)
        self._get_lead: Callable[[int, int | None], float] = cache(self._evaluate_lead)

    def _evaluate_lead(self, index: int, point: int | None) -> float:
        game = self.games[index].copy()
        if point is not None:
            game.add(Move(game.side_to_move, point))
        return float(self._referee.evaluate_position(game).values["lead"][0])

    def compute_losses(self, points: list[int]) -> Array:
        losses = [self._get_lead(index, None) + self._get_lead(index, point) for index, point in enumerate(points)]
        return np.clip(losses, -MAX_LOSS, MAX_LOSS)

    def format_report(self, level: Level) -> str:
        player = Player(Engine(threads=1, seed=0), resign_below=0, level=level)
        level_moves = [player.choose_move(game) for game in self.games]
        level_losses, human_losses = self.compute_losses(level_moves), self.compute_losses(self.human_moves)
        interval = 1.96 * (level_losses - human_losses).std() / len(level_losses) ** 0.5
        is_same_move = np.equal(level_moves, self.human_moves)
        escapes = is_same_move[list(map(is_atari_escape, self.games, self.human_moves))]
        return (
            f"{level_losses.mean():.2f} points against the people's {human_losses.mean():.2f} "
            f"(95% margin of the difference: {interval:.2f}); "
            f"their move in {is_same_move.mean():.0%}, "
            f"and in {escapes.sum()} of their {len(escapes)} escapes from atari"
        )


def is_atari_escape(game: Game, point: int) -> bool:
    """Whether the move extends or connects two or more stones that are in atari."""
    return point != PASS and count_stones_in_atari(game.position.board, game.side_to_move, point) >= 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="+", type=parse_level)
    parser.add_argument("--positions", type=int, default=2000)
    options, get_position_set = parser.parse_args(), cache(PositionSet)
    ensure_kernels_compiled()
    for level in options.levels:
        rank = format_rank(max(level.rank, MIN_TRAINED_RANK))
        print(f"{level} in {rank} games: {get_position_set(rank, options.positions).format_report(level)}", flush=True)


if __name__ == "__main__":
    main()
