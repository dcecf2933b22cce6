"""The GPU code paths that can run without a GPU: request merging, and the Triton kernels under their interpreter."""

import threading

import numpy as np
import pytest
import torch

from miai.go.coordinates import BoardSize
from miai.network import architectures
from miai.network.backends.device_queue import STREAM_COUNT, DeviceQueue
from miai.network.backends.interface import SynchronousBackend
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.graph import PLANES, Graph

SIZE = BoardSize(6, 5)


@pytest.fixture
def fused_class(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    pytest.importorskip("triton", reason="needs Triton, which torch installs only on Linux")
    from miai.network.backends.pytorch.fused_module import FusedGraphModule

    return FusedGraphModule


def create_inputs():
    generator = torch.Generator().manual_seed(0)
    planes = 1 << torch.randint(20, (5, SIZE.area), generator=generator)
    return planes, torch.randn(5, 32, generator=generator), SIZE


def test_fused_gradients_match_autograd(fused_class):
    graph, gradients = architectures.build_residual(np.random.default_rng(0), 2, 24), []
    for module in (GraphModule(graph), fused_class(graph)):
        loss = sum(output.square().mean() for output in module(*create_inputs()).values())
        gradients.append(torch.autograd.grad(loss, list(module.parameters())))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("activation", ["mish", "silu"])
def test_fused_float16_inference_matches_float32(fused_class, activation):
    rng, graph = np.random.default_rng(0), Graph.with_inputs("test", 20, 4)
    trunk = graph.conv(PLANES, rng.normal(0, 0.3, (3, 3, 20, 24)))
    normalised = graph.append_layer("rms_norm", [trunk], {}, {"epsilon": 1e-6, "spatial": False})
    heads, frequencies = graph.conv(normalised, rng.normal(0, 0.3, (24, 48))), rng.normal(size=(1, 6, 2))
    shape = {"query_heads": 2, "key_heads": 1, "key_size": 12, "value_size": 12}
    trunk = graph.add(trunk, graph.append_layer("attention", [heads], {"frequencies": frequencies}, shape))
    activated = graph.append(activation, trunk, scale=rng.normal(size=24), bias=rng.normal(size=24))
    graph.outputs = {"trunk": trunk, "gated": graph.append("swiglu", activated)}
    expected = GraphModule(graph).requires_grad_(False)(*create_inputs())
    actual = fused_class(graph, map_type=torch.float16).prepare_inference()(*create_inputs())
    assert all((actual[name] - expected[name]).norm() < 0.005 * expected[name].norm() for name in expected)


class EchoDevice(SynchronousBackend):
    """Copies the first global input to the outcome, once `is_open` is set."""

    name = "echo"

    def __init__(self):
        super().__init__()
        self.is_open, self.counts = threading.Event(), []

    def get_batch_size(self, size, threads=1):
        return 32

    def evaluate_batch(self, batch, count):
        self.is_open.wait()
        self.counts.append(count)
        batch.outputs["outcome"][:count, 0] = batch.inputs["globals"][:count, 0] + batch.size.width


def test_the_queue_merges_waiting_batches_of_one_size():
    queue = DeviceQueue(device := EchoDevice())
    batches = [queue.acquire_batch(BoardSize(9 + index // 15, 9)) for index in range(20)]
    for index, batch in enumerate(batches):
        batch.inputs["globals"][:5, 0] = 100 * index + np.arange(5)
    futures = [queue.submit_batch(batch, 5) for batch in batches]
    device.is_open.set()
    for index, (batch, future) in enumerate(zip(batches, futures, strict=True)):
        future.result()
        assert batch.outputs["outcome"][:5, 0].tolist() == (100 * index + np.arange(5) + batch.size.width).tolist()
    assert sum(device.counts) == 100 and max(device.counts) == 30 and len(device.counts) <= 4 + STREAM_COUNT
