"""Review's flags on kyu games, against a deeper search with a stronger network."""

import argparse
import json
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import peers
from miai.go.sgf import GameRecord
from miai.jit import Array
from miai.play.engine import Engine
from miai.play.precompile import ensure_kernels_compiled
from miai.review.analysis import DEFAULT_SECONDS, review_game
from miai.review.results import MISTAKE_POINTS, Review

BLUNDER_POINTS, CONFIRMED_LOSS_POINTS = 5, 2
KYU_RANKS = ("5k", "4k", "3k", "2k", "1k")
LABELS_DIRECTORY = Path(__file__).parent / "labels"  # model-labelled; ten games take b10c384 an hour on two cores


def load_kyu_games(count: int) -> list[GameRecord]:
    """One game of each rank in turn."""
    by_rank = [islice(peers.read_records("ranks19", rank), count) for rank in KYU_RANKS]
    return list(islice((record for records in zip(*by_rank, strict=False) for record in records), count))


def review_with_scaled_time(engine: Engine, record: GameRecord, seconds_per_250_moves: float) -> Review:
    return review_game(engine, record, seconds_per_250_moves * len(record.game().moves) / 250)


def compute_judge_losses(judge: Engine, record: GameRecord, visits: int) -> list[float]:
    """The decrease of the mover's lead by each move. The games of `ranks19` alternate colours."""
    games = [*(game.copy() for game, _, _ in record.turns()), record.game()]
    leads = np.array([analysis.lead for analysis in judge.analyse_games(games, visits=visits)])
    return (leads[:-1] + leads[1:]).round(2).tolist()


def load_judge_losses(records: list[GameRecord], judge_name: str, visits: int) -> list[list[float]]:
    """The losses by game and move. Those that LABELS_DIRECTORY lacks are computed and added to it."""
    path = LABELS_DIRECTORY / f"review-losses-{Path(judge_name).stem}-{visits}.json"
    losses = json.loads(path.read_text()) if path.exists() else []
    if remaining_records := records[len(losses) :]:
        judge = Engine(peers.find_katago_network(judge_name))
        LABELS_DIRECTORY.mkdir(exist_ok=True)
        for record in remaining_records:
            losses.append(compute_judge_losses(judge, record, visits))
            path.write_text(json.dumps(losses))
    return losses[: len(records)]


def format_agreement(losses: Array, reference_losses: Array) -> str:
    is_flagged, is_blunder = losses >= MISTAKE_POINTS, reference_losses >= BLUNDER_POINTS
    confirmed_count = (reference_losses[is_flagged] >= CONFIRMED_LOSS_POINTS).sum()
    return (
        f"flagged {is_flagged[is_blunder].sum()} of {is_blunder.sum()} moves that lose {BLUNDER_POINTS} points or "
        f"more; {confirmed_count} of {is_flagged.sum()} flags lose {CONFIRMED_LOSS_POINTS} or more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="default or b10c128")
    parser.add_argument("--games", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=DEFAULT_SECONDS, help="for 250 moves")
    parser.add_argument("--judge", default="b10c384", help=f"a network file, or one of {', '.join(peers.NETWORKS)}")
    parser.add_argument("--judge-visits", type=int, default=30)
    options = parser.parse_args()
    ensure_kernels_compiled()
    records = load_kyu_games(options.games)
    reference = load_judge_losses(records, options.judge, options.judge_visits)
    for name in options.networks:
        engine, start_time = Engine(None if name == "default" else peers.find_katago_network(name)), time.monotonic()
        losses: list[float] = []
        for count, record in enumerate(records, 1):
            review = review_with_scaled_time(engine, record, options.seconds)
            losses += [move.loss for move in review.moves]
            seconds_per_game = 250 * (time.monotonic() - start_time) / len(losses)
            agreement = format_agreement(np.array(losses), np.concatenate(reference[:count]))
            print(f"{name}, {count} games, {seconds_per_game:.0f} s for 250 moves: {agreement}", flush=True)


if __name__ == "__main__":
    main()
