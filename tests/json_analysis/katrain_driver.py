"""Drive an engine with KaTrain's own classes, without its GUI, and print what it observed as JSON.

Usage: katrain_driver.py KATRAIN_DIRECTORY EXECUTABLE MODEL
"""

import json
import random
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

katrain_directory, executable, model = sys.argv[1:]
sys.path.insert(0, katrain_directory)
sys.modules["kivy"] = SimpleNamespace()
sys.modules["kivy.utils"] = SimpleNamespace(platform="linux")
sys.modules["kivy._event"] = SimpleNamespace(Observable=type("Observable", (), {}))

from katrain.core.ai import STRATEGY_REGISTRY, generate_ai_move  # noqa: E402
from katrain.core.constants import OUTPUT_ERROR  # noqa: E402
from katrain.core.engine import KataGoEngine  # noqa: E402
from katrain.core.game import Game  # noqa: E402

CONFIG = json.loads(Path(katrain_directory, "katrain", "config.json").read_text())
TIMEOUT_SECONDS = 300
errors = []


def get_config(path, default=None):
    section, _, key = path.partition("/")
    return CONFIG.get(section, {}).get(key, default) if key else CONFIG.get(section, default)


def log_message(message, level=0):
    if level == OUTPUT_ERROR:
        errors.append(message)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline and engine.check_alive(), errors
        time.sleep(0.01)


def create_game(size):
    return Game(host, engine, game_properties={"SZ": size, "KM": 6.5, "RU": "japanese"})


def play_move(game, strategy):
    return generate_ai_move(game, strategy, CONFIG["ai"].get(strategy, CONFIG["ai"]["ai:simple"]))[0].gtp()


random.seed(0)
host = MagicMock(config=get_config, log=log_message, update_state=lambda *_, **__: None)
limits = {"max_visits": 12, "fast_visits": 3, "allow_recovery": False}
engine = KataGoEngine(host, CONFIG["engine"] | limits | {"backend": "local", "katago": executable, "model": model})
try:
    game = create_game(19)
    wait_until(lambda: game.root.analysis_complete)  # an opponent would wait forever for a failed engine
    opponent_moves = {strategy: play_move(game, strategy) for strategy in STRATEGY_REGISTRY}

    game = create_game(7)
    wait_until(lambda: game.root.analysis_complete)
    game.analyze_extra("ponder")
    game.analyze_extra("sweep")
    wait_until(lambda: len(game.root.analysis["moves"]) >= 49 and game.root.root_visits > 100)
    open_query_count = engine.queries_remaining()
    engine.stop_pondering()
    wait_until(engine.is_idle)

    game_moves = []
    while game_moves[-2:] != ["pass", "pass"] and len(game_moves) < 200:
        game_moves.append(play_move(game, "ai:default"))
finally:
    engine.shutdown(finish=False)
print(json.dumps({"errors": errors, "opponents": opponent_moves, "open": open_query_count, "game": game_moves}))
