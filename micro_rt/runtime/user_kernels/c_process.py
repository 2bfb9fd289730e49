"""A C kernel's program while it runs, on this machine or under QEMU, and the words for what goes wrong in it."""

import contextlib
import re
import signal
import sys
import weakref
from collections.abc import Iterator, Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import KernelError
from micro_rt.files.text import counted
from micro_rt.model.tensor_types import unpack
from micro_rt.runtime.user_kernels import c_protocol
from micro_rt.runtime.user_kernels.c_protocol import RECORD, Event, Placement, Position, Record, buffer_name, bytes_of
from micro_rt.runtime.user_kernels.kernel import DeclinedError, MemoryFaultError, RunningKernel, Usage, UserKernel
from micro_rt.runtime.user_kernels.layer import Layer
from micro_rt.toolchains.host import Exit, HostProcess, Word

_GUARDED = Placement(0x5A, Position.END), Placement(0xA5, Position.START)
_UNGUARDED = Placement(0x5A, Position.MIDDLE), Placement(0xA5, Position.MIDDLE)
_SANITIZER = re.compile(r"runtime error: .*|\w+Sanitizer: .*")
_SANITIZER_LINES = 8
_NULL_PAGE = 2**16
_SECONDS_TO_END = 5
_ALIGNMENT = "If your runtime aligns all tensors and the kernel counts on it, say so with -DMICRO_RT_ALIGNMENT=16."
_VERBS: dict[int, str] = {Event.READ: "reads", Event.WROTE: "writes", Event.ACCESSED: "reads or writes"}
_DEEDS: dict[int, str] = {
    Event.UNALIGNED: f"uses an address that is invalid, or not aligned as its instruction needs.\n{_ALIGNMENT}",
    Event.STACK_OVERFLOW: "overflows the board's stack of 256 KiB",
    Event.BAD_INSTRUCTION: "traps, or runs an instruction that this CPU does not have",
}


