"""TFLM's slices."""

from micro_rt.operators import slicing
from micro_rt.operators.call import Call
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.movement import integers
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, constant_input, input_rank, input_type, same_type
from micro_rt.targets.movement import adjacent_axes, ignored_slice_options, rank_at_most_5
from micro_rt.targets.table import Support

_SLICED = "float32 int8 int16 int32 bool"
_REVERSED = "float32 int8 uint8 int16 int32 int64 bool"


def begin_and_size_are_vectors(node: Node) -> None:
    begin, size = node.input(1), node.input(2)
    refused_unless(begin.rank == 1 and begin.shape == size.shape, f"{begin} and {size} must be vectors of one length")


def _slice_shape_matches(node: Node) -> None:
    refused_unless(all(integers(node, 3, node.input().rank)), "a stride is 0")
    shape = slicing.strided_selection(node, full_syntax=False).shape
    refused_unless(
        list(node.output.shape) == shape,
        f"the slice has shape {shape} (ellipses, new axes and offset are ignored), but the output is {node.output}",
    )


def update_fits(node: Node) -> None:
    x, update, start = node.input(0), node.input(1), node.input(2)
    refused_unless(start.shape == (x.rank,), f"{start} must hold one index for each axis of {x}")
    refused_unless(
        (update.type, update.rank) == (x.type, x.rank) and all(map(int.__le__, update.shape, x.shape)),
        f"the update {update} does not fit into {x}",
    )


def _configure_reverse(node: Node) -> Call:
    adjacent_axes(node)
    return slicing.configure_reverse(node)


OPERATORS = {
    "SLICE": Support(
        with_dynamic_operands(slicing.configure_slice, 1, 2),
        _SLICED,
        checks=(arity(3),),
        run_checks=(input_type(1, "int32 int64"), rank_at_most_5),
        asserts=(begin_and_size_are_vectors,),
    ),
    "STRIDED_SLICE": Support(
        slicing.configure_strided_slice,
        _SLICED,
        checks=(arity(4), input_rank(0, 0, 4), *map(constant_input, (1, 2, 3)), _slice_shape_matches),
        hazards=(ignored_slice_options("tflm-slice-options", "tflm-strided-slice-options-ignored"),),
    ),
    "DYNAMIC_UPDATE_SLICE": Support(
        slicing.configure_dynamic_update_slice,
        "float32 int8 int16 int32",
        checks=(arity(3), input_type(2, "int32 int64"), update_fits),
    ),
    "REVERSE_V2": Support(
        with_dynamic_operands(_configure_reverse, 1),
        _REVERSED,
        checks=(
            arity(2),
            input_rank(1, 1),
            input_rank(0, 0, 6),
            input_type(0, _REVERSED),
            input_type(1, "int32"),
            same_type,
        ),
    ),
}
