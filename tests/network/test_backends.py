import platform
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest
import torch

from miai.errors import InputError
from miai.go.coordinates import BoardSize
from miai.go.game import Game
from miai.network import architectures, katago_file
from miai.network.backends.cpu import attention, backend, executor, matrices, program, winograd
from miai.network.backends.cpu.backend import CpuBackend
from miai.network.backends.cpu.compiler import emit_module
from miai.network.backends.pytorch import modules
from miai.network.backends.pytorch.torch_device import TorchDevice
from miai.network.evaluator import encode_positions, get_feature_set
from miai.network.features import planes
from miai.network.graph import GLOBALS, PLANES, Graph
from miai.network.ops import ACTIVATIONS, OPS, AttentionShape
from miai.training.learning.cpu_convolution import FusedConvolution
from miai.training.learning.cpu_module import CpuGraphModule
from support import reference_backend
from support.boards import iterate_random_moves
from support.katago_writer import create_katago_file
from support.reference_backend import ReferenceBackend


def create_empty_graph():
    return Graph.with_inputs(planes.NAME, planes.PLANE_COUNT, planes.GLOBAL_COUNT)


def build_irregular(rng):
    """Channel counts that fill no vector, every activation, and values with several readers."""
    graph = create_empty_graph()
    layer = graph.conv(PLANES, rng.normal(0, 0.3, (5, 5, planes.PLANE_COUNT, 20)))
    layer = graph.add(layer, graph.conv(GLOBALS, rng.normal(size=(planes.GLOBAL_COUNT, 20))))
    layer = graph.add(layer, graph.conv(layer, rng.normal(0, 0.05, (3, 3, 20, 20))))
    layer = graph.add(graph.conv(layer, rng.normal(0, 0.2, (20, 20))), layer)
    first, second = (graph.append(op, layer, bias=rng.normal(size=20)) for op in ("relu", "tanh"))
    layer = graph.append("multiply", graph.add(first, first), second)
    for op, channels in (("mish", 7), ("silu", 70), ("tanh", 1)):
        count = graph.channels(layer)
        layer = graph.append(op, layer, scale=rng.normal(size=count), bias=rng.normal(size=count))
        layer = graph.conv(layer, rng.normal(0, 0.1, (3, 3, count, channels)))
    ownership = graph.append("tanh", layer, bias=np.ones(1))
    graph.outputs = {"policy": layer, "ownership": ownership, "outcome": graph.append("pool", layer)}
    return graph


def build_paper_networks(rng):
    value = architectures.build_paper_value(rng, 9, 4, 32)
    graph = architectures.build_paper_policy(rng, 9, 4, 32).merge_outputs(value, ("outcome",))
    graph.layers[graph.outputs["policy"]].weights["bias"][:] = rng.normal(size=(9, 9, 1))
    return graph


def build_residual(rng):
    return architectures.build_residual(rng, 3, 32)


def build_group_pooling(rng):
    graph = create_empty_graph()
    trunk = graph.conv(PLANES, rng.normal(0, 0.3, (planes.PLANE_COUNT, 32)))
    for channels in (32, 5):
        pooled = graph.append("group_pool", graph.conv(trunk, rng.normal(0, 0.2, (32, channels))))
        trunk = graph.add(trunk, graph.conv(pooled, rng.normal(0, 0.2, (channels, 32))))
    graph.outputs = {"policy": graph.conv(trunk, rng.normal(0, 0.2, (32, 1)))}
    return graph


def build_transformer(rng):
    return katago_file.parse_network(create_katago_file(17, binary=True))


def create_inputs(graph, size, count):
    positions = np.array([game.position for game in iterate_random_moves(Game(*size), 0, count)])
    return encode_positions(get_feature_set(graph), positions, 5)[0]


def assert_outputs_close(actual, expected, tolerance):
    for name in expected.dtype.names:
        np.testing.assert_allclose(actual[name], expected[name], rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    ("build", "width", "height"),
    [
        (build_residual, 19, 19),
        (build_residual, 2, 2),
        (build_residual, 11, 6),
        (build_group_pooling, 6, 5),
        (build_group_pooling, 19, 19),
        (build_irregular, 13, 13),
        (build_paper_networks, 9, 9),
        (build_transformer, 7, 10),
        (build_transformer, 8, 8),
    ],
)
def test_every_backend_agrees_with_the_reference(build, width, height):
    graph, size = build(np.random.default_rng(0)), BoardSize(width, height)
    inputs = create_inputs(graph, size, 14)
    expected = ReferenceBackend(graph).evaluate_inputs(size, inputs)
    assert_outputs_close(TorchDevice(graph, "cpu").evaluate_inputs(size, inputs), expected, 1e-4)
    assert_outputs_close(CpuBackend(graph, precision="float32").evaluate_inputs(size, inputs), expected, 5e-4)
    assert_outputs_close(CpuBackend(graph, precision="int16").evaluate_inputs(size, inputs), expected, 0.1)


