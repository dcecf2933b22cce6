"""The cause of a mistake, computed from the ownership along the better line and the played line."""

from collections.abc import Callable, Sequence

import numpy as np

from miai.go.board import count_liberties
from miai.go.coordinates import (
    ADJACENT,
    COLOUR_NAMES,
    PASS,
    POINTS,
    BoardSize,
    get_coordinates,
    get_index,
    get_opponent,
)
from miai.go.game import Game
from miai.go.ladders import LADDERED, Ladder, mark_ladders
from miai.jit import Array
from miai.play.engine import Engine
from miai.review.lessons import get_distance
from miai.review.results import Explanation, Lesson, ReviewedMove, evaluate_games, play_line

GROUP_DIES, GROUP_LIVES = "Own group dies", "Opponent's group lives"
MISSED_DEFENCE, MISSED_ATTACK = "Weak group not defended", "Missed attack"
MISSED_ATARI, FAILED_LADDER, BIGGER_AREA = "Missed atari", "Failed ladder", "Bigger area elsewhere"
LINE_END_VISITS = 16
# A chain's mean ownership at the start and the end of a line, above which it lives and below whose negation it dies.
SETTLED_OWNERSHIP = np.array([0.0, 0.55])
MIN_SAFETY_CHANGE = 0.5  # of a chain's mean ownership between the two lines
GROUP_DISTANCE = 2  # the maximum distance between neighbouring stones of one group
MAX_ATTACK_DISTANCE = 3  # from a group to a move that attacks or defends it
MIN_LOSS_FRACTION = 0.25  # of the loss, that a group's value must explain
POINTS_PER_STONE = 4  # a stone counts twice, and so does about one adjacent point
AREA_RADIUS_FRACTION = 0.22  # of the board's side
MIN_AREA_LOSS_FRACTION = 0.7
REGION_NAMES = (
    ("upper left", "upper side", "upper right"),
    ("left side", "centre", "right side"),
    ("lower left", "lower side", "lower right"),
)


def explain_lessons(engine: Engine, lessons: Sequence[Lesson]) -> None:
    """Set the `explanation` of each confirmed lesson whose cause is clear."""
    if not engine.has_output("ownership"):
        return
    comparisons = [(lesson, lesson.move.comparison) for lesson in lessons if lesson.move.comparison]
    choices = [choice for _, comparison in comparisons for choice in (comparison.advised, comparison.played)]
    games = [play_line(choice.after.game, choice.line[1:]) for choice in choices]
    ends = evaluate_games(engine, games, LINE_END_VISITS)
    lines = {choice: (choice.after, end) for choice, end in zip(choices, ends, strict=True)}
    for lesson, comparison in comparisons:
        colour = lesson.move.move.colour
        better, played = (
            np.array([position.get_ownership(colour) for position in lines[choice]])
            for choice in (comparison.advised, comparison.played)
        )
        lesson.explanation = explain_move(lesson.move, better, played)


def explain_move(move: ReviewedMove, better: Array, played: Array) -> Explanation | None:
    """`better` and `played` are the mover's ownership, as [position, index], at the start and end of each line.

    A group is sorted by distance from the better move, and named after its first stone.
    """
    if ladder := _explain_ladder(move, played):
        return ladder
    for is_lost, explain_group in ((_is_status_reversed, _explain_status), (_is_safety_changed, _explain_safety)):
        groups = [_find_group(move.before.game, owner, better, played, is_lost) for owner in COLOUR_NAMES]
        if POINTS_PER_STONE * len(group := max(groups, key=len)) >= MIN_LOSS_FRACTION * move.loss:
            return explain_group(move, sorted(group, key=lambda point: get_distance(point, move.better_point)))
    return _explain_area(move, (better - played).mean(0))


def _is_status_reversed(better: Array, played: Array) -> bool:
    return bool((better >= SETTLED_OWNERSHIP).all() and (played <= -SETTLED_OWNERSHIP).all())


def _is_safety_changed(better: Array, played: Array) -> bool:
    return bool((better - played).min() >= MIN_SAFETY_CHANGE)


def _list_chains(game: Game, colour: int) -> list[list[int]]:
    chains: dict[int, list[int]] = {}
    for point, stone_colour in game.get_stones().items():
        if stone_colour == colour:
            chains.setdefault(int(game.position.board.chain[point]), []).append(point)
    return list(chains.values())


def _get_mean_ownership(ownership: Array, points: Sequence[int], size: BoardSize) -> Array:
    return ownership[:, [get_index(point, *size, 0) for point in points]].mean(1)


