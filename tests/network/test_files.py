import gzip
import json
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

from benchmarks import peers
from benchmarks.raw_outputs import compute_errors, create_miai_command, query_raw_outputs, sample_positions
from miai.arena.gtp_client import GtpClient
from miai.errors import InputError
from miai.go.game import Game
from miai.go.rules import Rules, Tax, parse_rules
from miai.network import architectures, katago_file, storage
from miai.network.evaluator import Evaluator
from support.boards import create_random_game, iterate_random_moves
from support.katago_writer import create_katago_file
from support.needs import needs

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.safetensors"  # written by commit 184360c
KATAGO_FILE, TRANSFORMER_FILE = create_katago_file(15, binary=True), create_katago_file(17, binary=True)


def play_moves(game, vertices):
    for colour, vertex in zip("bw" * len(vertices), vertices, strict=False):
        game.play(colour, vertex)
    return np.array([game.position])


def assert_engines_agree(miai, katago, positions):
    for game, symmetry in positions:
        errors = compute_errors(query_raw_outputs(miai, game, symmetry), query_raw_outputs(katago, game, symmetry))
        assert errors.pop("whiteLead") < 5e-3 and max(errors.values()) < 1e-3, (errors, game.rules, str(game))


@needs("KataGo", "the game records")
def test_outputs_agree_with_katago(compiled, sample):
    positions = sample_positions(sample(40, 500))
    for seed, name in enumerate(("chinese", "japanese", "tromp-taylor", "aga")):  # many kos and ladders
        games = iterate_random_moves(Game(5, rules=parse_rules(name)), seed, 60, passes=0)
        positions += [(game.copy(), seed) for game in games][20::2]
    for seed, rules in enumerate(("aga-button", "stone-scoring", Rules(tax=Tax.SEKI), Rules(has_button=True))):
        game = Game(4, komi=7, rules=rules)
        play_moves(game, ["B2", "C3"])  # KataGo infers a handicap from White's passes before its first stone
        games = iterate_random_moves(game, seed, sample(25, 200), passes=0.1)
        positions += [(game.copy(), seed) for game in takewhile(lambda game: not game.is_over, games)]
    after_pass = create_random_game(9, 0, 30, rules=parse_rules("chinese"))
    after_pass.play("b", "pass")
    with GtpClient(create_miai_command("b6c96", "float32")) as miai, GtpClient(peers.get_katago_command()) as katago:
        assert_engines_agree(miai, katago, [*positions, (after_pass, 0)])


@needs("KataGo")
def test_doubling_advantage_over_gtp_agrees_with_katago(compiled):
    positions = [(create_random_game(7, 0, move_count), 0) for move_count in (6, 7)]
    command = create_miai_command("b6c96", "float32", "-override-config", "playoutDoublingAdvantage=1.5")
    with GtpClient(command) as miai, GtpClient(peers.get_katago_command(playoutDoublingAdvantage=1.5)) as katago:
        assert_engines_agree(miai, katago, positions)
        for engine in (miai, katago):
            engine.send_command("kata-set-param playoutDoublingAdvantage -2")
            engine.send_command("kata-set-param playoutDoublingAdvantagePla WHITE")
        assert_engines_agree(miai, katago, positions)


@needs("KataGo")
@pytest.mark.parametrize("version", range(8, 17))
def test_every_model_version_agrees_with_katago(version, tmp_path):
    path, game = tmp_path / f"random.{'txt' if version % 2 else 'bin'}.gz", create_random_game(7, version, 20)
    path.write_bytes(gzip.compress(create_katago_file(version, binary=version % 2 == 0)))
    with GtpClient([str(path) if word.endswith(".gz") else word for word in peers.get_katago_command()]) as katago:
        expected = query_raw_outputs(katago, game, 3)
    actual = Evaluator(storage.load(path).graph, precision="float32").predict(np.array([game.position]), 3)
    # Black is to move.
    assert actual.policy[0] == pytest.approx(np.nan_to_num(expected["policy"]), abs=1e-3)
    assert -actual.ownership[0] == pytest.approx(expected["whiteOwnership"], abs=1e-3)
    assert actual.values["loss"] == pytest.approx(expected["whiteWin"], abs=1e-3)
    assert -actual.values["lead"] == pytest.approx(expected["whiteLead"], abs=5e-3)


@needs("KaTrain")
def test_b10c384_gives_the_outputs_recorded_from_katago():
    """The figures are from `kata-raw-nn 0` in KataGo 1.17.2."""
    graph = storage.load(next((peers.PEERS / "katrain").rglob("b10c384*.bin.gz"))).graph
    game = Game(9, komi=7, rules=parse_rules("tromp-taylor"))
    positions, d3, e5 = play_moves(game, ["E5", "C4"]), 6 * 9 + 3, 4 * 9 + 4
    for precision, tolerance in (("float32", 2e-5), ("int16", 2e-3)):
        result = Evaluator(graph, threads=2, precision=precision).predict(positions)
        actual = (result.values["loss"][0], result.policy[0, d3], -result.ownership[0, e5])
        assert actual == pytest.approx((0.619894, 0.452106, -0.93084), abs=tolerance)


