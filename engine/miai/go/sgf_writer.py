"""Conversion of a game to SGF that the reader restores exactly."""

from collections.abc import Mapping

from miai.go.coordinates import BLACK, COLOUR_LETTERS, Move, get_opponent, to_sgf_point
from miai.go.game import Game
from miai.go.katago_rules import to_rule_string
from miai.go.rules import Rules, parse_rules
from miai.go.sgf_tree import Node, create_tree, serialise_tree, to_values

APPLICATION = "miai:1"  # the AP value, which tells the reader that KM is in points whatever its value
# Private properties, for state that SGF cannot express:
EXACT_RULES = "XR"  # a KataGo rule string, if RU names only similar rules
PRISONER_LEAD = "XP"  # White's prisoner lead at the setup position
SGF_RULES_NAMES = {"aga": "AGA", "new-zealand": "NZ", "ing": "GOE", "chinese-kgs": "Chinese"}


def get_sgf_rules_name(rules: Rules) -> str:
    return SGF_RULES_NAMES.get(rules.name, rules.name.title())


def create_move_node(move: Move) -> Node:
    return {COLOUR_LETTERS[move.colour]: [to_sgf_point(move.point).encode()]}


def to_sgf(
    game: Game,
    properties: Mapping[str, str] | None = None,
    move_properties: Mapping[int, Mapping[str, str]] | None = None,
) -> bytes:
    """Serialise `game`. `properties` are unescaped text for the root node, and `move_properties` by move index."""
    width, height = game.size
    texts = {"FF": "4", "GM": "1", "AP": APPLICATION, "KM": f"{game.komi:g}", "RU": get_sgf_rules_name(game.rules)}
    texts["SZ"] = str(width) if width == height else f"{width}:{height}"
    if parse_rules(texts["RU"]) != game.rules:
        texts[EXACT_RULES] = to_rule_string(game.rules)
    if game.setup or game.first_colour != BLACK:
        texts["PL"] = COLOUR_LETTERS[game.first_colour]
    if game.setup_prisoner_lead:
        texts[PRISONER_LEAD] = str(game.setup_prisoner_lead)
    if game.handicap:
        texts["HA"] = str(game.handicap)
    root = {identifier: to_values(text) for identifier, text in (texts | dict(properties or {})).items()}
    for point, colour in game.setup.items():
        root.setdefault("A" + COLOUR_LETTERS[colour], []).append(to_sgf_point(point).encode())
    nodes = [root, *map(create_move_node, game.moves)]
    for index, move_texts in (move_properties or {}).items():
        nodes[1 + index] |= {identifier: to_values(text) for identifier, text in move_texts.items()}
    if game.side_to_move != (get_opponent(game.moves[-1].colour) if game.moves else game.first_colour):
        nodes.append({"PL": to_values(COLOUR_LETTERS[game.side_to_move])})
    return serialise_tree(create_tree(nodes))
