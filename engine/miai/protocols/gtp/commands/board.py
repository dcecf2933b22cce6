"""Commands that set up and modify the position."""

from miai.errors import InputError
from miai.go.coordinates import BLACK, COLOUR_NAMES, PASS, WHITE, BoardSize, Move, parse_colour
from miai.go.game import MAX_KOMI, Game, IllegalMove
from miai.go.handicap import get_fixed_handicap
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session
from miai.protocols.values import parse_integer, parse_number


def _start_empty_game(session: Session, size: BoardSize) -> None:
    session.start_game(Game(*size, komi=session.game.komi, rules=session.game.rules))


def _parse_moves(size: BoardSize, words: tuple[str, ...]) -> list[Move]:
    if len(words) % 2:
        raise InputError("syntax error: expected pairs of colour and vertex")
    pairs = zip(words[::2], words[1::2], strict=True)
    return [Move(parse_colour(colour), size.from_vertex(vertex)) for colour, vertex in pairs]


def _set_up_position(session: Session, stones: dict[int, int], side_to_move: int) -> None:
    session.game.set_up(stones, side_to_move)
    session.recorder.close_record()


@register_command("boardsize", "rectangular_boardsize")
def set_board_size(session: Session, width: str, height: str | None = None) -> None:
    size = BoardSize(parse_integer(width), parse_integer(height or width))
    try:
        session.engine.check_board_size(size)
        _start_empty_game(session, size)
    except InputError:
        raise InputError("unacceptable size") from None


@register_command("clear_board")
def clear_board(session: Session) -> None:
    _start_empty_game(session, session.game.size)


@register_command("komi")
def set_komi(session: Session, points: str) -> None:
    session.game.komi = parse_number(points, -MAX_KOMI, MAX_KOMI)


@register_command("get_komi")
def get_komi(session: Session) -> str:
    return f"{session.game.komi:g}"


@register_command("play")
def play_move(session: Session, colour: str, vertex: str) -> None:
    play_sequence(session, colour, vertex)


@register_command("gogui-play_sequence")
def play_sequence(session: Session, *words: str) -> None:
    game = session.game.copy()
    try:
        for move in _parse_moves(game.size, words):
            game.add(move, tolerant=True)  # the controller is the referee, and its rules may permit more
    except IllegalMove:
        raise InputError("illegal move") from None
    session.game, session.should_ponder = game, False
    session.recorder.record_controller_move(game)


@register_command("undo", "gg-undo")
def undo_moves(session: Session, count: str = "1") -> None:
    session.game.undo(parse_integer(count))


@register_command("showboard")
def show_board(session: Session) -> str:
    return f"{COLOUR_NAMES[session.game.side_to_move]} to move\n{session.game}"


def _set_handicap(session: Session, points: list[int]) -> str:
    _set_up_position(session, dict.fromkeys(points, BLACK), WHITE)
    return " ".join(map(session.game.size.to_vertex, points))


def _check_board_is_empty(session: Session) -> None:
    if session.game.get_stones():
        raise InputError("board not empty")


@register_command("fixed_handicap")
def set_fixed_handicap(session: Session, count: str) -> str:
    _check_board_is_empty(session)
    return _set_handicap(session, get_fixed_handicap(session.game.size, parse_integer(count)))


@register_command("place_free_handicap")
def place_free_handicap(session: Session, count: str) -> str:
    _check_board_is_empty(session)
    session.wait_for_engine()
    return _set_handicap(session, session.player.place_handicap(session.game, parse_integer(count)))


@register_command("set_free_handicap")
def set_free_handicap(session: Session, *vertices: str) -> None:
    _check_board_is_empty(session)
    points = [session.game.size.from_vertex(vertex) for vertex in vertices]
    if PASS in points or not 2 <= len(set(points)) == len(points) < session.game.size.area:
        raise InputError("bad vertex list")
    _set_handicap(session, points)


@register_command("set_position", "gogui-setup")
def set_position(session: Session, *words: str) -> None:
    moves = _parse_moves(session.game.size, words)
    stones = {point: colour for colour, point in moves}
    if len(stones) < len(moves):
        raise InputError("a vertex is listed twice")
    _set_up_position(session, stones, BLACK)


@register_command("gogui-setup_player")
def set_side_to_move(session: Session, colour: str) -> None:
    game = session.game
    if game.moves:
        game.set_side_to_move(parse_colour(colour))
    else:
        game.set_up(game.setup, parse_colour(colour), game.prisoner_lead)
