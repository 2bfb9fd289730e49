"""The launcher for this machine: a child process, reached through its standard streams."""

import contextlib
import math
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from typing import IO, NamedTuple, TypeAlias

from micro_rt.toolchains.connection import Connection

Word: TypeAlias = str | os.PathLike[str]

LOG_BYTES = 4000
"""How much of a program's log goes into a message."""
_MOST_UNREAD_BLOCKS = 1024


class Exit(NamedTuple):
    """How a process ended. A negative ``code`` is the signal that killed it. ``output`` is what was still unread."""

    code: int
    output: bytes
    log: str

    @property
    def cause(self) -> str:
        return f"exit code {self.code}" if self.code >= 0 else f"signal {-self.code}, {signal.strsignal(-self.code)}"

    @property
    def text(self) -> str:
        return self.output.decode("utf-8", errors="replace")


class HostProcess(Connection):
    """A child process. Its standard error is its log, or with ``merged`` joins its output. Raises `OSError`.

    With ``whole_group``, closing it also ends the processes that it has started, where the system can tell them.
    Each pipe has a thread, the one way to wait for a pipe with a timeout that works on every system.
    """

    def __init__(self, command: Sequence[Word], *, merged: bool = False, whole_group: bool = False) -> None:
        super().__init__()
        self._leads_group = whole_group and os.name == "posix"
        with contextlib.ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile(buffering=0))
            errors = subprocess.STDOUT if merged else self._log
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=self._leads_group,
            )
            resources.pop_all()
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.Queue[bytes] = queue.Queue(_MOST_UNREAD_BLOCKS)
        threading.Thread(target=self._feed, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._drain, args=[self._process.stdout], daemon=True).start()

    def send(self, data: bytes) -> None:
        self._outgoing.put(data)

    def finish(self) -> Exit:
        """End its input, and wait until it exits. Raises `TimeoutError` after the deadline."""
        self._outgoing.put(None)
        output = self.read()
        try:
            return Exit(self._process.wait(self._seconds_left()), output, self.log())
        except subprocess.TimeoutExpired:
            raise TimeoutError from None

    def log(self) -> str:
        """The end of what it has written to its standard error."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - LOG_BYTES))
        return self._log.read().decode("utf-8", errors="replace").strip()

    def clear_log(self) -> None:
        self._log.seek(0)
        self._log.truncate()

    def ending(self) -> str:
        self.set_deadline(1)
        with contextlib.suppress(TimeoutError):
            return f"the process has ended ({self.finish().cause})"
        return "the process has closed its output"

    def close(self) -> None:
        if self._leads_group:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        while self._incoming.qsize() > 1:  # lets a thread that waits for room reach the end of its pipe
            self._incoming.get()
        self._outgoing.put(None)
        self._log.close()

    def _receive(self, seconds: float) -> bytes:
        try:
            data = self._incoming.get(timeout=seconds)
        except queue.Empty:
            raise TimeoutError from None
        if not data:
            self._incoming.put(data)  # every later read finds the end too
        return data

    def _feed(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while (data := self._outgoing.get()) is not None:
                pipe.write(data)
                pipe.flush()

    def _drain(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while data := os.read(pipe.fileno(), 2**16):
                self._incoming.put(data)
        self._incoming.put(b"")


def run_to_end(command: Sequence[Word], data: bytes = b"", *, seconds: float = math.inf, merged: bool = False) -> Exit:
    """Run a program with ``data`` as its input. Raises `OSError`, or after ``seconds`` its subclass `TimeoutError`."""
    with HostProcess(command, merged=merged) as process:
        process.set_deadline(seconds)
        process.send(data)
        return process.finish()
