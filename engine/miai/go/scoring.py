"""Count a finished game, given its dead stones."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from miai.go import board as boards
from miai.go.coordinates import ADJACENT, BLACK, COLOUR_LETTERS, DIAGONAL, EMPTY, POINTS, WHITE, get_opponent, get_sign
from miai.go.game import Game
from miai.go.pass_alive import PassAliveState
from miai.go.position import BUTTON_VALUE, get_area_komi, is_button_available
from miai.go.rules import Rules, Tax
from miai.go.tax import TAX_PER_GROUP, apply_seki_tax

MAX_SINGLE_EYE_SIZE = 6  # points


@dataclass(frozen=True)
class Count:
    alive: dict[int, int]  # colours by point, seki included
    dead: dict[int, int]
    seki: set[int]  # stones
    territory: dict[int, int]  # empty or under dead stones; a tax excludes eyes in seki
    dame: set[int]
    margin: float  # Black's, after komi, tax and the button
    group_tax: int  # Black's minus White's


def format_margin(margin: float) -> str:
    return f"{COLOUR_LETTERS[BLACK if margin > 0 else WHITE]}+{abs(margin):g}" if margin else "0"


def removes_dead_stones(rules: Rules) -> bool:
    """False for area rules that require dead stones to be captured, such as Tromp-Taylor.

    The default rules, with any suicide rule, tax or button, lack `friendly_pass` only as a precaution against unknown
    controllers.
    """
    return (
        rules.territory or rules.friendly_pass or replace(rules, suicide=False, tax=None, has_button=False) == Rules()
    )


def find_components(points: Iterable[int]) -> Iterator[set[int]]:
    """Split `points` into orthogonally connected sets."""
    unvisited = set(points)
    while unvisited:
        component = [unvisited.pop()]
        for point in component:
            neighbours = unvisited.intersection(point + offset for offset in ADJACENT)
            unvisited -= neighbours
            component += neighbours
        yield set(component)


def get_border(points: Collection[int]) -> set[int]:
    """Return the points adjacent to `points`. They may be off the board."""
    return {point + offset for point in points for offset in ADJACENT}.difference(points)


def find_chains(colours: Mapping[int, int]) -> list[set[int]]:
    """Split the points of `colours` into connected sets of one colour."""
    return [chain for colour in (BLACK, WHITE) for chain in find_components(p for p in colours if colours[p] == colour)]


def find_territory(game: Game, alive: Mapping[int, int]) -> tuple[dict[int, int], list[set[int]]]:
    """Return the owners of the points that one colour of `alive` encloses, and the remaining, neutral regions."""
    territory: dict[int, int] = {}
    neutral_regions = []
    for region in find_components(set(game.size.list_points()) - alive.keys()):
        colours = {alive[point] for point in get_border(region) if point in alive}
        if len(colours) == 1:
            territory |= dict.fromkeys(region, colours.pop())
        else:
            neutral_regions.append(region)
    return territory, neutral_regions


def count_game(game: Game, dead_points: Collection[int] = (), owners: Mapping[int, int] | None = None) -> Count:
    """`owners` has the expected colour of some points, and assigns territory behind borders that are still open."""
    stones = game.get_stones()
    alive = {point: colour for point, colour in stones.items() if point not in dead_points}
    territory, neutral_regions = find_territory(game, alive)
    dame: set[int] = set().union(*neutral_regions)
    expected_owners = {point: colour for point, colour in (owners or {}).items() if point in dame}
    contested = get_border(dame - expected_owners.keys()) if game.rules.territory else set()  # will need a stone
    for point, colour in expected_owners.items():
        if point not in contested and get_opponent(colour) not in map(alive.get, get_border([point])):
            territory[point] = colour
            dame.remove(point)

    shared_liberties, connections, filled_stones = _fill_dame(game, alive, dame)
    seki_points: set[int] = set()
    for group in find_chains(alive | territory):
        if not shared_liberties.isdisjoint(get_border(group)) and not _has_two_eyes(game, alive, group):
            seki_points |= group
    territory, group_tax = _apply_tax(game, filled_stones, territory, seki_points)
    if game.rules.territory:
        territory = {point: colour for point, colour in territory.items() if point not in connections}
    margin = sum(map(get_sign, (alive | territory).values())) - group_tax - float(get_area_komi(game.position))
    if is_button_available(game.position):
        margin += BUTTON_VALUE * get_sign(game.side_to_move)  # the first of the final passes takes it
    dead = {point: colour for point, colour in stones.items() if point not in alive}
    return Count(alive, dead, seki_points & alive.keys(), territory, dame, margin, group_tax)


def _apply_tax(
    game: Game, filled_stones: dict[int, int], territory: dict[int, int], seki_points: set[int]
) -> tuple[dict[int, int], int]:
    """Return the territory that counts, and Black's group tax minus White's. `filled_stones` includes filled dame."""
    tax = game.rules.effective_tax
    if tax == Tax.NONE:
        return territory, 0
    if removes_dead_stones(game.rules):
        territory = {point: colour for point, colour in territory.items() if point not in seki_points}
        colours = filled_stones | territory
        groups = [group for group in find_chains(colours) if len(group & territory.keys()) >= TAX_PER_GROUP]
        group_lead = sum(get_sign(colours[min(group)]) for group in groups)
    else:  # the board counts as it stands, so a group that touches unfilled dame is in seki
        state = PassAliveState.new()
        state.owner[:] = game.position.board.stones
        state.owner[list(territory)] = list(territory.values())
        group_lead = apply_seki_tax(game.position.board, state)
        territory = {point: colour for point, colour in territory.items() if state.owner[point] == colour}
    return territory, TAX_PER_GROUP * group_lead if tax == Tax.ALL else 0


def _has_two_eyes(game: Game, alive: Mapping[int, int], group: set[int]) -> bool:
    """`group` is a connected set of one colour's stones and territory."""
    board_points, eye_sizes = set(game.size.list_points()), []
    for eye in find_components(group - alive.keys()):
        diagonals = {min(eye) + offset for offset in DIAGONAL}
        is_on_edge = not diagonals <= board_points
        if len(eye) > 1 or len(diagonals & alive.keys() - group) + is_on_edge < 2:
            eye_sizes.append(len(eye))
    return len(eye_sizes) >= 2 or sum(eye_sizes) > MAX_SINGLE_EYE_SIZE


