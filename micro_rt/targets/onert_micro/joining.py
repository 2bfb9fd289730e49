"""onert-micro's operators that join and split."""

from functools import partial

from micro_kernels.status import Status
from micro_rt.operators import joining
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import (
    activation_in,
    constant_input,
    has_options,
    input_type,
    inputs_have_same_type,
    require_same_quantization,
    same_type,
    when,
)
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import needs_options, operand_limits
from micro_rt.targets.onert_micro.scalars import has_one_element
from micro_rt.targets.table import Support

_JOINED = "float32 int8 int32 int64"


def _has_join_axis(node: Node) -> None:
    """The range is the same for CONCATENATION and PACK, and one too wide or too narrow for each."""
    x, axis = node.input(), node.options["axis"]
    rank = max(x.rank, 1)
    refused_unless(-rank <= axis <= rank, f"the axis must lie between {-rank} and {rank}, not {axis}")


def _keeps_quantization(node: Node) -> None:
    pieces = list(filter(None, node.inputs))
    for each in pieces:
        refused_unless(each.scales.size == each.zero_points.size == 1, f"{each} needs one scale and one zero point")
    undefined_unless(node.output.scales.size, "the output has no scale: the check dereferences a null pointer")
    require_same_quantization(*pieces, node.output)


def _outputs_have_same_type(node: Node) -> None:
    refused_unless(len({each.type for each in node.outputs}) == 1, "the outputs differ in type")


def _unpack_shapes_match(node: Node) -> None:
    """A negative axis is not resolved. So axis i is compared with the output's axis i - 1, and axis 0 with its rank."""
    x, y, axis = node.input(), node.output, node.options["axis"]
    has_options()(node)
    refused_unless(node.options["num"] == len(node.outputs), f"option num must be {len(node.outputs)}")
    shape, piece = x.shape or (1,), y.shape or (1,)
    refused_unless(all((each.shape or (1,)) == piece for each in node.outputs), "the outputs differ in shape")
    if axis < 0:
        refused_unless(
            shape == (len(piece), *piece)[: len(shape)],
            f"the check mishandles the negative axis {axis}; use a non-negative one "
            f"[{_NEGATIVE_UNPACK_AXIS.id}] ({_NEGATIVE_UNPACK_AXIS.name})",
        )
    else:
        rest = (*shape[:axis], *shape[axis + 1 :])
        refused_unless(piece[: len(rest)] == rest, f"{y} is not {x} without its axis {axis}")


def _split_axis(node: Node) -> int:
    return integers(node, joining.split_operands(node)[1], 1)[0]


def _has_split_axis(node: Node) -> None:
    position, axis_position = joining.split_operands(node)
    x = node.input(position)
    input_type(axis_position, "int32")(node)
    has_one_element(node, axis_position, "float32")
    constant_input(axis_position)(node)
    rank = max(x.rank, 1)
    refused_unless(-rank - 1 <= _split_axis(node) <= rank, f"{x} has no axis {_split_axis(node)}")


def _misreads_split_axis(node: Node) -> bool:
    """A SPLIT into one piece is the same along any valid axis."""
    axis = _split_axis(node)
    return axis == -1 if (node.name, len(node.outputs)) == ("SPLIT", 1) else axis < 0


_NEGATIVE_UNPACK_AXIS = Hazard(
    id="onert-unpack-axis",
    name="unpack-negative-axis-fails-check",
    condition="UNPACK has a negative axis.",
    effect="The import check reads before a shape's start, and usually fails. If the model runs, the values are right.",
    advice="Use a non-negative axis.",
    applies=lambda node: node.options["axis"] < 0,
)

_UNEVEN_SPLIT = Hazard(
    id="Q13",
    name="split-v-assumes-equal-lengths",
    condition="The outputs of SPLIT_V differ in length.",
    effect="Each is given the length of the first, so the kernel overruns some or leaves them partly unwritten.",
    advice="Use one SLICE per output.",
    applies=lambda node: len({each.shape for each in node.outputs}) > 1,
    harm=Harm.UNDEFINED,
)

_NEGATIVE_SPLIT_AXIS = Hazard(
    id="Q14",
    name="split-negative-axis-out-of-bounds",
    condition="SPLIT or SPLIT_V has a negative axis.",
    effect="SPLIT takes the next axis, and SPLIT_V reads the axis as an unsigned byte. Both go out of bounds.",
    advice="Use a non-negative axis.",
    applies=_misreads_split_axis,
    harm=Harm.UNDEFINED,
)

OPERATORS = {
    "CONCATENATION": Support(
        joining.configure_join,
        _JOINED,
        checks=(
            operand_limits,
            needs_options,
            activation_in("NONE", status=Status.UNKNOWN_ERROR),
            _has_join_axis,
            inputs_have_same_type,
            when("int8 int16", _keeps_quantization),
        ),
    ),
    "PACK": Support(
        joining.configure_join,
        _JOINED,
        checks=(operand_limits, same_type, needs_options, _has_join_axis, inputs_have_same_type),
    ),
    "UNPACK": Support(
        joining.configure_unpack,
        "float32 int8",
        checks=(operand_limits, same_type, _outputs_have_same_type, _unpack_shapes_match),
        other_types=Status.UNSUPPORTED_ACTIVATION,
        hazards=(_NEGATIVE_UNPACK_AXIS,),
    ),
    "SPLIT": Support(
        joining.configure_split,
        "float32",
        checks=(operand_limits, partial(same_type, position=1), _has_split_axis),
        main_input=1,
        other_types=Status.UNSUPPORTED_ACTIVATION,
        hazards=(_NEGATIVE_SPLIT_AXIS,),
    ).tuned(counts_by_option=True),
    "SPLIT_V": Support(
        joining.configure_split,
        "float32",
        checks=(operand_limits, same_type, _outputs_have_same_type, input_type(1, "int32"), _has_split_axis),
        other_types=Status.UNSUPPORTED_ACTIVATION,
        hazards=(_UNEVEN_SPLIT, _NEGATIVE_SPLIT_AXIS),
    ),
}
