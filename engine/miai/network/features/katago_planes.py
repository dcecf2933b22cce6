"""KataGo's inputs (its feature set V7), from our board and ladder reader."""

from miai.go.board import Board, count_liberties, get_point_range, set_stones
from miai.go.coordinates import EDGE, EMPTY, PASS, get_index, get_sign
from miai.go.ladders import CAPTURES, LADDERED, mark_ladders
from miai.go.position import (
    EARLIER_BOARDS,
    GROUP_TAX,
    NO_TAX,
    POSITIONAL_KO,
    REPETITION,
    SIMPLE_KO,
    Position,
    check_legality,
    get_tax,
    is_button_available,
    pass_would_end,
)
from miai.go.tax import find_scored_area
from miai.jit import Array, kernel
from miai.network.features.inputs import Inputs, Scratch, get_relative_komi

WRAPAROUND = False  # kernels here use no negative index
NAME = "katago-7"
PLANE_COUNT, GLOBAL_COUNT = 22, 19
ON_BOARD, OWN_STONE, OPPONENT_STONE, ONE_LIBERTY, KO, LAST_MOVE = 0, 1, 2, 3, 6, 9
IN_LADDER, LADDER_CAPTURE, OWN_AREA, OPPONENT_AREA = 14, 17, 18, 19
KOMI, SUPERKO, SUPERKO_KIND, SUICIDE, TERRITORY, HAS_SEKI_TAX, HAS_GROUP_TAX = 5, 6, 7, 8, 9, 10, 11
PASS_ENDS, HAS_DOUBLING_ADVANTAGE, DOUBLING_ADVANTAGE, BUTTON, PARITY = 14, 15, 16, 17, 18
KOMI_UNIT = 20.0


@kernel
def should_hide_history(position: Position) -> bool:
    """After one pass under friendly rules, hiding it keeps the network from capturing dead stones."""
    passed_here = position.ko_rule == SIMPLE_KO and position.passed_on[position.side_to_move] == ~position.board.hash
    return position.friendly_pass and not position.territory and position.passes == 1 and not passed_here


@kernel
def add_marked_points(board: Board, marks: Array, mark: int, plane: int, symmetry: int, inputs: Inputs) -> None:
    for point in range(*get_point_range(board)):
        if marks[point] & mark:
            inputs.planes[get_index(point, board.width, board.height, symmetry)] |= 1 << plane


@kernel
def add_ladders(position: Position, history: int, symmetry: int, scratch: Scratch, inputs: Inputs) -> None:
    board = position.board
    mark_ladders(board, position.side_to_move, scratch.ladder, scratch.marks)
    add_marked_points(board, scratch.marks, CAPTURES, LADDER_CAPTURE, symmetry, inputs)
    for age in range(EARLIER_BOARDS + 1):
        if 0 < age <= history:
            slot = (position.turn - age) % EARLIER_BOARDS
            set_stones(scratch.earlier, board.width, board.height, position.earlier_stones[slot])
            scratch.earlier.ko = position.earlier_ko[slot]
            mark_ladders(scratch.earlier, position.side_to_move, scratch.ladder, scratch.marks)
        add_marked_points(board, scratch.marks, LADDERED, IN_LADDER + age, symmetry, inputs)


@kernel
def compute_parity_wave(komi: float, area: int) -> float:
    phase = (komi - area % 2) % 2
    return phase if phase < 0.5 else 1 - phase if phase < 1.5 else phase - 2


@kernel
def encode(position: Position, symmetry: int, scratch: Scratch, inputs: Inputs) -> None:
    board, side_to_move = position.board, position.side_to_move
    if not position.territory:
        find_scored_area(board, position, scratch.life)
    for point in range(*get_point_range(board)):
        content, owner = board.stones[point], scratch.life.owner[point]
        if content == EDGE:
            continue
        bits = 1 << ON_BOARD
        if content == EMPTY:
            bits |= int(check_legality(position, point) == REPETITION) << KO
        else:
            bits |= 1 << (OWN_STONE if content == side_to_move else OPPONENT_STONE)
            if count_liberties(board, point) <= 3:
                bits |= 1 << (ONE_LIBERTY + count_liberties(board, point) - 1)
        if owner != EMPTY and not position.territory:
            bits |= 1 << (OWN_AREA if owner == side_to_move else OPPONENT_AREA)
        inputs.planes[get_index(point, board.width, board.height, symmetry)] = bits

    inputs.globals[:] = 0
    is_history_hidden = should_hide_history(position)
    history = 0 if is_history_hidden else position.recent_count
    for age in range(history):
        if position.recent[age] == PASS:
            inputs.globals[age] = 1
        else:
            inputs.planes[get_index(position.recent[age], board.width, board.height, symmetry)] |= 1 << (
                LAST_MOVE + age
            )
    add_ladders(position, history, symmetry, scratch, inputs)

    inputs.globals[KOMI] = get_relative_komi(position) / KOMI_UNIT
    if position.ko_rule != SIMPLE_KO:
        inputs.globals[SUPERKO] = 1
        inputs.globals[SUPERKO_KIND] = 0.5 if position.ko_rule == POSITIONAL_KO else -0.5
    inputs.globals[SUICIDE] = position.suicide
    inputs.globals[TERRITORY] = position.territory
    inputs.globals[HAS_SEKI_TAX] = get_tax(position) != NO_TAX
    inputs.globals[HAS_GROUP_TAX] = get_tax(position) == GROUP_TAX
    inputs.globals[BUTTON] = is_button_available(position)
    inputs.globals[PASS_ENDS] = pass_would_end(position) and not is_history_hidden
    if position.doubling_advantage:
        inputs.globals[HAS_DOUBLING_ADVANTAGE] = 1
        inputs.globals[DOUBLING_ADVANTAGE] = get_sign(side_to_move) * position.doubling_advantage / 2
    if not position.territory:
        inputs.globals[PARITY] = compute_parity_wave(get_relative_komi(position), board.width * board.height)
