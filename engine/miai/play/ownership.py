"""Estimate who will own each point, by the network, by rollouts, and by playing a region out with the network."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from miai.go.board import Board, is_eye
from miai.go.coordinates import BLACK, PASS, POINTS, WHITE, get_sign
from miai.go.game import Game
from miai.go.pass_alive import PassAliveState, find_pass_alive
from miai.go.position import Position, play_move
from miai.jit import Array
from miai.network.evaluator import Evaluator
from miai.rollout.policy import FastPolicies
from miai.rollout.simulation import accumulate_ownership
from miai.rollout.state import Playout, seed_playout
from miai.rollout.tactics import is_wasteful_self_atari

ROLLOUT_WEIGHT = 0.7  # in an estimate; the network has the rest
ROLLOUTS_PER_CHUNK = 15  # between two deadline checks
PLAYOUTS_PER_COLOUR = 3
PLAYOUT_LENGTH = 30  # plies
PLAYOUT_TEMPERATURE = 0.4
PLAYOUT_ROLLOUT_FRACTION = 0.1  # of `rollout_count`, for the last position of each playout
FIRST_COLOURS = (BLACK, WHITE)


def find_pass_alive_owners(position: Position) -> Array:
    """Return, by point, the colour that keeps it even if it always passes, else EMPTY."""
    state = PassAliveState.new()
    find_pass_alive(position.board, bool(position.suicide), state)
    return state.safe


def is_sensible(board: Board, colour: int, point: int) -> bool:
    """Whether a legal move neither fills an eye nor is a self-atari that achieves nothing."""
    return not is_eye(board, colour, point) and not is_wasteful_self_atari(board, colour, point)


class OwnershipEstimator:
    """Results are deterministic. They map the colour that moves first to Black's ownership, -1 to 1, by point."""

    def __init__(
        self, game: Game, evaluator: Evaluator, fast: FastPolicies, rollout_count: int, deadline: float
    ) -> None:
        self._game, self._evaluator, self._fast = game, evaluator, fast
        self._rollout_count, self._deadline = rollout_count, deadline
        self._points, self._rng, self._playout = (
            np.array(game.size.list_points()),
            np.random.default_rng(0),
            Playout.new(),
        )
        seed_playout(self._playout, self._rng)

    def estimate_ownership(self) -> dict[int, Array]:
        """Past the deadline this runs only one chunk of rollouts per colour."""
        ownership = self._estimate_positions(_create_positions(self._game, 1), self._rollout_count)
        pass_alive_owners = find_pass_alive_owners(self._game.position)
        for colour in (BLACK, WHITE):
            ownership[:, pass_alive_owners == colour] = get_sign(colour)
        return dict(zip(FIRST_COLOURS, ownership, strict=True))

    def play_out_region(self, region: Collection[int]) -> dict[int, Array] | None:
        """Let the policy play both sides in `region`. Returns a row per playout, or None if the deadline passes."""
        game = self._game.copy()  # under these rules the policy captures dead stones instead of leaving them
        game.rules = replace(game.rules, territory=False, friendly_pass=False)
        positions, is_in_region = _create_positions(game, PLAYOUTS_PER_COLOUR), np.isin(self._points, list(region))
        for ply in range(PLAYOUT_LENGTH):
            if time.monotonic() >= self._deadline:
                return None
            predictions = self._evaluator.predict(positions, ply % 8)
            if ply == 0:  # an even game makes both sides fight for the region
                black_lead = np.mean(_get_signs(positions) * predictions.values["lead"])
                positions["komi"] = np.floor(positions["komi"] + black_lead) + 0.5
            noise = np.exp(PLAYOUT_TEMPERATURE * self._rng.gumbel(size=(len(positions), len(self._points))))
            for position, weights in zip(positions, predictions.policy[:, :-1] * noise * is_in_region, strict=True):
                board, colour = position.board, int(position.side_to_move)
                ranked_points = self._points[np.argsort(-weights)[: np.count_nonzero(weights)]].tolist()
                play_move(position, next((point for point in ranked_points if is_sensible(board, colour, point)), PASS))
                position.passes = 0
        ownership = self._estimate_positions(positions, round(PLAYOUT_ROLLOUT_FRACTION * self._rollout_count))
        return dict(zip(FIRST_COLOURS, np.split(ownership, len(FIRST_COLOURS)), strict=True))

    def _estimate_positions(self, positions: Array, rollout_count: int) -> Array:
        by_index = _get_signs(positions)[:, None] * self._evaluator.predict(positions).ownership
        if rollout_count:
            weight = ROLLOUT_WEIGHT if "ownership" in self._evaluator.graph.outputs else 1
            rollout_ownership = np.array([self._run_rollouts(position, rollout_count) for position in positions])
            by_index = (1 - weight) * by_index + weight * rollout_ownership
        by_point = np.zeros((len(positions), POINTS))
        by_point[:, self._points] = by_index
        return by_point

    def _run_rollouts(self, position: Position, rollout_count: int) -> Array:
        sums, completed_count = np.zeros(len(self._points)), 0
        while completed_count < rollout_count and (not completed_count or time.monotonic() < self._deadline):
            chunk_size = min(rollout_count - completed_count, ROLLOUTS_PER_CHUNK)
            accumulate_ownership(self._playout, self._fast.tables, position, chunk_size, sums)
            completed_count += chunk_size
        return sums / completed_count


def _create_positions(game: Game, copy_count: int) -> Array:
    """Return `copy_count` copies of the position for each of FIRST_COLOURS, without passes, recent moves or ko."""
    positions = np.array([game.copy_position_for(colour) for colour in FIRST_COLOURS for _ in range(copy_count)])
    positions["passes"] = positions["recent_count"] = positions["board"]["ko"] = 0
    return positions


def _get_signs(positions: Array) -> Array:
    return np.where(positions["side_to_move"] == BLACK, 1, -1)
