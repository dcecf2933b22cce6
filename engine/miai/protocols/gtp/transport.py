"""Line input and reply output. A reader thread queues the input, so that it can interrupt a search."""

import re
import threading
import time
from queue import SimpleQueue
from typing import BinaryIO, NamedTuple

from miai.protocols.gtp.log import logger
from miai.protocols.streams import read_bounded_lines

MAX_LINE_BYTES = 2**17
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
INTERRUPT_COMMENT = re.compile(r"\s*#\s*interrupt\s*")


class InputLine(NamedTuple):
    text: str  # without its comment
    is_too_long: bool
    arrival_time: float
    interrupted: threading.Event  # set by the next `# interrupt` line


class Transport:
    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source, self._sink = source, sink
        self._lines: SimpleQueue[InputLine | None] = SimpleQueue()
        self.start_time = time.monotonic()
        threading.Thread(target=self._queue_lines, daemon=True).start()

    def read_line(self) -> InputLine | None:
        """Wait for the next line. Return None at the end of input."""
        return self._lines.get()

    def has_input(self) -> bool:
        return not self._lines.empty()

    def write(self, text: str) -> None:
        if not text.startswith("info "):
            logger.info("-> %s", text.rstrip())
        self._sink.write(text.encode(errors="replace"))
        self._sink.flush()

    def _queue_lines(self) -> None:
        interrupted = threading.Event()
        try:
            for data, is_too_long in read_bounded_lines(self._source, MAX_LINE_BYTES):
                text = CONTROL_CHARACTERS.sub("", data.decode(errors="surrogateescape")).replace("\t", " ")
                if INTERRUPT_COMMENT.fullmatch(text):
                    interrupted.set()
                    interrupted = threading.Event()
                self._lines.put(InputLine(text.partition("#")[0].strip(), is_too_long, time.monotonic(), interrupted))
        finally:
            self._lines.put(None)
