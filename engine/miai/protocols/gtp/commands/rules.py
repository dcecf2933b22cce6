"""Commands that get and set the rules."""

import json

from miai.go.katago_rules import apply_rule_object, parse_rule_text, to_rule_object
from miai.go.rules import parse_rules
from miai.protocols.gtp.registry import register_command
from miai.protocols.gtp.session import Session


@register_command("kata-get-rules")
def get_rules(session: Session) -> str:
    return json.dumps(to_rule_object(session.game.rules), separators=(",", ":"))


@register_command("kata-set-rules")
def set_rules(session: Session, rules: str, *further_words: str) -> None:
    session.game.rules = parse_rule_text(session.command.argument_text, session.game.rules)


@register_command("kata-set-rule")
def set_rule(session: Session, key: str, value: str) -> None:
    rules = session.game.rules
    session.game.rules = apply_rule_object(rules, to_rule_object(rules) | {key: value})  # `scoring` keeps the tax


@register_command("kgs-rules")
def set_kgs_rules(session: Session, name: str) -> None:
    session.game.rules = parse_rules("chinese-kgs" if name.lower() == "chinese" else name)
