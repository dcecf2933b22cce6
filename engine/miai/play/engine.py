"""The public interface to a network and its search: analysis, evaluation and scoring of any game."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import BoardSize, get_sign
from miai.go.game import Game
from miai.go.pass_alive import PassAliveState
from miai.go.position import get_area_komi
from miai.go.tax import compute_group_tax
from miai.hardware import count_usable_cores, create_on_device
from miai.network import storage
from miai.network.backends.interface import Backend
from miai.network.evaluator import Evaluator, Predictions
from miai.network.features import katago_planes
from miai.play.adjudication import Judgement, judge_position
from miai.rollout.simulation import accumulate_ownership
from miai.rollout.state import Playout, seed_playout
from miai.search.analysis import Analysis
from miai.search.handle import SearchHandle
from miai.search.policy_only import search_policy_only
from miai.search.records import DEFAULT_MEMORY
from miai.search.request import SearchRequest
from miai.search.restrictions import MoveRestriction
from miai.search.scheduled_search import ScheduledSearch
from miai.search.scheduler import SearchScheduler
from miai.search.settings import Settings

DEFAULT_SECONDS = 3.0
JUDGING_ROLLOUTS = 200
POSITIONS_PER_CHUNK = 12
STARTS_PER_BATCH = 8


class Engine:
    """`model` is a miai network or KataGo's `.bin.gz`. `memory` limits the tree and the evaluation cache, in MB.

    `settings` override the network's, and `precision` is the CPU's arithmetic, "int16" or "float32". Raises InputError
    for an invalid argument. Searches may be started, awaited and cancelled from any thread.
    """

    def __init__(
        self, model: str | Path | storage.Network | None = None, *, threads: int | None = None,
        device: str | Backend = "auto", memory: float = DEFAULT_MEMORY, seed: int | None = None,
        settings: dict[str, Any] | None = None, precision: str | None = None,
    ) -> None:  # fmt: skip
        network = model if isinstance(model, storage.Network) else storage.load(model or storage.DEFAULT)
        self.network_name = "unnamed" if isinstance(model, storage.Network) else Path(model or storage.DEFAULT).name
        if "policy" not in network.graph.outputs:
            raise InputError(f"the network {model} cannot play: it has no policy")
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        self._settings = Settings().with_changes(network.search | (settings or {}))
        self.rng, self.thread_count = np.random.default_rng(seed), threads or count_usable_cores()
        if isinstance(device, str):
            create_evaluator = partial(Evaluator, network.graph, threads=self.thread_count, precision=precision)
            self.evaluator = create_on_device(device, create_evaluator, _evaluate_empty_board)
        else:
            self.evaluator = Evaluator(network.graph, backend=device)
        self.fast = network.fast or storage.load_default_fast_policies()
        self._scheduler = SearchScheduler(
            self.evaluator, self.fast, threads=self.thread_count, memory=memory, rng=self.rng
        )
        self._is_policy_only = False

    @property
    def settings(self) -> Settings:
        return self._settings

    def update_settings(self, changes: dict[str, Any]) -> None:
        """Apply `changes` to later searches. Raises InputError for an unknown name or a value out of range."""
        self._settings = self._settings.with_changes(changes)

    @property
    def is_policy_only(self) -> bool:
        return self._is_policy_only

    def disable_search(self) -> None:
        """Until `enable_search`, end every search after the root's evaluation, without the search's kernels."""
        self._is_policy_only = True

    def enable_search(self) -> None:
        self._is_policy_only = False

    @property
    def evaluation_count(self) -> int:
        """The number of positions that searches have sent to the network."""
        return self._scheduler.evaluation_count

    @property
    def fixed_board_size(self) -> BoardSize | None:
        """The only board size that the network supports, or None if it supports all."""
        size = self.evaluator.graph.fixed_size
        return BoardSize(*size) if size else None

    def check_board_size(self, size: BoardSize) -> None:
        """Raise InputError unless the network supports `size`."""
        self.evaluator.check_size(size)

    def has_output(self, name: str) -> bool:
        """Whether the network has the output `name`, such as "score" or "ownership"."""
        return name in self.evaluator.graph.outputs

    @property
    def supports_doubling_advantage(self) -> bool:
        """Whether the network has KataGo's input for playoutDoublingAdvantage."""
        return self.evaluator.graph.features == katago_planes.NAME

    def clear_cache(self) -> None:
        """Discard the search tree and the cached evaluations."""
        self._scheduler.clear()

    def start_analysis(
        self, game: Game, *, visits: int | None = None, seconds: float | None = None,
        restrictions: Iterable[MoveRestriction] = (), priority: int = 0,
    ) -> SearchHandle:  # fmt: skip
        """Submit a search for the side to move. Without `visits` and `seconds` it runs until it is cancelled.

        `visits` includes those reused from earlier searches. Searches with a higher `priority` fill each batch first.
        All searches advance while any thread is in a handle's `wait` or in `run_searches`.
        """
        self.check_board_size(game.size)
        if visits is not None and visits < 0:
            raise InputError(f"visits must not be negative, not {visits}")
        if seconds is not None and math.isnan(seconds):
            raise InputError("seconds must be a number, not nan")
        request = SearchRequest(
            game.position, self._settings, self.rng, visits=visits, seconds=math.inf if seconds is None else seconds,
            restrictions=restrictions, priority=priority,
        )  # fmt: skip
        if self._is_policy_only:
            return search_policy_only(self.evaluator, request)
        return ScheduledSearch(self._scheduler, request)

    def run_searches(self, should_continue: Callable[[], bool] = lambda: True) -> None:
        """Advance all searches until none is left or `should_continue`, called between batches, returns False."""
        self._scheduler.run(should_continue)

    def analyse(
        self, game: Game, *, visits: int | None = None, seconds: float | None = None,
        restrictions: Iterable[MoveRestriction] = (),
    ) -> Analysis:  # fmt: skip
        """Search for the side to move until either limit, or for DEFAULT_SECONDS if neither is given."""
        seconds = _get_time_limit(visits, seconds)
        return self.start_analysis(game, visits=visits, seconds=seconds, restrictions=restrictions).wait()

    def analyse_games(
        self, games: Sequence[Game], *, visits: int | None = None, seconds: float | None = None
    ) -> list[Analysis]:
        """Search all `games` in shared batches. `visits` applies to each game, and `seconds` to the whole call."""
        deadline = time.monotonic() + _get_time_limit(visits, seconds)
        searches: list[SearchHandle] = []

        def start_next_searches() -> bool:
            """Requests are prepared between batches, while the other threads already search."""
            searches.extend(
                self.start_analysis(game, visits=visits) for game in games[len(searches) :][:STARTS_PER_BATCH]
            )
            return time.monotonic() < deadline and not all(search.is_done for search in reversed(searches))

        for size in {game.size for game in games}:
            self.check_board_size(size)
        while start_next_searches() or len(searches) < len(games):
            self.run_searches(start_next_searches)
        for search in searches:
            search.cancel()
        return [search.wait() for search in searches]

    def evaluate_positions(self, games: Sequence[Game], symmetry: int = 0) -> Predictions:
        """Return the network's outputs, without search, for one or more `games` of one board size."""

        def evaluate_chunk(chunk: Sequence[Game]) -> Predictions:
            return self.evaluator.predict(np.array([game.position for game in chunk]), symmetry)

        if len(games) <= POSITIONS_PER_CHUNK:
            return evaluate_chunk(games)
        with ThreadPoolExecutor(self.thread_count) as pool:
            chunks = list(pool.map(evaluate_chunk, batched(games, POSITIONS_PER_CHUNK)))
        return Predictions(*map(np.concatenate, zip(*chunks, strict=True)))

    def evaluate_position(self, game: Game, symmetry: int = 0) -> Predictions:
        return self.evaluate_positions([game], symmetry)

    def estimate_rollout_win_rate(self, game: Game, rollout_count: int) -> float:
        """Return the fraction of `rollout_count` rollouts that the side to move wins. A draw counts as half."""
        playout, owners = Playout.new(), np.zeros((rollout_count, game.size.area))
        seed_playout(playout, self.rng)
        life, taxes = PassAliveState.new(), []
        for row in owners:
            accumulate_ownership(playout, self.fast.tables, game.position, 1, row)
            taxes.append(compute_group_tax(playout.board, game.position, life))
        black_outcome = np.sign(owners.sum(1) - taxes - get_area_komi(game.position)).mean()
        return float(1 + get_sign(game.side_to_move) * black_outcome) / 2

    def judge(
        self, game: Game, rollouts: int = JUDGING_ROLLOUTS, deadline: float = math.inf, *, with_reading: bool = True
    ) -> Judgement:
        """Return the dead stones, territory and score, as if the game ended now."""
        if self.is_policy_only:
            rollouts, with_reading = 0, False
        return judge_position(game, self.evaluator, self.fast, rollouts, deadline, with_reading)


def _get_time_limit(visits: int | None, seconds: float | None) -> float:
    return seconds if seconds is not None else math.inf if visits else DEFAULT_SECONDS


def _evaluate_empty_board(evaluator: Evaluator) -> None:
    evaluator.predict(np.array([Game(*evaluator.graph.fixed_size or ()).position]))
