"""TFLM's softmax."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LONG_SHIFT_SUM, LongShift
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import rounding_shift_right
from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.softmax import configure_softmax, softmax_stages
from micro_rt.targets.checks import arity, input_type, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16


def require_output_quantization(node: Node, denominator: int, zero_point: int, tolerance: float = 0) -> None:
    """The output has this zero point, and the scale ``1 / denominator`` within a relative tolerance."""
    y, scale = node.output, np.float32(1 / denominator)
    refused_unless(
        y.zero_point == zero_point and abs(y.scale - scale) <= np.float32(tolerance) * scale,
        f"the output needs scale 1/{denominator} and zero point {zero_point}, not {y.scale!s} and {y.zero_point}",
    )


def input_is_not_scalar(node: Node) -> None:
    refused_unless(node.input().rank, "the input must not be a scalar")


def _output_spans_probabilities(node: Node) -> None:
    if node.input().type == "int16":
        require_output_quantization(node, 32768, 0, tolerance=0.001)
    elif node.output.type == "int16":
        require_output_quantization(node, 65536, -32768, tolerance=0.001)
    else:
        same_type(node)
        require_output_quantization(node, 256, -128)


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


SOFTMAX = Support(
    configure_softmax,
    "float32 int8 int16",
    checks=(
        arity(1),
        input_is_not_scalar,
        input_type(0, "float32 int8 int16", Status.UNSUPPORTED_TYPE),
        when("float32 int16", same_type, symmetric_int16),
        when("int8 int16", _output_spans_probabilities),
    ),
    hazards=(LARGE_SOFTMAX_SUM,),
)

OPERATORS = {"SOFTMAX": SOFTMAX}
