"""A match's statistics. `report.json` stores them by field name; the summary, the page and the plot display them."""

import json
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import median
from typing import Any

from miai.arena.match_file import serialise_settings
from miai.arena.ratings import SPRT_BOUND, compute_elo_ratings, compute_win_rate_interval, estimate_elo
from miai.arena.results import Pairing
from miai.arena.tournament import Tournament
from miai.go.coordinates import BLACK, WHITE

FORMAT = 1


@dataclass(frozen=True)
class WinCount:
    wins: float  # a draw counts as half
    games: int


@dataclass(frozen=True)
class Standing:
    name: str
    elo: float  # relative to the last engine
    elo_margin: float
    wins: float
    games: int
    as_black: WinCount
    as_white: WinCount
    forfeits: int
    seconds_per_move: float | None


@dataclass(frozen=True)
class PairSummary:
    """The results of engine `first` against `second`. The Elo lead is None until an opening is complete."""

    first: str
    second: str
    wins: float
    games: int
    win_rate_interval: tuple[float, float]
    openings_by_wins: list[int]
    elo: float | None
    elo_interval: tuple[float, float] | None


@dataclass(frozen=True)
class SprtSummary:
    low_elo: float
    high_elo: float
    bound: float
    accepted_elo: float | None
    trace: list[float]  # the log-likelihood ratio after each opening


@dataclass(frozen=True)
class GameLengths:
    minimum: int
    median: float
    maximum: int


@dataclass(frozen=True)
class MatchGame:
    file: str  # the name of its SGF file in the match directory
    black: str
    white: str
    result: str  # in the form of SGF's RE property
    moves: int
    black_seconds: float
    white_seconds: float
    reason: str  # for a forfeit, or that the referee counted
    stderr: str  # the end of a failed engine's standard error


@dataclass(frozen=True)
class MatchReport:
    settings: dict[str, Any]  # as in `match.json`
    planned_games: int
    standings: list[Standing]  # by decreasing Elo
    pairs: list[PairSummary]
    sprt: SprtSummary | None
    black_wins: float
    game_lengths: GameLengths
    games: list[MatchGame]


def serialise_report(report: MatchReport) -> bytes:
    return json.dumps({"format": FORMAT, **asdict(report)}, indent=1).encode()


def create_report(tournament: Tournament) -> MatchReport:
    """`tournament` must have at least one result."""
    results, indices = tournament.results, range(len(tournament.engines))
    ratings, margins = compute_elo_ratings(tournament.win_counts)
    standings = [_summarise_engine(tournament, index, ratings.item(index), margins.item(index)) for index in indices]
    move_counts, sprt = [result.move_count for result in results.values()], tournament.sprt
    return MatchReport(
        settings=serialise_settings(tournament.settings),
        planned_games=len(tournament.pairings),
        standings=sorted(standings, key=lambda standing: -standing.elo),
        pairs=[
            _summarise_pair(tournament, first, second)
            for first, second in combinations(indices, 2)
            if tournament.win_counts[first, second] + tournament.win_counts[second, first]
        ],
        sprt=SprtSummary(sprt.low_elo, sprt.high_elo, SPRT_BOUND, sprt.accepted_elo, sprt.trace) if sprt else None,
        black_wins=sum(result.black_score for result in results.values()),
        game_lengths=GameLengths(min(move_counts), float(median(move_counts)), max(move_counts)),
        games=[summarise_game(tournament, pairing) for pairing in sorted(results)],
    )


def _summarise_engine(tournament: Tournament, engine_index: int, elo: float, elo_margin: float) -> Standing:
    scores: dict[int, list[float]] = {BLACK: [], WHITE: []}
    forfeit_count, move_count, seconds = 0, 0, 0.0
    for pairing, result in tournament.results.items():
        if engine_index in (pairing.black, pairing.white):
            colour = BLACK if pairing.black == engine_index else WHITE
            scores[colour].append(result.black_score if colour == BLACK else 1 - result.black_score)
            forfeit_count += result.is_forfeit and scores[colour][-1] == 0
            move_count += result.timings[colour].move_count
            seconds += result.timings[colour].seconds
    as_black, as_white = (WinCount(sum(scores[colour]), len(scores[colour])) for colour in (BLACK, WHITE))
    return Standing(
        name=list(tournament.engines)[engine_index],
        elo=elo,
        elo_margin=elo_margin,
        wins=as_black.wins + as_white.wins,
        games=as_black.games + as_white.games,
        as_black=as_black,
        as_white=as_white,
        forfeits=forfeit_count,
        seconds_per_move=seconds / move_count if move_count else None,
    )


def _summarise_pair(tournament: Tournament, first: int, second: int) -> PairSummary:
    names, win_count = list(tournament.engines), float(tournament.win_counts[first, second])
    game_count = round(win_count + tournament.win_counts[second, first])
    histogram = [0] * (2 * tournament.games_per_opening + 1)
    for opening in range(tournament.opening_count):
        if (opening_wins := tournament.count_opening_wins(opening, first, second)) is not None:
            histogram[round(2 * opening_wins)] += 1
    estimate = estimate_elo(histogram) if any(histogram) else None
    return PairSummary(
        first=names[first],
        second=names[second],
        wins=win_count,
        games=game_count,
        win_rate_interval=compute_win_rate_interval(win_count, game_count),
        openings_by_wins=histogram,
        elo=estimate[0] if estimate else None,
        elo_interval=estimate[1:] if estimate else None,
    )


def summarise_game(tournament: Tournament, pairing: Pairing) -> MatchGame:
    names, result = list(tournament.engines), tournament.results[pairing]
    return MatchGame(
        file=pairing.file_name,
        black=names[pairing.black],
        white=names[pairing.white],
        result=result.result,
        moves=result.move_count,
        black_seconds=result.timings[BLACK].seconds,
        white_seconds=result.timings[WHITE].seconds,
        reason=result.reason,
        stderr=result.stderr_tail,
    )
