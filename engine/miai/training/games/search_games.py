"""Batches of games in which every move is chosen by Gumbel search."""

from collections.abc import Iterator

import numpy as np

from miai.go.coordinates import BLACK, WHITE, BoardSize
from miai.jit import Array
from miai.network.evaluator import Evaluator, get_board_size
from miai.search.settings import Settings
from miai.training.data.examples import create_examples_from_inputs
from miai.training.games.gumbel import GumbelSearch
from miai.training.games.policy_games import is_unfinished, measure_win_rate, play_indices

DECIDED_VALUE = 0.9  # a position whose absolute value exceeds this counts as decided


def play_searched_moves(
    positions: Array,
    players: dict[int, Evaluator],
    search: GumbelSearch,
    visit_limits: tuple[int, int],
    noisy_move_count: float,
) -> Iterator[tuple[Array, Array, Array]]:
    """Play all games to the end in lockstep. For each move, yield the game indices, sides to move and examples.

    `visit_limits` are for an undecided and a decided position. The first `noisy_move_count` moves have Gumbel noise.
    """
    size = get_board_size(positions["board"])
    while len(games := np.flatnonzero(is_unfinished(positions))):
        current = positions.take(games)
        player, is_noisy = players[current["side_to_move"][0]], current["turn"][0] < noisy_move_count
        prediction = player.predict(current)
        examples = create_examples_from_inputs(size, prediction.inputs, prediction.legal)
        is_decided = abs(prediction.values["win"] - prediction.values["loss"]) > DECIDED_VALUE
        for visits, rows in zip(visit_limits, map(np.flatnonzero, (~is_decided, is_decided)), strict=True):
            if len(rows):
                chosen = search.decide(player, current.take(rows), prediction.select_rows(rows), visits, is_noisy)
                examples["policy"][rows, : size.area + 1], examples["outcome"][rows] = chosen.policy, chosen.outcomes
                play_indices(positions, games[rows], chosen.indices)
        yield games, current["side_to_move"].copy(), examples


def measure_search_win_rate(
    player: Evaluator,
    opponent: Evaluator,
    settings: Settings,
    visits: int,
    size: BoardSize,
    game_count: int,
    rng: np.random.Generator,
) -> float:
    """The win rate of `player`, over `game_count` games rounded up to even. Noise varies only the opening."""

    def play_games(positions: Array, black: Evaluator, white: Evaluator) -> Iterator[object]:
        search = GumbelSearch(settings, len(positions), visits, rng)
        return play_searched_moves(positions, {BLACK: black, WHITE: white}, search, (visits, visits), size.width)

    return measure_win_rate(player, opponent, size, -(-game_count // 2), play_games)
