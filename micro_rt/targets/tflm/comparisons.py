"""TFLM's comparisons, logic and selection."""

from dataclasses import replace

from micro_rt.errors import NotModelledError
from micro_rt.operators import comparisons
from micro_rt.operators.node import Node
from micro_rt.operators.operands import padded_shape
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.rescaling import is_between_0_and_1
from micro_rt.targets.checks import arity, input_type, same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _select_operands_match(node: Node) -> None:
    """Unless all inputs have one shape or one element, the output has exactly the shape that they broadcast to."""
    inputs, y = [node.input(position) for position in range(3)], node.output
    refused_unless(inputs[1].type == inputs[2].type, f"value types differ: {inputs[1]}, {inputs[2]}")
    if len({each.shape for each in inputs}) == 1 or all(each.size == 1 for each in (*inputs, y)):
        return
    reason = f"{', '.join(map(str, inputs))} do not broadcast to {y}"
    refused_unless(y.rank == max(each.rank for each in inputs), reason)
    for size, *sizes in zip(y.shape, *(padded_shape(each, y.rank) for each in inputs), strict=True):
        refused_unless({*sizes} - {1} == {size} - {1}, reason)


def _has_large_scale(node: Node) -> bool:
    return any(x.type == "int8" and not is_between_0_and_1(float(x.scale)) for x in (node.input(0), node.input(1)))


_LARGE_SCALE = Hazard(
    id="tflm-comparison-scale",
    name="comparison-aborts-on-large-scale",
    condition="An int8 comparison has an input scale of 1 or more, or none.",
    effect="Every build aborts as it loads the model.",
    advice="Compare in float32 or int32.",
    applies=_has_large_scale,
    harm=Harm.UNDEFINED,
    at_load=True,
)

_UNPREPARED_INT16 = Hazard(
    id="tflm-greater-int16",
    name="int16-greater-uses-uninitialised-parameters",
    condition="GREATER has int16 inputs.",
    effect="It rescales them with parameters that are only ever set for int8, so the result depends on the arena.",
    advice="Compare in int8, int32 or float32.",
    applies=lambda node: node.input().type == "int16",
    harm=Harm.UNDEFINED,
)

_ORDER = Support(comparisons.configure_comparison, "float32 int8 int32 int64", hazards=(_LARGE_SCALE,))
_EQUALITY = replace(_ORDER, types=f"{_ORDER.types} bool")
_LOGICAL = Support(comparisons.configure_comparison, "bool", other_types=NotModelledError)

OPERATORS = {
    **dict.fromkeys(("EQUAL", "NOT_EQUAL"), _EQUALITY),
    **dict.fromkeys(("GREATER_EQUAL", "LESS", "LESS_EQUAL"), _ORDER),
    "GREATER": replace(_ORDER, types="float32 int8 int16 int32 int64", hazards=(_LARGE_SCALE, _UNPREPARED_INT16)),
    **dict.fromkeys(comparisons.LOGICAL_OPERATORS, _LOGICAL),
    "LOGICAL_NOT": Support(comparisons.configure_logical_not, "bool", checks=(arity(1), same_type)),
    "SELECT_V2": Support(
        comparisons.configure_select,
        "float32 int8 int16",
        checks=(arity(3), input_type(0, "bool"), _select_operands_match),
        main_input=1,
    ),
}