@needs("KataGo", "the game records")
def test_int16_agrees_with_float32_on_real_positions(sample):
    graph = storage.load(peers.find_katago_network("b6c96")).graph
    evaluators = [Evaluator(graph, precision=precision) for precision in ("int16", "float32")]
    same_moves, win_errors = [], []
    for game, symmetry in sample_positions(sample(40, 500)):
        actual, expected = (evaluator.predict(np.array([game.position]), symmetry) for evaluator in evaluators)
        same_moves.append(actual.policy.argmax() == expected.policy.argmax())
        win_errors.append(abs(actual.values["win"] - expected.values["win"]))
    assert np.mean(same_moves) >= 0.97 and 0 < np.mean(win_errors) < 0.005


def test_a_format_1_file_gives_its_stored_outputs():
    network, expected = storage.load(FORMAT_1), json.loads(FORMAT_1.with_suffix(".json").read_text())
    actual = Evaluator(network.graph, precision="float32").predict(play_moves(Game(5), expected["moves"]))
    assert actual.policy[0] == pytest.approx(expected["policy"], abs=1e-4)
    assert actual.ownership[0] == pytest.approx(expected["ownership"], abs=1e-4)
    assert actual.values[0].tolist() == pytest.approx(expected["values"], abs=1e-3)
    assert network.search == {"exploration": 1.25}
    assert network.fast.keys.tolist() == [3, 17]
    assert network.fast.rollout_weights[:3].tolist() == [0.5, -1, 2]
    assert network.fast.tree_weights[:3].tolist() == [1, 0.25, -2]


def test_saving_a_format_1_network_reproduces_its_file(tmp_path):
    storage.save(storage.load(FORMAT_1), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize(("data", "file_format"), [(KATAGO_FILE, 1), (TRANSFORMER_FILE, 2)], ids=["1", "2"])
@pytest.mark.parametrize("float16", [False, True])
def test_a_graph_survives_saving_in_the_oldest_possible_format(data, file_format, float16, tmp_path):
    graph, path = katago_file.parse_network(data), tmp_path / "copy"
    storage.save(storage.Network(graph), path, float16=float16)
    with safe_open(path, "np") as file:
        assert json.loads(file.metadata()["miai"])["format"] == file_format
    loaded = storage.load(path).graph
    assert loaded.outputs == graph.outputs
    for actual, expected in zip(loaded.layers, graph.layers, strict=True):
        assert actual._replace(weights={}) == expected._replace(weights={})
        for name, array in expected.weights.items():
            assert (actual.weights[name] == (array.astype(np.float16) if float16 and name == "kernel" else array)).all()


def test_group_pooling_needs_the_features_that_have_groups(tmp_path):
    graph = katago_file.parse_network(KATAGO_FILE)
    graph.outputs["policy"] = graph.append("group_pool", graph.outputs["policy"])
    storage.save(storage.Network(graph), tmp_path / "pooled")
    with pytest.raises(InputError, match="katago-7 have no groups"):
        storage.load(tmp_path / "pooled")


def test_a_network_for_an_unsupported_board_size_is_refused(tmp_path):
    graph = architectures.build_paper_policy(np.random.default_rng(0), side=25, layers=2, channels=4)
    storage.save(storage.Network(graph), tmp_path / "large")
    with pytest.raises(InputError, match="25x25 board"):
        storage.load(tmp_path / "large")


def test_a_decompressed_katago_file_loads(tmp_path):
    (tmp_path / "a.bin").write_bytes(KATAGO_FILE)
    assert storage.load(tmp_path / "a.bin").graph.features == "katago-7"


def create_native_file(**description):
    return safetensors.numpy.save({}, {"miai": json.dumps({"format": 1, "features": "alphago-1"} | description)})


INVALID_FILES = [
    ("a.safetensors", FORMAT_1.read_bytes()[:-100], "truncated"),
    ("a.safetensors", b"<html>Not found</html>", "neither"),
    ("a.safetensors", safetensors.numpy.save({"x": np.zeros(1)}), "not a miai network"),
    ("a.safetensors", create_native_file(format=storage.MAX_FORMAT + 1), "newer miai"),
    ("a.safetensors", create_native_file(layers=[["add", [1, 7], []]]), "only earlier layers"),
    ("a.safetensors", create_native_file(layers=[], outputs={"policy": 1}), "wrong shape"),
    ("a.bin.gz", gzip.compress(KATAGO_FILE)[:-500], "truncated"),
    ("a.bin", KATAGO_FILE[:-500], "truncated"),
    ("a.bin", KATAGO_FILE.replace(b" 15 22", b" 18 22", 1), "version 18"),
    ("a.bin", TRANSFORMER_FILE.replace(b" 16 37 1", b" 16 37 0", 1), "without SwiGLU"),
    ("a.bin", TRANSFORMER_FILE.replace(b"theta 100", b"theta -1", 1), "theta -1"),
    ("a.bin", TRANSFORMER_FILE.replace(b"b 4 2 8 5", b"b 4 2 8 6", 1), "has 58 channels, expected 60"),
    ("a.bin.gz", gzip.compress(b"1\n0.5 0.25 0.1"), "not a KataGo network"),
    ("a.bin.gz", b"<html>Not found</html>", "gzip"),
]


@pytest.mark.parametrize(("name", "data", "cause"), INVALID_FILES, ids=[cause for *_, cause in INVALID_FILES])
def test_an_invalid_file_is_refused_with_the_cause(name, data, cause, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        storage.load(tmp_path / name)
