"""onert-micro's operators on shapes."""

from functools import partial

from micro_kernels.status import Status
from micro_rt.errors import NotModelledError
from micro_rt.operators import shapes
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import constant_input, input_type, output_type, same_size, same_type
from micro_rt.targets.elementwise import zeros_ignore_zero_point
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.onert_micro.common import siso
from micro_rt.targets.onert_micro.scalars import has_one_element
from micro_rt.targets.table import ANY_TYPE, Support

_FILLED = "float32 int32"


def _has_constant_shape(node: Node) -> bool:
    """Without a second input, the check looks at tensor 0."""
    shape = node.inputs[1] if len(node.inputs) > 1 else node.subgraph.tensors[0]
    return bool(shape and (shape.is_constant or not shape.size))


def _is_dynamic(node: Node) -> bool:
    """Whether `micro_rt.targets.onert_micro.dynamic_shapes` has given the output another shape."""
    return node.output.shape != node.subgraph.tensors[node.output.index].shape


def _new_shape_is_known(node: Node) -> None:
    if not (_has_constant_shape(node) or _is_dynamic(node)):
        x, y = node.input(), node.output
        hazard = f"[{_SHAPE_NOT_CONSTANT.id}] ({_SHAPE_NOT_CONSTANT.name})"
        refused_unless(y.size == 1 and x.size != 1, f"the new shape must be a constant second input {hazard}")
        raise NotModelledError(f"the output {y} denotes a dynamic shape; convert the model with fixed shapes")
    same_size(node)


def _new_axis_in_range(node: Node) -> None:
    x, axis = node.input(), int(node.constant(1).flat[0])
    rank = max(x.rank, 1)
    refused_unless(-rank - 1 <= axis <= rank, f"new axis {axis} is out of range for {x}")


def _has_one_value(node: Node) -> None:
    has_one_element(node, 1, _FILLED)


_SHAPE_NOT_CONSTANT = Hazard(
    id="Q20-reshape",
    name="reshape-needs-constant-shape-input",
    condition="RESHAPE has its new shape as an option only, or computes it.",
    effect="Its check at import fails. The model runs only where that failure is ignored (Q1).",
    advice="Convert the model with a fixed batch size, so that the shape is a constant input.",
    applies=lambda node: not (_has_constant_shape(node) or _is_dynamic(node)),
)

OPERATORS = {
    "RESHAPE": Support(
        shapes.configure_copy, ANY_TYPE, checks=(same_type, _new_shape_is_known), hazards=(_SHAPE_NOT_CONSTANT,)
    ),
    "EXPAND_DIMS": Support(
        shapes.configure_copy,
        ANY_TYPE,
        checks=(same_type, input_type(1, "int32 int64"), constant_input(1), _new_axis_in_range),
    ),
    "SHAPE": Support(shapes.configure_shape, ANY_TYPE, checks=(output_type("int32"),)),
    "FILL": Support(
        shapes.configure_fill,
        _FILLED,
        checks=(input_type(0, "int32 int64"), partial(same_type, position=1), _has_one_value),
        main_input=1,
        other_types=Status.UNSUPPORTED_ACTIVATION,
    ),
    "ZEROS_LIKE": Support(
        shapes.configure_zeros_like,
        "float32 int8",
        checks=(siso,),
        hazards=(zeros_ignore_zero_point("onert-zeros-like", "onert-zeros-like-ignores-zero-point"),),
    ),
}
