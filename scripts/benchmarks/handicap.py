"""The comeback of b6c96 in handicap games, with and without the automatic playoutDoublingAdvantage.

miai gives GNU Go at level 1 seven stones on 13x13, and b10c128 estimates its lead after a fixed number of moves.
"""

import argparse
import statistics

from benchmarks import peers
from benchmarks.gnugo_games import play_moves, start_gnugo
from miai.arena.referee import Conditions
from miai.go.coordinates import WHITE
from miai.play.engine import Engine
from miai.play.player import Player

CONDITIONS = Conditions(size=13, komi=0.5, handicap=7)
MOVE_COUNT, JUDGE_VISITS = 80, 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--visits", type=int, default=50)
    options = parser.parse_args()
    judge = Engine(peers.find_katago_network("b10c128"), threads=1, seed=0, memory=20)
    for is_automatic in (True, False):
        engine, leads = Engine(peers.find_katago_network("b6c96"), threads=1, seed=0, memory=50), []
        for seed in range(1, options.games + 1):
            game = CONDITIONS.create_game()
            player = Player(engine, options.visits, resign_below=0, has_automatic_advantage=is_automatic)
            with start_gnugo("--chinese-rules", seed) as gnugo:
                play_moves(game, player, WHITE, gnugo, MOVE_COUNT)
            leads.append(judge.analyse(game.with_side_to_move(WHITE), visits=JUDGE_VISITS).lead)
        error = statistics.stdev(leads) / len(leads) ** 0.5
        print(f"automatic advantage {is_automatic}: lead {statistics.mean(leads):+.1f} ± {error:.1f}", flush=True)


if __name__ == "__main__":
    main()
