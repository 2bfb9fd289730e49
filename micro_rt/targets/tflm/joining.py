"""TFLM's operators that join and split."""

from micro_rt.operators import joining
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets import checks
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16

_CONCATENATED = "float32 int8 int16 int32 int64 bool"
_SPLIT = "float32 int8 int16 int32"
_MAX_INPUTS = 10


def _input_count_within_limit(node: Node) -> None:
    refused_unless(len(node.inputs) <= _MAX_INPUTS, f"expected at most {_MAX_INPUTS} inputs, got {len(node.inputs)}")


def keeps_quantization(node: Node) -> None:
    checks.require_same_quantization(*filter(None, node.inputs), *node.outputs)


def _has_axis(node: Node) -> None:
    position, axis_position = joining.split_operands(node)
    x, axis = node.input(position), int(node.constant(axis_position).flat[0])
    refused_unless(-x.rank <= axis < x.rank, f"{x} has no axis {axis}")


KEEPS_INT8_QUANTIZATION = checks.when("int8", keeps_quantization)

_MIXED_SCALES = Hazard(
    id="tflm-join-scales",
    name="pack-or-concatenation-not-rescaled",
    condition="An input of PACK, or of an int16 CONCATENATION (before 2024-12-16: int8 too), is quantized differently"
    " from the output.",
    effect="Its values are copied without rescaling, and so represent different real numbers.",
    advice="Give all inputs the output's scale and zero point.",
    applies=lambda node: (
        node.output.type in ("int8", "int16")
        and len({(each.scale, each.zero_point) for each in (*node.inputs, node.output) if each}) > 1
    ),
)

OPERATORS = {
    "CONCATENATION": Support(
        joining.configure_join,
        _CONCATENATED,
        checks=(
            checks.activation_in("NONE"),
            _input_count_within_limit,
            checks.input_type(0, _CONCATENATED),
            checks.same_type,
            checks.inputs_have_same_type,
            checks.input_rank(0, 0, 6),
            KEEPS_INT8_QUANTIZATION,
            symmetric_int16,
        ),
        hazards=(_MIXED_SCALES,),
    ),
    "PACK": Support(joining.configure_join, "float32 int8 int16 int32 int64", hazards=(_MIXED_SCALES,)),
    "UNPACK": Support(joining.configure_unpack, _SPLIT),
    "SPLIT": Support(
        joining.configure_split, _SPLIT, checks=(checks.constant_input(0),), main_input=1, run_checks=(_has_axis,)
    ),
    "SPLIT_V": Support(
        joining.configure_split,
        _SPLIT,
        checks=(checks.arity(3, outputs=None), checks.constant_input(2)),
        run_checks=(_has_axis,),
    ),
}
