from dataclasses import replace

import pytest

from miai.play.candidates import is_better_than_pass
from miai.play.endgame import assess_endgame
from support.boards import parse_diagram


@pytest.mark.parametrize(
    ("rules", "gain", "excess", "is_played"),
    [("japanese", 2, 0, False), ("japanese", 3, 0, True), ("japanese", 8, 10, False), ("chinese", 2, 0, True)],
)
def test_a_defensive_move_needs_a_larger_gain_where_it_costs_a_point(engine, rules, gain, excess, is_played):
    """`excess` is the move's lead minus the count."""
    game = parse_diagram(". . X O . .\n" * 6, rules=rules)
    status = assess_endgame(game, engine.judge(game), cleanup=False)
    lead = status.counted_lead + excess
    candidate = replace(engine.analyse(game, visits=2).best, point=game.size.from_vertex("B3"), lead=lead)
    assert is_better_than_pass(game, status, candidate, pass_lead=lead - gain) == is_played
