"""How often miai spends a point on a needless move inside its own territory, under Japanese rules.

miai finishes counted KGS games for both sides. A move is needless if it is inside the mover's territory, lowers the
count, and is worse than a pass according to b10c128.
"""

import argparse
from collections import Counter
from itertools import islice

from benchmarks import peers
from benchmarks.scoring import is_counted
from miai.go.coordinates import PASS, Move, get_sign
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.play.engine import Engine
from miai.play.player import Player
from miai.search.restrictions import restrict_to_moves

JUDGE_VISITS = 60
MAX_ADDED_MOVES = 60


def is_needed(judge: Engine, game: Game, point: int, margin: float) -> bool:
    """`margin` is Black's by the count. The judge sees a komi that makes it nearly even."""
    game = game.copy()
    game.komi += int(margin)
    move_lead, pass_lead = (
        judge.analyse(game, visits=JUDGE_VISITS, restrictions=[restriction]).best.lead
        for restriction in (restrict_to_moves(game.side_to_move, [move], game.size) for move in (point, PASS))
    )
    return move_lead > pass_lead


def finish_game(player: Player, judge: Engine, game: Game) -> Counter[str]:
    """Return the numbers of needed and of needless moves inside the mover's territory."""
    counts = Counter[str]()
    for _ in range(MAX_ADDED_MOVES):
        previous_game, colour, point = game.copy(), game.side_to_move, player.choose_move(game)
        game.add(Move(colour, point))
        if game.is_over:
            break
        if point == PASS or (count := player.engine.judge(previous_game).count).territory.get(point) != colour:
            continue
        if get_sign(colour) * (player.engine.judge(game).count.margin - count.margin) < 0:
            counts["needed" if is_needed(judge, previous_game, point, count.margin) else "needless"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=30)
    parser.add_argument("--visits", type=int, default=50)
    options = parser.parse_args()
    player = Player(Engine(threads=1, seed=0, memory=50), options.visits, resign_below=0)
    judge = Engine(peers.find_katago_network("b10c128"), threads=1, seed=0, memory=50)
    files = (data for _, data in peers.read_record_files("human19", "kgs") if is_counted(data))
    totals = Counter[str]()
    for data in islice(files, options.games):
        game = GameRecord.parse(data).game()
        game = game.after(max(index for index, move in enumerate(game.moves, 1) if move.point != PASS))
        game.rules = "japanese"
        totals += finish_game(player, judge, game)
    print(f"{options.games} games: {totals['needless']} needless and {totals['needed']} needed moves")


if __name__ == "__main__":
    main()
