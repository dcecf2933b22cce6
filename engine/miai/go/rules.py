"""Rule sets, by KataGo's names."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

from miai.errors import InputError


class Ko(IntEnum):
    SIMPLE = 0
    POSITIONAL = 1
    SITUATIONAL = 2


class Tax(IntEnum):
    NONE = 1
    SEKI = 2  # eyes in seki do not count
    ALL = 3  # in addition, each group that is not in seki costs its owner two points


HANDICAP_BONUSES = ("0", "N-1", "N")


@dataclass(frozen=True)
class Rules:
    """The defaults are safe where a controller never names its rules."""

    ko: Ko = Ko.POSITIONAL
    territory: bool = False  # else area scoring
    suicide: bool = False  # multi-stone suicide; single-stone suicide is never legal
    handicap_bonus: str = "N"  # White's points for N handicap stones
    friendly_pass: bool = False  # dead stones are agreed after two passes, and need not be captured
    tax: Tax | None = None  # None if it is the scoring method's own: see `effective_tax`
    has_button: bool = False  # the first pass gains half a point, and does not count towards the end of the game

    def __post_init__(self) -> None:
        if self.ko not in list(Ko):
            raise InputError(f"ko must be a member of miai.go.rules.Ko, not {self.ko!r}")
        if self.handicap_bonus not in HANDICAP_BONUSES:
            raise InputError(f"handicap_bonus must be one of {HANDICAP_BONUSES}, not {self.handicap_bonus!r}")
        if self.tax not in [None, *Tax]:
            raise InputError(f"tax must be None or a member of miai.go.rules.Tax, not {self.tax!r}")
        if self.has_button and self.territory:
            raise InputError("a button requires area scoring, not territory scoring")
        if self.tax == self._implied_tax:
            object.__setattr__(self, "tax", None)  # so that equal rules compare equal

    @property
    def _implied_tax(self) -> Tax:
        return Tax.SEKI if self.territory else Tax.NONE

    @property
    def effective_tax(self) -> Tax:
        """`tax` if it is stated, else SEKI under territory scoring and NONE under area scoring."""
        return Tax(self.tax or self._implied_tax)

    def get_handicap_bonus(self, handicap: int) -> int:
        return {"0": 0, "N-1": handicap - 1, "N": handicap}[self.handicap_bonus] if handicap >= 2 else 0

    @property
    def name(self) -> str:
        """The first name of these rules or, if they have none, of a rule set with the same scoring method."""
        similar = "japanese" if self.territory else "chinese"
        return next((name for name, rules in NAMED_RULES.items() if rules == self), similar)


_JAPANESE = Rules(Ko.SIMPLE, territory=True, handicap_bonus="0")
_AGA = Rules(Ko.SITUATIONAL, handicap_bonus="N-1", friendly_pass=True)
_STONE_SCORING = Rules(Ko.SIMPLE, handicap_bonus="0", friendly_pass=True, tax=Tax.ALL)
NAMED_RULES = {
    "chinese": Rules(Ko.SIMPLE, friendly_pass=True),
    "chinese-kgs": Rules(friendly_pass=True),
    "chinese-ogs": Rules(friendly_pass=True),
    "japanese": _JAPANESE,
    "korean": _JAPANESE,
    "aga": _AGA,
    "bga": _AGA,
    "french": _AGA,
    "new-zealand": Rules(Ko.SITUATIONAL, suicide=True, handicap_bonus="0", friendly_pass=True),
    "tromp-taylor": Rules(suicide=True, handicap_bonus="0"),
    "ing": Rules(suicide=True, handicap_bonus="0", friendly_pass=True),
    "aga-button": replace(_AGA, has_button=True),
    "stone-scoring": _STONE_SCORING,
    "ancient-area": _STONE_SCORING,
    "ancient-territory": replace(_JAPANESE, tax=Tax.ALL),
}
ALIASES = {
    "chinese": "cn chn china 中国 中國 중국",
    "japanese": "jp jpn japan 日本 日韩 일본",
    "korean": "kr kor korea 韩国 韓国 한국",
    "aga": "agaarea agaterritory",
    "new-zealand": "nz",
    "ing": "goe inggoe 应氏 應氏",
}
IGNORED_IN_NAME = re.compile(r"[\W_]|rules?(?:et)?|规则|規則|ルール|룰")
_RULES_BY_KEY = {
    key: rules for name, rules in NAMED_RULES.items() for key in [name.replace("-", ""), *ALIASES.get(name, "").split()]
}


def parse_rules(name: str) -> Rules:
    """Look up a rule set, ignoring letter case, punctuation and the word "rules". Raises InputError."""
    key = IGNORED_IN_NAME.sub("", str(name).lower())
    if key not in _RULES_BY_KEY:
        raise InputError(f"unknown rules {name!r}: choose from {', '.join(NAMED_RULES)}")
    return _RULES_BY_KEY[key]
