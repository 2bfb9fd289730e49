"""Whether one layer is the same function on two targets."""

from collections.abc import Hashable
from enum import Enum
from functools import cached_property

from micro_rt.diagnosis.fingerprints import asked_of_the_cpu, call_fingerprint, fingerprint
from micro_rt.diagnosis.proof.enumeration import results_for_all_inputs
from micro_rt.diagnosis.proof.gaps import may_lack_a_value, skips_an_output
from micro_rt.diagnosis.proof.thresholds import requantize_alike
from micro_rt.operators.call import Call
from micro_rt.targets.hazard import Harm
from micro_rt.targets.verdict import Step


class Ground(Enum):
    """The reason why a layer is the same on two targets."""

    KERNEL = "kernel"
    ENUMERATION = "enumeration"
    THRESHOLDS = "thresholds"


class Layer:
    """A step, with what proofs need to know of it."""

    def __init__(self, step: Step) -> None:
        self._step = step

    @cached_property
    def gap(self) -> str | None:
        """Why some input may have no result here. Two builds that both leave it undefined need not agree on it.

        A hazard whose wrong bits are reproduced is no gap: those bits are the kernel's, and are compared.
        """
        node, call = self._step.node, self._step.call
        if call is None:
            return "it gives no result once it is reached"
        if call.leaves_unwritten:
            return "it leaves part of its output unwritten"
        if skips_an_output(node, call):
            return "it ends some invocations early, which leaves an output with no defined result"
        for hazard in (finding.hazard for finding in self._step.findings):
            if hazard.harm is Harm.UNDEFINED or (hazard.harm is Harm.FATAL_INPUTS and not self._results):
                return f"some inputs may have no defined result [{hazard.id}] ({hazard.name})"
        if may_lack_a_value(call) and not self._results:
            return "some inputs may have no defined result"
        return None

    def same_as(self, other: "Layer") -> Ground | None:
        if self.gap or other.gap:
            return None
        if self._fingerprint == other._fingerprint:
            return Ground.KERNEL
        if self._tensors == other._tensors and self._results and self._results == other._results:
            return Ground.ENUMERATION
        return Ground.THRESHOLDS if requantize_alike(self._call, other._call) else None

    def difference_from(self, other: "Layer") -> str:
        """What sets two layers apart that have no gap, and are not the same."""
        ours, theirs = self._call, other._call
        if self._tensors == other._tensors and self._results and other._results:
            return "it gives other results for some values of its input"
        if ours.kernel is not theirs.kernel:
            return "the kernels differ"
        if fingerprint(asked_of_the_cpu(ours)) != fingerprint(asked_of_the_cpu(theirs)):
            return "it depends on how the CPU or its maths library computes"
        return "the kernel's constants or its rounding differ"

    @property
    def _call(self) -> Call:
        assert self._step.call is not None
        return self._step.call

    @cached_property
    def _fingerprint(self) -> Hashable:
        return call_fingerprint(self._call, self._step.node.subgraph)

    @cached_property
    def _tensors(self) -> Hashable:
        return fingerprint((self._call.operands, self._call.outputs), self._step.node.subgraph)

    @cached_property
    def _results(self) -> bytes | None:
        return results_for_all_inputs(self._call)