def _find_group(
    game: Game, owner: int, better: Array, played: Array, is_lost: Callable[[Array, Array], bool]
) -> list[int]:
    """Return the largest group of `owner` whose chains' mean ownerships in the two lines satisfy `is_lost`."""
    groups: list[list[int]] = []
    for chain in _list_chains(game, owner):
        if is_lost(_get_mean_ownership(better, chain, game.size), _get_mean_ownership(played, chain, game.size)):
            adjacent = [
                group for group in groups if any(get_distance(a, b) <= GROUP_DISTANCE for a in group for b in chain)
            ]
            groups = [group for group in groups if group not in adjacent]
            groups.append(sorted(point for group in (chain, *adjacent) for point in group))
    return max(groups, key=len, default=[])


def _format_stones(game: Game, stones: Sequence[int]) -> str:
    noun = "stone" if len(stones) == 1 else f"group of {len(stones)} stones"
    return f"{COLOUR_NAMES[game.get_stones()[stones[0]]]}'s {noun} at {game.size.to_vertex(stones[0])}"


def _explain_status(move: ReviewedMove, group: list[int]) -> Explanation:
    game, played, better = move.before.game, move.vertex, move.better_vertex
    name, is_own = _format_stones(game, group), game.get_stones()[group[0]] == move.move.colour
    capturing_line = move.played_line[:2] if is_own else move.better_line[:1]
    is_in_atari = all(count_liberties(game.position.board, point) == 1 for point in group)
    if is_in_atari and play_line(game, capturing_line).get_stones().keys().isdisjoint(group):
        outcome = f"is captured after {played}. {better} saves it" if is_own else f"{better} captures it"
        return Explanation(MISSED_ATARI, f"{name} was in atari, and {outcome}.", tuple(group))
    if is_own:
        return Explanation(GROUP_DIES, f"{name} dies after {played}. It lives after {better}.", tuple(group))
    return Explanation(GROUP_LIVES, f"{name} lives after {played}. It dies after {better}.", tuple(group))


def _explain_safety(move: ReviewedMove, group: list[int]) -> Explanation | None:
    """Describe a group whose status is unsettled in at least one line, without a claim about life or death."""
    if get_distance(group[0], move.better_point) > MAX_ATTACK_DISTANCE:
        return None
    game, played, better = move.before.game, move.vertex, move.better_vertex
    name = _format_stones(game, group)
    if game.get_stones()[group[0]] == move.move.colour:
        return Explanation(
            MISSED_DEFENCE, f"{name} is in danger after {played}, and safer after {better}.", tuple(group)
        )
    return Explanation(MISSED_ATTACK, f"{better} puts {name} in danger. It is safer after {played}.", tuple(group))


def _explain_ladder(move: ReviewedMove, played: Array) -> Explanation | None:
    """Detect an extension from atari that leaves two liberties, where both the ladder reader and the search capture."""
    (colour, point), game, board = move.move, move.before.game, move.after.game.position.board
    if point == PASS or board.stones[point] != colour or count_liberties(board, point) != 2:
        return None
    for chain in _list_chains(game, colour):
        is_extended = any(point + offset in chain for offset in ADJACENT)
        is_dead = (_get_mean_ownership(played, chain, game.size) <= -SETTLED_OWNERSHIP).all()
        if is_extended and is_dead and count_liberties(game.position.board, chain[0]) == 1:
            marks = np.zeros(POINTS, np.uint8)
            mark_ladders(board, get_opponent(colour), Ladder.new(), marks)
            if marks[point] & LADDERED:
                text = f"{_format_stones(game, chain)} cannot escape: after {move.vertex} it is caught in a ladder."
                return Explanation(FAILED_LADDER, text, tuple(chain))
    return None


def _get_region_name(point: int, size: BoardSize) -> str:
    column, row = get_coordinates(point)
    return REGION_NAMES[int(3 * (row + 0.5) / size.height)][int(3 * (column + 0.5) / size.width)]


def _explain_area(move: ReviewedMove, ownership_gain: Array) -> Explanation | None:
    """Detect a distant better move whose surroundings account for most of the loss."""
    size, better_point = move.before.game.size, move.better_point
    radius = AREA_RADIUS_FRACTION * max(size)
    if PASS in (better_point, move.move.point) or get_distance(better_point, move.move.point) <= 1.5 * radius:
        return None
    is_nearby = np.array([get_distance(point, better_point) <= radius for point in size.list_points()])
    better_region, played_region = (_get_region_name(point, size) for point in (better_point, move.move.point))
    if better_region == played_region or ownership_gain[is_nearby].sum() < MIN_AREA_LOSS_FRACTION * move.loss:
        return None
    text = f"The {better_region}, around {move.better_vertex}, was bigger than the {played_region}."
    return Explanation(BIGGER_AREA, text)
