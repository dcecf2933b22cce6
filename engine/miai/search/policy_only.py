"""Answer search requests from one network evaluation, for the time in which the search's kernels are compiled."""

import numpy as np

from miai.go.coordinates import PASS, POINTS, get_sign
from miai.network.evaluator import Evaluator
from miai.search.expansion import set_values
from miai.search.handle import SearchHandle
from miai.search.records import OUTCOME, VALUE_COUNT
from miai.search.request import SearchRequest
from miai.search.snapshot import MoveStatistics, RootSnapshot
from miai.search.utility import compute_score_utility


def search_policy_only(evaluator: Evaluator, request: SearchRequest) -> SearchHandle:
    """Return a finished search whose candidates are the policy's moves, without visits."""
    prediction, sign = evaluator.predict(request.positions), get_sign(request.side_to_move)
    win, loss, score, deviation, lead = prediction.values[0].item()
    values, priors = np.zeros(VALUE_COUNT, np.float32), np.zeros(POINTS, np.float32)
    set_values(values, sign * (win - loss), sign * score, deviation, sign * lead)
    score_utility = compute_score_utility(request.options.settings, request.size.area**0.5, sign * score, values)
    priors[[*request.size.list_points(), PASS]] = prediction.policy[0]
    ownership = sign * prediction.ownership[0].astype(float)
    utility, moments = float(values[OUTCOME] + score_utility), np.array([ownership, ownership**2])
    return SearchHandle(request, RootSnapshot(values, utility, priors, MoveStatistics.array(0), moments))
