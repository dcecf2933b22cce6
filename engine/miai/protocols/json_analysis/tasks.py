"""The queue of turns to analyse, and the searches that run for them."""

import heapq
import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from miai.play.engine import Engine
from miai.protocols.json_analysis.query import Query
from miai.protocols.json_analysis.replies import ReplyBuilder
from miai.protocols.katago_settings import apply_doubling_advantage
from miai.protocols.report_timing import schedule_next_report
from miai.search.handle import SearchHandle


class QueuedTurn(NamedTuple):
    """Sorts by highest priority, then earliest query, then lowest turn."""

    negated_priority: int
    sequence_number: int
    turn: int
    query: Query

    def create_reply(self, is_during_search: bool) -> dict[str, Any]:
        return {"id": self.query.id, "turnNumber": self.turn, "isDuringSearch": is_during_search}


@dataclass(eq=False)
class ActiveTurn:
    entry: QueuedTurn
    search: SearchHandle
    reply_builder: ReplyBuilder
    next_report_time: float


class TurnQueue:
    """Runs up to `max_active_count` searches at once. They share time equally, so that pondering starves no query."""

    def __init__(self, engine: Engine, max_active_count: int, send_reply: Callable[[dict[str, Any]], None]) -> None:
        self._engine, self._max_active_count, self._send_reply = engine, max_active_count, send_reply
        self._queued: list[QueuedTurn] = []  # a heap
        self._active: list[ActiveTurn] = []
        self._sequence_numbers, self._has_searches = count(), threading.Event()
        threading.Thread(target=self._run_searches, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._queued and not self._active

    def add_query(self, query: Query) -> None:
        sequence_number = next(self._sequence_numbers)
        for turn, priority in query.priorities.items():
            heapq.heappush(self._queued, QueuedTurn(-priority, sequence_number, turn, query))

    def terminate(self, query_id: str | None, turns: Container[int] | None) -> None:
        """Stop the matching turns. None matches any id, or any turn."""

        def matches(entry: QueuedTurn) -> bool:
            return query_id in (None, entry.query.id) and (turns is None or entry.turn in turns)

        if terminated := sorted(filter(matches, self._queued)):
            self._queued = sorted(entry for entry in self._queued if not matches(entry))
        for entry in terminated:
            self._send_reply(entry.create_reply(False) | {"noResults": True})
        for active in self._active:
            if matches(active.entry):
                active.search.cancel()

    def update(self) -> None:
        """Start queued turns, and send the final and partial replies that are due."""
        finished = [active for active in self._active if active.search.is_done]
        self._active = [active for active in self._active if active not in finished]
        while self._queued and len(self._active) < self._max_active_count:
            self._active.append(self._start_search(heapq.heappop(self._queued)))
            self._has_searches.set()
        for active in finished:
            self._send_results(active, is_during_search=False)
        for active in self._active:
            if (start_time := time.monotonic()) >= active.next_report_time:
                self._send_results(active, is_during_search=True)
                active.next_report_time = schedule_next_report(start_time, active.entry.query.report_interval_seconds)

    def _start_search(self, entry: QueuedTurn) -> ActiveTurn:
        query, settings = entry.query, entry.query.settings
        game = query.game.after(entry.turn)
        game = apply_doubling_advantage(game, settings, game.side_to_move)
        self._engine.update_settings({"root_symmetry": settings.prunes_symmetries})
        search = self._engine.start_analysis(
            game,
            visits=min(settings.max_visits, settings.max_playouts),
            seconds=settings.max_seconds,
            restrictions=query.restrictions,
        )
        reply_builder = ReplyBuilder(self._engine, query, game, search)
        return ActiveTurn(entry, search, reply_builder, time.monotonic() + query.first_report_seconds)

    def _send_results(self, active: ActiveTurn, is_during_search: bool) -> None:
        try:
            if not is_during_search:
                active.search.wait()  # raises the error that failed the search
            reply = active.entry.create_reply(is_during_search) | active.reply_builder.build_results()
        except Exception as error:  # a client may wait for its reply without a timeout
            reply = {"id": active.entry.query.id, "error": f"internal error: {error!r}"}
        self._send_reply(reply)

    def _run_searches(self) -> None:
        while self._has_searches.wait():
            self._has_searches.clear()
            with suppress(Exception):  # the handle of each failed search raises it again
                self._engine.run_searches()
