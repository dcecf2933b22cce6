"""Games against GNU Go on 9x9 in which miai is never told the rules, and which are counted by territory.

Each lost game is played again from the same opening with the same seeds, and with Japanese rules named. Nobody resigns.
Few visits make the games close. GNU Go plays at level 1, and counts at level 10.
"""

import argparse
from collections import Counter

from benchmarks.gnugo_games import play_moves, start_gnugo
from miai.arena.openings import play_opening, sample_openings
from miai.arena.referee import MAX_MOVES_PER_POINT, Conditions
from miai.go.coordinates import BLACK, WHITE, get_sign
from miai.go.game import Game
from miai.go.rules import Rules
from miai.play.engine import Engine
from miai.play.player import Player

SIDE, OPENING_MOVE_COUNT = 9, 4
CLOSE_MARGIN = 5  # points
# By name: miai's colour, the handicap and the komi.
SETUPS = {
    "black": (BLACK, 0, 6.5),
    "white": (WHITE, 0, 0.5),
    "two-stones": (WHITE, 2, 0.5),
    "three-stones": (WHITE, 3, 0.5),
    "area-komi": (BLACK, 0, 7.5),
}


def play_against_gnugo(start: Game, colour: int, rules: Rules | str, visits: int, seed: int) -> float:
    """Return miai's lead by territory. miai has `colour`, and plays under `rules`."""
    player, game = Player(Engine(threads=1, seed=seed, memory=20), visits, resign_below=0), start.copy()
    game.rules = rules
    with start_gnugo("--japanese-rules", seed) as gnugo:
        play_moves(game, player, colour, gnugo, MAX_MOVES_PER_POINT * game.size.area)
        gnugo.send_command("level 10")
        score = gnugo.send_command("final_score")
    return get_sign(colour) * float(score[2:] or 0) * (1 if score[0] == "B" else -1)


def measure_setup(name: str, game_count: int, visits: int) -> None:
    colour, handicap, komi = SETUPS[name]
    empty_game, counts = Conditions(SIDE, komi, handicap=handicap).create_game(), Counter[str]()
    for seed, opening in enumerate(sample_openings(empty_game, game_count, OPENING_MOVE_COUNT, 0), 1):
        start = play_opening(empty_game, opening)
        lead = play_against_gnugo(start, colour, Rules(), visits, seed)
        counts.update(won=int(lead > 0), close=int(abs(lead) < CLOSE_MARGIN))
        if lead < 0 and (named_lead := play_against_gnugo(start, colour, "japanese", visits, seed)) > 0:
            counts["avoidable"] += 1
            print(f"{name}, seed {seed}: {lead:+g}, and {named_lead:+g} with named rules", flush=True)
    print(
        f"{name}: won {counts['won']} of {game_count}, {counts['close']} within {CLOSE_MARGIN} points,",
        f"{counts['avoidable']} lost that named rules won",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setups", nargs="+", choices=SETUPS)
    parser.add_argument("--games", type=int, default=50, help="for each setup")
    parser.add_argument("--visits", type=int, default=4)
    options = parser.parse_args()
    for name in options.setups:
        measure_setup(name, options.games, options.visits)


if __name__ == "__main__":
    main()
