"""The `info` lines of Leela Zero's and KataGo's analysis commands."""

import time
from collections.abc import Mapping
from itertools import islice
from typing import Any

from miai.jit import Array
from miai.protocols.gtp.analysis_options import AnalysisOptions
from miai.protocols.gtp.session import Session
from miai.protocols.katago_fields import get_perspective_sign, get_value_fields, iterate_move_fields
from miai.protocols.report_timing import schedule_next_report
from miai.search.analysis import Analysis, Candidate
from miai.search.handle import SearchHandle

LEELA_ZERO_FIELDS = ("move", "visits", "winrate", "prior", "lcb", "order", "pv")
LEELA_ZERO_RATE_SCALE = 10_000


class AnalysisReporter:
    def __init__(self, session: Session, options: AnalysisOptions) -> None:
        self._session, self._options = session, options
        self._next_report_time = time.monotonic() + options.interval_seconds

    def report_if_due(self, search: SearchHandle) -> None:
        if (start_time := time.monotonic()) >= self._next_report_time:
            self.report(search, search.get_analysis(self._options.min_moves))
            self._next_report_time = schedule_next_report(start_time, self._options.interval_seconds)

    def report(self, search: SearchHandle, analysis: Analysis) -> None:
        options, parts = self._options, []
        sign = get_perspective_sign(self._session.settings.perspective, analysis.side_to_move)
        for candidate, fields in islice(
            iterate_move_fields(analysis, sign, self._session.settings.pv_length), options.max_moves
        ):
            if options.is_katago_format:
                parts += ["info", *_format_fields(fields), *self._format_optional_move_fields(search, candidate, sign)]
            else:
                parts += ["info", *_format_fields(_to_leela_zero_fields(fields))]
        if "rootInfo" in options.optional_fields:
            parts += ["rootInfo", *_format_fields({"visits": analysis.visits} | get_value_fields(analysis, sign))]
        parts += self._format_ownership("ownership", sign * analysis.ownership, analysis.ownership_deviation)
        self._session.stream_line(" ".join(parts))

    def _format_optional_move_fields(self, search: SearchHandle, candidate: Candidate, sign: int) -> list[str]:
        requested = self._options.optional_fields
        line_visits = candidate.line_visits[: self._session.settings.pv_length + 1]
        parts = _format_fields({key: line_visits for key in ("pvVisits", "pvEdgeVisits") if key in requested})
        if not requested.isdisjoint(("movesOwnership", "movesOwnershipStdev")):
            mean, deviation = search.get_ownership_after(candidate)
            parts += self._format_ownership("movesOwnership", sign * mean, deviation)
        return parts

    def _format_ownership(self, name: str, mean: Array, deviation: Array) -> list[str]:
        return [
            " ".join([key, *map("{:.3f}".format, values.ravel().tolist())])
            for key, values in ((name, mean), (name + "Stdev", deviation))
            if key in self._options.optional_fields
        ]


def _to_leela_zero_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    rates = {key: round(LEELA_ZERO_RATE_SCALE * fields[key]) for key in ("winrate", "prior", "lcb")}
    return {key: rates.get(key, fields[key]) for key in LEELA_ZERO_FIELDS}


def _format_fields(fields: Mapping[str, Any]) -> list[str]:
    return [f"{key} {_format_value(value)}" for key, value in fields.items()]


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return str(value) if isinstance(value, str | int) else f"{value:.6f}"
