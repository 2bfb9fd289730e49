"""The mismatch under investigation, and a guess at its cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.one_vector import Evidence
from micro_rt.diagnosis.runner import Runner
from micro_rt.runtime.machine import Values
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import vector_count


@dataclass(frozen=True)
class Guess:
    """A candidate cause: the ``values`` that a board would show, and a ``sentence`` on what would have happened.

    The name of a target needs no sentence. Without ``values`` there is no result, as when a target refuses the model.
    """

    name: str
    sentence: str
    values: Values | None


@dataclass(frozen=True)
class Case:
    """A mismatch in one ``vector``, for which ``expected`` has every tensor.

    ``inputs`` are all of the bundle's, and ``predicted`` has the dumped tensors for all of them.
    """

    program: Program
    inputs: Sequence[Array]
    predicted: Mapping[int, Array]
    vector: int
    evidence: Sequence[Evidence]
    expected: Values
    runner: Runner = field(default_factory=Runner)

    @property
    def count(self) -> int:
        return vector_count(self.inputs)

    def rows(self, vectors: Sequence[int]) -> list[Array]:
        return [array[list(vectors)] for array in self.inputs]

    def leading_to(self, vector: int, program: Program | None = None) -> list[Array]:
        """The inputs that decide the result of a vector: its own, and with state those before it."""
        return [array[(program or self.program).leading_to(vector)] for array in self.inputs]

    def run(self, inputs: Sequence[Array]) -> Values | None:
        return self.runner.run(self.program, inputs)

    def run_as(self, program: Program) -> Values | None:
        return self.runner.run(program, self.leading_to(self.vector, program))

    def is_reproduced_by(self, values: Mapping[int, Array], row: int = 0) -> bool:
        indexes = (each.place.tensor.index for each in self.evidence)
        return all(
            index in values and each.agrees_with(values[index][row, ...])
            for each, index in zip(self.evidence, indexes, strict=True)
        )
