"""onert-micro's activations. On int8 none of them looks at the output's quantization."""

from functools import partial

import numpy as np

from micro_kernels.status import UndefinedBehaviourError
from micro_rt.operators.activations import configure_sloped_relu
from micro_rt.operators.fused_activation import quantized_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.sigmoids import configure_dequantized_logistic
from micro_rt.operators.unary import changes_quantization, configure_unquantized
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import siso
from micro_rt.targets.table import Support


def _quantization_matters(node: Node) -> bool:
    """Whether the result would differ if the kernel applied the quantization parameters."""
    x = node.input()
    if x.type != "int8":
        return False
    if x.zero_point or changes_quantization(node):
        return True
    if node.name == "RELU6":
        return bool(x.scale) and quantized_clamp("RELU6", x).high != 6
    return not float(node.options.get("alpha", 0)).is_integer()


def _logistic_can_exceed_127(node: Node) -> bool:
    x = node.input()
    if x.type != "int8":
        return False
    try:
        configure_dequantized_logistic(node).execute([np.array([127], np.int8)], [np.zeros(1, np.int8)])
    except UndefinedBehaviourError:
        return True
    return False


_KEEP_IN_FLOAT = "Keep this operator in float32, between a DEQUANTIZE and a QUANTIZE."

_INPUT_QUANTIZATION = Hazard(
    id="Q5",
    name="logistic-uses-input-quantization",
    condition="An int8 LOGISTIC has different scales or zero points at its input and output.",
    effect="The result is quantized with the input's scale and zero point.",
    advice=_KEEP_IN_FLOAT,
    applies=lambda node: node.input().type == "int8" and changes_quantization(node),
)

_UNCLAMPED_SIGMOID = Hazard(
    id="Q5-overflow",
    name="logistic-overflows-int8",
    condition="An int8 LOGISTIC has a result above 127 in its input's quantization.",
    effect="The float is cast to int8 without a clamp, which C leaves undefined.",
    advice=_KEEP_IN_FLOAT,
    applies=_logistic_can_exceed_127,
    harm=Harm.FATAL_INPUTS,
)

_IGNORED_QUANTIZATION = Hazard(
    id="Q6",
    name="relu-ignores-quantization",
    condition="An int8 RELU, RELU6 or LEAKY_RELU is a separate operator, not a fused activation.",
    effect="It works on the raw int8 values: scales and zero points are ignored, and fractions are truncated.",
    advice="Fuse a RELU or RELU6 into the operator before it, or keep this one in float32.",
    applies=_quantization_matters,
)

_UNCLAMPED_SLOPE = Hazard(
    id="Q6-overflow",
    name="leaky-relu-overflows-int8",
    condition="An int8 LEAKY_RELU has an alpha that takes a negative input out of the int8 range.",
    effect="The float is cast to int8 without a clamp, which C leaves undefined.",
    advice=_KEEP_IN_FLOAT,
    applies=lambda node: node.input().type == "int8" and not -1 < node.options["alpha"] < 129 / 128,
    harm=Harm.FATAL_INPUTS,
)

_INFINITY_TIMES_ZERO = Hazard(
    id="onert-relu-nan",
    name="relu-of-minus-infinity-is-nan",
    condition="A float RELU or RELU6 receives -inf.",
    effect="It multiplies negative values by 0. That gives NaN here, and -0.0 for the others.",
    advice="Fuse the activation into the operator before it, or keep infinities out of its input.",
    applies=lambda node: node.input().type == "float32",
    trigger=lambda node, inputs: np.isneginf(np.asarray(inputs[0])).any(),
)

_entry = partial(Support, types="float32 int8", checks=(siso,))
_RELU = _entry(configure_sloped_relu, hazards=(_IGNORED_QUANTIZATION, _INFINITY_TIMES_ZERO))

OPERATORS = {
    "RELU": _RELU,
    "RELU6": _RELU,
    "LEAKY_RELU": _entry(configure_sloped_relu, hazards=(_IGNORED_QUANTIZATION, _UNCLAMPED_SLOPE)),
    "ELU": _entry(configure_unquantized, types="float32").tuned(function="elu_by_exp"),
    "LOGISTIC": _entry(configure_dequantized_logistic, hazards=(_INPUT_QUANTIZATION, _UNCLAMPED_SIGMOID)),
}
