"""The sums that a kernel hands to its output stage, whichever kernel it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.fixed_point import widen
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription


@dataclass(frozen=True, eq=False)
class _RecordingStage(OutputStage):
    """An output stage that keeps its accumulators."""

    given: list[Ints] = field(default_factory=list)

    def __call__(self, accumulators: ArrayLike) -> Ints:
        self.given.append(widen(accumulators))
        return super().__call__(accumulators)

    def write(self, accumulators: ArrayLike, output: Array) -> None:
        self.given.append(widen(accumulators))


def accumulators_of(call: Call, inputs: Sequence[Array | None]) -> Ints:
    """For the arrays of `Call.execute`, of one vector. They are flat, and a kernel that fills a table gives its own."""
    described, (output,) = LayerDescription(call), call.outputs
    stage = described.output_stage
    assert stage is not None
    recorder = _RecordingStage(stage.multiplier, stage.offset, stage.clamp)
    described.with_output_stage(recorder).execute(inputs, [np.zeros((1, *output.shape), output.dtype)])
    return recorder.given[0].reshape(-1)