def _fill_dame(game: Game, alive: dict[int, int], dame: set[int]) -> tuple[set[int], set[int], dict[int, int]]:
    """Fill `dame` in turn, each side first next to its chain with the fewest liberties.

    Returns the dame that are self-atari for both sides, the connections that filling forces on other points, and the
    resulting stones.
    """
    board, colours = boards.Board.new(), np.zeros(POINTS, np.uint8)
    colours[list(alive)] = list(alive.values())
    boards.set_stones(board, *game.size, colours)
    stones, chains, liberties = board.stones, board.chain, board.liberties  # outside a kernel, reading a field is slow
    unfilled, connections = np.array(sorted(dame), np.int64), set()
    colour, pass_count = game.side_to_move, 0
    while len(unfilled) and pass_count < 2:
        neighbours = unfilled[:, None] + ADJACENT
        own_liberties = np.where(stones[neighbours] == colour, liberties[chains[neighbours]], POINTS).min(1)
        moves = unfilled[own_liberties.argsort(kind="stable")].tolist()
        move = next((point for point in moves if boards.count_liberties_after(board, colour, point, 2) == 2), None)
        pass_count = pass_count + 1 if move is None else 0
        if move is not None:
            boards.add_stone(board, colour, move)
            for chain in boards.get_adjacent_chains(board, move):
                while stones[chain] == get_opponent(colour) and boards.count_liberties(board, chain) == 1:
                    liberty = int(boards.find_liberties(board, chains[chain])[0])
                    if boards.count_liberties_after(board, get_opponent(colour), liberty, 1) == 0:
                        break
                    boards.add_stone(board, get_opponent(colour), liberty)
                    connections.add(liberty)
            unfilled = unfilled[stones[unfilled] == EMPTY]
        colour = get_opponent(colour)
    filled_stones = alive | {point: int(stones[point]) for point in dame if stones[point] != EMPTY}
    return set(unfilled.tolist()), connections - dame, filled_stones
