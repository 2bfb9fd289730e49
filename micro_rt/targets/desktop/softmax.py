"""The desktop's softmax: also uint8, laxer about the output's quantization, and with int16 tables made in float64."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_rt.errors import NotModelledError
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.softmax import configure_softmax
from micro_rt.targets.checks import arity, input_rank, same_shape, when
from micro_rt.targets.desktop.common import not_modelled_on_failure
from micro_rt.targets.softmax import LARGE_SOFTMAX_SUM, unchecked_softmax_shift
from micro_rt.targets.table import Support
from micro_rt.targets.tflm import softmax
from micro_rt.targets.tflm.common import symmetric_int16


def _output_spans_probabilities(node: Node) -> None:
    """Only where input and output have one type."""
    if node.input().type == node.output.type:
        denominator, zero_point = (256, -128) if node.output.type == "int8" else (32768, 0)
        softmax.require_output_quantization(node, denominator, zero_point, tolerance=0.001)


def _keeps_type_or_widens(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(y.type in (x.type, "int16"), f"the output must be {x.type} or int16, not {y.type}")


_SOFTMAX = Support(
    configure_softmax,
    "float32 int8 uint8 int16",
    checks=(
        arity(1),
        softmax.input_is_not_scalar,
        when("int8 int16", _output_spans_probabilities),
        when("int16", symmetric_int16),
    ),
    other_types=NotModelledError,
    run_checks=(when("int8 uint8", _keeps_type_or_widens), not_modelled_on_failure(same_shape)),
    hazards=(LARGE_SOFTMAX_SUM,),
).tuned(table_precision=np.float64)

LITERT = {"SOFTMAX": _SOFTMAX}
TFLITE_2_14 = {
    "SOFTMAX": replace(
        _SOFTMAX,
        run_checks=(*_SOFTMAX.run_checks, when("int16", input_rank(0, 1, 4))),
        hazards=(unchecked_softmax_shift("tflite-softmax-shift", "tflite-softmax-wrong-on-large-sum"),),
    ).tuned(long_shift=LongShift.MASK_IN_64_BITS, beta_product=np.float32)
}
