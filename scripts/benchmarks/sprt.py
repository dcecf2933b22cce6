"""The error rates of the match SPRT, on simulated engines of known Elo with unbalanced openings."""

import argparse
from functools import cache

import numpy as np

from miai.arena.ratings import ELO_PER_LOGIT, Sprt, compute_expected_score
from miai.jit import Array

OPENING_ADVANTAGES = (0, 100, 200, 400)  # Black's, in Elo


@cache
def compute_win_probabilities(true_elo: float) -> Array:
    """The first engine's probabilities by [opening, colour], whose mean is the expected score of `true_elo`."""
    leads = np.arange(-1000, 1000, 0.1)[:, None, None] + np.outer(OPENING_ADVANTAGES, (1, -1))
    candidates = 1 / (1 + np.exp(-leads / ELO_PER_LOGIT))
    return candidates[np.abs(candidates.mean((1, 2)) - compute_expected_score(true_elo)).argmin()]


def sample_pair_wins(rng: np.random.Generator, true_elo: float) -> int:
    probabilities = compute_win_probabilities(true_elo)[rng.integers(len(OPENING_ADVANTAGES))]
    return int((rng.random(2) < probabilities).sum())


def measure_error_rate(low_elo: float, high_elo: float, true_elo: float, run_count: int) -> tuple[float, float]:
    """Return the fraction of tests that reject `true_elo`, and their mean number of games."""
    rng, tests = np.random.default_rng(0), [Sprt(low_elo, high_elo, 2) for _ in range(run_count)]
    for sprt in tests:
        while sprt.accepted_elo is None:
            sprt.add_sample(sample_pair_wins(rng, true_elo))
    error_count = sum(sprt.accepted_elo != true_elo for sprt in tests)
    return error_count / run_count, 2 * sum(len(sprt.trace) for sprt in tests) / run_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("leads", nargs=2, type=float, metavar="ELO")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    for true_elo in options.leads:
        error_rate, game_count = measure_error_rate(options.leads[0], options.leads[1], true_elo, options.runs)
        print(f"true lead {true_elo:g}: {error_rate:.1%} of {options.runs} tests erred, after {game_count:.0f} games")


if __name__ == "__main__":
    main()
