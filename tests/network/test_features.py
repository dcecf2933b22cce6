import numpy as np
import pytest

from miai.network import architectures
from miai.network.evaluation import OUR_FEATURES
from miai.network.evaluator import encode_positions
from miai.network.features import planes
from miai.network.features.groups import GROUP_COUNT, GROUP_SHIFT
from support.boards import parse_diagram


def test_the_policy_network_has_the_size_stated_in_the_paper():
    assert round(architectures.build_paper_policy(np.random.default_rng(0), 19).parameter_count, -5) == 3_900_000
    assert planes.ZEROS + 1 == 48


def test_planes_of_a_drawn_position():
    game = parse_diagram("""
        . X O . .
        X X O . .
        O O X O .
        . . . . .
        . . . . .""")
    game.play("w", "C2")
    game.play("b", "E1")
    inputs, _ = encode_positions(OUR_FEATURES, np.array([game.position]), 0)

    def find_vertices(plane):
        return {
            game.size.to_vertex(point)
            for point, bits in zip(game.size.list_points(), inputs["planes"][0], strict=False)
            if bits >> plane & 1
        }

    assert find_vertices(planes.OPPONENT_STONE) == {"B5", "A4", "B4", "E1"}
    assert (find_vertices(planes.TURNS_SINCE), find_vertices(planes.TURNS_SINCE + 1)) == ({"E1"}, {"C2"})
    assert find_vertices(planes.LIBERTIES) == {"B5", "A4", "B4"}
    assert find_vertices(planes.CAPTURE_SIZE + 3) == {"A5"}
    assert "A5" in find_vertices(planes.LIBERTIES_AFTER + 1)
    assert find_vertices(planes.EMPTY_POINT) - find_vertices(planes.SENSIBLE) == {"C3"}
    assert inputs["globals"][0, planes.KOMI] == pytest.approx(7.5 / 20)


def get_groups(game):
    inputs, _ = encode_positions(OUR_FEATURES, np.array([game.position]), 0)
    return (inputs["planes"][0, : game.size.area] >> GROUP_SHIFT).reshape(game.size.height, game.size.width)


def test_groups_of_a_drawn_position():
    """Black's stones join through an eye and an open diagonal. White's stones cut off the one at F3."""
    game = parse_diagram("""
        X . X . O . .
        X X . . . . .
        . . X . X O .
        . O . X O X .
        . . . . . . .
        . . . . . . .""")
    assert get_groups(game).tolist() == [
        [1, 1, 1, 0, 2, 2, 0],
        [1, 1, 1, 0, 0, 2, 0],
        [1, 0, 1, 1, 1, 2, 2],
        [3, 3, 0, 1, 4, 5, 5],
        [0, 3, 0, 1, 4, 5, 0],
        [0, 0, 0, 0, 0, 0, 0],
    ]


def test_groups_beyond_the_limit_are_not_pooled():
    rows = ["X O " * 9 + "X", "O X " * 9 + "O", ". " * 18 + "."]
    groups = get_groups(parse_diagram("\n".join((rows[::2] + rows[1:]) * 4 + rows[::2] + rows[1:2])))
    assert groups.max() == GROUP_COUNT - 1 and not groups[-1].any()
