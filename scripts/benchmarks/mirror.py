"""Games against mirror Go at komi 0.5. On an odd board, the opponent takes the centre as Black.

The opponent mirrors until the mirrored move is illegal or leaves it behind in prisoners. From then on it is miai with
the same number of visits. With `--max-loss`, it also stops once its search finds that mirroring loses that many points.
"""

import argparse
from itertools import product

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import MAX_MOVES_PER_POINT, send_game
from miai.go.coordinates import BLACK, RESIGN, WHITE, Move, get_sign
from miai.go.game import Game
from miai.play.engine import Engine
from miai.play.mirror import get_mirror_point
from miai.play.player import Player
from miai.search.restrictions import restrict_to_moves

KOMI = 0.5


def choose_mirror_move(opponent: Player, game: Game, max_loss: float | None) -> int | None:
    """Return None if the opponent stops mirroring."""
    point = get_mirror_point(game.size, game.moves[-1].point)
    if point not in game.list_legal_points():
        return None
    mirrored_game = game.copy()
    mirrored_game.add(Move(game.side_to_move, point))
    if get_sign(game.side_to_move) * mirrored_game.prisoner_lead > 0:
        return None
    if max_loss is None:
        return point
    best_lead, mirrored_lead = (
        opponent.engine.analyse(game, visits=opponent.visits, restrictions=restrictions).best.lead
        for restrictions in ([], [restrict_to_moves(game.side_to_move, [point], game.size)])
    )
    return point if best_lead - mirrored_lead < max_loss else None


def play_mirror_game(side: int, seed: int, options: argparse.Namespace, referee: GtpClient) -> bool:
    """Return whether miai wins. On an even board it is Black."""
    game, colour = Game(side, komi=KOMI, rules="chinese"), WHITE if side % 2 else BLACK
    player, opponent = (Player(Engine(threads=1, seed=2 * seed + index, memory=50), options.visits) for index in (0, 1))
    if colour == WHITE:
        game.add(Move(BLACK, game.size.list_points()[game.size.area // 2]))
    break_turn, result = None, ""
    while not game.is_over and len(game.moves) < MAX_MOVES_PER_POINT * game.size.area:
        point = player.choose_move(game) if game.side_to_move == colour else None
        if point is None and break_turn is None:
            point = choose_mirror_move(opponent, game, options.max_loss)
            break_turn = len(game.moves) if point is None else None
        if (point := opponent.choose_move(game) if point is None else point) == RESIGN:
            result = "W+R" if game.side_to_move == BLACK else "B+R"
            break
        game.add(Move(game.side_to_move, point))
    if not result:
        send_game(referee, game)
        result = referee.send_command("final_score")
    print(f"{side}x{side}, seed {seed}: {result} in {len(game.moves)} moves, mirrored until {break_turn}", flush=True)
    return result[0] == ("W" if colour == WHITE else "B")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=range(9, 20, 2))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--visits", type=int, default=100)
    parser.add_argument("--max-loss", type=float, help="in points")
    options = parser.parse_args()
    with GtpClient(peers.get_katago_command("b10c128", maxVisits=50)) as referee:
        wins = [play_mirror_game(side, seed, options, referee) for side, seed in product(options.sizes, options.seeds)]
    print(f"miai won {sum(wins)} of {len(wins)}")


if __name__ == "__main__":
    main()