class CProcess(RunningKernel):
    """The program of a C kernel. It starts with the first layer, and again after a failure has ended it.

    All vectors run twice, in other memory, so that no stray or missing access can hide behind the value that it happens
    to meet. Instructions are counted in the second run, whose buffers are aligned as a runtime's are. Unless the
    program ``is_guarded``, a stray read is a fault only if a result depends on it.
    """

    def __init__(self, kernel: UserKernel, command: Sequence[Word], *, is_emulated: bool, is_guarded: bool) -> None:
        super().__init__(str(kernel), is_emulated=is_emulated)
        self._kernel, self._command = kernel, command  # the program's file lasts as long as the kernel
        self._placements = _GUARDED if is_guarded else _UNGUARDED
        self._process: HostProcess | None = None

    def compute(self, layer: Layer, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        def run(placement: Placement) -> tuple[Array, Usage]:
            with self._running() as process:
                reply = _exchange(process, layer, inputs, len(outputs[0]), placement)
            if reply is None:
                raise DeclinedError("declines it")
            return reply

        one, other = self._placements
        (first, _), (second, usage) = run(one), run(other)
        starts = np.cumsum([0, *map(bytes_of, layer.outputs)])
        for vector, byte in np.argwhere(first != second)[:1].tolist():
            output = int(np.searchsorted(starts, byte, side="right")) - 1
            place = f"byte {byte - starts[output]} of output {output}"
            if not np.array_equal(run(one)[0], first):
                deed = f"changes {place} from one call to the next, on the same inputs"
            elif np.array_equal(run(other._replace(fill=one.fill))[0], second):
                deed = f"changes {place} when its tensors lie elsewhere.\n{_ALIGNMENT}"
            else:
                deed = f"leaves unwritten, or computes from memory outside its inputs, {place}"
            raise MemoryFaultError(deed, vector)
        for array, part in zip(outputs, np.split(first, starts[1:-1], axis=1), strict=True):
            for vector, stored in enumerate(part):
                values = array[vector, ...]
                values[...] = unpack(array.dtype.name, stored, values.size).reshape(values.shape)
        if self.is_emulated:
            self.usage.setdefault(layer.index, Usage()).add(usage)

    def finish(self) -> None:
        if self._process:
            with self._running() as process:
                ended = process.finish()
            self._stop()
            if ended.code:
                raise _error_of(ended, 0)
            pass_on(ended.log)

    @contextlib.contextmanager
    def _running(self) -> Iterator[HostProcess]:
        seconds = limits.KERNEL_SECONDS
        try:
            process = self._process or self._launch()
            process.set_deadline(seconds.value)
            yield process
        except TimeoutError:
            self._stop()
            raise KernelError(f"does not return in {seconds.value} s. Set {seconds.variable} to wait longer.") from None
        except BaseException:
            self._stop()
            raise

    def _launch(self) -> HostProcess:
        try:
            self._process = process = HostProcess(self._command)
        except OSError as error:
            raise KernelError(f"cannot start ({error.strerror}). CC must build programs for this machine.") from None
        self._at_the_end = weakref.finalize(self, _end, process)
        process.set_deadline(limits.KERNEL_SECONDS.value)
        if process.read(RECORD.size) != RECORD.pack(Event.FINISHED, -1, 0, 0):
            ended = process.finish()
            raise KernelError(f"does not start ({ended.cause})\n{ended.log}".strip())
        process.clear_log()  # QEMU's remarks on its devices
        return process

    def _stop(self) -> None:
        if self._process:
            self._at_the_end.detach()
            self._process.close()
            self._process = None


def _exchange(
    process: HostProcess, layer: Layer, inputs: Sequence[Array | None], count: int, placement: Placement
) -> tuple[Array, Usage] | None:
    """The bytes of all outputs, in a row for each vector, and what they took. None if the kernel declines."""
    process.send(b"".join(c_protocol.request(layer, inputs, count, placement)))
    size = sum(map(bytes_of, layer.outputs))
    rows: list[bytes] = []
    usage = Usage()
    while (record := _next_record(process, len(rows))).event == Event.RETURNED:
        if record.value == c_protocol.OK:
            rows.append(process.read(size))
            usage.add(Usage(calls=1, instructions=record.measured))
        elif record.value != c_protocol.DECLINED:
            raise KernelError(f"returns the status {record.value}\n{process.log()}".strip())
    if record.event == Event.OUT_OF_MEMORY:
        raise KernelError("needs more memory for this layer and its scratch than the machine has")
    if record.event != Event.FINISHED:
        raise MemoryFaultError(f"{_deed(record, layer)}\n{_shortened(process.finish().log)}".strip(), len(rows))
    usage.add(Usage(stack_bytes=record.measured))
    log = process.log()
    process.clear_log()
    pass_on(log)
    return (np.frombuffer(b"".join(rows), np.uint8).reshape(count, size), usage) if len(rows) == count else None


def _next_record(process: HostProcess, vector: int) -> Record:
    if len(data := process.read(RECORD.size)) < RECORD.size:
        raise _error_of(process.finish(), vector)
    return Record(*RECORD.unpack(data))


def _error_of(ended: Exit, vector: int) -> KernelError:
    """For a program that ends without a record of why."""
    if _SANITIZER.search(ended.log):
        return MemoryFaultError(f"is stopped by a sanitizer:\n{_shortened(ended.log)}", vector)
    if ended.code == -signal.SIGSEGV:
        return MemoryFaultError(f"crashes ({ended.cause})\n{ended.log}".strip(), vector)
    cause = f"crashes ({ended.cause})" if ended.code < 0 else f"ends the program with {ended.cause}"
    return KernelError(f"{cause if ended.code else 'ends the program instead of returning'}\n{ended.log}".strip())


def _deed(record: Record, layer: Layer) -> str:
    if record.event in _DEEDS:
        return _DEEDS[record.event]
    verb, offset, size = _VERBS[record.event], record.value, record.measured
    if record.buffer < 0:
        return f"{verb} through a null pointer" if 0 <= offset < _NULL_PAGE else f"{verb} far outside its buffers"
    place = "before the start, " if offset < 0 else "past the end, " if offset >= size else ""
    byte = f"{'to' if record.event == Event.WROTE else 'at'} byte {offset} of {buffer_name(layer, record.buffer)}"
    return f"{verb} {place}{byte}, which has {counted(size, 'byte')}" if place else f"{verb} {byte}"


def _shortened(log: str) -> str:
    """Of a sanitizer's report, the finding and the innermost calls."""
    lines = log.splitlines()
    starts = [number for number, line in enumerate(lines) if _SANITIZER.search(line)]
    return "\n".join(lines[starts[0] :][:_SANITIZER_LINES]) if starts else log


def _end(process: HostProcess) -> None:
    """It gets the time to write what a profiler or a coverage tool has gathered."""
    with process, contextlib.suppress(TimeoutError):
        process.set_deadline(_SECONDS_TO_END)
        process.finish()


def pass_on(log: str) -> None:
    """The compiler's warnings, and what the kernel prints."""
    if log:
        print(log, file=sys.stderr)
