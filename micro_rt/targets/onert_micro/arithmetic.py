"""onert-micro's binary arithmetic."""

from dataclasses import replace

import numpy as np

from micro_kernels.status import Status
from micro_rt.errors import UndefinedResultError
from micro_rt.operators import arithmetic
from micro_rt.operators.node import Node
from micro_rt.operators.operands import broadcasts, highest_rank
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.operators.rescaling import is_between_0_and_1
from micro_rt.targets.checks import same_type, when
from micro_rt.targets.elementwise import first_inputs_have_same_type, integer_division
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import UNKNOWN_ACTIVATION, needs_options, tiso
from micro_rt.targets.table import Support


def _one_scale_each(node: Node) -> None:
    operands = node.input(0), node.input(1), node.output
    for each in operands:
        refused_unless(each.quantization, f"{each} has no quantization", Status.NO_QUANTIZATION)
    for each in operands:
        refused_unless(each.scales.size == 1, f"{each} needs one scale", Status.UNSUPPORTED_TYPE)


def _inputs_match_and_are_unquantized(node: Node) -> None:
    first = node.input()
    for each in node.all_inputs():
        same = each.type == first.type and (each.shape or (1,)) == (first.shape or (1,))
        refused_unless(same, f"input types or shapes differ: {first}, {each}")
    refused_unless(first.type not in ("int8", "int16"), f"unsupported input type {first.type}")


def _sum_multiplier_is_below_one(node: Node) -> None:
    real = arithmetic.sum_multiplier(node)
    refused_unless(is_between_0_and_1(real), f"the output multiplier {real:g} must lie between 0 and 1")


def _floor_is_not_tizenrt(node: Node) -> None:
    modelled_only_if(
        not node.cpu.libm.name.startswith("tizenrt"),
        "TizenRT's floor is wrong for some negative numbers, and is called unless the compiler inlines its own",
    )


def _broadcasts_too_many_axes(node: Node) -> bool:
    """The operators differ in when they take the broadcasting loop. int8 ADD, SUB and MUL have one for six axes."""
    if node.name in ("MAXIMUM", "MINIMUM", "FLOOR_DIV", "FLOOR_MOD"):
        return highest_rank(node) > 4 and node.input(0).shape != node.input(1).shape
    return highest_rank(node) > 4 and broadcasts(node) and node.output.type != "int8"


BROADCAST_RANK = Hazard(
    id="onert-broadcast-rank",
    name="broadcast-above-rank-4-out-of-bounds",
    condition="An operator other than int8 ADD, SUB or MUL broadcasts, and has a tensor of more than four axes.",
    effect="The shape is written before the start of its array, and the loops cover only four axes.",
    advice="Reshape its tensors to four axes.",
    applies=_broadcasts_too_many_axes,
    harm=Harm.UNDEFINED,
)

_ADDED_ZERO_POINT = Hazard(
    id="Q4",
    name="mul-zero-points-added",
    condition="An input of an int8 MUL has a zero point other than 0.",
    effect="The zero points are added to the inputs instead of subtracted, so nearly every product is wrong.",
    advice="Quantize both inputs symmetrically, or multiply in float32.",
    applies=lambda node: node.output.type == "int8" and (node.input(0).zero_point or node.input(1).zero_point),
)

_IGNORED_ZERO = Hazard(
    id="onert-floor-mod-zero",
    name="floor-mod-by-zero-not-reported",
    condition="FLOOR_MOD divides by zero.",
    effect="A release build ignores the failed check and continues. A debug build aborts.",
    advice="Keep the divisor away from zero.",
    applies=lambda node: not (node.input(1).is_constant and node.constant(1).all()),
    trigger=lambda node, inputs: not np.all(inputs[1]),
)

_FUSED = Support(
    arithmetic.configure_add,
    "float32 int8 int32 int64",
    checks=(tiso,),
    run_checks=(needs_options,),
    hazards=(BROADCAST_RANK, UNKNOWN_ACTIVATION),
)
_SUM = replace(_FUSED, asserts=(when("int8", _sum_multiplier_is_below_one),)).tuned(
    zero_if_unknown=True, unchecked=True
)
_MIN_MAX = Support(
    arithmetic.configure_min_max,
    "float32",
    checks=(first_inputs_have_same_type, same_type),
    other_types=UndefinedResultError,
    hazards=(BROADCAST_RANK,),
)
_FLOOR = replace(
    _MIN_MAX, configure=arithmetic.configure_floor, checks=(*_MIN_MAX.checks, when("int8 int16", _one_scale_each))
)

OPERATORS = {
    "ADD": _SUM,
    "SUB": _SUM,
    "MUL": replace(_FUSED, configure=arithmetic.configure_mul, hazards=(*_FUSED.hazards, _ADDED_ZERO_POINT)).tuned(
        zero_if_unknown=True, adds_zero_points=True
    ),
    "DIV": replace(
        _FUSED,
        configure=arithmetic.configure_div,
        types="float32 int32 int64",
        hazards=(*_FUSED.hazards, integer_division("onert-integer-division", "onert-division-by-zero-or-overflow")),
    ).tuned(zero_if_unknown=True),
    "SQUARED_DIFFERENCE": Support(
        arithmetic.configure_squared_difference, "float32", checks=(tiso,), hazards=(BROADCAST_RANK,)
    ).tuned(clamps_infinity=True),
    "MAXIMUM": _MIN_MAX.tuned(first_wins=True),
    "MINIMUM": _MIN_MAX.tuned(first_wins=True),
    "FLOOR_DIV": replace(_FLOOR, run_checks=(_floor_is_not_tizenrt,)),
    "FLOOR_MOD": replace(_FLOOR, hazards=(BROADCAST_RANK, _IGNORED_ZERO)).tuned(refuses_float_zero=False),
    "ADD_N": Support(arithmetic.configure_add_n, "float32", checks=(same_type, _inputs_match_and_are_unquantized)),
}
