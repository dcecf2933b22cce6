"""The `examples` stage: build the dataset from game files, and from games that the shipped network plays."""

from collections.abc import Callable
from itertools import batched, cycle

import numpy as np

from miai.go.coordinates import PASS, BoardSize, Move
from miai.go.game import Game
from miai.network import storage
from miai.network.evaluator import Evaluator
from miai.training.data.game_database import GameDatabase, compute_key, open_database
from miai.training.data.game_files import read_game_files
from miai.training.data.record_import import LabelledGame, parse_games
from miai.training.distributed.workers import Workers
from miai.training.games.policy_games import create_empty_positions, play_out, score_positions
from miai.training.run import Run

GAMES_PER_BATCH = 32


def collect_examples(run: Run) -> None:
    """The strings that are hashed into keys are part of the stored format: an unfinished stage resumes by them."""
    show_progress = run.add_progress_bar("examples")
    with open_database(run.get_temporary_path("examples", compute_key(repr(run.games).encode()).hex())) as database:
        for name, data in read_game_files(run.games):
            if not database.has_file(key := compute_key(repr((name, data)).encode())):
                games, errors = ([], [data]) if isinstance(data, Exception) else parse_games(data)
                database.add_file(key, games, len(errors))
                for error in errors:
                    run.print_message(f"skipped {name}: {error}")
        _add_generated_games(run, database, show_progress)
        run.log_metrics("examples", database.write_dataset(run.directory))
    show_progress(1)


def _add_generated_games(run: Run, database: GameDatabase, show_progress: Callable[[float], None]) -> None:
    batches = _plan_batches(run)
    keys = [
        compute_key(f"({index}, (Size(width={size.width}, height={size.height}), {game_count}))".encode())
        for index, (size, game_count) in enumerate(batches)
    ]
    if not (pending := [index for index, key in enumerate(keys) if not database.has_file(key)]):
        return
    player, workers = run.create_evaluator(storage.load().graph), Workers(run.threads)

    def play_batch(index: int) -> list[LabelledGame]:
        return _generate_games(player, *batches[index], run.create_rng("examples", index))

    for indices in batched(pending, run.threads):
        show_progress(indices[0] / len(batches))
        for index, games in zip(indices, workers.map(play_batch, indices), strict=True):
            database.add_file(keys[index], games, 0)


def _plan_batches(run: Run) -> list[tuple[BoardSize, int]]:
    """The board size and game count of each batch of generated games."""

    def split_count(game_count: int) -> list[int]:
        return [min(GAMES_PER_BATCH, game_count - offset) for offset in range(0, game_count, GAMES_PER_BATCH)]

    settings = run.recipe.examples
    batches = list(zip(cycle(run.sizes), split_count(0 if run.games else settings.games)))
    for side, game_count in settings.extra.items():
        batches += [(BoardSize(int(side), int(side)), count) for count in split_count(int(game_count))]
    return batches


def _generate_games(
    player: Evaluator, size: BoardSize, game_count: int, rng: np.random.Generator
) -> list[LabelledGame]:
    positions, points = create_empty_positions(size, game_count), [*size.list_points(), PASS]
    moves_by_game: list[list[Move]] = [[] for _ in positions]
    for sampled in play_out(positions, player, player, rng):
        for game_index, colour, index in zip(sampled.games, sampled.colours.tolist(), sampled.indices, strict=True):
            moves_by_game[game_index].append(Move(colour, points[index]))
    games = []
    for moves, margin in zip(moves_by_game, score_positions(positions).margins, strict=True):
        game = Game(*size)
        game.extend(moves)
        games.append(LabelledGame(game, np.sign(margin), margin))
    return games
