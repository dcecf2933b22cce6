"""SGF syntax: text to and from sgfmill's game trees. Property values in a tree are UTF-8."""

import re
from collections.abc import Iterator

from sgfmill import sgf_grammar
from sgfmill.sgf_grammar import Coarse_game_tree as Tree

from miai.errors import InputError

Node = dict[str, list[bytes]]

MAX_DEPTH = 20_000  # nested variations; OGS opens one for every move
MAX_TREE_NODES = 250_000
VALUE = rb"\[(?:[^\\\]]++|\\.)*+\]"
TREE_START = re.compile(rb"\(\s*+(?:;|(?=[A-Z]{1,20}+\[))")  # Nihon Ki-in omits the root's semicolon
UP_TO_PARENTHESIS = re.compile(rb"(?:[^\[()]++|%s)*+([()]?)" % VALUE, re.DOTALL)
VALID_TOKENS = re.compile(rb"(?:[\s;()A-Za-z]++|%s)*+" % VALUE, re.DOTALL)
VALUE_OR_IDENTIFIER = re.compile(rb"%s|([A-Za-z]++)" % VALUE, re.DOTALL)
LOWER_CASE_IDENTIFIER_END = re.compile(rb"\[\s*+[a-z]")  # matched against the reversed text, which is faster


def parse_trees(text: str) -> Iterator[Tree | InputError]:
    """Yield each game tree in `text`, or the error that makes it unreadable. Text between trees is ignored."""
    data, offset = encode_value(text), 0
    while start := TREE_START.search(data, offset):
        try:
            offset, unclosed_count = _find_tree_end(data, start.end())
        except InputError as error:
            yield error
            return
        try:
            yield _parse_tree(b"(;" + data[start.end() : offset] + b")" * unclosed_count)
        except InputError as error:
            yield error


def _find_tree_end(data: bytes, offset: int) -> tuple[int, int]:
    """Return the end offset of the tree that is open at `offset`, and its count of unclosed parentheses."""
    depth = 1
    for match in UP_TO_PARENTHESIS.finditer(data, offset):
        if not match[1]:
            break
        depth += 1 if match[1] == b"(" else -1
        if depth == 0:
            return match.end(), 0
        if depth > MAX_DEPTH:
            raise InputError(f"an SGF game may nest at most {MAX_DEPTH} variations")
    if match.end() < len(data):
        raise InputError("the SGF data is truncated inside a property value")
    return len(data.rstrip(b"\0\x1a \t\r\n")), depth


def _parse_tree(data: bytes) -> Tree:
    if data.count(b";") > MAX_TREE_NODES:
        raise InputError(f"an SGF game may have at most {MAX_TREE_NODES} nodes")
    if LOWER_CASE_IDENTIFIER_END.search(data[::-1]):
        data = VALUE_OR_IDENTIFIER.sub(_normalise_identifier, data)
    try:
        return sgf_grammar.parse_sgf_game(data)
    except ValueError as error:
        remainder = VALID_TOKENS.sub(b"", data, count=1)
        reason = f"unexpected text at {remainder[:30].decode(errors='replace')!r}" if remainder else error
        raise InputError(f"invalid SGF syntax: {reason}") from None


def _normalise_identifier(match: re.Match[bytes]) -> bytes:
    """Convert `sz` and `Sz` to `SZ`. Longer names such as `SiZe` are FF[3] syntax, which sgfmill reads."""
    identifier = match[1]
    return identifier.upper() if identifier and (len(identifier) <= 2 or identifier.islower()) else match[0]


def iterate_main_branches(tree: Tree) -> Iterator[Tree]:
    yield tree
    while tree.children:
        tree = tree.children[0]
        yield tree


def create_tree(nodes: list[Node]) -> Tree:
    tree = Tree()
    tree.sequence = nodes
    return tree


def serialise_tree(tree: Tree, encoding: str | None = None) -> bytes:
    """Write `tree` in `encoding` with its `CA` property unchanged or, by default, as declared UTF-8."""
    if encoding is None:
        tree.sequence[0]["CA"] = [b"UTF-8"]
    text = bytes(sgf_grammar.serialise_game_tree(tree)).decode(errors="surrogatepass")
    return text.encode(encoding or "utf-8", "surrogateescape")


def encode_value(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def get_simple_text(node: Node, identifier: str) -> str:
    """Return a property's first value as one line, or "" if `node` lacks the property."""
    return _decode_value(sgf_grammar.simpletext_value(node.get(identifier, [b""])[0])).strip()


def get_comments(node: Node) -> list[str]:
    return [_decode_value(sgf_grammar.text_value(value)) for value in node.get("C", [])]


def _decode_value(value: bytes) -> str:
    return re.sub("[\ud800-\udfff]+", "\ufffd", value.decode(errors="surrogatepass"))


def to_values(text: str) -> list[bytes]:
    """Escape `text` as the value list of a property."""
    return [sgf_grammar.escape_text(encode_value(text))]
