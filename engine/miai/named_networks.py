"""KataGo networks that `--model` accepts by name. Each is downloaded from its publisher on first use."""

from pathlib import Path
from typing import NamedTuple

from miai.errors import InputError
from miai.filesystem import get_configured_cache_directory
from miai.hardware import count_usable_cores, has_gpu_driver

KATAGO_REPOSITORY = "https://github.com/lightvector/KataGo"
KATAGO_TEST_MODELS = f"{KATAGO_REPOSITORY}/raw/v1.17.1/cpp/tests/models"
KATA1_MODELS = "https://media.katagotraining.org/uploaded/networks/models/kata1"
KATA1_LICENCE = "https://katagotraining.org/network_license/"
MIN_TRANSFORMER_CORES = 4  # to recommend b10c384 on a CPU
DOWNLOAD_TIMEOUT = 30  # seconds without data


class NamedNetwork(NamedTuple):
    url: str
    byte_count: int
    sha256: str
    licence: str

    @property
    def path(self) -> Path:
        return get_configured_cache_directory() / "networks" / self.url.rpartition("/")[2]


NAMED_NETWORKS = {
    "b6c96": NamedNetwork(
        f"{KATAGO_TEST_MODELS}/g170-b6c96-s175395328-d26788732.bin.gz",
        3_827_339,
        "f5d32604e3675c480c7c8f6aa579a1ea857135628a0afccc8fa56330fbacd38d",
        "CC0",
    ),
    "b10c128": NamedNetwork(
        f"{KATAGO_TEST_MODELS}/g170e-b10c128-s1141046784-d204142634.bin.gz",
        11_138_361,
        "1a8e05a4ea3fca20dab79410cbb566c760767fcdd2fa0b701cfe259a84cc8b04",
        "CC0",
    ),
    "b10c384": NamedNetwork(
        f"{KATAGO_REPOSITORY}/releases/download/v1.17.1/b10c384h6nbttflrs.bin.gz",
        38_245_488,
        "0ba27eced5180b3e3d0b898b280c541112989765e789d1eb6cd0d31b2b2c1229",
        KATA1_LICENCE,
    ),
    "b28c512": NamedNetwork(
        f"{KATA1_MODELS}/kata1-b28c512nbt-s8209287936-d4596492266.bin.gz",
        271_379_670,
        "98cc831c49753972f5afb8e2132d6bcfcecaddaf479f1021c46ab722322e77da",
        KATA1_LICENCE,
    ),
}


def recommend_network() -> str:
    if has_gpu_driver():
        return "b28c512"
    return "b10c384" if count_usable_cores() >= MIN_TRANSFORMER_CORES else "b10c128"


def resolve_model(model: str | Path) -> Path:
    """Return the path of a network file, downloading it if `model` is a string in NAMED_NETWORKS and not a file."""
    path = Path(model).expanduser()
    if model not in NAMED_NETWORKS or path.is_file():
        return path
    import pooch

    network = NAMED_NETWORKS[str(model)]
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=DOWNLOAD_TIMEOUT)
    try:
        pooch.retrieve(network.url, network.sha256, network.path.name, network.path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download {model} from {network.url}: {error}") from None
    return network.path
