"""Whether miai passes away points, in positions from real games where the opponent has just passed.

Each pass is screened with b10c128 in miai's own search. Where that suspects a gain, KataGo itself decides.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from benchmarks import peers
from benchmarks.scoring import is_counted
from miai.arena.gtp_client import GtpClient
from miai.arena.referee import send_game
from miai.go.coordinates import COLOUR_LETTERS, PASS, Move, get_sign
from miai.go.game import Game
from miai.go.rules import Rules, parse_rules
from miai.go.scoring import count_game
from miai.go.sgf import GameRecord
from miai.play.engine import Engine
from miai.play.player import Player
from miai.search.restrictions import MoveRestriction

MIN_GAIN, MIN_SUSPECTED_GAIN = 2.0, 1.0  # points
SCREENING_VISITS, KATAGO_VISITS = 40, 300
MAX_KATAGO_KOMI = 150
LAST_MOVE_COUNT = 16
RULES = (parse_rules("japanese"), parse_rules("chinese"), Rules())
# Archive, directory, whether to take only the last moves of counted games, and the fraction of the positions.
SOURCES = (
    ("human19", "kgs", True, 0.25),
    ("nine", "goquest", True, 0.25),
    ("nine", "goquest", False, 0.1),
    ("thirteen", "", False, 0.1),
    ("ranks19", "5k", False, 0.1),
    ("engine19", "fineart-handicap", False, 0.2),
)
MAX_FILES_PER_SOURCE = 2000


def sample_positions(count: int, rng: random.Random) -> Iterator[tuple[str, Game]]:
    for archive, directory, is_final, fraction in SOURCES:
        files = (data for _, data in peers.read_record_files(archive, directory) if not is_final or is_counted(data))
        for data in rng.choices(list(islice(files, MAX_FILES_PER_SOURCE)), k=round(fraction * count)):
            record = GameRecord.parse(data)
            move_count = sum(move.point != PASS for move in record.game().moves)
            if is_final:
                move_count -= int(LAST_MOVE_COUNT * rng.random() ** 2)
            else:  # denser at both ends: the opening after a handicap is where an early pass tempts most
                move_count = int(move_count * rng.betavariate(0.5, 0.5))
            game = record.game(move_count, rules=rng.choice(RULES))
            game.add(Move(game.side_to_move, PASS))
            yield f"{archive}/{directory}{' (last moves)' * is_final}", game


def request_best_move(katago: GtpClient, game: Game) -> tuple[str, float]:
    """Return KataGo's best board move and its lead, or a pass if it searched nothing else."""
    send_game(katago, game)
    colour = COLOUR_LETTERS[game.side_to_move]
    report = katago.send_command(f"kata-search_analyze {colour} 100000 avoid {colour} pass 1")
    candidates = re.findall(r"info move (\S+) .*?scoreLead (\S+)", report)
    move, lead = next((candidate for candidate in candidates if candidate[0] != "pass"), candidates[0])
    return move, float(lead)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--positions", type=int, default=1000)
    parser.add_argument("--visits", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    player = Player(Engine(threads=1, seed=0, memory=50), options.visits, resign_below=0)
    screener = Engine(peers.find_katago_network("b10c128"), threads=1, seed=0, memory=50)
    position_counts, pass_counts, error_counts = Counter[str](), Counter[str](), Counter[str]()
    with GtpClient(peers.get_katago_command("b10c128", maxVisits=KATAGO_VISITS)) as katago:
        for index, (source, game) in enumerate(sample_positions(options.positions, random.Random(options.seed))):
            position_counts[source] += 1
            if player.choose_move(game) != PASS:
                continue
            pass_counts[source] += 1
            # Networks underestimate a large lead, so the referees see a komi that makes the count nearly even.
            dead = player.engine.judge(game).reading.dead
            game.komi = min(max(game.komi + int(count_game(game, dead).margin), -MAX_KATAGO_KOMI), MAX_KATAGO_KOMI)
            counted_lead = get_sign(game.side_to_move) * count_game(game, dead).margin
            no_pass = MoveRestriction(game.side_to_move, [PASS])
            analysis = screener.analyse(game, visits=SCREENING_VISITS, restrictions=[no_pass])
            # A count that is too favourable could hide a gain, so a disagreement in either direction goes to KataGo.
            if analysis.candidates and not -MIN_GAIN <= analysis.best.lead - counted_lead < MIN_SUSPECTED_GAIN:
                move, lead = request_best_move(katago, game)
                error_counts[source] += lead - counted_lead >= MIN_GAIN
                print(f"position {index}, {source}: count {counted_lead:+g}, KataGo {move} {lead:+.1f}", flush=True)
                if abs(lead - counted_lead) >= MIN_GAIN:
                    print(f"{COLOUR_LETTERS[game.side_to_move]} to move, {game.rules.name}\n{game}")
    for source, position_count in position_counts.items():
        print(f"{source}: {position_count} positions, {pass_counts[source]} passes, {error_counts[source]} with a gain")


if __name__ == "__main__":
    main()
