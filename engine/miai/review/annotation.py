"""A review as SGF: the annotated game, which keeps its comments, marks and variations, and a problem collection."""

from collections.abc import Sequence

from miai.go.coordinates import COLOUR_NAMES, Move, get_opponent
from miai.go.scoring import format_margin
from miai.go.sgf import GameRecord
from miai.go.sgf_tree import Node, Tree, create_tree, iterate_main_branches, to_values
from miai.go.sgf_writer import create_move_node, to_sgf
from miai.review.results import MISTAKE_POINTS, Lesson, PositionEvaluation, Review, ReviewedMove
from miai.review.text import format_title, list_answers

MOVE_ANNOTATIONS = ("BM", "DO", "IT", "TE")  # SGF permits at most one of these in a node


def annotate_tree(review: Review) -> Tree:
    """Return an annotated copy of the reviewed record's tree."""
    root_id = id(review.record.nodes[0])
    annotations = {root_id: _describe_position(review.start, "")}
    lessons = {lesson.move: lesson for lesson in review.lessons}
    annotations |= {id(move.node): _describe_move(move, lessons.get(move)) for move in review.moves}
    annotations[root_id]["C"] += to_values(" ".join(review.list_warnings())) if review.list_warnings() else []
    variations = {id(move.node): _create_variation(move) for move in review.get_worst_moves()}
    root = current = create_tree([])
    siblings: list[Tree] = []  # the alternatives to the next main-line node
    for branch in iterate_main_branches(review.record.tree):
        for node in branch.sequence:
            if id(node) in variations and current.sequence:
                siblings.append(variations[id(node)])
            if siblings:
                current.children = [create_tree([]), *siblings]
                current, siblings = current.children[0], []
            current.sequence.append(_merge_properties(node, annotations.get(id(node), {})))
        siblings = branch.children[1:]
    return root


def _merge_properties(node: Node, annotation: Node) -> Node:
    comments = node.get("C", []) + annotation.get("C", [])
    return node | annotation | ({"C": [b"\n\n".join(comments)]} if comments else {})


def _describe_position(position: PositionEvaluation, prefix: str) -> Node:
    comment = f"miai: {prefix}Black wins {position.win_rate:.0%}, {format_margin(round(position.lead, 1))}."
    return {"SBKV": to_values(f"{100 * position.win_rate:.2f}"), "C": to_values(comment)}


def _describe_move(move: ReviewedMove, lesson: Lesson | None) -> Node:
    text = f"{COLOUR_NAMES[move.move.colour]} {move.vertex} loses {move.loss:.1f} points"
    text += "" if move.is_searched else " (not searched)"
    text += f"; {move.better_vertex} was better" if move.is_mistake else ""
    needs_mark = move.is_mistake and move.node.keys().isdisjoint(MOVE_ANNOTATIONS)
    text += f". {lesson.explanation.text} " if lesson and lesson.explanation else ". "
    return _describe_position(move.after, text) | ({"BM": [b"1"]} if needs_mark else {})


def _create_line(colour: int, points: Sequence[int], annotation: Node) -> Tree:
    colours = (colour, get_opponent(colour))
    nodes = [create_move_node(Move(colours[ply % 2], point)) for ply, point in enumerate(points)]
    nodes[0] |= annotation
    return create_tree(nodes)


def _create_variation(move: ReviewedMove) -> Tree:
    comment = to_values(f"miai: better than {move.vertex} by {move.loss:.1f} points.")
    return _create_line(move.move.colour, move.better_line, {"C": comment})


def create_problem(review: Review, lesson: Lesson) -> Tree:
    """Return the lesson's position as setup stones, with a variation for each answer. The first one is correct."""
    move, game = lesson.move, lesson.move.before.game.copy()
    colour = move.move.colour
    game.set_up(game.get_stones(), colour, game.prisoner_lead)
    game.declare_handicap(0)
    game.komi = float(move.before.game.position.komi)  # with the handicap bonus
    properties = {"GN": f"{format_title(review)}, move {move.number}", "C": f"{COLOUR_NAMES[colour]} to play."}
    problem = GameRecord.parse(to_sgf(game, properties)).tree
    for answer in list_answers(lesson):
        mark = {"TE": [b"1"]} if answer.is_correct else {"BM": [b"1"]} if answer.loss >= MISTAKE_POINTS else {}
        problem.children.append(_create_line(colour, answer.line, mark | {"C": to_values(answer.feedback)}))
    return problem
