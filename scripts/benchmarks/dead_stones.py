"""Dead stones in finished games between weak levels, wherever GNU Go and KataGo b10c128 agree on them."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from benchmarks import peers
from benchmarks.scoring import get_gnugo_command, is_held_out
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.go.coordinates import Move
from miai.go.game import Game
from miai.go.sgf import GameRecord
from miai.go.sgf_writer import to_sgf
from miai.play.engine import Engine
from miai.play.levels import parse_level
from miai.play.player import Player

# Game N takes element N of each cycle.
SIZES = (9, 13, 9, 19, 13, 9, 13, 19, 9)
LEVELS = ("20k", "15k", "10k", "20k", "15k")
RULES = ("chinese", "japanese")


def play_game(index: int) -> Game:
    game = Game(SIZES[index % len(SIZES)], komi=6.5, rules=RULES[index % len(RULES)])
    engine = Engine(threads=1, seed=index, memory=10)
    player = Player(engine, resign_below=0, level=parse_level(LEVELS[index % len(LEVELS)]))
    while not game.is_over:
        game.add(Move(game.side_to_move, player.choose_move(game)))
    return game


def request_dead_stones(client: GtpClient, game: Game) -> list[str]:
    send_game(client, game)
    return sorted(client.send_command("final_status_list dead").split())


def generate_missing_games(paths: list[Path]) -> None:
    with GtpClient(peers.get_katago_command("b10c128", maxVisits=50)) as katago:
        for index, path in enumerate(paths):
            if not path.exists():
                game = play_game(index)
                with GtpClient(get_gnugo_command(game)) as gnugo:
                    verdicts = {"gnugo": request_dead_stones(gnugo, game), "katago": request_dead_stones(katago, game)}
                path.write_text(json.dumps({"sgf": to_sgf(game).decode(), **verdicts}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache_directory", type=Path, help="for the games and the peers' answers")
    parser.add_argument("--games", type=int, default=360)
    options = parser.parse_args()
    options.cache_directory.mkdir(parents=True, exist_ok=True)
    paths = [options.cache_directory / f"{index}.json" for index in range(options.games)]
    generate_missing_games(paths)
    engine, start_time = Engine(threads=1), time.process_time()
    game_counts, match_counts = Counter[str](), Counter[str]()
    for index, path in enumerate(paths):
        entry = json.loads(path.read_text())
        if entry["gnugo"] != entry["katago"]:
            continue
        game = GameRecord.parse(entry["sgf"].encode()).game()
        differences = set(map(game.size.to_vertex, engine.judge(game).count.dead)) ^ set(entry["gnugo"])
        if differences:
            print(f"game {index} differs at {' '.join(sorted(differences))}", flush=True)
        labels = ["all", f"{game.size.width}x{game.size.height}", *["held-out"] * is_held_out(index)]
        game_counts.update(labels)
        match_counts.update(() if differences else labels)
    for label, game_count in game_counts.items():
        print(f"{label}: the same stones in {match_counts[label]} of {game_count}")
    print(f"{(time.process_time() - start_time) / game_counts['all']:.2f} CPU seconds per game")


if __name__ == "__main__":
    main()
