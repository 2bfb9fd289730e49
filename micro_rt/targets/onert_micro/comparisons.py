"""onert-micro's comparisons and SELECT_V2."""

from dataclasses import replace

from micro_rt.errors import UndefinedResultError
from micro_rt.operators import comparisons
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.rescaling import is_between_0_and_1
from micro_rt.targets.checks import output_type, when
from micro_rt.targets.elementwise import first_inputs_have_same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.arithmetic import BROADCAST_RANK
from micro_rt.targets.table import Support


def _has_scales(node: Node) -> None:
    for each in (node.input(0), node.input(1)):
        undefined_unless(each.scales.size, f"{each} has no quantization: the kernel dereferences a null pointer")


def _scales_are_below_one(node: Node) -> None:
    refused_unless(node.input().scales.size == 1, f"{node.input()} needs one scale")
    for each in (node.input(0), node.input(1)):
        refused_unless(is_between_0_and_1(float(each.scale)), f"the scale {each.scale!s} must lie between 0 and 1")


_MISSED_BROADCAST = Hazard(
    id="Q16-comparison",
    name="comparison-skips-broadcast",
    condition="The inputs of a comparison have the same size but different shapes, as [1,4] and [4,1] do.",
    effect="They are not broadcast, and most of the output is never written.",
    advice="Expand one input to the shape of the output first.",
    applies=lambda node: node.input(0).size == node.input(1).size < node.output.size,
    harm=Harm.UNDEFINED,
)

_NO_BROADCAST = Hazard(
    id="Q16-select",
    name="select-never-broadcasts",
    condition="An input of SELECT_V2 has fewer elements than its output.",
    effect="It never broadcasts: it reads past a short input, or leaves output unwritten.",
    advice="Expand all three inputs to the shape of the output first.",
    applies=lambda node: any(node.input(position).size < node.output.size for position in range(3)),
    harm=Harm.UNDEFINED,
)

_COMPARISON = Support(
    comparisons.configure_comparison,
    "float32 int32 int64",
    checks=(first_inputs_have_same_type, output_type("bool")),
    other_types=UndefinedResultError,
    hazards=(_MISSED_BROADCAST, BROADCAST_RANK),
)

OPERATORS = {
    **dict.fromkeys(comparisons.COMPARISONS, _COMPARISON),
    "LESS": replace(
        _COMPARISON,
        types="float32 int8 uint8 int32 int64",
        run_checks=(when("int8 uint8", _has_scales),),
        asserts=(when("int8 uint8", _scales_are_below_one),),
    ).tuned(unchecked=True),
    "SELECT_V2": Support(comparisons.configure_select, "float32", main_input=1, hazards=(_NO_BROADCAST,)),
}
