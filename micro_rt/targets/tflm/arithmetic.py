"""TFLM's binary arithmetic."""

from collections.abc import Sequence
from dataclasses import replace

from micro_kernels.operators.quantized_arithmetic import DivParams, shifts_are_defined, unscaled_quotient
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.broadcasting import aligned
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.operators import arithmetic
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.operands import highest_rank
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.rescaling import is_between_0_and_1
from micro_rt.targets.checks import arity, input_type, same_type, when
from micro_rt.targets.elementwise import first_inputs_have_same_type, integer_division
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16


def _unquantized_inputs(node: Node) -> None:
    for each in node.inputs:
        refused_unless(not (each and each.scales.size), f"{each} must not be quantized")


def _unquantized_output(node: Node) -> None:
    refused_unless(not node.output.scales.size, f"{node.output} must not be quantized")


def _inputs_match(node: Node) -> None:
    refused_unless(len(node.inputs) >= 2, f"expected at least 2 inputs, got {len(node.inputs)}")
    first = node.input()
    for each in node.all_inputs():
        refused_unless(
            (each.type, each.shape) == (first.type, first.shape), f"input types or shapes differ: {first}, {each}"
        )
        refused_unless(
            first.type != "int8" or (each.scale, each.zero_point) == (first.scale, first.zero_point),
            "all inputs must have the same scale and zero point",
        )


def _needs_undefined_shift(node: Node, inputs: Sequence[Array | None]) -> bool:
    params, present = arithmetic.configure_div(node).params, [each for each in inputs if each is not None]
    assert isinstance(params, DivParams)
    a, b = aligned(max(present, key=lambda each: each.ndim), *present[:2])
    divides_by_zero = (b == node.input(1).zero_point).any()
    return not (divides_by_zero or shifts_are_defined(unscaled_quotient(params, a, b)[1]))


_LARGE_SUM_MULTIPLIER = Hazard(
    id="tflm-sum-multiplier",
    name="add-aborts-on-small-output-scale",
    condition="The output scale of ADD, SUB or ADD_N is at most 2^-19 (int16: 2^-14) of the larger input scale.",
    effect="The output multiplier is not below 1, and every build aborts as it loads the model.",
    advice="Quantize the output with a range that can hold the inputs.",
    applies=lambda node: (
        node.output.type in ("int8", "int16") and not is_between_0_and_1(arithmetic.sum_multiplier(node))
    ),
    harm=Harm.UNDEFINED,
    at_load=True,
)

_IGNORED_ACTIVATION = Hazard(
    id="tflm-int32-add-activation",
    name="int32-add-ignores-activation",
    condition="An int32 ADD has a fused activation.",
    effect="The activation is ignored.",
    advice="Follow the ADD with MAXIMUM and MINIMUM instead.",
    applies=lambda node: node.output.type == "int32" and activation_of(node).startswith("RELU"),
)

_EXTRA_ZERO_POINT = Hazard(
    id="tflm-add-n-zero-point",
    name="add-n-subtracts-extra-zero-point",
    condition="The inputs of an int8 ADD_N have a zero point other than 0.",
    effect="The zero point is subtracted once too often, which shifts every sum.",
    advice="Use a chain of ADD operators.",
    applies=lambda node: node.output.type == "int8" and node.input().zero_point,
)

DIV_SHIFT = Hazard(
    id="tflm-div-shift",
    name="div-shift-out-of-range",
    condition="A quantized DIV has a quotient so near zero, or so large, that its final shift is not 0 to 31 bits.",
    effect="A build with assertions halts. Without them, x86 takes the shift modulo 32 and gives a wrong value.",
    advice="Divide in float32, or multiply by a reciprocal.",
    applies=lambda node: node.output.type in QUANTIZED_TYPES,
    trigger=_needs_undefined_shift,
)

_PRELU_RANK = Hazard(
    id="tflm-prelu-rank",
    name="prelu-above-rank-4-out-of-bounds",
    condition="A float PRELU has a tensor of more than four axes.",
    effect="Its loops are written for four axes, and it aborts or goes out of bounds.",
    advice="Reshape its tensors to four axes.",
    applies=lambda node: node.output.type == "float32" and highest_rank(node) > 4,
    harm=Harm.UNDEFINED,
)

INTEGER_DIVISION = replace(
    integer_division("tflm-integer-division", "tflm-division-by-zero-or-overflow"),
    advice="Keep the divisor away from zero. Only the target tflm checks it, only in int32, and refuses the run.",
)

_SUM = Support(arithmetic.configure_add, "float32 int8 int16 int32", hazards=(_LARGE_SUM_MULTIPLIER,))
_SYMMETRIC_PAIR = (arity(2), first_inputs_have_same_type, symmetric_int16)
_MIN_MAX = Support(arithmetic.configure_min_max, "float32 int8 int16 int32 int64")
_FLOOR = Support(arithmetic.configure_floor, "float32", checks=(arity(2), first_inputs_have_same_type, same_type))

OPERATORS = {
    "ADD": replace(
        _SUM, checks=(when("int32", _unquantized_inputs),), hazards=(_LARGE_SUM_MULTIPLIER, _IGNORED_ACTIVATION)
    ).tuned(clamps_int32=False),
    "SUB": replace(_SUM, checks=(when("int32", _unquantized_inputs, _unquantized_output),)),
    "MUL": Support(arithmetic.configure_mul, "float32 int8 int16 int32", checks=_SYMMETRIC_PAIR),
    "DIV": Support(
        arithmetic.configure_div,
        "float32 int8 int32",
        checks=(first_inputs_have_same_type, same_type, when("int32", _unquantized_inputs)),
        hazards=(DIV_SHIFT, INTEGER_DIVISION),
    ).tuned(unchecked=True, refuses_zero_in=("int32",)),
    "SQUARED_DIFFERENCE": Support(
        arithmetic.configure_squared_difference, "float32 int8 int16 int32", checks=_SYMMETRIC_PAIR
    ),
    "MAXIMUM": _MIN_MAX,
    "MINIMUM": _MIN_MAX,
    "FLOOR_DIV": _FLOOR,
    "FLOOR_MOD": _FLOOR.tuned(refuses_float_zero=False),
    "ADD_N": Support(
        arithmetic.configure_add_n,
        "float32 int8",
        checks=(_inputs_match, same_type),
        checks_type_at_load=True,
        hazards=(_LARGE_SUM_MULTIPLIER, _EXTRA_ZERO_POINT),
    ),
    "PRELU": Support(
        arithmetic.configure_prelu,
        "float32 int8 int16",
        checks=(when("int16", input_type(1, "int8")),),
        hazards=(_PRELU_RANK,),
    ),
}
