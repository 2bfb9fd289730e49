"""The search for a sequence that catches more faults than the seeded one."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming import mixing
from micro_rt.stimuli.aiming.budget import DEFAULT_WORK
from micro_rt.stimuli.aiming.construction import ORDER_KEEPING_OPERATORS
from micro_rt.stimuli.aiming.layer_faults import LayerFault
from micro_rt.stimuli.aiming.mixing import VectorMixer
from micro_rt.stimuli.aiming.sequences import SequenceSimulator, differing_vectors
from micro_rt.stimuli.aiming.simulation import CAUGHT, UNTRIED

_SQUASHING = ("LOGISTIC", "SOFTMAX", "TANH")
_SENSITIVE_ENOUGH = 0.5
_HALF_DECIDED = 4
"""The logit, or the lead of one over the others, at which an output counts half."""
_MOST_STEPS_WITHOUT_GAIN = 64
_MOST_ROUNDS_WITHOUT_GAIN = 64
"""At the default effort."""
_CHANGES_PER_ROUND, _FAULTS_PER_TURN = 3, 8


class ScoredSequence(NamedTuple):
    """A sequence with its verdict on each fault, and the vector by which that is caught at the latest."""

    inputs: Sequence[Array]
    verdicts: Array
    caught_by: Ints


class SequenceSearch:
    """A search that leaves the vectors before ``start`` as they are."""

    def __init__(
        self, simulator: SequenceSimulator, faults: Sequence[LayerFault], mixer: VectorMixer, start: int
    ) -> None:
        self._simulator, self._faults, self._mixer, self._start = simulator, faults, mixer, start
        self._budget, self._deciding = simulator.budget, list(_deciding(simulator.program))

    def run(self, seeded: Sequence[Array], percent: int) -> ScoredSequence:
        """Each round varies the end of the best sequence so far, until so much of the budget is spent."""
        budget, free = self._budget, len(seeded[0]) - self._start
        budget.allow(30)
        inputs = self._undecided_from(seeded)
        budget.allow(percent)
        best = ScoredSequence(inputs, *self._simulator.score(self._faults, inputs))
        best, rounds = self._better(best, seeded) or best, 0
        while np.any(best.verdicts != CAUGHT) and budget.left:
            if rounds * DEFAULT_WORK >= _MOST_ROUNDS_WITHOUT_GAIN * budget.total:
                break
            inputs = best.inputs
            for _ in range(_CHANGES_PER_ROUND):
                inputs = self._varied(inputs, self._start + free * (1 + rounds % 3) // 4)
            best, rounds = (better, 0) if (better := self._better(best, inputs)) else (best, rounds + 1)
        return best

    def _undecided_from(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """A climb to outputs that are undecided. Saturated ones, like a wake word's on noise, hide every mistake."""
        best, steps = self._sensitivity(inputs) if self._deciding and self._budget.left else 1, 0
        while best < _SENSITIVE_ENOUGH and steps < _MOST_STEPS_WITHOUT_GAIN and self._budget.left:
            score = self._sensitivity(other := self._varied(inputs, self._start))
            inputs, best, steps = (other, score, 0) if score > best else (inputs, best, steps + 1)
            self._budget.report()
        return inputs

    def _better(self, best: ScoredSequence, inputs: Sequence[Array]) -> ScoredSequence | None:
        """The other sequence, if it catches more. A fault that their common start catches need not run again."""
        if not (differs := differing_vectors(inputs, best.inputs)).any():
            return None
        new, is_caught = ScoredSequence(inputs, best.verdicts.copy(), best.caught_by.copy()), best.verdicts == CAUGHT
        at_risk = np.flatnonzero(is_caught & (best.caught_by >= differs.argmax()))
        turns = np.split(at_risk, range(_FAULTS_PER_TURN, len(at_risk), _FAULTS_PER_TURN))
        for numbers in (np.flatnonzero(~is_caught), *turns):
            faults = [self._faults[number] for number in numbers.tolist()]
            new.verdicts[numbers], new.caught_by[numbers] = self._simulator.score(faults, inputs)
            if np.sum(new.verdicts == CAUGHT) <= is_caught.sum() or (UNTRIED in new.verdicts and not self._budget.left):
                return None
        return new

    def _varied(self, inputs: Sequence[Array], start: int) -> list[Array]:
        self._budget.spent += mixing.COST_PER_ELEMENT * sum(array.size for array in inputs)
        return self._mixer.varied(inputs, start)

    def _sensitivity(self, inputs: Sequence[Array]) -> float:
        """That of the most decided output, from 0 to 1."""
        tensors = self._simulator.trace(inputs, [tensor.index for _, tensor in self._deciding])
        return min(_undecided(name, x, tensors[x.index]) for name, x in self._deciding) if tensors else 0


def _deciding(program: Program) -> Iterator[tuple[str, Tensor]]:
    """For each output, the quantized tensor that decides it, and the operator that squashes that one, if any."""
    for tensor in program.model.outputs:
        while (step := program.writers.get(tensor)) and step.node.name in {"DEQUANTIZE", *ORDER_KEEPING_OPERATORS}:
            tensor = step.node.input()
        name, tensor = (step.node.name, step.node.input()) if step and step.node.name in _SQUASHING else ("", tensor)
        if tensor.size and tensor.scales.size and tensor.type in QUANTIZED_TYPES:
            yield name, tensor


def _undecided(name: str, tensor: Tensor, values: Array) -> float:
    """Each element that is not saturated counts, and the more the nearer it is to where ``name`` is steepest."""
    codes, limits = np.asarray(values, np.int64), np.iinfo(tensor.dtype)
    is_free: Array = (codes > limits.min) & (codes < limits.max)
    if name == "SOFTMAX":
        ranked = np.sort(codes)[..., -2:]
        margin, is_free = ranked[..., -1] - ranked[..., 0], np.asarray(is_free.any(axis=-1))
    else:
        margin = (codes - tensor.zero_point) * bool(name)
    shares = is_free / (1 + np.square(margin * float(tensor.scales[0]) / _HALF_DECIDED))
    return math.fsum(shares.flat) / int(shares.size)
