"""The game that a query describes."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from miai.errors import InputError
from miai.go.coordinates import BLACK, MAX_SIDE, MIN_SIDE, PASS, WHITE, BoardSize, Move
from miai.go.game import MAX_GAME_MOVES, MAX_KOMI, Game, IllegalMove, get_default_komi
from miai.go.katago_rules import BASE_RULES, apply_rule_object, parse_rule_text
from miai.go.rules import NAMED_RULES, Rules
from miai.protocols.json_analysis.fields import (
    FieldError,
    FieldReader,
    check_integer,
    check_number,
    check_type,
    parse_moves,
    parse_player,
)

NEW_ZEALAND_KOMI = 7.0


def read_game(fields: FieldReader) -> Game:
    """Return the game after all of its moves."""
    parse_side = partial(check_integer, minimum=MIN_SIDE, maximum=MAX_SIDE)
    size = BoardSize(fields.read("boardXSize", parse_side), fields.read("boardYSize", parse_side))
    stones: dict[int, int] = fields.read("initialStones", partial(_place_stones, size=size), {})
    moves = fields.read("moves", partial(parse_moves, size=size))
    is_handicap_setup = len(stones) >= 2 and WHITE not in stones.values()
    default_player = moves[0].colour if moves else WHITE if is_handicap_setup else BLACK
    first_player = fields.read("initialPlayer", parse_player, default_player)
    rules, default_komi = fields.read("rules", _parse_rules)
    komi = fields.read("komi", _parse_komi, default_komi)
    if komi % 0.5:
        raise FieldError("rules", f"komi must be a multiple of 0.5, not {komi:g}")  # KataGo also names this field
    bonus = fields.read("whiteHandicapBonus", partial(_parse_handicap_bonus, rules=rules), rules.handicap_bonus)
    game = Game(*size, komi=komi, rules=replace(rules, handicap_bonus=bonus))
    game.set_up(stones, first_player)
    _replay_moves(game, moves)
    game.declare_handicap(game.handicap)  # so that it is the same at every turn
    return game


def _place_stones(value: Any, size: BoardSize) -> dict[int, int]:
    """Place the stones in order, with captures. A later stone replaces an earlier one on the same point."""
    colours = {point: colour for colour, point in parse_moves(value, size)}
    if PASS in colours:
        raise InputError("An initial stone cannot be a pass")
    game = Game(*size)
    game.extend(Move(colour, point) for point, colour in colours.items())
    return game.get_stones()


def _replay_moves(game: Game, moves: list[Move]) -> None:
    """Reject only moves on occupied points and single-stone suicides, which leave the board unchanged."""
    if len(moves) > MAX_GAME_MOVES:
        raise FieldError("moves", f"A game may have at most {MAX_GAME_MOVES} moves")
    board = game.position.board
    for index, move in enumerate(moves):
        previous_hash = board.hash
        with suppress(IllegalMove):
            game.extend([move])
        if move.point != PASS and board.hash == previous_hash:
            raise FieldError("moves", f"Illegal move {index}: {game.size.to_vertex(move.point)}")


def _parse_rules(value: Any) -> tuple[Rules, float]:
    """Return the rules and their default komi."""
    is_object = isinstance(value, dict)
    rules = apply_rule_object(BASE_RULES, value) if is_object else parse_rule_text(check_type(value, str).strip())
    if is_object and "komi" in value:
        return rules, _parse_komi(value["komi"])
    if not is_object and rules == NAMED_RULES["new-zealand"]:
        return rules, NEW_ZEALAND_KOMI
    return rules, get_default_komi(rules)


def _parse_komi(value: Any) -> float:
    return check_number(value, -MAX_KOMI, MAX_KOMI)


def _parse_handicap_bonus(value: Any, rules: Rules) -> str:
    return apply_rule_object(rules, {"whiteHandicapBonus": check_type(value, str)}).handicap_bonus
