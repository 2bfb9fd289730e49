"""CMSIS-NN's softmax, which is TFLM's without two of its guards.

GCC 12.2 cannot compile the Helium version of ``arm_softmax_s8``, so the library uses the plain one on every CPU.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.requantize import DOUBLE_ROUNDING
from micro_rt.operators.node import Node
from micro_rt.operators.softmax import configure_softmax, softmax_stages
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.softmax import unchecked_softmax_shift
from micro_rt.targets.tflm.softmax import SOFTMAX

_SHORTEST_WRAPPING_ROW = 9
"""Only a sum of 18 bits or more is rounded, and eight terms stay too far below 2**18."""


def _can_wrap(node: Node) -> bool:
    x = node.input()
    return x.type == "int16" and not 1 < x.shape[-1] < _SHORTEST_WRAPPING_ROW


def _wraps(node: Node, inputs: Sequence[Array | None]) -> bool:
    (x,) = inputs
    assert x is not None
    wrapped, saturated = (softmax_stages(configure_softmax(node, saturates=each), x) for each in (False, True))
    return not np.array_equal(wrapped["output"], saturated["output"])


_WRAPPING_SUM = Hazard(
    id="cmsis-softmax-wrap",
    name="int16-softmax-sum-wraps",
    condition="An int16 SOFTMAX receives a row whose sum of exponentials rounds up to a power of two, or of length 1.",
    effect="An int16 wraps around: every probability of that row is doubled, and a lone one becomes -1.",
    advice="Use the reference kernel for this SOFTMAX, or compare the logits.",
    applies=_can_wrap,
    trigger=_wraps,
)

LIBRARY = {
    "SOFTMAX": replace(
        SOFTMAX,
        hazards=(unchecked_softmax_shift("cmsis-softmax-shift", "cmsis-softmax-wrong-on-large-sum"), _WRAPPING_SUM),
    ).tuned(long_shift=LongShift.MASK_IN_32_BITS, byte_rounding=DOUBLE_ROUNDING, saturates=False)
}
