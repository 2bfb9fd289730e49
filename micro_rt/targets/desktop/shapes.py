"""The desktop's operators that change or return a shape."""

import math
from collections.abc import Callable
from dataclasses import replace

from micro_kernels.status import Status
from micro_rt.model.tensor_types import TYPE_CODES
from micro_rt.operators import shapes
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_shape
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.targets.checks import arity, input_rank, input_type, require_same_quantization
from micro_rt.targets.desktop.common import ALL_TYPES, INDEX_TYPES, KEEPS_QUANTIZATION, has_one_axis, movement_entry
from micro_rt.targets.table import ANY_TYPE, Check
from micro_rt.targets.tflm.common import symmetric_int16


def _output_shape_is(shape_of: Callable[[Node], tuple[int, ...]]) -> Check:
    return lambda node: require_shape(node.output, shape_of(node))


def _shape_given_by_input(position: int) -> tuple[Check, ...]:
    return input_rank(position, 1), _output_shape_is(lambda node: tuple(integers(node, position)))


def _new_shape(node: Node) -> tuple[int, ...]:
    """From the second input if that is an int32 vector, or else from the option, where [0] means a scalar."""
    operand = node.optional(1)
    if operand and (operand.type, operand.rank) == ("int32", 1):
        shape = tuple(integers(node, 1))
    else:
        shape = () if node.options["new_shape"] in (None, (0,)) else node.options["new_shape"]
    if shape.count(-1) != 1 or 0 in shape:
        return shape
    return tuple(node.input().size // -math.prod(shape) if extent == -1 else extent for extent in shape)


def _output_type_matches_option(node: Node) -> None:
    matches = node.options["out_type"] == TYPE_CODES.get(node.output.type)
    modelled_only_if(matches, f"option out_type is not the type of {node.output}")


def _fill_value_matches_output(node: Node) -> None:
    require_same_quantization(node.input(1), node.output)


def _is_registered(node: Node) -> None:
    refused_unless(node.operator.version > 1, "version 1 of this operator was withdrawn", Status.UNSUPPORTED_OP)


LITERT = {
    "RESHAPE": movement_entry(
        shapes.configure_copy, ANY_TYPE, arity(1, 2), _output_shape_is(_new_shape), operands=(1,)
    ),
    "SQUEEZE": movement_entry(shapes.configure_copy, ANY_TYPE, arity(1), _output_shape_is(shapes.squeezed_shape)),
    "EXPAND_DIMS": movement_entry(
        shapes.configure_copy,
        ANY_TYPE,
        input_type(1, INDEX_TYPES),
        has_one_axis,
        _output_shape_is(shapes.expanded_shape),
        *KEEPS_QUANTIZATION,
        operands=(1,),
    ),
    "SHAPE": movement_entry(shapes.configure_shape, ANY_TYPE, _output_type_matches_option).tuned(resizes=True),
    "BROADCAST_TO": movement_entry(
        shapes.configure_broadcast_to, ALL_TYPES, *_shape_given_by_input(1), operands=(1,), refusal=_is_registered
    ),
    "FILL": movement_entry(
        shapes.configure_fill,
        ALL_TYPES,
        *_shape_given_by_input(0),
        input_rank(1, 0),
        _fill_value_matches_output,
        symmetric_int16,
        operands=(0,),
        main_input=1,
    ),
    "ZEROS_LIKE": movement_entry(shapes.configure_zeros_like, "float32 int32 int64").tuned(resizes=True),
}

TFLITE_2_14 = {"FILL": replace(LITERT["FILL"], types="float32 int8 int16 int32 int64 bool")}
