"""The short match that ends a run, between its network and the network that it started from."""

import numpy as np

from miai.arena.ratings import compute_elo_ratings
from miai.network.graph import Graph
from miai.search.settings import Settings
from miai.training.games.search_games import measure_search_win_rate
from miai.training.run import Run

VISITS = 4
TOTAL_AREA = 8000  # summed over the games, so that every board size takes a similar number of evaluations
MAX_GAME_COUNT = 100


def play_final_match(run: Run, network: Graph, opponent: Graph, opponent_name: str) -> None:
    """Play on the recipe's most frequent board size, and log and print the result."""
    size = run.sizes[int(np.argmax(list(run.recipe.sizes.values())))]
    game_count = min(TOTAL_AREA // size.area, MAX_GAME_COUNT) // 2 * 2
    players = run.create_evaluator(network), run.create_evaluator(opponent)
    settings, rng = Settings(**run.recipe.search), run.create_rng("match")
    wins = round(game_count * measure_search_win_rate(*players, settings, VISITS, size, game_count, rng), 1)
    (elo, _), (margin, _) = compute_elo_ratings(np.array([[0, wins], [game_count - wins, 0]]))
    run.log_metrics("match", {"games": game_count, "wins": wins, "Elo": round(elo), "Elo margin": round(margin)})
    run.print_message(
        f"The network won {wins:g} of {game_count} games against {opponent_name} on {size.width}x{size.height} "
        f"at {VISITS} visits per move: {elo:+.0f} ± {margin:.0f} Elo."
    )
