"""Start a process so that neither it nor its descendants outlive this one.

A watchdog process holds a pipe from this one. When the pipe closes, whatever the cause, it kills every tree that
is still registered. Signal handlers cannot do that for SIGKILL, or for any termination on Windows.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import psutil

# A separate process group identifies orphaned descendants on POSIX, and keeps Ctrl-C from reaching the child.
NEW_GROUP: dict[str, Any] = {"process_group": 0, "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}


class ProcessTree:
    """The leader of a process group, and its descendants."""

    def __init__(self, pid: int) -> None:
        self._pid, self._root = pid, None
        with suppress(psutil.Error):  # it has already exited
            self._root = psutil.Process(pid)
            self._root.create_time()  # cached, so that descendants are found after the root exits on Windows

    def kill(self) -> None:
        try:
            processes = [self._root, *self._root.children(recursive=True)] if self._root else []
        except psutil.NoSuchProcess:
            if psutil.pid_exists(self._pid):  # an unrelated process has reused the identifier
                return
            processes = []
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)


class SupervisedProcess(subprocess.Popen[bytes]):
    """A process with pipes for its three standard streams. End it with `kill_tree`."""

    def __init__(self, command: str | list[str]) -> None:
        watchdog = _start_watchdog()
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **NEW_GROUP)
        self._watchdog, self._tree = watchdog, ProcessTree(self.pid)
        self._notify_watchdog("add")

    def kill_tree(self) -> None:
        self._tree.kill()
        self._notify_watchdog("remove")
        self.wait()

    def _notify_watchdog(self, action: str) -> None:
        assert self._watchdog.stdin
        with suppress(OSError):  # the match can continue without its watchdog
            self._watchdog.stdin.write(f"{action} {self.pid}\n".encode())


@cache
def _start_watchdog() -> subprocess.Popen[bytes]:
    command, null = [sys.executable, "-P", __file__], subprocess.DEVNULL
    return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=null, stderr=null, **NEW_GROUP)


def _run_watchdog() -> None:
    trees: dict[str, ProcessTree] = {}
    for action, pid in map(str.split, sys.stdin):
        trees.pop(pid, None)
        if action == "add":
            trees[pid] = ProcessTree(int(pid))
    for tree in trees.values():
        tree.kill()


if __name__ == "__main__":
    _run_watchdog()
