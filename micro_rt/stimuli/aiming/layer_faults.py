"""Each kind of fault in each layer that it applies to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from micro_kernels.operators.quantized_arithmetic import AddParams, MulParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.aiming.ties import Spans, Ties
from micro_rt.stimuli.faults import Fault, faults_of
from micro_rt.targets.verdict import Step, kernel_errors

_PROOF_COST = 2_000_000


@dataclass(frozen=True, eq=False)
class LayerFault:
    """One kind of fault in one layer. ``step`` is the correct layer, and ``call`` its faulty version."""

    step: Step
    kind: Fault
    call: Call
    ties: Ties | None

    @cached_property
    def faulty_step(self) -> Step:
        return replace(self.step, call=self.call)

    @cached_property
    def stage(self) -> OutputStage | None:
        """The output stage, if the layer has `Ties` and nothing else is wrong with it."""
        stage = LayerDescription(self.call).output_stage
        return stage if self.ties and stage is not self.ties.stage else None

    @cached_property
    def revealing_sums(self) -> Spans:
        assert self.ties is not None
        assert self.stage is not None
        return self.ties.revealing_sums(self.stage)

    @cached_property
    def pairs(self) -> Array | None:
        """For a fault at the ties of an 8-bit ADD, SUB or MUL: all pairs of codes that show it, as ``(pairs, 2)``."""
        correct, dtype = self.step.call, self.call.outputs[0].dtype
        if not (correct and self.kind.at_ties and isinstance(correct.params, AddParams | MulParams)):
            return None
        if dtype.itemsize > 1 or any(not each.tensor or each.tensor.dtype != dtype for each in correct.operands):
            return None
        codes, (right, wrong) = np.arange(256).astype(dtype), np.zeros((2, 1, 256, 256), dtype)
        for call, results in ((correct, right), (self.call, wrong)):
            with kernel_errors():
                call.execute([codes.reshape(1, 256, 1), codes.reshape(1, 1, 256)], [results])
        return codes[np.argwhere(right[0] != wrong[0])]

    @property
    def is_harmless(self) -> bool:
        """Whether the layer is proven to give the right output for every input."""
        if self.ties and self.stage:
            return self.ties.is_same_as(self.stage)
        if self.ties:
            return self.ties.stage.clamp.low == self.ties.stage.clamp.high
        return self.pairs is not None and not self.pairs.size


def layer_faults_of(program: Program, budget: Budget) -> list[LayerFault]:
    """In the order of the layers. Those that prove harmless while the budget lasts are left out."""
    faults = []
    for step in program.all_steps:
        if step.call and step.call.outputs:
            ties = Ties.of(step.call)
            for kind, call in faults_of(step.call):
                fault = LayerFault(step, kind, call, ties)
                if not (budget.left and fault.is_harmless):
                    faults.append(fault)
                if budget.left and fault.pairs is not None:
                    budget.spent += _PROOF_COST
    return faults
