"""Call the kernels that passing, reading and counting reach only in some positions, so that they get compiled."""

import math

from miai.go.board import count_stones_in_atari
from miai.go.coordinates import BLACK, WHITE
from miai.go.game import Game
from miai.go.position import play_move
from miai.go.scoring import count_game
from miai.play.life_solver import Goal
from miai.play.local_solver import LocalSolver
from miai.play.ownership import is_sensible
from miai.rollout.tactics import is_self_atari


def compile_ending_kernels() -> None:
    game = Game(4, 2)
    point_a2, point_b2, point_c2, point_d2, point_a1, point_b1, *_ = game.size.list_points()
    game.set_up({point_b2: WHITE, point_a1: WHITE, point_d2: BLACK, point_b1: BLACK}, BLACK)
    count_game(game)  # filling C2 forces a connection
    board, solver = game.position.board, LocalSolver(game, math.inf)
    solver.solve(solver.build_region({point_a2}), solver.chains[0], Goal.CAPTURE, BLACK)
    for predicate in (is_sensible, is_self_atari, count_stones_in_atari):
        predicate(board, BLACK, point_c2)
    play_move(game.position, point_c2)