def build_random_graph(rng, channels=6):
    """Layers read random earlier values, which exercises fusion and the reuse of buffers."""
    graph = create_empty_graph()
    values = [
        graph.conv(source, rng.normal(0, 0.3, (graph.channels(source), channels))) for source in (PLANES, GLOBALS)
    ]
    for _ in range(12):
        sources = rng.choice(values[-4:], 2).tolist()
        first, second = sorted(sources, key=lambda index: not graph.layers[index].is_spatial)
        kernel_size = rng.choice([1, 3]) if graph.layers[first].is_spatial else 1
        match op := str(rng.choice(["conv", "conv", "add", "add", "multiply", "relu", "tanh", "rms_norm"])):
            case "conv":
                index = graph.conv(first, rng.normal(0, 0.2, (kernel_size, kernel_size, channels, channels)))
            case "add" | "multiply":
                index = graph.append(op, first, second)
            case "rms_norm":
                index = graph.append_layer(op, [first], {}, {"epsilon": 0.1, "spatial": bool(rng.integers(2))})
            case _:
                index = graph.append(op, first, bias=rng.normal(size=channels))
        values.append(index)
    for name, is_spatial in (("policy", True), ("ownership", True), ("score", False)):
        candidates = [index for index in values if graph.layers[index].is_spatial == is_spatial]
        graph.outputs[name] = graph.conv(int(rng.choice(candidates[-3:])), rng.normal(size=(channels, 1)))
    return graph


def test_random_graphs_agree_with_the_reference(sample):
    size = BoardSize(7, 6)
    inputs = create_inputs(create_empty_graph(), size, 3)
    for seed in range(sample(40, 1000)):
        graph = build_random_graph(np.random.default_rng(seed))
        expected = ReferenceBackend(graph).evaluate_inputs(size, inputs)
        for tested in (CpuBackend(graph, precision="float32"), TorchDevice(graph, "cpu")):
            assert_outputs_close(tested.evaluate_inputs(size, inputs), expected, 1e-3)


def test_every_op_has_a_lowering_in_each_backend():
    assert program.LOWERINGS.keys() == modules.LOWERINGS.keys() == OPS.keys() - {"add", *ACTIVATIONS}
    assert reference_backend.LOWERINGS.keys() == OPS.keys()


@pytest.mark.parametrize("magnitude", [0, 1e-12, 1, 1e12])
@pytest.mark.parametrize("active_channels", [1, 1024])
def test_int16_does_not_overflow_when_inputs_are_parallel_to_the_weights(magnitude, active_channels):
    graph, size = create_empty_graph(), BoardSize(2, 2)
    direction = np.resize([1.0, -1.0], 1024) * (np.arange(1024) < active_channels)
    stem = graph.conv(PLANES, np.outer(np.arange(planes.PLANE_COUNT) == planes.ONES, direction * magnitude))
    product = graph.conv(stem, np.outer(direction, np.ones(program.MIN_INT16_CHANNELS)))
    graph.outputs["policy"] = graph.conv(product, np.eye(program.MIN_INT16_CHANNELS, 1))
    outputs = CpuBackend(graph, precision="int16").evaluate_inputs(size, create_inputs(graph, size, 1))
    np.testing.assert_allclose(outputs["policy"][0, : size.area], magnitude * active_channels, rtol=1e-3)


@pytest.mark.parametrize("precision", backend.PRECISIONS)
def test_outputs_depend_on_neither_the_batch_nor_the_threads(precision, monkeypatch):
    monkeypatch.setattr(backend, "MIN_SHARED_PARAMETERS", 0)
    graph, size = build_transformer(None), BoardSize(9, 9)
    inputs = create_inputs(graph, size, 40)
    expected = CpuBackend(graph, precision=precision).evaluate_inputs(size, inputs)
    shared = CpuBackend(graph, threads=4, precision=precision)
    with ThreadPoolExecutor(2) as pool:
        rows = pool.map(lambda row: shared.evaluate_inputs(size, row), np.split(inputs, len(inputs)))
        assert_outputs_close(np.concatenate(list(rows)), expected, 0)


