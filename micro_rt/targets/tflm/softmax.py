"""TFLM's softmax."""

import numpy as np

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.softmax import configure_softmax
from micro_rt.targets.checks import arity, input_type, same_type, when
from micro_rt.targets.softmax import LARGE_SOFTMAX_SUM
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
