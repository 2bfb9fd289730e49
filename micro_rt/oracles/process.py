"""The parent's side of one worker process, and the ways in which a real runtime fails."""

import contextlib
import json
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

import numpy as np

from micro_rt.errors import InputError, StatusError, UndefinedResultError
from micro_rt.oracles import worker
from micro_rt.oracles.catalog import OracleSpec
from micro_rt.oracles.worker import Array, Message

_LOG_TAIL_CHARACTERS = 4000
_START_SECONDS = 120.0


class OracleRefusalError(StatusError):
    """The real runtime returned an error in ``phase`` "load" or "run". ``log`` is what it printed."""

    def __init__(self, message: str, log: str = "", phase: str = "load") -> None:
        super().__init__(f"{message}\n{log}".strip())
        self.log = log
        self.phase = phase


class OracleAbortError(UndefinedResultError):
    """The real runtime's process died. ``log`` is what it printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(f"{message}\n{log}".strip())
        self.log = log


class OracleTimeoutError(OracleAbortError):
    """The real runtime stopped answering, and its process was ended."""


class WorkerProcess:
    """A child that has imported a real runtime. Raises InputError if ``python`` cannot provide it."""

    def __init__(self, spec: OracleSpec, python: Path) -> None:
        self._spec = spec
        self._replies: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        with contextlib.ExitStack() as resources:
            self._log_file = resources.enter_context(tempfile.TemporaryFile(buffering=0))
            try:
                self._process = subprocess.Popen(
                    [python, worker.__file__, spec.name, spec.distribution],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log_file,
                )
            except OSError as error:
                raise InputError(f"cannot start {python} for the oracle {spec.name}: {error.strerror}") from error
            self._requests = cast(IO[bytes], self._process.stdin)
            resources.callback(self._end)
            threading.Thread(target=self._collect_replies, daemon=True).start()
            self.version = self._await_greeting(python)
            self._resources = resources.pop_all()

    def run(
        self, model: bytes, inputs: Sequence[Array], count: int, arena_bytes: int, timeout: float
    ) -> list[Sequence[Array]]:
        """The outputs of each of ``count`` vectors. ``timeout`` is in seconds and starts anew with every vector."""
        self._log_file.seek(0)
        self._log_file.truncate()
        settings = json.dumps({"count": count, "arena_bytes": arena_bytes})
        with contextlib.suppress(OSError):  # A dead child shows as the end of its replies.
            worker.send(self._requests, Message("run", settings, [np.frombuffer(model, np.uint8), *inputs]))
        results = []
        for _ in range(count):
            reply = self._next_reply(timeout)
            if reply.kind == "refused":
                raise OracleRefusalError(
                    f"{self._spec.name} refuses to {reply.text} the model:", self._log(), reply.text
                )
            if reply.kind == "unfit":
                raise InputError(reply.text)
            results.append(reply.arrays)
        return results

    def close(self) -> None:
        self._resources.close()

    def _await_greeting(self, python: Path) -> str:
        try:
            greeting = self._next_reply(_START_SECONDS)
        except OracleAbortError as error:
            greeting = Message("missing", error.log.rpartition("\n")[2] or str(error))
        if greeting.kind == "ready":
            return greeting.text
        wanted = [f"micro-rt[{self._spec.extra}]"] if self._spec.extra else self._spec.requirements
        raise InputError(
            f"the oracle {self._spec.name} does not work under {python} ({greeting.text}); "
            f"install it there with: pip install {' '.join(map(json.dumps, wanted))}"
        )

    def _collect_replies(self) -> None:
        """Reads on a thread, the one way to wait for a pipe with a timeout that works on every system."""
        try:
            with cast(IO[bytes], self._process.stdout) as stream, contextlib.suppress(ValueError, TypeError):
                for reply in worker.receive(stream):
                    self._replies.put(reply)
        finally:
            self._replies.put(None)

    def _next_reply(self, timeout: float) -> Message:
        try:
            reply = self._replies.get(timeout=timeout)
        except queue.Empty:
            raise OracleTimeoutError(f"{self._spec.name} gave no answer in {timeout:g} s", self._log()) from None
        if reply is None:
            raise OracleAbortError(f"{self._spec.name} died ({self._cause_of_death()})", self._log())
        return reply

    def _cause_of_death(self) -> str:
        try:
            code = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return "its answer was garbled"
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"

    def _log(self) -> str:
        self._log_file.seek(0)
        return self._log_file.read().decode("utf-8", errors="replace").strip()[-_LOG_TAIL_CHARACTERS:]

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._requests.close()
