"""Consecutive steps in serial code, which one native call runs for one vector after the other."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import is_masked
from micro_rt.jit.language import Code
from micro_rt.jit.lowered import Routine
from micro_rt.jit.segment import WORD_BYTES, Launch, Linked, aligned, link, run_launches
from micro_rt.jit.serial.jobs import SLACK, Job, Memory, elements, layout_of, size_of
from micro_rt.jit.serial.moves import BLOCK
from micro_rt.model.graph import ABSENT, Tensor
from micro_rt.operators.call import initial_state
from micro_rt.targets.verdict import Step

Variables = dict[Hashable, Array]


class Stream:
    """The jobs of some steps, and a place in the arena for all that they name. It hands out the tensors in ``keep``."""

    def __init__(self, steps: Sequence[Step], jobs: Sequence[Job], keep: Collection[int]) -> None:
        self.steps = tuple(steps)
        written = dict.fromkeys(y for step in steps if step.call for y in step.call.outputs)
        memories = list(dict.fromkeys(_memories(jobs)))
        self.states = [each for each in memories if not isinstance(each, Tensor) or _is_state(each)]
        tensors = [each for each in memories if isinstance(each, Tensor) and not _is_state(each)]
        self.presets = [x for x in tensors if x.is_constant]
        self.inputs = [x for x in tensors if not x.is_constant and x.index != ABSENT and x not in written]
        self.outputs = [y for y in written if y.index in keep]
        *starts, self.arena_words = accumulate((-(-(size_of(x) + SLACK) // WORD_BYTES) for x in memories), initial=0)
        self.places = dict(zip(memories, starts, strict=True))
        ports = [
            Job(Routine(transfer, (port < len(self.inputs),)), _port_arguments(tensor, port))
            for port, tensor in enumerate((*self.inputs, *self.outputs))
        ]
        self.launches = tuple(map(self._launch, (*ports[: len(self.inputs)], *jobs, *ports[len(self.inputs) :])))
        self.routines = (Routine(run_launches), *dict.fromkeys(launch.routine for launch in self.launches))
        self.port_bytes = sum(map(size_of, (*self.inputs, *self.outputs)))

    @cached_property
    def linked(self) -> Linked:
        return link(self.launches)

    def _launch(self, job: Job) -> Launch:
        def placed(argument: int | Array | Memory | tuple[Memory, ...]) -> int | Array:
            if isinstance(argument, tuple):
                return np.array([self.places[each] for each in argument], np.int64)
            return self.places[argument] if isinstance(argument, Memory) else argument

        return Launch(job.routine, {name: placed(argument) for name, argument in job.arguments.items()})


class Workspace:
    """A stream's arena and ports, for one sequence.

    The sequence's variables become views of the arena. So NumPy kernels can take over at any vector and hand back, and
    the state can be copied or replaced like any other.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream, self._arena = stream, aligned(np.zeros((stream.arena_words + 1) * WORD_BYTES, np.uint8))
        self._states = {each: self._view(each) for each in stream.states}
        for tensor in stream.presets:
            self._view(tensor)[...] = tensor.data
        self._addresses = np.zeros(len(stream.inputs) + len(stream.outputs), np.int64)
        self._linked = stream.linked  # Another thread that links at the same time may replace it.
        self._native = self._linked.bound(self._arena, self._addresses)
        self._reserve(1)

    def take_state(self, variables: Variables) -> bool:
        """False if a variable is not yet there, is partly unwritten or does not fit. NumPy kernels know what then."""
        for key, view in self._states.items():
            if (value := variables.get(key)) is view:
                continue
            if value is None and isinstance(key, Tensor):
                value = initial_state(key, 1)
            if value is None or is_masked(value) or (value.dtype, value.size) != (view.dtype, view.size):
                return False
            view[...] = value.reshape(view.shape)
            variables[key] = view
        return True

    def run(self, read: Callable[[Tensor], Array], count: int) -> dict[int, Array]:
        """The outputs for the next ``count`` vectors, by tensor index, once it could `take_state`."""
        if count > self._room:
            self._reserve(count)
        for x in self._stream.inputs:
            array, port = read(x), self._ports[x][:count]
            if (array.dtype, array.shape) != (port.dtype, port.shape):
                raise ValueError(f"{array.dtype}{list(array.shape)} is not {count} vectors of {x}")
            port[...] = array
        if count:
            self._native(count)
        return {y.index: self._ports[y][:count].copy() for y in self._stream.outputs}

    def _reserve(self, count: int) -> None:
        self._ports = {}
        for port, tensor in enumerate((*self._stream.inputs, *self._stream.outputs)):
            raw = np.zeros(count * size_of(tensor) + BLOCK, np.uint8)
            self._ports[tensor] = raw[:-BLOCK].view(tensor.dtype).reshape(count, *tensor.shape)
            self._addresses[port] = raw.ctypes.data
        self._room = count

    def _view(self, memory: Memory) -> Array:
        start, tensor = self._stream.places[memory] * WORD_BYTES, layout_of(memory)
        return self._arena[start : start + size_of(memory)].view(tensor.dtype).reshape(1, *tensor.shape)


def transfer(code: Code, inward: bool) -> None:
    """Between a tensor and the current vector's row of a port, which has a spare block at its end."""
    row = (code.port("port") + code.group * code.number("bytes")).view(np.uint8, BLOCK)
    tensor = elements(code, "tensor", np.uint8).view(np.uint8, BLOCK)
    source, destination = (row, tensor) if inward else (tensor, row)
    for block in code.loop(code.number("blocks")):
        destination[block] = source[block]


def _port_arguments(tensor: Tensor, port: int) -> Mapping[str, int | Tensor]:
    return {"port": port, "tensor": tensor, "bytes": size_of(tensor), "blocks": -(-size_of(tensor) // BLOCK)}


def _is_state(tensor: Tensor) -> bool:
    return tensor.is_variable and not tensor.is_constant


def _memories(jobs: Iterable[Job]) -> Iterator[Memory]:
    for argument in (each for job in jobs for each in job.arguments.values()):
        if isinstance(argument, Memory | tuple):
            yield from argument if isinstance(argument, tuple) else (argument,)
