"""External dependencies of tests. A test is skipped if one is missing, except in CI."""

import os
import shutil
from importlib.util import find_spec

import pytest

from benchmarks import peers

AVAILABLE = {
    "the game records": peers.GAMES.is_dir(),
    "GNU Go": peers.GNUGO.exists(),
    "KataGo": peers.KATAGO.exists(),
    "Sabaki's packages": (peers.PEERS / "node_modules" / "@sabaki").exists() and shutil.which("node"),
    "KaTrain": (peers.PEERS / "katrain" / "katrain").is_dir(),
    "Ray": find_spec("ray"),
    "Chromium": shutil.which("chromium"),
    "Playwright": (peers.PEERS / "node_modules" / "playwright-core").exists() and shutil.which("node"),
}


def needs(*names):
    missing = [name for name in names if not AVAILABLE[name]]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}")
