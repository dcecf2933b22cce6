"""The tables and sentences that describe a report, for the terminal and the HTML page."""

from miai.arena.ratings import MAX_ELO
from miai.arena.report import MatchReport

STANDINGS_HEADER = ("Engine", "Elo", "95%", "Wins", "Games", "As Black", "As White", "Forfeits", "s/move")


def format_standings(report: MatchReport) -> list[list[str]]:
    return [
        [
            row.name,
            f"{row.elo:+z.0f}",
            f"±{row.elo_margin:.0f}",
            f"{row.wins:g}",
            str(row.games),
            *(f"{count.wins:g}/{count.games}" for count in (row.as_black, row.as_white)),
            str(row.forfeits),
            "" if row.seconds_per_move is None else f"{row.seconds_per_move:.3f}",
        ]
        for row in report.standings
    ]


def _format_elo(elo: float) -> str:
    return f"{elo:+z.0f}" if round(abs(elo)) < MAX_ELO else "+inf" if elo > 0 else "-inf"


def format_summary(report: MatchReport) -> list[str]:
    lines = []
    for pair in report.pairs:
        low, high = pair.win_rate_interval
        lines.append(
            f"{pair.first} won {pair.wins:g} of {pair.games} against {pair.second}: "
            f"{pair.wins / pair.games:.1%} ({low:.1%} to {high:.1%})"
        )
        if pair.elo is not None and pair.elo_interval:
            interval = " to ".join(map(_format_elo, pair.elo_interval))
            lines.append(f"  {_format_elo(pair.elo)} Elo ({interval}), from openings by wins {pair.openings_by_wins}")
    if sprt := report.sprt:
        verdict = "undecided" if sprt.accepted_elo is None else f"accepted a lead of {sprt.accepted_elo:g} Elo"
        lines.append(f"SPRT: {verdict} (log-likelihood ratio {[0, *sprt.trace][-1]:.2f}, bounds ±{sprt.bound:.2f})")
    lengths = report.game_lengths
    length_text = f"Games had {lengths.minimum} to {lengths.maximum} moves, with a median of {lengths.median:g}."
    return [*lines, f"Black won {report.black_wins:g} of {len(report.games)}. {length_text}"]
