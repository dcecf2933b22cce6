"""Gumbel search (Danihelka et al., 2022): a better policy than the network's from very few visits.

Sample a few moves from the policy, search each, and discard the worse half until one is left.
"""

from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BLACK
from miai.jit import Array, take_records
from miai.network.evaluator import Evaluator, Predictions
from miai.search.records import estimate_memory
from miai.search.scheduler import SearchScheduler
from miai.search.settings import Settings
from miai.training.games.policy_games import play_indices

MAX_CANDIDATES = 8
MIN_VISITS_PER_CANDIDATE = 4  # on average
LOGITS_PER_UTILITY = 8.0  # the weight of the search's result against the policy


class Decisions(NamedTuple):
    """From the mover's view, by position."""

    indices: Array  # of the selected moves
    policy: Array
    outcomes: Array  # after the selected moves


class GumbelSearch:
    """Searches up to `game_count` positions at once with up to `max_visits` each, without rollouts."""

    def __init__(self, settings: Settings, game_count: int, max_visits: int, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings.with_changes({"root_noise": 0}), rng
        self._memory = estimate_memory(game_count * (max_visits + MAX_CANDIDATES), game_count * MAX_CANDIDATES)
        self._scheduler: SearchScheduler | None = None

    def decide(
        self, player: Evaluator, positions: Array, prediction: Predictions, visits: int, noisy: bool
    ) -> Decisions:
        """Select a move in each of `positions`. Unless `noisy`, the candidates are the policy's best moves."""
        scheduler = self._scheduler = self._scheduler or SearchScheduler(player, memory=self._memory, rng=self._rng)
        scheduler.evaluator = player
        scheduler.clear()
        candidate_count = int(np.clip(visits // MIN_VISITS_PER_CANDIDATE, 2, MAX_CANDIDATES))
        rows, round_count = np.arange(len(positions))[:, None], (candidate_count - 1).bit_length()
        logits = np.where(prediction.legal, np.log(prediction.policy + 1e-30), -np.inf)
        perturbed_logits = logits + noisy * self._rng.gumbel(size=logits.shape)
        moves = np.argsort(-perturbed_logits)[:, :candidate_count]
        moves = np.where(prediction.legal[rows, moves], moves, moves[:, :1])
        signs = np.where(positions["side_to_move"] == BLACK, 1, -1)
        expected_scores = signs * prediction.values["score"]

        utilities, outcomes, visit_limit = np.full(logits.shape, np.nan), np.zeros(logits.shape), 0
        for _ in range(round_count):
            visit_limit += max(visits // (round_count * moves.shape[1]), 1)
            children, scores = _create_children(positions, moves), expected_scores.repeat(moves.shape[1])
            results = scheduler.search_positions(children, self._settings, visit_limit, scores)
            outcomes[rows, moves], utilities[rows, moves] = signs[:, None] * np.reshape(results, (2, *moves.shape))
            ranking = np.argsort(-(perturbed_logits + LOGITS_PER_UTILITY * utilities)[rows, moves])
            moves = moves[rows, ranking[:, : (moves.shape[1] + 1) // 2]]
        return Decisions(moves[:, 0], _compute_improved_policy(logits, utilities), outcomes[rows, moves][:, 0])


def _create_children(positions: Array, moves: Array) -> Array:
    """Return the position after each of `moves`, which is indexed by position and candidate, as a flat array."""
    children = take_records(positions, np.arange(len(positions)).repeat(moves.shape[1]))
    play_indices(children, np.arange(moves.size), moves.ravel())
    return children


def _compute_improved_policy(logits: Array, utilities: Array) -> Array:
    """A searched move gains its advantage over the mean utility. Other moves, with utility NaN, keep their logits."""
    priors = np.exp(logits) * np.isfinite(utilities)
    mean_utility = np.nansum(priors * utilities, 1, keepdims=True) / priors.sum(1, keepdims=True)
    weights = np.exp(logits + LOGITS_PER_UTILITY * np.nan_to_num(utilities - mean_utility))
    return weights / weights.sum(1, keepdims=True)
