from types import SimpleNamespace

import pytest

from benchmarks.peers import get_miai_command
from miai.arena.gtp_client import GtpClient
from miai.play.engine import Engine
from miai.play.precompile import ensure_kernels_compiled


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the seeded samples at full size")


@pytest.fixture(scope="session")
def sample(request):
    """A function that returns its `quick` argument, or `full` under --long."""
    return lambda quick, full: full if request.config.getoption("--long") else quick


@pytest.fixture(scope="session")
def compiled():
    ensure_kernels_compiled()


@pytest.fixture(scope="session")
def engine():
    return Engine(threads=1, seed=0)


@pytest.fixture(scope="session")
def shared_process(compiled):
    with GtpClient(get_miai_command(None, "--visits", "100", "--threads", "1", "--seed", "1")) as process:
        process.default_rules = process.send_command("kata-get-rules")
        yield process


@pytest.fixture
def gtp(shared_process):
    """A running miai, on an empty 9x9 board with komi 6.5."""
    for line in ("boardsize 9", "komi 6.5", "time_settings 0 1 0", f"kata-set-rules {shared_process.default_rules}"):
        shared_process.send_command(line)
    return shared_process


@pytest.fixture
def ray_cluster(monkeypatch):
    """Two Ray nodes on the loopback interface, with one core each."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # read on import; restricts Ray to the loopback
    from ray.cluster_utils import Cluster

    # The dashboard's process queries cloud metadata addresses, even with usage statistics disabled.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    cluster = Cluster()
    node_options = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    cluster.add_node(**node_options, include_dashboard=False)
    second_node = cluster.add_node(**node_options)
    yield SimpleNamespace(
        address=cluster.address, remove_second_node=lambda: cluster.remove_node(second_node, allow_graceful=False)
    )
    cluster.shutdown()
