"""The desktop's softmax: also uint8, laxer about the output's quantization, and with int16 tables made in float64."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_rt.errors import NotModelledError
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.softmax import configure_softmax
from micro_rt.targets.checks import arity, input_rank, same_shape, when
from micro_rt.targets.desktop.common import unknown_on_failure
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.softmax import LONG_ROW, has_an_axis, output_is, unguarded_long_row


def _output_spans_probabilities(node: Node) -> None:
    """Only where input and output have one type."""
    if node.input().type == node.output.type:
        steps, zero_point = (256, -128) if node.output.type == "int8" else (32768, 0)
        output_is(node, steps, zero_point, tolerance=0.001)


def _keeps_type_or_widens(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(y.type in (x.type, "int16"), f"it takes {x.type} to {x.type} or int16, not to {y.type}")


_SOFTMAX = Support(
    configure_softmax,
    "float32 int8 uint8 int16",
    checks=(arity(1), has_an_axis, when("int8 int16", _output_spans_probabilities), when("int16", symmetric_int16)),
    other_types=NotModelledError,
    run_checks=(when("int8 uint8", _keeps_type_or_widens), unknown_on_failure(same_shape)),
    hazards=(LONG_ROW,),
).tuned(table_precision=np.float64)

LITERT = {"SOFTMAX": _SOFTMAX}
TFLITE_2_14 = {
    "SOFTMAX": replace(
        _SOFTMAX,
        run_checks=(*_SOFTMAX.run_checks, when("int16", input_rank(0, 1, 4))),
        hazards=(unguarded_long_row("tflite-softmax-shift", "tflite-softmax-wrong-on-large-sum"),),
    ).tuned(long_shift=LongShift.MASK_IN_64_BITS, beta_product=np.float32)
}
