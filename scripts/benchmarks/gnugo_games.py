"""Seeded games between a `Player` in this process and GNU Go at level 1."""

from benchmarks import peers
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.go.coordinates import COLOUR_LETTERS, Move
from miai.go.game import Game
from miai.play.player import Player


def start_gnugo(rules_option: str, seed: int) -> GtpClient:
    return GtpClient(peers.get_gnugo_command("--level", "1", rules_option, "--never-resign", "--seed", str(seed)))


def play_moves(game: Game, player: Player, colour: int, gnugo: GtpClient, max_move_count: int) -> None:
    """Extend `game` to its end or to `max_move_count` moves. `player` has `colour`, and must not resign."""
    send_game(gnugo, game)
    while not game.is_over and len(game.moves) < max_move_count:
        letter = COLOUR_LETTERS[game.side_to_move]
        if game.side_to_move == colour:
            point = player.choose_move(game)
            gnugo.send_command(f"play {letter} {game.size.to_vertex(point)}")
        else:
            point = game.size.from_vertex(gnugo.send_command(f"genmove {letter}"))
        game.add(Move(game.side_to_move, point))
