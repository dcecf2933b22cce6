"""The reply for one analysed turn."""

import hashlib
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from miai.go.coordinates import COLOUR_LETTERS, get_index
from miai.go.game import Game
from miai.jit import Array
from miai.network.evaluator import Predictions
from miai.play.engine import Engine
from miai.play.levels import ANCHORS, RANKS, predict_human_policy
from miai.protocols.json_analysis.query import Query
from miai.protocols.katago_fields import convert_win_rate, get_perspective_sign, get_value_fields, iterate_move_fields
from miai.search.analysis import Analysis, Candidate
from miai.search.handle import SearchHandle

ILLEGAL_MOVE_POLICY = -1.0
UNAVAILABLE_VALUE = -1.0  # KataGo's value for outputs that a network lacks
OWNERSHIP_DECIMALS = 4


class ReplyBuilder:
    """`game` is the query's game at the analysed turn."""

    def __init__(self, engine: Engine, query: Query, game: Game, search: SearchHandle) -> None:
        self._engine, self._query, self._game, self._search = engine, query, game, search
        self._sign = get_perspective_sign(query.settings.perspective, game.side_to_move)

    def build_results(self) -> dict[str, Any]:
        analysis = self._search.get_analysis(min_moves=0)
        results = {"moveInfos": self._build_move_infos(analysis), "rootInfo": self._build_root_info(analysis)}
        results |= self._build_ownership("includeOwnership", analysis.ownership, analysis.ownership_deviation)
        if "includePolicy" in self._query.output_flags:
            for name, policy in (("policy", self._prediction.policy[0]), ("humanPolicy", self._human_policy)):
                if policy is not None:
                    results[name] = np.where(self._prediction.legal[0], policy, ILLEGAL_MOVE_POLICY).tolist()
        return results

    @cached_property
    def _prediction(self) -> Predictions:
        return self._engine.evaluate_position(self._game)

    @cached_property
    def _human_policy(self) -> Array | None:
        ranks = self._query.settings.human_ranks
        if not ranks:
            return None
        # The network has no data for weak ranks. As in the levels, a higher temperature represents them.
        rank = ranks[self._game.side_to_move]
        temperature = max(np.interp(rank, RANKS, [temperature for temperature, _ in ANCHORS.values()]), 1.0)
        weights = predict_human_policy(self._game, rank) ** (1 / temperature)
        return np.asarray(weights / weights.sum())

    def _build_root_info(self, analysis: Analysis) -> dict[str, Any]:
        win, loss, score, deviation, lead = self._prediction.values[0].item()
        hashes = _hash_symmetries(self._game)
        fields: dict[str, Any] = get_value_fields(analysis, self._sign)
        fields["scoreSelfplay"] = fields.pop("scoreMean")
        return fields | {
            "visits": analysis.visits,
            "weight": float(analysis.visits),
            "currentPlayer": COLOUR_LETTERS[analysis.side_to_move],
            "thisHash": hashes[0],
            "symHash": min(hashes),
            "rawWinrate": convert_win_rate((1 + win - loss) / 2, self._sign),
            "rawLead": self._sign * lead,
            "rawScoreSelfplay": self._sign * score,
            "rawScoreSelfplayStdev": deviation,
            "rawNoResultProb": max(1 - win - loss, 0.0),
            **dict.fromkeys(("rawStWrError", "rawStScoreError", "rawVarTimeLeft"), UNAVAILABLE_VALUE),
        }

    def _build_move_infos(self, analysis: Analysis) -> list[dict[str, Any]]:
        # The best move need not be the most visited, but playSelectionValue must decrease with the order.
        selection_values = list(accumulate((candidate.visits for candidate in reversed(analysis.candidates)), max))
        move_infos = []
        for candidate, fields in iterate_move_fields(analysis, self._sign, self._query.settings.pv_length):
            fields |= dict.fromkeys(("weight", "edgeWeight"), float(candidate.visits))
            fields |= {"scoreSelfplay": fields["scoreLead"], "playSelectionValue": float(selection_values.pop())}
            move_infos.append(fields | self._build_optional_move_fields(candidate, len(fields["pv"])))
        return move_infos

    def _build_optional_move_fields(self, candidate: Candidate, pv_length: int) -> dict[str, Any]:
        flags, fields = self._query.output_flags, dict[str, Any]()
        if "includePVVisits" in flags:
            fields |= dict.fromkeys(("pvVisits", "pvEdgeVisits"), candidate.line_visits[:pv_length])
        if "includeNoResultValue" in flags:
            fields["noResultValue"] = 0.0
        if not flags.isdisjoint(("includeMovesOwnership", "includeMovesOwnershipStdev")):
            fields |= self._build_ownership("includeMovesOwnership", *self._search.get_ownership_after(candidate))
        if self._human_policy is not None:
            fields["humanPrior"] = float(self._human_policy[get_index(candidate.point, *self._game.size, 0)])
        return fields

    def _build_ownership(self, flag: str, mean: Array, deviation: Array) -> dict[str, Any]:
        maps = (("ownership", flag, self._sign * mean), ("ownershipStdev", flag + "Stdev", deviation))
        return {
            name: values.astype(float).round(OWNERSHIP_DECIMALS).ravel().tolist()
            for name, required_flag, values in maps
            if required_flag in self._query.output_flags
        }


def _hash_symmetries(game: Game) -> list[str]:
    """Hash the stones, the ko point and the side to move under each symmetry, the identity first."""
    points, board = np.array(game.size.list_points()), game.position.board
    contents = np.where(points == board.ko, -1, board.stones[points].astype(np.int8))
    header = bytes([*game.size, game.side_to_move])
    images = (contents[indices].tobytes() for indices in game.size.get_symmetries())
    return [hashlib.blake2b(header + image, digest_size=16).hexdigest().upper() for image in images]
