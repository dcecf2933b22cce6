"""Compare miai's `kata-raw-nn` with KataGo's, or int16 with float32, on positions from real games."""

import argparse
from itertools import islice

import numpy as np

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.go.game import Game
from miai.go.katago_rules import parse_rule_text
from miai.jit import Array
from miai.network.backends.cpu.backend import DEFAULT_PRECISION, PRECISIONS

RULES = (
    "chinese",
    "japanese",
    "tromp-taylor",
    "aga",
    "new-zealand",
    "chinese-ogs",
    "aga-button",
    "stone-scoring",
    "ancient-territory",
    '{"tax":"SEKI"}',
    '{"scoring":"TERRITORY","tax":"NONE"}',
)
COMPARED_FIELDS = ("policy", "whiteWin", "noResult", "whiteOwnership", "whiteLead")
ILLEGAL_MOVE_VALUE = 9  # replaces NaN, so that a disagreement about legality is a large error
RawOutputs = dict[str, Array]


def query_raw_outputs(engine: GtpClient, game: Game, symmetry: int = 0) -> RawOutputs:
    send_game(engine, game)
    fields: dict[str, list[float]] = {}
    for word in engine.send_command(f"kata-raw-nn {symmetry}").split():
        if word[0].islower():
            values = fields[word] = []
        else:
            values.append(float(word))
    fields["policy"] += fields.pop("policyPass")
    return {name: np.array(values) for name, values in fields.items()}


def compute_errors(actual: RawOutputs, expected: RawOutputs) -> dict[str, float]:
    """The maximum absolute difference in each field."""
    pairs = {name: np.nan_to_num([actual[name], expected[name]], nan=ILLEGAL_MOVE_VALUE) for name in COMPARED_FIELDS}
    return {name: float(abs(first - second).max()) for name, (first, second) in pairs.items()}


def sample_positions(count: int, seed: int = 0) -> list[tuple[Game, int]]:
    """Games truncated at random, on three board sizes and under each of RULES, each with a symmetry."""
    rng, positions = np.random.default_rng(seed), []
    for archive, fraction in (("ranks19", 0.6), ("nine", 0.25), ("thirteen", 0.15)):
        for record in islice(peers.read_records(archive), round(fraction * count)):
            game = record.game()
            game = game.after(int(rng.integers(len(game.moves))))
            game.rules = parse_rule_text(str(rng.choice(RULES)))
            positions.append((game, int(rng.integers(8))))
    return positions


def create_miai_command(network: str | None, precision: str, *options: str) -> list[str]:
    return peers.get_miai_command(
        network, "--device", "cpu", "--precision", precision, "--threads", "1", "--seed", "0", *options
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", help=f"default, {', '.join(peers.NETWORKS)}, or a file")
    parser.add_argument("positions", type=int)
    parser.add_argument("--precision", choices=PRECISIONS, default=DEFAULT_PRECISION)
    parser.add_argument("--reference", choices=["katago", "float32"], default="katago")
    options = parser.parse_args()
    network = None if options.network == "default" else options.network
    is_katago = options.reference == "katago"
    reference_command = (
        peers.get_katago_command(options.network) if is_katago else create_miai_command(network, "float32")
    )
    with GtpClient(create_miai_command(network, options.precision)) as miai, GtpClient(reference_command) as reference:
        pairs = [
            (query_raw_outputs(miai, *position), query_raw_outputs(reference, *position))
            for position in sample_positions(options.positions)
        ]
    match_count = sum(np.nanargmax(actual["policy"]) == np.nanargmax(expected["policy"]) for actual, expected in pairs)
    print(f"{options.network}: the same top move in {match_count} of {len(pairs)}")
    errors = [compute_errors(*pair) for pair in pairs]
    for name in COMPARED_FIELDS:
        values = [position_errors[name] for position_errors in errors]
        print(f"{name:15} mean error {np.mean(values):.1e}, maximum {max(values):.1e}")


if __name__ == "__main__":
    main()
