"""The server loop: one JSON request per input line, and one reply per output line."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

from miai import __version__
from miai.errors import InputError
from miai.play.engine import Engine
from miai.protocols.json_analysis.fields import FieldError, FieldReader, check_integers, check_type
from miai.protocols.json_analysis.query import parse_query
from miai.protocols.json_analysis.tasks import TurnQueue
from miai.protocols.katago_settings import DOUBLING_ADVANTAGE_ERROR, KataGoSettings
from miai.protocols.streams import read_bounded_lines

PROTOCOL_VERSION = "1.17.2"  # the KataGo release whose protocol this implements
MAX_LINE_BYTES = 2**20
POLL_SECONDS = 0.005
MAX_LINES_PER_UPDATE = 64  # so that a burst of queries does not delay replies
ACTIONS = ("query_version", "query_models", "clear_cache", "terminate", "terminate_all")


@dataclass(frozen=True)
class ServerOptions:
    model_name: str
    settings: KataGoSettings
    max_active_searches: int
    warns_of_unused_fields: bool
    quits_without_waiting: bool


class AnalysisServer:
    def __init__(self, engine: Engine, options: ServerOptions, source: BinaryIO, sink: BinaryIO) -> None:
        self._engine, self._options, self._source, self._sink = engine, options, source, sink
        self._lines: SimpleQueue[tuple[bytes, bool] | None] = SimpleQueue()
        self._turns = TurnQueue(engine, options.max_active_searches, self._send_reply)
        self._is_input_open = True

    def run(self) -> None:
        """Serve until the input has ended and, unless the options say otherwise, every turn has its reply."""
        threading.Thread(target=self._queue_lines, daemon=True).start()
        while self._is_input_open or not (self._turns.is_idle or self._options.quits_without_waiting):
            for line, is_too_long in self._receive_lines():
                if is_too_long:
                    self._send_reply({"error": f"A request line may have at most {MAX_LINE_BYTES} bytes"})
                elif line.strip():
                    self._handle_line(line)
            self._turns.update()

    def _queue_lines(self) -> None:
        try:
            for item in read_bounded_lines(self._source, MAX_LINE_BYTES):
                self._lines.put(item)
        finally:
            self._lines.put(None)

    def _receive_lines(self) -> Iterator[tuple[bytes, bool]]:
        timeout = None if self._turns.is_idle else POLL_SECONDS
        with suppress(Empty):
            for index in range(MAX_LINES_PER_UPDATE):
                if (item := self._lines.get(block=index == 0, timeout=timeout)) is None:
                    self._is_input_open = False
                    return
                yield item

    def _send_reply(self, reply: dict[str, Any]) -> None:
        self._sink.write(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
        self._sink.flush()

    def _handle_line(self, line: bytes) -> None:
        try:
            request = json.loads(line)
        except (ValueError, RecursionError) as error:
            self._send_reply({"error": f"The request is not valid JSON: {error}"})
            return
        if not isinstance(request, dict) or not isinstance(request.get("id"), str):
            self._send_reply({"error": 'A request must be an object with a string "id"'})
        elif "action" in request and request["action"] not in ACTIONS:
            self._send_reply({"error": f"action must be one of {', '.join(ACTIONS)}"})
        else:
            try:
                self._handle_action(request) if "action" in request else self._handle_query(request)
            except FieldError as error:
                self._send_reply({"id": request["id"], "field": error.field, "error": str(error)})

    def _handle_query(self, request: dict[str, Any]) -> None:
        query = parse_query(request, self._options.settings, self._options.warns_of_unused_fields)
        try:
            self._engine.check_board_size(query.game.size)
        except InputError as error:
            raise FieldError("boardXSize", str(error)) from None
        if query.settings.doubling_advantage and not self._engine.supports_doubling_advantage:
            query.warnings.append(("overrideSettings", DOUBLING_ADVANTAGE_ERROR))
            query = replace(query, settings=replace(query.settings, doubling_advantage=0.0))
        for field, message in query.warnings:
            self._send_reply({"id": query.id, "field": field, "warning": message})
        self._turns.add_query(query)

    def _handle_action(self, request: dict[str, Any]) -> None:
        action, fields = request["action"], FieldReader(request)
        if action == "query_version":
            request |= {"version": PROTOCOL_VERSION, "git_hash": f"miai-{__version__}"}
        elif action == "query_models":
            name = self._options.model_name
            request["models"] = [{"name": name, "internalName": name, "usesHumanSLProfile": False}]
        elif action == "clear_cache":
            self._engine.clear_cache()
        else:
            parse_id = partial(check_type, expected_type=str)
            query_id = fields.read("terminateId", parse_id) if action == "terminate" else None
            turns = fields.read("turnNumbers", lambda value: set(check_integers(value, -(2**31), 2**31)), None)
            self._turns.terminate(query_id, turns)
        self._send_reply(request)
