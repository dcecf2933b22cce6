"""The controller's side of GTP: one engine in a separate process."""

import os
import shlex
import subprocess
import threading
import time
from contextlib import suppress
from io import BufferedReader
from queue import Empty, Queue
from typing import Self

from miai.arena.process_tree import SupervisedProcess
from miai.errors import InputError

DEFAULT_TIMEOUT = 300.0  # seconds
QUIT_TIMEOUT = 2.0
STDERR_TIMEOUT = 1.0  # for the pipe of a killed engine to close
MAX_REPLY_BYTES = 4 * 2**20
CHUNK_BYTES = 4096
MAX_QUEUED_CHUNKS = 1000
STDERR_TAIL_BYTES = 2000
END_OF_OUTPUT = b""


class EngineFailure(Exception):
    """The engine crashed, timed out or violated the protocol."""


class GtpCommandError(EngineFailure):
    """The engine replied with `?`."""


def split_command(command: str) -> str | list[str]:
    """Split `command` as a POSIX shell would. On Windows the operating system splits it."""
    try:
        return command.strip() if os.name == "nt" else shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot parse the command `{command}`: {error}") from None


class GtpClient:
    def __init__(self, command: str | list[str], timeout: float = DEFAULT_TIMEOUT) -> None:
        """No shell runs `command`. `timeout` is the default limit for a reply, in seconds."""
        if not (arguments := split_command(command) if isinstance(command, str) else command):
            raise InputError("an engine's command is empty")
        self.timeout, self.process = timeout, SupervisedProcess(arguments)
        self._chunks: Queue[bytes] = Queue(MAX_QUEUED_CHUNKS)
        self._buffer, self._stderr_tail = bytearray(), b""
        self._reply_byte_count = 0
        self._commands: set[str] | None = None
        self._is_closed = False
        threading.Thread(target=self._read_stdout, args=(self.process.stdout,), daemon=True).start()
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=(self.process.stderr,), daemon=True)
        self._stderr_reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stderr_tail(self) -> str:
        """The end of the engine's standard error. It is complete after `close`."""
        text = self._stderr_tail.decode(errors="replace").strip()
        return "".join(character for character in text if character.isprintable() or character == "\n")

    def send(self, line: str) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(line.encode() + b"\n")
            self.process.stdin.flush()
        except (OSError, ValueError):  # ValueError: the pipe is closed
            raise EngineFailure("the engine crashed") from None

    def read_line(self, deadline: float) -> str:
        """Return one line of streamed output. `deadline` is a value of `time.monotonic`."""
        self._reply_byte_count = 0
        return self._read_reply_line(deadline)

    def receive(self, timeout: float | None = None) -> str:
        """Return the text of the next reply. Raises EngineFailure, or GtpCommandError for an error reply."""
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        self._reply_byte_count = 0
        while not (first_line := self._read_reply_line(deadline)):
            pass
        if first_line[0] not in "=?":
            raise EngineFailure(f"the engine wrote {first_line[:60]!r}, which is not a GTP reply")
        reply = "\n".join([first_line[1:], *iter(lambda: self._read_reply_line(deadline), "")]).strip()
        if first_line[0] == "?":
            raise GtpCommandError(reply)
        return reply

    def send_command(self, line: str, timeout: float | None = None) -> str:
        self.send(line)
        return self.receive(timeout)

    def supports_command(self, command: str) -> bool:
        if self._commands is None:
            self._commands = set(self.send_command("list_commands").split())
        return command in self._commands

    def close(self, timeout: float = QUIT_TIMEOUT) -> None:
        """Send `quit`, wait up to `timeout` seconds, and kill whatever remains of the engine's process tree."""
        if self._is_closed:
            return
        assert self.process.stdin
        self._is_closed = True
        with suppress(EngineFailure, OSError, subprocess.TimeoutExpired):
            if timeout:
                self.send("quit")
                self.process.stdin.close()
                self.process.wait(timeout)
        self.process.kill_tree()
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(Empty):
            while True:  # unblocks the reader thread
                self._chunks.get_nowait()
        self._chunks.put(END_OF_OUTPUT)
        self._stderr_reader.join(STDERR_TIMEOUT)

    def _read_chunk(self, deadline: float) -> bytes:
        remaining_seconds = deadline - time.monotonic()
        with suppress(Empty):
            if remaining_seconds > -QUIT_TIMEOUT:  # later than that, the output is endless and not merely queued
                if (chunk := self._chunks.get(timeout=max(remaining_seconds, 0))) != END_OF_OUTPUT:
                    return chunk
                self._chunks.put(END_OF_OUTPUT)
                raise EngineFailure("the engine crashed")
        raise EngineFailure("the engine did not reply in time")

    def _read_reply_line(self, deadline: float) -> str:
        searched_count = 0
        while not (length := self._buffer.find(b"\n", searched_count) + 1):
            if self._reply_byte_count + (searched_count := len(self._buffer)) > MAX_REPLY_BYTES:
                raise EngineFailure(f"the engine's reply exceeds {MAX_REPLY_BYTES // 2**20} MB")
            self._buffer += self._read_chunk(deadline)
        line = self._buffer[:length]
        del self._buffer[:length]
        self._reply_byte_count += length
        return line.decode(errors="replace").rstrip()

    def _read_stdout(self, stream: BufferedReader) -> None:
        with stream:
            while not self._is_closed and (chunk := stream.read1(CHUNK_BYTES)):
                self._chunks.put(chunk)
        self._chunks.put(END_OF_OUTPUT)

    def _read_stderr(self, stream: BufferedReader) -> None:
        with stream:
            while chunk := stream.read1():
                self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]
