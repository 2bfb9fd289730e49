"""A real runtime that runs one model after another."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from micro_rt.errors import InputError, NotModelledError
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.environment import cached_python
from micro_rt.oracles.probing import expose_intermediates
from micro_rt.oracles.process import OracleAbortError, OracleRefusalError, OracleTimeoutError, WorkerProcess
from micro_rt.oracles.worker import Array

# Only TFLM has an arena. Pages that it never touches cost nothing, and blocks this large come zeroed from the system.
_ARENA_BYTES = (64 << 20, 512 << 20, (2 << 30) - 16)
_ARENA_TOO_SMALL = re.compile(r"Failed to resize buffer|Failed to allocate (tail|temp) memory|Arena size is too small")


@dataclass(frozen=True)
class Recording:
    """What a real runtime computed. Every array has a leading axis of vectors."""

    outputs: list[Array]
    tensors: Mapping[int, Array] = field(default_factory=dict)
    """Results of the main subgraph's operators by tensor index, if they were asked for."""


class Oracle:
    """A real runtime from ``ORACLES``, kept alive between runs and restarted if it dies. Use it as a context manager.

    ``python`` is the interpreter that has the runtime installed: by default this one, or a cached environment for a
    runtime that needs NumPy 1. ``timeout`` is the longest wait for one vector, in seconds.
    """

    def __init__(self, name: str, python: str | os.PathLike[str] | None = None, *, timeout: float = 60.0) -> None:
        if name not in ORACLES:
            raise InputError(f"unknown oracle {name!r}; choose from {', '.join(ORACLES)}")
        self.spec = ORACLES[name]
        self._python = python
        self._timeout = timeout
        self._worker: WorkerProcess | None = None
        self._worker_is_fresh = True

    def __enter__(self) -> Self:
        self._live_worker()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def version(self) -> str:
        """The installed version of the runtime's distribution; ``spec.version`` is the one that its target models."""
        return self._live_worker().version

    def run(self, model: bytes, inputs: Sequence[Array], intermediates: bool = False) -> Recording:
        """Feeds the vectors, in order, to a fresh interpreter.

        The outputs always come from the untouched model. Intermediates come from a second run, of a copy that lists
        them as further outputs. That can keep a delegate from fusing two operators, so they count only if the copy's
        own outputs are the same bits; otherwise ``tensors`` holds the model's outputs alone.

        Raises OracleRefusalError if the runtime returns an error and OracleAbortError if it dies or hangs.
        """
        outputs = self._outputs(model, inputs)
        if not intermediates:
            return Recording(outputs)
        probe, indices = expose_intermediates(model)
        values = outputs
        with contextlib.suppress(OracleRefusalError, OracleAbortError, NotModelledError):
            probed = self._outputs(probe, inputs)
            if all(a.tobytes() == b.tobytes() for a, b in zip(outputs, probed, strict=False)):
                values = probed
        return Recording(outputs, dict(zip(indices, values, strict=False)))

    def close(self) -> None:
        """Ends the child process."""
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def _live_worker(self) -> WorkerProcess:
        if self._worker is None:
            python = self._python or (sys.executable if self.spec.extra else cached_python(self.spec))
            self._worker = WorkerProcess(self.spec, Path(python))
            self._worker_is_fresh = True
        return self._worker

    def _outputs(self, model: bytes, inputs: Sequence[Array]) -> list[Array]:
        for arena_bytes in _ARENA_BYTES[:-1]:
            try:
                return self._outputs_in_arena(model, inputs, arena_bytes)
            except OracleRefusalError as error:
                if not _ARENA_TOO_SMALL.search(error.log):
                    raise
        return self._outputs_in_arena(model, inputs, _ARENA_BYTES[-1])

    def _outputs_in_arena(self, model: bytes, inputs: Sequence[Array], arena_bytes: int) -> list[Array]:
        count = _count_vectors(inputs)
        worker = self._live_worker()
        was_fresh, self._worker_is_fresh = self._worker_is_fresh, False
        try:
            return _stack(worker.run(model, inputs, count, arena_bytes, self._timeout))
        except (OracleRefusalError, InputError, NotModelledError):
            raise
        except BaseException as error:
            self.close()
            if was_fresh or isinstance(error, OracleTimeoutError) or not isinstance(error, OracleAbortError):
                raise
        # An earlier model may have corrupted the heap, so only the death of a fresh child is blamed on this one.
        return self._outputs_in_arena(model, inputs, arena_bytes)


def _count_vectors(inputs: Sequence[Array]) -> int:
    """A model without inputs runs once."""
    counts = {len(batch) if batch.ndim else 0 for batch in inputs} or {1}
    if len(counts) > 1 or 0 in counts:
        shapes = ", ".join(str(batch.shape) for batch in inputs)
        raise InputError(f"all inputs must hold the same number of vectors, at least one; their shapes are {shapes}")
    return counts.pop()


def _stack(vectors: Sequence[Sequence[Array]]) -> list[Array]:
    outputs = list(zip(*vectors, strict=True))
    if any(value.shape != values[0].shape for values in outputs for value in values):
        raise NotModelledError("the shape of an output changes from vector to vector")
    return [np.stack(values) for values in outputs]
