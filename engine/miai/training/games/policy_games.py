"""Batches of games in which every move is sampled from a policy network, without search."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from miai.go.coordinates import BLACK, PASS, WHITE, BoardSize, get_point, get_sign
from miai.go.game import Game
from miai.go.pass_alive import PassAliveState, compute_area_lead, find_pass_alive
from miai.go.position import get_area_komi, play_move
from miai.jit import Array, kernel, take_records
from miai.network.evaluator import Evaluator, get_board_size
from miai.network.features import planes

MAX_MOVES_PER_POINT = 3
MIN_WEIGHT = 1e-300  # a larger floor would dominate the allowed moves when nearly all probability is on pass


class SampledMoves(NamedTuple):
    games: Array  # indices into the positions
    colours: Array
    inputs: Array
    allowed: Array
    indices: Array


class GameResults(NamedTuple):
    """For Black, by game."""

    margins: Array
    owners: Array


def create_empty_positions(size: BoardSize, count: int) -> Array:
    return take_records(np.array([Game(*size).position]), np.zeros(count, int))


def is_unfinished(positions: Array) -> Array:
    return (positions["passes"] < 2) & (
        positions["turn"] < MAX_MOVES_PER_POINT * get_board_size(positions["board"]).area
    )


@kernel
def play_moves(positions: Array, games: Array, points: Array) -> None:
    for i in range(len(games)):
        play_move(positions[games[i]], points[i])


def play_indices(positions: Array, games: Array, indices: Array) -> None:
    """Play one move in each of `games`, given by its policy index."""
    play_moves(positions, games, np.array([*get_board_size(positions["board"]).list_points(), PASS])[indices])


def sample_indices(weights: Array, rng: np.random.Generator) -> Array:
    """Sample one column index per row, in proportion to `weights`."""
    cumulative = np.cumsum(weights, 1, float)
    return (cumulative < (1 - rng.random((len(weights), 1))) * cumulative[:, -1:]).sum(1)


def play_policy_move(
    positions: Array, games: Array, player: Evaluator, rng: np.random.Generator, uniform: bool = False
) -> SampledMoves:
    """Play one move in each of `games`. As in the paper, a policy passes only when no move is sensible."""
    size, colours = get_board_size(positions["board"]), positions["side_to_move"][games]
    prediction = player.predict(take_records(positions, games))
    allowed = prediction.legal.copy()
    allowed[:, :-1] &= (prediction.inputs["planes"][:, : size.area] >> planes.SENSIBLE & 1).astype(bool)
    allowed[:, -1] = ~allowed[:, :-1].any(1)
    indices = sample_indices(allowed * (1.0 if uniform else prediction.policy.astype(float) + MIN_WEIGHT), rng)
    play_indices(positions, games, indices)
    return SampledMoves(games, colours, prediction.inputs, allowed, indices)


def play_out(positions: Array, black: Evaluator, white: Evaluator, rng: np.random.Generator) -> Iterator[SampledMoves]:
    while is_unfinished(positions).any():
        for colour, player in ((BLACK, black), (WHITE, white)):
            if len(games := np.flatnonzero(is_unfinished(positions) & (positions["side_to_move"] == colour))):
                yield play_policy_move(positions, games, player, rng)


@kernel
def score_areas(positions: Array, state: PassAliveState, margins: Array, owners: Array) -> None:
    for i in range(len(positions)):
        board = positions[i].board
        find_pass_alive(board, False, state)
        margins[i] = compute_area_lead(state) - get_area_komi(positions[i])
        for index in range(board.width * board.height):
            owners[i, index] = get_sign(state.owner[get_point(index % board.width, index // board.width)])


def score_positions(positions: Array) -> GameResults:
    results = GameResults(np.zeros(len(positions)), np.zeros((len(positions), get_board_size(positions["board"]).area)))
    score_areas(positions, PassAliveState.new(), *results)
    return results


def measure_win_rate(
    player: Evaluator, opponent: Evaluator, size: BoardSize, pair_count: int,
    play_games: Callable[[Array, Evaluator, Evaluator], Iterable[object]],
) -> float:  # fmt: skip
    """The win rate of `player` over `pair_count` games in each colour. A draw is half a win.

    `play_games` takes the positions and the Black and White players, and plays as it is iterated.
    """
    outcomes = []
    for sign, black, white in ((1, player, opponent), (-1, opponent, player)):
        positions = create_empty_positions(size, pair_count)
        list(play_games(positions, black, white))
        outcomes.append(sign * np.sign(score_positions(positions).margins))
    return float(1 + np.mean(outcomes)) / 2


def measure_policy_win_rate(
    player: Evaluator, opponent: Evaluator, size: BoardSize, game_count: int, rng: np.random.Generator
) -> float:
    """The win rate of `player`, which has each colour in half of the games."""
    return measure_win_rate(player, opponent, size, game_count // 2, partial(play_out, rng=rng))
