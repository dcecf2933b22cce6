"""Compare networks with a judge network, one pass each, on 19x19 positions that none of them has trained on."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import peers
from miai.go.coordinates import BoardSize
from miai.go.sgf import GameRecord
from miai.hardware import choose_device, count_usable_cores
from miai.jit import Array
from miai.network import storage
from miai.network.evaluator import Evaluator, Predictions
from miai.training.data.dataset import GameDataset

SIZE, LATE_MOVE, MOVE_INTERVAL = BoardSize(19, 19), 150, 5


def load_positions(directory: Path, count: int) -> Array:
    """Held-out positions of a training run's dataset, or the late positions of the SGF files in `directory`."""
    if (directory / "games.bin").exists():
        dataset = GameDataset(directory)
        return dataset.get_positions(*dataset.sample_turns(np.random.default_rng(0), count, SIZE, held_out=True))[0]
    games = [GameRecord.read(path).game() for path in sorted(directory.rglob("*.sgf"))]
    return np.array(
        [game.after(turn).position for game in games for turn in range(LATE_MOVE + 1, len(game.moves), MOVE_INTERVAL)]
    )


def predict(network: str, positions: Array, device: str) -> Predictions:
    evaluator, core_count = (
        Evaluator(storage.load(peers.find_katago_network(network)).graph, device),
        count_usable_cores(),
    )
    with ThreadPoolExecutor(core_count) as executor:
        parts = executor.map(evaluator.predict, np.array_split(positions, core_count))
        return Predictions(*map(np.concatenate, zip(*parts, strict=True)))


def format_errors(actual: Predictions, expected: Predictions) -> str:
    divergence = (expected.policy * np.log((expected.policy + 1e-12) / (actual.policy + 1e-12))).sum(1).mean()
    win_errors, lead_errors = (abs(actual.values[name] - expected.values[name]) for name in ("win", "lead"))
    return (
        f"same top move {np.mean(actual.policy.argmax(1) == expected.policy.argmax(1)):.1%}, KL {divergence:.3f}, "
        f"win rate error {win_errors.mean():.3f}, "
        f"lead error {lead_errors.mean():.2f} (standard deviation {lead_errors.std():.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a training run after its stage `examples`, or a match")
    parser.add_argument("judge", help=f"a network file, or one of {', '.join(peers.NETWORKS)}")
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--positions", type=int, default=2400, help="from a training run")
    options = parser.parse_args()
    positions, device = load_positions(options.directory, options.positions), choose_device()
    expected = predict(options.judge, positions, device)
    for network in options.networks:
        errors = format_errors(predict(network, positions, device), expected)
        print(f"{network}, {len(positions)} positions: {errors}", flush=True)


if __name__ == "__main__":
    main()
