"""Each policy's top-1 accuracy on held-out human games."""

import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import peers
from miai.go.coordinates import BoardSize, get_index
from miai.jit import Array
from miai.network import storage
from miai.network.evaluator import Evaluator
from miai.network.graph import Graph
from miai.training.data.dataset import GameDataset
from miai.training.data.game_database import open_database
from miai.training.data.record_import import parse_games
from miai.training.stages.fast_policy import measure_accuracy

SIZE = BoardSize(19, 19)
GAME_STRIDE = 6  # one game in this many is used
FAST_MOVE_COUNT, NETWORK_MOVE_COUNT = 30_000, 3000


def build_dataset(directory: Path, prefix: str) -> GameDataset:
    """A sample of the games in `human19` whose names start with `prefix`."""
    directory.mkdir(parents=True, exist_ok=True)
    with open_database(directory / "games.sqlite") as database:
        for name, data in islice(peers.read_record_files("human19", prefix), 0, None, GAME_STRIDE):
            database.add_file(name.encode(), parse_games(data)[0], 0)
        database.write_dataset(directory)
    return GameDataset(directory)


def sample_held_out_positions(dataset: GameDataset, size: BoardSize, count: int) -> tuple[Array, list[int], Array]:
    """The positions, the policy index of each played move, and the games' headers."""
    games, turns = dataset.sample_turns(np.random.default_rng(0), count, size, held_out=True)
    positions, played = dataset.get_positions(games, turns)
    return positions, [get_index(point, *size, 0) for point in played], dataset.headers[games]


def measure_network_accuracy(graph: Graph, dataset: GameDataset, size: BoardSize) -> float:
    positions, played, _ = sample_held_out_positions(dataset, size, NETWORK_MOVE_COUNT)
    return float(np.mean(Evaluator(graph).predict(positions).policy.argmax(1) == played))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        print(
            measure_accuracy(
                storage.load_default_fast_policies(), build_dataset(Path(directory, "all"), ""), SIZE, FAST_MOVE_COUNT
            )
        )
        dataset = build_dataset(Path(directory, "pro"), "pro")
        for path in (storage.DEFAULT, peers.find_katago_network("b6c96")):
            accuracy = measure_network_accuracy(storage.load(path).graph, dataset, SIZE)
            print(f"{path.name}: {accuracy:.1%} of professional moves")


if __name__ == "__main__":
    main()
