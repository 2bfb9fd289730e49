"""The mismatch under investigation, and a guess at its cause."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.bits import is_masked
from micro_rt.diagnosis.evidence import Evidence, Mask, Numbers, Shown, ShownValues
from micro_rt.diagnosis.runner import Runner, joined
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.runtime.machine import Values
from micro_rt.runtime.program import Program
from micro_rt.stimuli.faults import Fault
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Step

Prediction: TypeAlias = Callable[[Numbers], Values | None]
"""For some ascending vectors, the tensors that a board would show. None if it has no result, as on a refusal."""
Feed: TypeAlias = Callable[[Numbers], list[Array]]
"""For some vectors, what a board has in its inputs."""


@dataclass(frozen=True, eq=False)
class Guess:
    """A candidate cause: a mistake with a ``sentence`` on what would have happened, or another ``target``."""

    name: str
    sentence: str
    predict: Prediction
    target: Target | None = None
    is_arithmetic: bool = False
    """Whether it is another way to round or to sum, in which sound builds differ too."""
    first_vector: int = 0
    """It says nothing of those before."""
    choices: int = 1
    """If it was fitted to the dump, the number of results that it would have accepted for each vector."""
    any_order: bool = False
    """Whether it would have accepted the values in any order."""
    is_hint: bool = False
    """Whether it has searched so widely that it would have fitted most dumps."""


@dataclass(frozen=True)
class Case:
    """A run that differs from its prediction.

    ``predicted`` has the shown tensors by index, and ``reals`` the values that were quantized for some of the
    ``inputs``, by position. All have a row for every vector from 0.
    """

    program: Program
    inputs: Sequence[Array]
    evidence: Evidence
    predicted: Mapping[int, Array]
    reals: Mapping[int, Floats] = field(default_factory=dict)
    runner: Runner = field(default_factory=Runner)

    @cached_property
    def differing(self) -> Numbers:
        return self.evidence.differing_vectors(self.predicted)

    @cached_property
    def vector(self) -> int:
        """The first that differs."""
        return int(self.differing[0])

    @cached_property
    def count(self) -> int:
        return min(map(len, [*self.inputs, *self.predicted.values()]))

    @cached_property
    def tensors(self) -> list[Tensor]:
        """Those that were shown."""
        return [place.tensor for place in self.evidence.places]

    @cached_property
    def programs(self) -> TargetPrograms:
        """The model under other targets."""
        return TargetPrograms(self.program.model)

    @cached_property
    def expected(self) -> Values:
        """Every tensor of the first vector that differs."""
        return self.run(np.array([self.vector])) or {}

    @cached_property
    def faulty_calls(self) -> Callable[[Fault], dict[Step, Call]]:
        """For a fault, the steps that can have it, each with its call then."""
        steps = self.program.all_steps
        return cache(lambda fault: {step: call for step in steps if step.call and (call := fault.apply(step.call))})

    def first_differing(self, start: int) -> int | None:
        return next((int(each) for each in self.differing if each >= start), None)

    def wrong_in(self, vector: int) -> list[Shown]:
        """What was shown of one vector and is not as predicted, in the order of execution."""
        shown, predicted = self.evidence.of([vector]).shown, self.predicted
        return [at for at in shown if not at.agrees_with(predicted[at.place.tensor.index][at.vectors]).all()]

    def values_of(self, tensor: Tensor) -> ShownValues | None:
        fitting = (each for each in self.evidence.shown if each.place.tensor is tensor)
        return next((each for each in fitting if isinstance(each, ShownValues)), None)

    def rows(self, vectors: Numbers) -> list[Array]:
        return [array[vectors] for array in self.inputs]

    def run(
        self, vectors: Numbers, feed: Feed | None = None, program: Program | None = None, keep: Collection[int] = ()
    ) -> Values | None:
        """The run with other inputs or as another program. With state, it includes all earlier vectors."""
        program, feed = program or self.program, feed or self.rows
        if program.keeps_state:
            return self.run_on(feed(np.arange(vectors[-1] + 1)), vectors, program, keep)
        return self.run_on(feed(vectors), np.arange(len(vectors)), program, keep)

    def run_on(
        self, inputs: Sequence[Array], rows: Numbers, program: Program | None = None, keep: Collection[int] = ()
    ) -> Values | None:
        """Some rows of any run. They have at least the shown tensors, the outputs and those in ``keep``."""
        return self.runner.run(program or self.program, inputs, rows, {*keep, *self.predicted})

    def fits(self, vectors: Numbers, values: Values, evidence: Evidence) -> bool:
        """Whether ``values`` reproduce ``evidence``, which is what was shown of these vectors."""
        return all(
            (index := each.place.tensor.index) in values
            and agreeing(each, values[index][np.searchsorted(vectors, each.vectors)]).all()
            for each in evidence.shown
        )


def agreeing(shown: Shown, candidate: Array) -> Mask:
    """As ``shown.agrees_with``, but what a masked array hides may be anything."""
    if is_masked(candidate) and isinstance(shown, ShownValues):
        hidden = np.ma.getmaskarray(candidate).reshape(len(candidate), -1)[:, : shown.width]
        return np.asarray(~(shown.differing(np.asarray(candidate)) & ~hidden).any(axis=1))
    return shown.agrees_with(candidate)


def one_by_one(predict: Callable[[int], Values | None]) -> Prediction:
    """For a mistake in which each vector has a history of its own."""

    def predict_all(vectors: Numbers) -> Values | None:
        results = [values for vector in vectors.tolist() if (values := predict(vector))]
        return joined(results) if len(results) == len(vectors) else None

    return predict_all
