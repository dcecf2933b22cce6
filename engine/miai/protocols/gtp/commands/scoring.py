"""Commands for the end of a game."""

from miai.errors import InputError
from miai.go.coordinates import BLACK, WHITE
from miai.go.scoring import Count, find_chains, format_margin
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session


def _count_game(session: Session) -> Count:
    return session.wait_for_engine().judge(session.game).count


@register_command("final_score")
def get_final_score(session: Session) -> str:
    result = format_margin(_count_game(session).margin)
    if session.game.is_over:
        session.recorder.update_record(session.game, result)
    return result


@register_command("final_status_list")
def list_points_by_status(session: Session, status: str) -> str:
    count = _count_game(session)
    points = {
        "alive": {point: colour for point, colour in count.alive.items() if point not in count.seki},
        "dead": count.dead,
        "seki": {point: count.alive[point] for point in count.seki},
        "dame": dict.fromkeys(count.dame, BLACK),
        "black_territory": {point: BLACK for point, colour in count.territory.items() if colour == BLACK},
        "white_territory": {point: WHITE for point, colour in count.territory.items() if colour == WHITE},
    }
    if status.lower() not in points:
        raise InputError(f"syntax error: the status must be one of {', '.join(points)}")
    groups = sorted(map(sorted, find_chains(points[status.lower()])))
    return "\n".join(" ".join(map(session.game.size.to_vertex, group)) for group in groups)


@register_command("kgs-game_over", "cgos-gameover")
def end_game(session: Session, *result: str) -> None:
    """The position is kept, because KGS also sends this command when a game is adjourned."""
    session.should_ponder = False
    session.recorder.update_record(session.game, " ".join(result))
