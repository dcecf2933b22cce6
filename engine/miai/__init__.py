"""AlphaGo in Python. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miai.arena.match import MatchProgress, run_match
    from miai.arena.report import MatchGame, MatchReport, PairSummary, SprtSummary, Standing
    from miai.errors import InputError
    from miai.go.coordinates import BLACK, WHITE
    from miai.go.game import Game, IllegalMove
    from miai.go.rules import Rules, parse_rules
    from miai.go.sgf import GameRecord, to_sgf
    from miai.named_networks import resolve_model
    from miai.play.engine import Engine
    from miai.protocols.bot import Bot, ChosenMove
    from miai.review.analysis import review_game
    from miai.review.results import Lesson, Review, ReviewedMove
    from miai.review.store import write_review
    from miai.search.analysis import Analysis, Candidate

__version__ = "0.15.0"  # Lizzie warns about any engine whose second field is below 15.
__all__ = [
    "BLACK", "WHITE", "Analysis", "Bot", "Candidate", "ChosenMove", "Engine", "Game", "GameRecord", "IllegalMove",
    "InputError", "Lesson", "MatchGame", "MatchProgress", "MatchReport", "PairSummary", "Review", "ReviewedMove",
    "Rules", "SprtSummary", "Standing", "parse_rules", "resolve_model", "review_game", "run_match", "to_sgf",
    "write_review",
]  # fmt: skip
_PUBLIC_MODULES = (  # searched in order, so lower layers come first
    "errors", "named_networks", "go.coordinates", "go.rules", "go.game", "go.sgf", "search.analysis", "play.engine",
    "protocols.bot", "review.results", "review.analysis", "review.store", "arena.report", "arena.match",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that `import miai` does not load Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'miai' has no attribute {name!r}")
    modules = (importlib.import_module(f"miai.{module_name}") for module_name in _PUBLIC_MODULES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]
