"""Detect an opponent that mirrors every move through the centre, and plan a capture that it cannot mirror."""

import heapq
import math
import time
from collections.abc import Sequence
from itertools import count

from miai.go.coordinates import PASS, BoardSize, Move, get_opponent, get_sign
from miai.go.game import Game, IllegalMove
from miai.go.scoring import find_components, get_border

MIRRORED_MOVES_PER_LINE = 0.5  # consecutive mirrored replies that count as mirror Go, for each line of the board
MIN_SAFE_LEAD = 2.0  # points of komi and prisoners with which a symmetric game is won
MAX_PLAN_NODES = 600
MOVES_PER_LIBERTY = 2  # the planner's estimate, since mirrored replies extend the target chain


def get_mirror_point(size: BoardSize, point: int) -> int:
    """Return the image of `point` under a rotation by 180 degrees. A pass is its own image."""
    points = size.list_points()
    return PASS if point == PASS else points[0] + points[-1] - point


def is_mirrored(game: Game) -> bool:
    """Whether the opponent has mirrored each of the latest moves of the side to move."""
    ply_count = 2 * math.ceil(MIRRORED_MOVES_PER_LINE * game.size.area**0.5)
    moves, colour = game.moves[-ply_count:], game.side_to_move
    return len(moves) == ply_count and all(
        move.colour == colour and reply == (get_opponent(colour), get_mirror_point(game.size, move.point))
        for move, reply in zip(moves[::2], moves[1::2], strict=True)
    )


def find_mirror_breaking_moves(game: Game, deadline: float) -> set[int]:
    """Return the moves that can start a break of the symmetry, if the opponent mirrors and would win by it."""
    if not is_mirrored(game) or _count_prisoner_lead(game) - get_sign(game.side_to_move) * game.komi >= MIN_SAFE_LEAD:
        return set()
    centre = _list_centre_points(game.size)
    if len(centre) == 1 and centre <= set(game.list_legal_points()):
        return centre
    plan = _plan_capture(game, centre | get_border(centre), deadline)
    return {
        point for index, point in enumerate(plan) if _gains_prisoners(game, [point, *plan[:index], *plan[index + 1 :]])
    }


def _list_centre_points(size: BoardSize) -> set[int]:
    width, height = size
    rows, columns = {(height - 1) // 2, height // 2}, {(width - 1) // 2, width // 2}
    return {size.list_points()[row * width + column] for row in rows for column in columns}


def _count_prisoner_lead(game: Game) -> int:
    return -get_sign(game.side_to_move) * game.prisoner_lead


def _play_mirrored(game: Game, point: int) -> Game | None:
    """Return a copy after `point` and its mirrored reply, if that is legal. Returns None if `point` is illegal."""
    colour, game = game.side_to_move, game.copy()
    try:
        game.add(Move(colour, point))
    except IllegalMove:
        return None
    try:
        game.add(Move(get_opponent(colour), get_mirror_point(game.size, point)))
    except IllegalMove:
        game.set_side_to_move(colour)
    return game


def _gains_prisoners(game: Game, points: Sequence[int]) -> bool:
    """Whether `points` are legal, are each mirrored except perhaps the last, and raise the prisoner lead."""
    trial = game
    for index, point in enumerate(points):
        if len(trial.moves) != len(game.moves) + 2 * index or not (next_game := _play_mirrored(trial, point)):
            return False
        trial = next_game
    return _count_prisoner_lead(trial) > _count_prisoner_lead(game)


def _list_target_liberties(game: Game, core: set[int]) -> set[int]:
    """Return the liberties of the opponent's weakest chain in `core` or, without one, the empty points of `core`."""
    stones = game.get_stones()
    empty_points = set(game.size.list_points()) - stones.keys()
    chains = find_components(point for point, colour in stones.items() if colour != game.side_to_move)
    liberties = [get_border(chain) & empty_points for chain in chains if not chain.isdisjoint(core)]
    return min(liberties, key=len, default=core & empty_points)


def _plan_capture(game: Game, core: set[int], deadline: float) -> list[int]:
    """Best-first search for moves that gain prisoners if each is mirrored. Returns no moves if it finds none."""
    initial_lead, node_ids = _count_prisoner_lead(game), count(1)
    queue, visited_hashes = [(0, 0, game, _list_target_liberties(game, core))], set[int]()
    while queue and len(visited_hashes) < MAX_PLAN_NODES and time.monotonic() < deadline:
        _, _, parent, liberties = heapq.heappop(queue)
        for point in sorted(liberties | {get_mirror_point(game.size, liberty) for liberty in liberties}):
            if not (child := _play_mirrored(parent, point)) or child.position.board.hash in visited_hashes:
                continue
            visited_hashes.add(child.position.board.hash)
            plan, lead = [move.point for move in child.moves[len(game.moves) :: 2]], _count_prisoner_lead(child)
            if lead > initial_lead:
                return plan
            if lead == initial_lead and len(child.moves) == len(parent.moves) + 2:
                child_liberties = _list_target_liberties(child, core)
                cost = len(plan) + MOVES_PER_LIBERTY * len(child_liberties)
                heapq.heappush(queue, (cost, next(node_ids), child, child_liberties))
    return []
