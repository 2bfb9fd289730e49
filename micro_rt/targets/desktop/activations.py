"""Desktop TFLite's activations: also uint8, a RELU6 that requantizes, and 8-bit sigmoids from a table of floats."""

import numpy as np

from micro_rt.operators.activations import configure_hard_swish, configure_leaky_relu, configure_relu
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.sigmoids import configure_sigmoid
from micro_rt.operators.unary import configure_function
from micro_rt.targets.checks import when
from micro_rt.targets.desktop.common import shape_preserving, unsupported
from micro_rt.targets.tflm.activations import hard_swish_does_not_shift_left, output_is_q0_15
from micro_rt.targets.tflm.common import symmetric_int16


def _output_scale_spans_0_to_1(node: Node) -> None:
    y, denominator = node.output, 32768 if node.output.type == "int16" else 256
    refused_unless(y.scale == 1 / denominator, f"the output needs scale 1/{denominator}, not {y.scale!s}")


_TYPES = "float32 int8 uint8 int16"
_RELU = shape_preserving(configure_relu, _TYPES, symmetric_int16)

LITERT = {
    "RELU": _RELU,
    "RELU6": _RELU,
    "LEAKY_RELU": shape_preserving(configure_leaky_relu, _TYPES, symmetric_int16),
    "ELU": shape_preserving(configure_function, "float32 int8").tuned(clamps_first=True),
    "HARD_SWISH": shape_preserving(
        configure_hard_swish, "float32 int8 uint8", when("int8 uint8", hard_swish_does_not_shift_left)
    ).tuned(precision=np.float32),
    "LOGISTIC": shape_preserving(
        configure_sigmoid, _TYPES, when("int8 uint8 int16", _output_scale_spans_0_to_1), symmetric_int16
    ).tuned(tabulated="logistic_without_cutoffs"),
    "TANH": shape_preserving(configure_sigmoid, _TYPES, when("int16", output_is_q0_15)).tuned(
        tabulated="tanh", clamps_first=True
    ),
}
TFLITE_2_14 = {
    "RELU": _RELU.tuned(precision=np.float32),
    "RELU6": _RELU.tuned(precision=np.float32, float_function="relu6_of_positives"),
    "LEAKY_RELU": LITERT["LEAKY_RELU"].tuned(precision=np.float32, signed_mantissa=True),
    "ELU": unsupported(LITERT["ELU"]),
    "TANH": LITERT["TANH"].tuned(clamps_first=False),
}
