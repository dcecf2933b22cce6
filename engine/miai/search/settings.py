"""The tunable parameters of the search. A network file stores the values that suit it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from miai.errors import InputError

DEFAULT_RANGE = (0, 1000)
RANGES = {
    "rollout_weight": (0, 1),
    "prior_temperature": (0.05, 20),
    "exploration_by_spread": (0, 1),
    "subtree_bias": (0, 1),
    "root_noise": (0, 1),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are KataGo's published values. Utility is the outcome, from -1 to 1, plus the score utility."""

    rollout_weight: float = 0.0  # λ
    prior_temperature: float = 1.0  # β
    virtual_loss: float = 1.0  # n_vl
    expansion_threshold: int = 0  # n_thr: the rollouts from a leaf before the search descends below it
    exploration: float = 1.0  # c_puct
    exploration_growth: float = 0.45  # the coefficient of the logarithm of a node's visits
    exploration_by_spread: float = 0.85  # how strongly exploration scales with the deviation of a node's outcomes
    first_play_reduction: float = 0.2  # the utility of an untried move below its parent's; halved at the root
    static_score_weight: float = 0.1
    dynamic_score_weight: float = 0.3  # for the score relative to the score expected at the root
    subtree_bias: float = 0.45  # the fraction of the error in similar positions that is corrected in a value
    value_weighting: float = 0.25  # the exponent that reduces the weight of inferior moves in a node's value
    lower_bound_deviations: float = 5.0  # 0 selects the most visited move
    root_noise: float = 0.0  # the fraction of Dirichlet noise in the root's priors
    transpositions: bool = True
    root_symmetry: bool = True

    def __post_init__(self) -> None:
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            minimum, maximum = RANGES.get(name, DEFAULT_RANGE)
            if setting.type is bool and value not in (False, True):
                raise InputError(f"{name} must be true or false, not {value!r}")
            if not isinstance(value, int | float) or not minimum <= value <= maximum:
                raise InputError(f"{name} must be between {minimum} and {maximum}, not {value!r}")
            if setting.type is int and value != int(value):
                raise InputError(f"{name} must be an integer, not {value!r}")
            object.__setattr__(self, name, type(getattr(Settings, name))(value))

    def with_changes(self, changes: dict[str, Any]) -> "Settings":
        if unknown_names := changes.keys() - vars(self).keys():
            raise InputError(f"unknown search setting {min(unknown_names)}")
        return Settings(**vars(self) | changes)

    def to_record(self) -> Any:
        return np.array([tuple(vars(self).values())], SETTINGS_DTYPE)[0]


SETTINGS_DTYPE = np.dtype((np.record, [(setting.name, np.float64) for setting in fields(Settings)]))
