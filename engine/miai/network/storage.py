"""The network file: one safetensors file with a graph, the fast policies and search settings."""

import gzip
import hashlib
import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from miai.errors import InputError
from miai.filesystem import get_cache_directory, write_atomically
from miai.go.coordinates import MAX_SIDE, MIN_SIDE
from miai.jit import Array
from miai.network import katago_file, passes
from miai.network.evaluation import INPUT_COUNTS
from miai.network.features import katago_planes
from miai.network.graph import GLOBALS, Graph
from miai.network.ops import OPS
from miai.rollout.policy import FastPolicies

MAX_FORMAT = 3
MAX_BYTES = 2 * 2**30  # after decompression
MAX_LAYERS = 10_000
FAST_POLICY_TENSORS = {"keys": "int64", "rollout_weights": "float16", "tree_weights": "float16"}
OUTPUT_SHAPES = {  # (is_spatial, the maximum number of channels)
    "policy": (True, 1),
    "pass": (False, 1),
    "outcome": (False, 3),
    "score": (False, 3),
    "ownership": (True, 1),
}
KATAGO_SUFFIXES = (".gz", ".bin", ".txt")  # some browsers decompress what they download
MODELS = Path(str(files("miai_models")))
DEFAULT, LEVELS = MODELS / "default.safetensors", MODELS / "levels.safetensors"


@dataclass
class Network:
    graph: Graph
    fast: FastPolicies | None = None
    search: dict[str, Any] = field(default_factory=dict)  # the search settings that differ from the defaults


def save(network: Network, path: Path, float16: bool = False) -> None:
    """Write the oldest format that has all of the graph's ops. `float16` rounds the kernels, halving the file."""
    graph, layers = network.graph, network.graph.layers[GLOBALS + 1 :]
    tensors = {
        f"{index}.{name}": _round_to_float16(array) if float16 and name == "kernel" else array
        for index, layer in enumerate(graph.layers)
        for name, array in layer.weights.items()
    }
    if network.fast:
        tensors |= {
            f"fast.{name}": getattr(network.fast, name).astype(dtype) for name, dtype in FAST_POLICY_TENSORS.items()
        }
    description = {
        "format": max((OPS[layer.op].file_format for layer in layers), default=1),
        "features": graph.features,
        "layers": [
            [layer.op, layer.inputs, list(layer.weights), *([layer.attributes] if layer.attributes else [])]
            for layer in layers
        ],
        "outputs": graph.outputs,
        "search": network.search,
    }
    write_atomically(path, safetensors.numpy.save(tensors, {"miai": json.dumps(description)}))


def _round_to_float16(array: Array) -> Array:
    """An array with a value beyond the range of float16 stays as it is."""
    return array.astype(np.float16) if np.abs(array).max() <= np.finfo(np.float16).max else array


def load(path: str | Path = DEFAULT) -> Network:
    """Read a miai or KataGo network file. Raises InputError with one line that names the cause."""
    path = Path(path)
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES // 2**30} GB")
        return _load_katago(path) if path.suffix.lower() in KATAGO_SUFFIXES else _load_native(path)
    except SafetensorError:
        reason = "it is truncated, or neither a miai network nor a KataGo .gz"
    except EOFError:
        reason = "it is truncated"
    except (KeyError, IndexError, TypeError, AttributeError, RecursionError, zlib.error):
        reason = "it is corrupt"
    except (ValueError, OSError) as error:
        reason = str(error)
    raise InputError(f"cannot load the network {path}: {reason}")


def _load_native(path: Path) -> Network:
    with safe_open(path, "np") as file:
        if "miai" not in (file.metadata() or {}):
            raise InputError("it is not a miai network")
        description = json.loads(file.metadata()["miai"])
        if description["format"] > MAX_FORMAT or description["features"] not in INPUT_COUNTS:
            raise InputError("it was written by a newer miai")
        if len(description["layers"]) > MAX_LAYERS:
            raise InputError(f"it has more than {MAX_LAYERS} layers")
        graph = Graph.with_inputs(description["features"], *INPUT_COUNTS[description["features"]])
        for op, inputs, names, *attributes in description["layers"]:
            weights = {name: file.get_tensor(f"{len(graph.layers)}.{name}") for name in names}
            graph.append_layer(op, inputs, weights, dict(*attributes))
        graph.outputs = description["outputs"]
        fast = None
        if "fast.keys" in file.keys():
            fast = FastPolicies(*(file.get_tensor(f"fast.{name}") for name in FAST_POLICY_TENSORS))
    _check_shapes(graph)
    return Network(graph, fast, dict(description["search"]))


def _check_shapes(graph: Graph) -> None:
    for name, index in graph.outputs.items():
        is_spatial, max_channels = OUTPUT_SHAPES[name]
        if index <= GLOBALS or graph.layers[index].is_spatial != is_spatial or graph.channels(index) > max_channels:
            raise InputError(f"its {name} output, layer {index}, has the wrong shape")
    if graph.features == katago_planes.NAME and graph.has_op("group_pool"):
        raise InputError(f"it has the op group_pool, but the features {graph.features} have no groups")
    if (size := graph.fixed_size) and not MIN_SIDE <= min(size) <= max(size) <= MAX_SIDE:
        raise InputError(f"it is for a {size[0]}x{size[1]} board, expected sides from {MIN_SIDE} to {MAX_SIDE}")


def _load_katago(path: Path) -> Network:
    """Convert the file once, into the cache. The key covers its content and the converter's source."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    for module in (katago_file, passes):
        digest.update(Path(str(module.__file__)).read_bytes())
    converted_path = get_cache_directory() / f"katago-{digest.hexdigest()[:32]}.safetensors"
    with suppress(InputError):
        return load(converted_path)
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as contents:
        data = contents.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"it decompresses to more than {MAX_BYTES // 2**30} GB")
    network = Network(katago_file.parse_network(data))
    _check_shapes(network.graph)
    with suppress(OSError):  # a full disk only makes the next launch slower
        save(network, converted_path)
    return network


@cache
def load_default_fast_policies() -> FastPolicies:
    """The fast policies for networks that have none, such as KataGo's."""
    fast = load().fast
    assert fast is not None
    return fast
