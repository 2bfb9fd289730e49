"""The parent's side of one worker process, and the ways in which a real runtime fails."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

import numpy as np

from micro_rt.errors import InputError, StatusError, UndefinedResultError
from micro_rt.oracles import worker
from micro_rt.oracles.catalog import OracleSpec
from micro_rt.oracles.worker import Array, Message
from micro_rt.toolchains.host import HostProcess

_START_SECONDS, _EXIT_SECONDS = 120.0, 5.0


class OracleRefusalError(StatusError):
    """An error that the real runtime returned in ``phase`` "load" or "run". ``log`` is what it printed."""

    def __init__(self, message: str, log: str = "", phase: str = "load") -> None:
        super().__init__(f"{message}\n{log}".strip())
        self.log = log
        self.phase = phase


class OracleAbortError(UndefinedResultError):
    """The death of the real runtime's process. ``log`` is what it printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(f"{message}\n{log}".strip())
        self.log = log


class OracleTimeoutError(OracleAbortError):
    """A real runtime that stopped answering. Its process was killed."""


class WorkerProcess:
    """A child process that has imported a real runtime. Raises InputError if ``python`` cannot provide it."""

    def __init__(self, spec: OracleSpec, python: Path) -> None:
        self._spec = spec
        try:
            self._process = HostProcess([python, worker.__file__, spec.name, spec.distribution])
        except OSError as error:
            raise InputError(f"cannot start {python} for the oracle {spec.name}: {error.strerror}") from error
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.version = self._await_greeting(python)
            on_failure.pop_all()

    def run(
        self, model: bytes, inputs: Sequence[Array], count: int, arena_bytes: int, timeout: float
    ) -> list[Sequence[Array]]:
        """The outputs of each of ``count`` vectors. ``timeout`` is in seconds and starts anew with every vector."""
        self._process.clear_log()
        settings = json.dumps({"count": count, "arena_bytes": arena_bytes})
        self._process.send(worker.encode(Message("run", settings, [np.frombuffer(model, np.uint8), *inputs])))
        results = []
        for _ in range(count):
            reply = self._next_reply(timeout)
            if reply.kind == "refused":
                raise OracleRefusalError(
                    f"{self._spec.name} refuses to {reply.text} the model:", self._process.log(), reply.text
                )
            if reply.kind == "bad-inputs":
                raise InputError(reply.text)
            results.append(reply.arrays)
        return results

    def close(self) -> None:
        self._process.close()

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

    def _next_reply(self, timeout: float) -> Message:
        name, process = self._spec.name, self._process
        process.set_deadline(timeout)
        try:
            with contextlib.suppress(ValueError, TypeError):
                if reply := worker.receive(cast(IO[bytes], process)):
                    return reply
        except TimeoutError:
            raise OracleTimeoutError(f"{name} gave no answer in {timeout:g} s", process.log()) from None
        process.set_deadline(_EXIT_SECONDS)
        cause = "its answer was garbled"
        with contextlib.suppress(TimeoutError):
            if (ended := process.finish()).code:
                cause = ended.cause
        raise OracleAbortError(f"{name} died ({cause})", process.log())
