"""KataGo's analysis fields, shared by `kata-analyze` and the JSON analysis engine."""

from collections.abc import Iterator
from typing import Any

from miai.search.analysis import Analysis, Candidate


def get_value_fields(result: Candidate | Analysis, sign: int) -> dict[str, float]:
    """Return the fields that the root and each move have. `sign` is -1 for the opponent's perspective."""
    return {
        "utility": sign * result.utility,
        "winrate": convert_win_rate(result.win_rate, sign),
        "scoreMean": sign * result.lead,
        "scoreStdev": result.deviation,
        "scoreLead": sign * result.lead,
    }


def get_perspective_sign(perspective: int | None, side_to_move: int) -> int:
    """`perspective` is the colour that values are reported for, or None for the side to move."""
    return 1 if perspective in (None, side_to_move) else -1


def convert_win_rate(win_rate: float, sign: int) -> float:
    return win_rate if sign > 0 else 1 - win_rate


def iterate_move_fields(analysis: Analysis, sign: int, pv_length: int) -> Iterator[tuple[Candidate, dict[str, Any]]]:
    """Yield each candidate with its fields, best first. `pv` is the last field, as GTP clients require."""
    for order, candidate in enumerate(analysis.candidates):
        fields: dict[str, Any] = {"move": candidate.move, "visits": candidate.visits, "edgeVisits": candidate.visits}
        fields |= get_value_fields(candidate, sign)
        fields["prior"] = candidate.prior
        fields["lcb"] = convert_win_rate(candidate.lower_bound, sign)
        fields["utilityLcb"] = sign * (candidate.utility - candidate.uncertainty)
        if candidate.symmetry_of is not None:
            fields["isSymmetryOf"] = analysis.size.to_vertex(candidate.symmetry_of)
        yield (
            candidate,
            fields | {"order": order, "pv": list(map(analysis.size.to_vertex, candidate.line[: pv_length + 1]))},
        )
