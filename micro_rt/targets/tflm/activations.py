"""TFLM's activations."""

from functools import partial

from micro_kernels.operators.activations import HARD_SWISH_EXTRA_BITS
from micro_rt.operators.activations import configure_hard_swish, configure_leaky_relu, configure_relu
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.rescaling import power_of_two_near
from micro_rt.operators.sigmoids import configure_sigmoid, int16_params
from micro_rt.operators.unary import changes_quantization, configure_function
from micro_rt.targets.checks import arity, same_rank, same_shape, same_type, when
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16

_ASSUMED_INT8_OUTPUT = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0), "L2_NORMALIZATION": (1 / 128, 0)}


def hard_swish_does_not_shift_left(node: Node) -> None:
    x, y = node.input(), node.output
    undefined_unless(y.scale, "the output has no scale, and the kernel casts an infinite multiplier to an integer")
    refused_unless(
        x.scale / 2**HARD_SWISH_EXTRA_BITS / y.scale < 1,
        f"the input scale {x.scale!s} must be below 128 times the output scale {y.scale!s}",
    )


def output_is_q0_15(node: Node) -> None:
    symmetric_int16(node)
    scale = node.output.scale
    refused_unless(power_of_two_near(scale, node.cpu) == -15, f"the output needs scale 1/32768, not {scale!s}")


def _output_zero_point_is_minus_128(node: Node) -> None:
    refused_unless(node.output.zero_point == -128, f"the output needs zero point -128, not {node.output.zero_point}")


def _multiplier_fits_int16(node: Node) -> None:
    refused_unless(
        int16_params(node).input_multiplier < 2**15, f"the input scale must be below 8/3, not {node.input().scale!s}"
    )


_RELU6_NOT_RESCALED = Hazard(
    id="tflm-relu6-not-rescaled",
    name="relu6-ignores-output-quantization",
    condition="A quantized RELU6 has different scales or zero points at its input and output.",
    effect="It clamps the quantized input and copies it without requantizing.",
    advice="Fuse the RELU6 into the operator before it, or give its output the input's quantization.",
    applies=lambda node: node.input().type != "float32" and changes_quantization(node),
)

ASSUMED_OUTPUT = Hazard(
    id="tflm-assumed-output-scale",
    name="output-quantization-assumed-standard",
    condition="An int8 LOGISTIC, TANH or L2_NORMALIZATION has an output quantization other than the standard one.",
    effect="The output is written in the standard quantization regardless.",
    advice="Give LOGISTIC scale 1/256 and zero point -128, and the other two scale 1/128 and zero point 0.",
    applies=lambda node: (
        node.output.type == "int8"
        and (float(node.output.scale), node.output.zero_point) != _ASSUMED_INT8_OUTPUT[node.name]
    ),
)

_SAME_SHAPE = (same_rank, same_shape)
_entry = partial(Support, types="float32 int8 int16", asserts=_SAME_SHAPE)

OPERATORS = {
    "RELU": _entry(configure_relu, checks=(when("int16", symmetric_int16),)),
    "RELU6": _entry(configure_relu, hazards=(_RELU6_NOT_RESCALED,)).tuned(rescales=False),
    "LEAKY_RELU": _entry(configure_leaky_relu, checks=(arity(1), same_type)),
    "ELU": _entry(configure_function, types="float32 int8", checks=(arity(1), same_type)).tuned(tabulated="elu_by_exp"),
    "HARD_SWISH": _entry(
        configure_hard_swish, types="float32 int8", checks=(arity(1), when("int8", hard_swish_does_not_shift_left))
    ),
    "LOGISTIC": _entry(
        configure_sigmoid,
        checks=(same_type, when("int8", _output_zero_point_is_minus_128), when("int16", output_is_q0_15)),
        asserts=(when("float32", *_SAME_SHAPE), when("int16", _multiplier_fits_int16)),
        hazards=(ASSUMED_OUTPUT,),
    ),
    "TANH": _entry(
        configure_sigmoid,
        checks=(arity(1), same_type, when("int16", output_is_q0_15)),
        asserts=(*_SAME_SHAPE, when("int16", _multiplier_fits_int16)),
        hazards=(ASSUMED_OUTPUT,),
    ),
}
