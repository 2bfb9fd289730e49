"""The firmware's own runtime on a board, reached through the agent in ``golden_serve.c``."""

import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import pack, unpack
from micro_rt.oracles.frames import PROTOCOL, Frame, Kind, offsets
from micro_rt.oracles.link import BoardError, Link
from micro_rt.runtime.cost import total_cost
from micro_rt.runtime.program import Program
from micro_rt.toolchains.connection import Connection

ANSWER_SECONDS = 8.0
"""For the board to boot, and for any request that is known to need little work."""
FIRST_INFERENCE_SECONDS = 12.0
_SLOWER_THAN_BEFORE = 10
_OPERATIONS_PER_SECOND = 500_000
"""A slow board: reference kernels at 16 MHz, or floats in software at 64 MHz."""
_FILLS = 0xA5, 0x5A
_NEW_BUNDLE = "Write the bundle again with `micro-rt golden --serve`, and flash it"


@dataclass
class Inference:
    """What a board has shown of one vector. ``checksums`` and ``tensors`` are by tensor index.

    ``is_unwritten`` says that the outputs still hold the bytes that the agent had filled them with.
    """

    outputs: list[Array] = field(default_factory=list)
    checksums: dict[int, int] = field(default_factory=dict)
    tensors: dict[int, Array] = field(default_factory=dict)
    is_unwritten: bool = False


class Agent:
    """The agent of a board that should hold the model of ``program``. All its failures are `BoardError`.

    ``timeout`` is the longest wait for any answer in seconds, in place of those that the model and the board suggest.
    """

    def __init__(self, connection: Connection, program: Program, timeout: float | None = None) -> None:
        self.link = Link(connection)
        self.model_checksum: int | None = None
        """The CRC-32 of the model in flash, if the firmware offers it."""
        self.offers_layers = False
        """Whether a run has paused at a tensor."""
        self.inferences = 0
        """Those of the agent since the board's start."""
        self._model = program.model
        self._timeout = timeout
        self._first_seconds = FIRST_INFERENCE_SECONDS + total_cost(program.steps).operations / _OPERATIONS_PER_SECOND
        self._slowest: float | None = None
        self._greet()

    def reset(self) -> bool:
        """Reset the model's state. Returns whether the firmware can."""
        answer = self._ask_slow(Kind.RESET, "golden_reset")
        return answer.kind == Kind.DONE

    def run(self, inputs: Sequence[Array], wants: Callable[[int, int], bool] | None = None) -> Inference:
        """Run one vector. With ``wants``, the board also sums each tensor if it can.

        ``wants(index, checksum)`` then says whether to fetch that tensor's values too.
        """
        model, found = self._model, Inference()
        self._write(inputs)
        fill, start = _FILLS[self.inferences % 2], time.monotonic()
        answer = self._ask_slow(Kind.STEP if wants else Kind.RUN, "golden_invoke", fill)
        seconds = time.monotonic() - start
        while wants and answer.kind == Kind.PAUSED:
            self.offers_layers, tensor = True, model.main.tensors[answer.a]
            found.checksums[tensor.index] = answer.b
            if wants(tensor.index, answer.b):
                found.tensors[tensor.index] = _values(tensor, self._read(tensor.nbytes))
            start = time.monotonic()
            answer = self._ask_slow(Kind.NEXT, "golden_invoke")
            seconds += time.monotonic() - start
        self.inferences += 1
        *starts, end = offsets(model.outputs)
        data = self._read(end, answer.data)
        found.outputs = [_values(tensor, data[at:]) for tensor, at in zip(model.outputs, starts, strict=True)]
        if self._slowest is None:
            self._check_flash()
        self._slowest = max(self._slowest or 0, seconds)
        found.is_unwritten = data.count(fill) == len(data)
        return found

    def _greet(self) -> None:
        advice = "Check the port and its baud rate, that the firmware calls golden_serve(), and that output is flushed"
        ready = self._ask(lambda _: Frame(Kind.HELLO), advice)
        if ready.a != PROTOCOL:
            raise BoardError(f"the board's agent speaks protocol {ready.a}, not {PROTOCOL}. {_NEW_BUNDLE}")
        self.inferences = ready.b
        built_for = int.from_bytes(ready.data, "little")
        self._require_model(built_for, "its golden_serve.c was written for one whose CRC-32 is", _NEW_BUNDLE)

    def _check_flash(self) -> None:
        """The glue knows its model once it has been called, whether that went well or not."""
        if (summed := self._ask_slow(Kind.SUM_MODEL, "the sum of the model")).kind == Kind.DONE:
            self.model_checksum = summed.b
            advice = "Export the model's array again, and flash it"
            self._require_model(summed.b, "the CRC-32 of the one in flash is", advice)

    def _require_model(self, checksum: int, what: str, advice: str) -> None:
        if checksum != (own := zlib.crc32(self._model.source)):
            raise BoardError(f"the board holds another model: {what} 0x{checksum:08X}, not 0x{own:08X}. {advice}")

    def _write(self, inputs: Sequence[Array]) -> None:
        tensors = self._model.inputs
        *starts, end = offsets(tensors)
        data, at = bytearray(end), 0
        for tensor, start, values in zip(tensors, starts, inputs, strict=True):
            data[start : start + tensor.nbytes] = pack(tensor.type, values)

        def request(size: int) -> Frame:
            return Frame(Kind.WRITE, a=at, data=bytes(data[at : at + size]))

        while at < end:
            at += self._ask(request).b

    def _read(self, length: int, start: bytes = b"") -> bytes:
        data = bytearray(start)
        while len(data) < length:
            data.extend(self._ask(lambda size: Frame(Kind.READ, a=len(data), b=size)).data)
        return bytes(data[:length])

    def _ask(self, request: Callable[[int], Frame], advice: str | None = None) -> Frame:
        seconds = self._timeout or ANSWER_SECONDS
        try:
            return self.link.ask(request, seconds)
        except TimeoutError:
            raise self.link.silence(f"in {seconds:g} s", advice) from None

    def _ask_slow(self, kind: Kind, work: str, a: int = 0) -> Frame:
        """The agent has no clock, so only time tells a slow board from one that hangs."""
        slowest, start = self._slowest, time.monotonic()
        usual = self._first_seconds if slowest is None else max(ANSWER_SECONDS, _SLOWER_THAN_BEFORE * slowest)
        try:
            answer = self.link.ask(lambda size: Frame(kind, a=a, b=size), self._timeout or usual, usual=slowest or 0)
        except TimeoutError:
            wait = f"to {work} in {time.monotonic() - start:.0f} s"
            raise self.link.silence(wait, "If it is only slow, give --board-timeout SECONDS") from None
        if answer.kind == Kind.DONE and answer.a:
            self._check_flash()
            raise self.link.error(f"{work} has failed on the board: it returned {np.uint32(answer.a).astype(np.int32)}")
        return answer


def _values(tensor: Tensor, data: bytes) -> Array:
    return unpack(tensor.type, np.frombuffer(data, np.uint8), tensor.size).reshape(tensor.shape)
