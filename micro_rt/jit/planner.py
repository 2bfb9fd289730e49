"""Joins the steps that can be generated into segments, and gives each tensor of a segment its place in the arena."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.jit import lanes
from micro_rt.jit.lanes import SLACK, Word
from micro_rt.jit.lowered import Alias, LoweredCall, Routine, View, tensors_read
from micro_rt.jit.lowering import can_be_generated, lower
from micro_rt.jit.segment import Launch, Segment
from micro_rt.model.graph import Tensor
from micro_rt.targets.verdict import Step


def plan(steps: Sequence[Step], keep: Collection[int]) -> tuple[Step | Segment, ...]:
    """The steps of a subgraph, with segments in place of those that can be generated.

    A segment hands out only the tensors in ``keep`` and those that later steps read.
    """
    last_reader = {tensor.index: position for position, step in enumerate(steps) for tensor in tensors_read(step)}
    tasks: list[Step | Segment] = []
    done = 0
    for is_covered, pairs in groupby(((step, _lowered(step)) for step in steps), lambda pair: pair[1] is not None):
        some, calls = zip(*pairs, strict=True)
        done += len(some)
        if not is_covered or all(isinstance(lowered, Alias) for lowered in calls):
            tasks += some
            continue
        builder = _SegmentBuilder()
        for step, lowered in zip(some, calls, strict=True):
            (y,) = step.call.outputs
            builder.add(lowered, y, is_output=y.index in keep or last_reader.get(y.index, -1) >= done)
        tasks.append(builder.segment(some))
    return tuple(tasks)


def _lowered(step: Step) -> LoweredCall | Alias | None:
    return lower(step.call) if step.call and can_be_generated(step) else None


@dataclass(eq=False)
class _Buffer:
    """A tensor's place in the arena. ``row`` is the length of padded rows, and ``last_use`` a launch's number."""

    words: int
    row: int = 0
    start: int = 0
    last_use: int = 0

    @property
    def stop(self) -> int:
        return self.start + self.words + SLACK


class _SegmentBuilder:
    """A segment under construction."""

    def __init__(self) -> None:
        self._launches: list[tuple[Routine, Mapping[str, int | Array], dict[str, _Buffer]]] = []
        self._buffers: dict[Tensor, dict[int, _Buffer]] = {}
        """The copies of each tensor in the arena, by their ``row``. Aliases share the dictionary."""
        self._inputs: dict[int, Tensor] = {}
        self._outputs: dict[int, Tensor] = {}

    def add(self, lowered: LoweredCall | Alias, y: Tensor, *, is_output: bool) -> None:
        if isinstance(lowered, Alias):
            self._buffers[y] = self._copies(lowered.tensor)
        else:
            inputs = {name: self._arranged(view) for name, view in lowered.inputs.items()}
            output = _buffer(Word.of(y), y.size, lowered.row)
            self._launch(lowered.routine, lowered.arguments, y=output, **inputs)
            self._buffers[y] = {output.row: output}
        if is_output:
            self._launch(Routine(lanes.copy_out, (y.dtype,)), self._port(y, self._outputs), x=self._arranged(View(y)))

    def segment(self, steps: tuple[Step, ...]) -> Segment:
        """Each buffer takes the lowest place that is free from the launch that writes it to the last that reads it."""
        launches, live, arena_words = [], list[_Buffer](), 0
        for position, (routine, arguments, buffers) in enumerate(self._launches):
            live = sorted((each for each in live if each.last_use >= position), key=lambda each: each.start)
            if new := buffers.get("y"):
                for other in live:
                    if new.stop > other.start:
                        new.start = other.stop
                live.append(new)
                arena_words = max(arena_words, new.stop)
            launches.append(Launch(routine, {**arguments, **{name: each.start for name, each in buffers.items()}}))
        return Segment(steps, self._inputs, self._outputs, tuple(launches), arena_words)

    def _launch(self, routine: Routine, arguments: Mapping[str, int | Array], **buffers: _Buffer) -> None:
        for buffer in buffers.values():
            buffer.last_use = len(self._launches)
        self._launches.append((routine, arguments, buffers))

    def _port(self, tensor: Tensor, ports: dict[int, Tensor]) -> dict[str, int | Array]:
        number = len(self._inputs) + len(self._outputs)
        ports[number] = tensor
        return lanes.port_arguments(tensor, number)

    def _copies(self, tensor: Tensor) -> dict[int, _Buffer]:
        """A tensor that is not in the arena yet becomes an input of the segment."""
        if tensor not in self._buffers:
            buffer = _buffer(Word.of(tensor), tensor.size)
            self._launch(Routine(lanes.copy_in, (tensor.dtype,)), self._port(tensor, self._inputs), y=buffer)
            self._buffers[tensor] = {0: buffer}
        return self._buffers[tensor]

    def _arranged(self, view: View) -> _Buffer:
        if view.as_bytes:
            pairs, result = self._arranged(View(view.tensor, view.row)), _buffer(Word.BYTES, view.tensor.size, view.row)
            self._launch(Routine(lanes.narrow), lanes.narrow_arguments(view.tensor, view.row), x=pairs, y=result)
            return result
        copies, word = self._copies(view.tensor), Word.of(view.tensor)
        result = _buffer(word, view.tensor.size if view.elements is None else view.elements.size, view.row)
        if view.elements is None and result.row in copies:
            return copies[result.row]
        source = next(iter(copies.values()))
        elements = np.arange(view.tensor.size) if view.elements is None else view.elements
        arguments = lanes.gather_arguments(word, elements, source.row, result.row)
        self._launch(Routine(lanes.gather, (word,)), arguments, x=source, y=result)
        if view.elements is None:
            copies[result.row] = result
        return result


def _buffer(word: Word, elements: int, row: int = 0) -> _Buffer:
    return _Buffer(word.count(elements, row), word.padded_row(elements, row))
