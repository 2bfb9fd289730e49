"""Vectors sent to a board one by one, with a closer look at those that differ. The result is `Evidence`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing
from micro_rt.bundles.layers import places_of
from micro_rt.diagnosis.evidence import Evidence, Shown, ShownChecksums, ShownValues
from micro_rt.files.text import counted
from micro_rt.oracles.agent import Agent, Inference
from micro_rt.oracles.link import BoardError
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import VectorSet

FIRST_TRACED = 8
"""The layers of so many vectors are summed even if the outputs agree, since a later layer can hide a fault."""
_DIFFERING_TRACED = 4


class Stream:
    """One run of ``vectors`` on a ``board``."""

    def __init__(self, program: Program, vectors: VectorSet, board: Agent) -> None:
        self._program, self._vectors, self._board = program, vectors, board
        self._places = {place.tensor.index: place for place in places_of(program.model)}
        self._outputs = [np.zeros_like(array) for array in vectors.outputs]
        self._count = self._unwritten = 0
        self._differing: list[int] = []
        self._traces: dict[int, Inference] = {}
        self._wrong_layers: set[int] = set()
        self._failures: list[str] = []
        self._assumptions: list[str] = []
        self._doubts: list[str] = []

    def run(self, progress: Callable[[int], object]) -> Evidence:
        """A board that gives up is an error, unless it has shown a difference before."""
        try:
            self._begin_sequence()
            self._run_all(progress)
            self._trace_differing()
        except BoardError as error:
            done = counted(self._count, "vector")
            if not (self._count and (self._differing or self._wrong_layers)):
                raise BoardError(f"after {done} that agreed, {error}" if self._count else error) from None
            self._failures.append(f"After {done}, {error}")
        else:
            self._failures += filter(None, [self._board.link.console.bad_news])
        if self._unwritten == self._count and self._differing:
            self._failures.append("golden_invoke has not written the outputs: they hold the bytes that they had before")
        self._doubts += filter(None, [self._board.link.boot_news])
        order = list(self._places.values())
        return Evidence(
            tuple(sorted((*self._shown_layers(), *self._shown_outputs()), key=lambda each: order.index(each.place))),
            model_checksum=self._board.model_checksum,
            failures=tuple(self._failures),
            assumptions=tuple(self._assumptions),
            doubts=tuple(self._doubts),
        )

    def _begin_sequence(self) -> None:
        if not self._program.keeps_state or self._board.reset():
            return
        if self._board.inferences:
            raise BoardError(
                f"the model keeps state, and the board has run {counted(self._board.inferences, 'vector')} since its "
                "start. Restart the board, or have the firmware define golden_reset"
            )
        self._assumptions.append("The firmware has no golden_reset, so the state was taken to be that of a fresh start")

    def _run_all(self, progress: Callable[[int], object]) -> None:
        for vector in range(len(self._vectors)):
            inference = self._trace(vector) if vector < FIRST_TRACED else self._board.run(self._inputs(vector))
            for array, values in zip(self._outputs, inference.outputs, strict=True):
                array[vector] = values
            if _differ(inference.outputs, self._vectors.outputs, vector):
                self._differing.append(vector)
            self._unwritten += inference.is_unwritten
            self._count += 1
            progress(1)

    def _trace_differing(self) -> None:
        """Runs the first vectors that differ again, for their layers. With state that takes all before them too."""
        keeps_state = self._program.keeps_state
        for vector in self._differing[: 1 if keeps_state else _DIFFERING_TRACED]:
            if vector in self._traces or not self._board.offers_layers:
                continue
            if keeps_state and not self._board.reset():
                self._doubts.append(f"Without golden_reset, vector {vector} cannot be run again to see its layers")
                return
            for earlier in range(vector * keeps_state):
                self._board.run(self._inputs(earlier))
            if _differ(self._trace(vector).outputs, self._outputs, vector):
                self._failures.append(f"The board gave other outputs when it ran vector {vector} again")
                del self._traces[vector]  # they are not the layers behind the outputs that are compared

    def _trace(self, vector: int) -> Inference:
        """Sums every layer. Of the earliest vector with a wrong one, that layer's values are fetched too."""

        predicted = cache(partial(self._predict, vector))

        def wants(index: int, checksum: int) -> bool:
            if vector in self._wrong_layers:
                return False
            shown = ShownChecksums(self._places[index], np.array([vector]), np.array([checksum]))
            if shown.agrees_with(predicted()[index])[0]:
                return False
            self._wrong_layers.add(vector)
            return vector == min(self._wrong_layers)

        self._traces[vector] = self._board.run(self._inputs(vector), wants)
        return self._traces[vector]

    def _predict(self, vector: int) -> Mapping[int, Array]:
        """Every tensor, with one row."""
        program = self._program
        inputs = [array[program.leading_to(vector)] for array in self._vectors.inputs]
        known = {**execute(program, inputs, keep=self._places).tensors}
        known |= zip(program.model.main.inputs, inputs, strict=True)
        return {index: array[-1:] for index, array in known.items()}

    def _inputs(self, vector: int) -> list[Array]:
        return [array[vector, ...] for array in self._vectors.inputs]

    def _shown_layers(self) -> Iterator[Shown]:
        traces = {vector: each for vector, each in sorted(self._traces.items()) if vector < self._count}
        outputs = self._program.model.main.outputs
        for vector in set(self._differing) & traces.keys() - self._wrong_layers:
            if traces.pop(vector).checksums.keys() >= set(outputs) and vector == self._differing[0]:
                right = f"Every layer of vector {vector} had the right checksum"
                self._doubts.append(f"{right}, so its outputs went wrong after the run, or on their way out of it")
        for index, place in self._places.items():
            if sums := [(vector, each.checksums[index]) for vector, each in traces.items() if index in each.checksums]:
                yield ShownChecksums(place, *np.array(sums, np.int64).T)
            fetched = {vector: each.tensors[index] for vector, each in traces.items() if index in each.tensors}
            if fetched and index not in outputs:
                yield self._shown_values(index, list(fetched), np.stack(list(fetched.values())))

    def _shown_outputs(self) -> Iterator[Shown]:
        for position, tensor in enumerate(self._program.model.outputs):
            values = self._outputs[position][: self._count]
            if tensor.index in self._places:
                yield self._shown_values(tensor.index, range(self._count), values)
            elif differing(values, self._vectors.outputs[position][: self._count]).any():
                self._failures.append(f"Output {position} is a constant of the model, but the board gave other values")

    def _shown_values(self, index: int, vectors: Sequence[int], values: Array) -> ShownValues:
        dump = Dump(values, "frames", ("as the board's agent sent it",)).in_rows(len(vectors))
        return ShownValues(self._places[index], np.array(vectors, np.int64), dump)


def _differ(outputs: Sequence[Array], batches: Sequence[Array], vector: int) -> bool:
    return any(differing(one, batch[vector, ...]).any() for one, batch in zip(outputs, batches, strict=True))
