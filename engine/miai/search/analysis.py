"""The results of a search, as the public API presents them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from miai.go.coordinates import PASS, BoardSize, get_sign
from miai.jit import Array
from miai.search.records import LEAD, OUTCOME, OUTCOME_SQUARED, SCORE, SCORE_SQUARED
from miai.search.request import SearchRequest
from miai.search.settings import Settings
from miai.search.snapshot import MIN_VISIT_FRACTION, MoveStatistics, RootSnapshot

MIN_OUTCOME_DEVIATION = 0.02
UNVISITED_UNCERTAINTY = 2.0  # the whole range of outcomes


@dataclass(frozen=True)
class Candidate:
    """A root move. Rates range from 0 to 1, and all values are from the view of the side to move."""

    point: int
    move: str  # a GTP vertex
    visits: int
    prior: float
    win_rate: float  # `value` and `rollout_result`, mixed by λ
    value: float
    rollout_result: float | None
    lead: float  # in points
    deviation: float  # of the final score
    utility: float
    uncertainty: float  # `utility` less its lower confidence bound
    line: tuple[int, ...]  # the points of the principal variation, starting with `point`
    line_visits: tuple[int, ...]
    symmetry: int = 0  # if not 0, this is a copy of the searched move `symmetry_of` under that symmetry
    symmetry_of: int | None = None

    @property
    def lower_bound(self) -> float:
        """The lower confidence bound of `win_rate`."""
        return max(self.win_rate - self.uncertainty / 2, 0.0)


@dataclass(frozen=True)
class Analysis:
    """A position, from the view of the side to move. `candidates` is sorted best first, and may be empty."""

    size: BoardSize
    side_to_move: int
    visits: int
    win_rate: float
    lead: float
    deviation: float
    utility: float
    candidates: list[Candidate]
    ownership: Array  # [height, width], from -1 to 1
    ownership_deviation: Array

    @property
    def best(self) -> Candidate:
        return self.candidates[0]


def convert_ownership(request: SearchRequest, moments: Array) -> tuple[Array, Array]:
    """Convert Black's ownership `moments` to the mean for the side to move and the deviation, as [height, width]."""
    mean, square = moments.reshape(2, request.size.height, request.size.width)
    return get_sign(request.side_to_move) * mean, np.sqrt(np.maximum(square - mean**2, 0))


def _compute_deviation(mean: float, mean_square: float) -> float:
    return math.sqrt(max(mean_square - mean**2, 0))


def _create_visited_candidate(request: SearchRequest, statistics: MoveStatistics, priors: Array) -> Candidate:
    point, visits, _, outcome, utility, rollouts, rollout_sum, values, length, line, line_visits = statistics.item()  # type: ignore[attr-defined]
    settings, sign, values = request.settings, get_sign(request.side_to_move), values.tolist()
    # A rollout is a Bernoulli trial, and the variance of very few visits underestimates the true variance.
    variance = _compute_deviation(values[OUTCOME], values[OUTCOME_SQUARED]) ** 2 + MIN_OUTCOME_DEVIATION**2
    variance += settings.rollout_weight**2 / 2 + 2 / visits**3
    return Candidate(
        point=point,
        move=request.size.to_vertex(point),
        visits=visits,
        prior=float(priors[point]),
        win_rate=(1 + sign * outcome) / 2,
        value=(1 + sign * values[OUTCOME]) / 2,
        rollout_result=(1 + sign * rollout_sum / rollouts) / 2 if rollouts else None,
        lead=sign * values[LEAD],
        deviation=_compute_deviation(values[SCORE], values[SCORE_SQUARED]),
        utility=sign * utility,
        uncertainty=settings.lower_bound_deviations * math.sqrt(variance / visits),
        line=tuple(line[:length].tolist()),
        line_visits=tuple(line_visits[:length].tolist()),
    )


def _create_unvisited_candidate(request: SearchRequest, snapshot: RootSnapshot, point: int) -> Candidate:
    """An unvisited move has the values of the root's own evaluation."""
    sign, values = get_sign(request.side_to_move), snapshot.own_values.tolist()
    win_rate = (1 + sign * values[OUTCOME]) / 2
    return Candidate(
        point=point,
        move=request.size.to_vertex(point),
        visits=0,
        prior=float(snapshot.priors[point]),
        win_rate=win_rate,
        value=win_rate,
        rollout_result=None,
        lead=sign * values[LEAD],
        deviation=_compute_deviation(values[SCORE], values[SCORE_SQUARED]),
        utility=sign * snapshot.own_utility,
        uncertainty=UNVISITED_UNCERTAINTY,
        line=(point,),
        line_visits=(0,),
    )


def _sort_candidates(candidates: list[Candidate], settings: Settings) -> list[Candidate]:
    """Sort by visits, then move the well visited candidate with the best lower bound to the front."""
    candidates = sorted(candidates, key=lambda candidate: (-candidate.visits, -candidate.prior))
    if candidates and settings.lower_bound_deviations:
        min_visits = MIN_VISIT_FRACTION * candidates[0].visits
        eligible = [candidate for candidate in candidates if candidate.visits >= min_visits]
        best = max(eligible, key=lambda candidate: candidate.utility - candidate.uncertainty)
        candidates.insert(0, candidates.pop(candidates.index(best)))
    return candidates


def _add_symmetric_copies(request: SearchRequest, candidates: list[Candidate]) -> list[Candidate]:
    by_point: dict[int, Candidate] = {}
    for candidate in candidates:
        by_point[candidate.point] = candidate
        for symmetry, images in request.symmetries.items():
            if (point := int(images[candidate.point])) not in by_point:
                line, move = tuple(images[list(candidate.line)].tolist()), request.size.to_vertex(point)
                by_point[point] = replace(
                    candidate, point=point, move=move, line=line, symmetry=symmetry, symmetry_of=candidate.point
                )
    return list(by_point.values())


def create_analysis(request: SearchRequest, snapshot: RootSnapshot, min_moves: int) -> Analysis:
    """If fewer than `min_moves` moves have visits, the unvisited moves with the highest priors are added."""
    visited = [_create_visited_candidate(request, statistics, snapshot.priors) for statistics in snapshot.moves]
    candidates = _sort_candidates(visited, request.settings)
    terms = [_create_unvisited_candidate(request, snapshot, PASS), *candidates]
    weights = [1, *(candidate.visits for candidate in candidates)]
    values = [(term.win_rate, term.lead, term.deviation, term.utility) for term in terms]
    win_rate, lead, deviation, utility = (np.dot(weights, values) / sum(weights)).tolist()

    if len(candidates) < min_moves:
        points = np.setdiff1d(np.flatnonzero(request.is_allowed), snapshot.moves["move"])
        points = points[np.argsort(-snapshot.priors[points], kind="stable")][: min_moves - len(candidates)]
        candidates += [_create_unvisited_candidate(request, snapshot, point) for point in points.tolist()]
    ownership, ownership_deviation = convert_ownership(request, snapshot.ownership_moments)
    return Analysis(
        size=request.size,
        side_to_move=request.side_to_move,
        visits=sum(weights),
        win_rate=win_rate,
        lead=lead,
        deviation=deviation,
        utility=utility,
        candidates=_add_symmetric_copies(request, candidates),
        ownership=ownership,
        ownership_deviation=ownership_deviation,
    )
