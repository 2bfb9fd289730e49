"""The hazards of the fixed-point softmax, which several runtimes share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LONG_SHIFT_SUM, LongShift
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import rounding_shift_right
from micro_rt.operators.node import Node
from micro_rt.operators.softmax import configure_softmax, softmax_stages
from micro_rt.targets.hazard import Harm, Hazard


def _can_need_long_shift(node: Node) -> bool:
    """No exponential exceeds 1, so the row must be that long. Equal inputs then suffice, whatever the scale."""
    return node.output.type in ("int8", "uint8") and node.input().shape[-1] >= LONG_SHIFT_SUM


LARGE_SOFTMAX_SUM = Hazard(
    id="tflm-softmax-abort",
    name="softmax-aborts-on-large-sum",
    condition=f"An 8-bit SOFTMAX receives a row whose exponentials sum to {LONG_SHIFT_SUM} or more, "
    f"as those of {LONG_SHIFT_SUM} equal logits do.",
    effect="The last shift is by more than 31 bits, and the program aborts.",
    advice="Give the SOFTMAX an int16 output, or drop it and compare the logits.",
    applies=_can_need_long_shift,
    harm=Harm.FATAL_INPUTS,
)


def _long_shift_goes_wrong(node: Node, inputs: Sequence[Array | None]) -> bool:
    (x,) = inputs
    assert x is not None
    stages = softmax_stages(configure_softmax(node, long_shift=LongShift.MASK_IN_32_BITS), x)
    intended = rounding_shift_right(stages["products"], stages["right_shift"]) + np.iinfo(x.dtype).min
    return bool(np.any((stages["right_shift"] > 31) & (stages["output"] != intended)))


def unchecked_softmax_shift(hazard_id: str, name: str) -> Hazard:
    """`LARGE_SOFTMAX_SUM` in a runtime that does not check the shift."""
    effect = "The last shift is by more than 31 bits. The outputs are far too large on x86, and all equal on Arm."
    return replace(
        LARGE_SOFTMAX_SUM, id=hazard_id, name=name, effect=effect, harm=Harm.REPEATABLE, trigger=_long_shift_goes_wrong
    )