def test_an_unknown_precision_is_refused():
    with pytest.raises(InputError, match="'int8', expected one of float32, int16"):
        CpuBackend(build_transformer(None), precision="int8")


def test_a_released_batch_is_reused_for_its_board_size_only():
    cpu = CpuBackend(build_transformer(None))
    batch = cpu.acquire_batch(BoardSize(9, 9))
    assert len(batch.inputs) == len(batch.outputs) == cpu.get_batch_size(batch.size)
    assert cpu.acquire_batch(batch.size) is not batch
    cpu.release_batch(batch)
    assert cpu.acquire_batch(BoardSize(9, 8)) is not batch
    assert cpu.acquire_batch(batch.size) is batch


@pytest.mark.parametrize(
    ("triple", "cpu", "kernel", "mnemonic"),
    [
        ("x86_64-pc-windows-msvc", "haswell", (winograd.emit_spectrum_product, "int16"), "vpmaddwd"),
        ("x86_64-unknown-linux-gnu", "icelake-client", (winograd.emit_spectrum_product, "int16"), "vpdpwssd"),
        ("arm64-apple-darwin", "apple-m1", (matrices.emit_pointwise_conv, "int16"), "smull"),
        ("arm64-apple-darwin", "apple-m1", (attention.emit_attention, AttentionShape(2, 1, 8, 8), "float32"), "fmla"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", (executor.emit_task_loop,), "ldaddal"),
    ],
)
def test_kernels_compile_for_other_processors(triple, cpu, kernel, mnemonic):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu, codemodel="small")
    except RuntimeError:
        pytest.skip(f"this LLVM for {platform.machine()} lacks the target {triple}")
    assert mnemonic in machine.emit_assembly(emit_module(machine, *kernel))


@pytest.mark.parametrize("shape", [(9, 19, 19, 32), (70, 7, 4, 32)])
def test_winograd_gradients_agree_with_torch(shape):
    torch.manual_seed(0)
    source, kernel = torch.randn(shape, requires_grad=True), torch.randn(3, 3, shape[-1], 64, requires_grad=True)
    output_gradient = torch.randn(*shape[:3], 64)
    results = FusedConvolution.apply(source, kernel, None, None, True, "float32")[0], modules.convolve(source, kernel)
    winograd_results, torch_results = (
        [result, *torch.autograd.grad(result, (source, kernel), output_gradient)] for result in results
    )
    for actual, expected in zip(winograd_results, torch_results, strict=True):
        assert (actual - expected).abs().max() < 1e-4 * expected.abs().max()


def compute_gradients(module, inputs, size):
    outputs = module(torch.from_numpy(inputs["planes"].copy()), torch.from_numpy(inputs["globals"].copy()), size)
    generator = torch.Generator().manual_seed(0)
    loss = sum((output * torch.randn(output.shape, generator=generator)).sum() for output in outputs.values())
    gradients = torch.autograd.grad(loss, list(module.parameters()), materialize_grads=True)
    return [*outputs.values(), *gradients]


def assert_training_module_agrees(graph, size, position_count, precision="float32", tolerance=0.01):
    """The tolerance allows for a relu whose input rounds to the other side of zero."""
    inputs = create_inputs(graph, size, position_count)
    expected_tensors = compute_gradients(modules.GraphModule(graph), inputs, size)
    actual_tensors = compute_gradients(CpuGraphModule(graph, precision), inputs, size)
    for actual, expected in zip(actual_tensors, expected_tensors, strict=True):
        assert (actual - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize(
    ("build", "width", "height", "position_count"),
    [
        (build_residual, 19, 19, 8),
        (build_residual, 7, 4, 30),
        (build_group_pooling, 9, 9, 14),
        (build_irregular, 9, 9, 3),
        (build_paper_networks, 9, 9, 3),
    ],
)
def test_training_module_agrees_with_autograd(build, width, height, position_count):
    assert_training_module_agrees(build(np.random.default_rng(0)), BoardSize(width, height), position_count)


def test_training_module_agrees_with_autograd_in_int16():
    assert_training_module_agrees(build_residual(np.random.default_rng(0)), BoardSize(19, 19), 8, "int16", 0.1)


def test_training_module_agrees_with_autograd_on_random_graphs(sample):
    for seed in range(sample(20, 300)):
        assert_training_module_agrees(build_random_graph(np.random.default_rng(seed), 32), BoardSize(7, 6), 3)
