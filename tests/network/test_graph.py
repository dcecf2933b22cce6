import numpy as np
import pytest

from miai.errors import InputError
from miai.go.coordinates import BoardSize
from miai.network.features.inputs import Inputs
from miai.network.graph import GLOBALS, PLANES, Graph
from miai.network.passes import Step, fuse_layers, optimise_graph
from support.reference_backend import evaluate_graph

CHANNELS, STEM = 8, 2
ATTENTION = {"query_heads": 2, "key_heads": 1, "key_size": 2, "value_size": 2}


@pytest.fixture
def graph():
    graph = Graph.with_inputs("test", 4, 3)
    graph.conv(PLANES, np.random.default_rng(0).normal(size=(3, 3, 4, CHANNELS)))
    return graph


@pytest.mark.parametrize(
    ("op", "inputs", "weights", "attributes", "message"),
    [
        ("gelu", [STEM], {}, {}, r"layer 3 \(gelu\): the op is unknown"),
        ("add", [STEM, GLOBALS], {}, {}, r"inputs\[1\] has 3 channels, expected 8"),
        ("add", [STEM], {}, {}, "1 inputs, expected 2"),
        ("pool", [PLANES], {}, {}, "only conv can read the input planes"),
        ("pool", [GLOBALS], {}, {}, "is a vector, expected a spatial value"),
        ("relu", [STEM], {"scale": np.ones(8)}, {}, r"its weights are \['scale'\], expected \['bias'\]"),
        ("relu", [STEM], {"bias": np.full(8, np.nan)}, {}, "bias has a value that is not finite"),
        ("conv", [STEM], {"kernel": np.ones((3, 3, 7, 4))}, {}, r"\[3, 3, 7, 4\], expected \[any, any, 8, any\]"),
        ("conv", [STEM], {"kernel": np.ones((5, 5, 8, 4))}, {}, "the kernel is 5x5"),
        ("rms_norm", [STEM], {}, {"epsilon": "1", "spatial": True}, "expected {epsilon: float, spatial: bool}"),
        ("rms_norm", [STEM], {}, {"epsilon": 0.0, "spatial": True}, "epsilon is 0.0"),
        ("attention", [STEM], {"frequencies": np.ones((1, 1, 2))}, ATTENTION | {"key_heads": 3}, "divides"),
        ("attention", [STEM], {"frequencies": np.ones((1, 2, 2))}, ATTENTION, "frequencies has shape"),
    ],
)
def test_an_invalid_layer_is_refused_with_the_cause(graph, op, inputs, weights, attributes, message):
    with pytest.raises(InputError, match=message):
        graph.append_layer(op, inputs, weights, attributes)


def test_optimisation_folds_scales_and_prunes_dead_units_without_changing_outputs(graph):
    rng, unit_count = np.random.default_rng(0), 48
    scaled = graph.append("identity", STEM, scale=rng.normal(size=CHANNELS), bias=np.zeros(CHANNELS))
    up_matrix = rng.normal(size=(CHANNELS, 2 * unit_count))
    up_matrix[:, :unit_count:2] *= 1e-30
    down = graph.conv(graph.append("swiglu", graph.conv(scaled, up_matrix)), rng.normal(size=(unit_count, 1)))
    graph.outputs["policy"] = graph.append("identity", down, scale=np.array([0.1]), bias=np.ones(1))
    optimised = optimise_graph(graph)
    summary = [(layer.op, layer.channels, *layer.weights) for layer in optimised.layers[STEM + 1 :]]
    assert summary == [("conv", 64, "kernel"), ("swiglu", 32), ("conv", 1, "kernel"), ("identity", 1, "bias")]
    inputs = Inputs.array(3)
    inputs["planes"] = rng.integers(16, size=inputs["planes"].shape)
    actual, expected = (evaluate_graph(version, BoardSize(4, 5), inputs)["policy"] for version in (optimised, graph))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_a_residual_add_and_its_activation_join_the_convolution(graph):
    bias, kernel = np.zeros(CHANNELS), np.ones((3, 3, CHANNELS, CHANNELS))
    first = graph.append("relu", STEM, bias=bias)
    conv = graph.conv(first, kernel)
    total = graph.add(STEM, conv)
    graph.outputs["policy"] = last = graph.append("relu", total, bias=bias)
    assert fuse_layers(graph) == [
        Step(STEM, True, STEM, activation=first, expired=(PLANES,)),
        Step(conv, True, total, addend=STEM, activation=last, expired=(STEM, first, conv, total)),
    ]
