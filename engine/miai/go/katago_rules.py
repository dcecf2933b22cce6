"""KataGo's notations for rules: a JSON object, and a string such as `koSIMPLEscoreAREAtaxNONEsui0`."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from miai.errors import InputError
from miai.go.rules import HANDICAP_BONUSES, NAMED_RULES, Ko, Rules, Tax, parse_rules

BOOLEANS = {"TRUE": True, "FALSE": False, "1": True, "0": False}
# KataGo's key in lower case: the field of `Rules`, and the field's value by KataGo's value.
RULE_KEYS: dict[str, tuple[str, Mapping[str, Any]]] = {
    "ko": ("ko", Ko.__members__),
    "scoring": ("territory", {"AREA": False, "TERRITORY": True}),
    "suicide": ("suicide", BOOLEANS),
    "whitehandicapbonus": ("handicap_bonus", {bonus: bonus for bonus in HANDICAP_BONUSES}),
    "friendlypassok": ("friendly_pass", BOOLEANS),
    "tax": ("tax", Tax.__members__),
    "hasbutton": ("has_button", BOOLEANS),
}
RULE_STRING = re.compile(
    r"ko(?P<ko>[a-z]+?)scor(?:e|ing)(?P<scoring>area|territory)(?:tax(?P<tax>none|seki|all))?sui(?P<suicide>[01])"
    r"(?:button(?P<hasbutton>[01]))?(?:whb(?P<whitehandicapbonus>N-1|N|0))?(?:fpok(?P<friendlypassok>[01]))?"
    r"(?:komi[-\d.]+)?",
    re.IGNORECASE,
)
BASE_RULES = NAMED_RULES["tromp-taylor"]  # supplies the keys that a rule string or object omits


def to_rule_object(rules: Rules) -> dict[str, Any]:
    return {
        "friendlyPassOk": rules.friendly_pass,
        "hasButton": rules.has_button,
        "ko": rules.ko.name,
        "scoring": "TERRITORY" if rules.territory else "AREA",
        "suicide": rules.suicide,
        "tax": rules.effective_tax.name,
        "whiteHandicapBonus": rules.handicap_bonus,
    }


def to_rule_string(rules: Rules) -> str:
    button = "button1" if rules.has_button else ""
    template = "ko{ko}score{scoring}tax{tax}sui{suicide:d}" + button + "whb{whiteHandicapBonus}fpok{friendlyPassOk:d}"
    return template.format_map(to_rule_object(rules))


def apply_rule_object(rules: Rules, rule_object: Mapping[str, Any]) -> Rules:
    """Return `rules` with the keys of `rule_object` replaced. `scoring` resets the tax, and `komi` is ignored."""
    values = {key.lower(): str(value).upper() for key, value in rule_object.items() if key.lower() != "komi"}
    changes: dict[str, Any] = {"tax": None} if "scoring" in values else {}
    for key, value in values.items():
        if key not in RULE_KEYS:
            raise InputError(f"unknown rule {key!r}")
        field_name, choices = RULE_KEYS[key]
        if value not in choices:
            raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
        changes[field_name] = choices[value]
    return replace(rules, **changes)


def parse_rule_text(text: str, base_rules: Rules = BASE_RULES) -> Rules:
    """Parse a rule set's name, a rule string, or a JSON object whose omitted keys come from `base_rules`."""
    if match := RULE_STRING.fullmatch(text):
        return apply_rule_object(BASE_RULES, {key: value for key, value in match.groupdict().items() if value})
    if not text.startswith("{"):
        return parse_rules(text)
    try:
        rule_object = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"syntax error: rules are not valid JSON: {error}") from None
    return apply_rule_object(base_rules, rule_object)
