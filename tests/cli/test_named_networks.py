import hashlib
import os
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchmarks import peers
from miai import named_networks
from miai.cli.options import Parser, add_engine_options, create_engine
from miai.errors import InputError
from miai.named_networks import NAMED_NETWORKS, NamedNetwork, resolve_model
from support.needs import needs
from support.runs import write_random_network


@pytest.fixture
def published_path(tmp_path, monkeypatch):
    """A network file that a loopback server publishes under the name `test`."""
    path = write_random_network(tmp_path / "published.safetensors")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        url, data = f"http://127.0.0.1:{server.server_port}/{path.name}", path.read_bytes()
        monkeypatch.setitem(
            NAMED_NETWORKS, "test", NamedNetwork(url, len(data), hashlib.sha256(data).hexdigest(), "MIT")
        )
        monkeypatch.setattr(named_networks, "get_configured_cache_directory", lambda: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield path
        server.shutdown()


def test_a_named_network_is_downloaded_once_and_again_if_corrupt(published_path, capsys):
    parser, data = Parser(), published_path.read_bytes()
    add_engine_options(parser)
    assert create_engine(parser.parse_args(["--model", "test", "--threads", "1"])).has_output("policy")
    output = capsys.readouterr()
    assert not output.out and "100%" in output.err  # standard output belongs to GTP
    NAMED_NETWORKS["test"].path.write_bytes(data[:100])
    assert resolve_model("test").read_bytes() == data
    published_path.unlink()
    assert resolve_model("test").read_bytes() == data


@pytest.mark.parametrize("cause", ["SHA256", "404"])
def test_a_failed_download_names_the_cause_and_leaves_no_file(published_path, cause):
    published_path.write_bytes(b"another file") if cause == "SHA256" else published_path.unlink()
    with pytest.raises(InputError, match=f"cannot download test from .*{cause}"):
        resolve_model("test")
    assert not list(NAMED_NETWORKS["test"].path.parent.iterdir())


@needs("KataGo")
@pytest.mark.parametrize("name", ["b6c96", "b10c128", "b28c512"])
def test_the_pinned_hashes_match_the_packaged_networks(name):
    data, network = peers.find_katago_network(name).read_bytes(), NAMED_NETWORKS[name]
    assert (len(data), hashlib.sha256(data).hexdigest()) == (network.byte_count, network.sha256)


def test_the_listing_shows_what_is_cached(tmp_path):
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks" / NAMED_NETWORKS["b6c96"].path.name).touch()
    listing = subprocess.check_output(
        [*peers.MIAI, "models"], text=True, env=os.environ | {"MIAI_CACHE": str(tmp_path)}
    )
    assert [line.split()[:3] for line in listing.splitlines()[1:3]] == [["b6c96", "4", "yes"], ["b10c128", "11", "no"]]
    assert listing.split()[-1] in NAMED_NETWORKS
