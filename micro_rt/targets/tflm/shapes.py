"""TFLM's operators on shapes."""

from functools import partial

from micro_rt.operators import shapes
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.checks import (
    arity,
    constant_input,
    input_rank,
    input_type,
    inputs_have_same_type,
    output_type,
    same_shape,
    same_size,
    same_type,
)
from micro_rt.targets.elementwise import zeros_ignore_zero_point
from micro_rt.targets.table import ANY_TYPE, Check, Support


def _squeezed_shape_fits(node: Node) -> None:
    shape, y = shapes.squeezed_shape(node), node.output
    undefined_unless(
        len(shape) <= y.rank and all(declared >= extent for declared, extent in zip(y.shape, shape, strict=False)),
        f"the kernel aborts: the output {y} is smaller than {list(shape)}",
    )


def _same_bytes(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.nbytes == y.nbytes, f"input and output byte counts differ: {x}, {y}")


def _rank_at_most_6(node: Node) -> None:
    undefined_unless(node.output.rank <= 6, f"{node.output} exceeds the maximum rank 6")


def _has_expanded_shape(node: Node) -> None:
    shape = shapes.expanded_shape(node)
    refused_unless(node.output.shape == shape, f"the output must have shape {list(shape)}, not {node.output}")


def _has_shape_of_input(position: int, types: str) -> Check:
    """Only a constant shape is compared."""

    def check(node: Node) -> None:
        if node.input(position).is_constant:
            input_type(position, types)(node)
            shape = node.constant(position).tolist()
            refused_unless(list(node.output.shape) == shape, f"the output must have shape {shape}, not {node.output}")

    return check


def _broadcasts(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(y.rank <= 5, f"the output {y} has more than 5 axes")
    refused_unless(shapes.is_broadcastable(node), f"{x} cannot be broadcast to {y}")


def _output_has_rank_1(node: Node) -> None:
    refused_unless(node.output.rank == 1, f"the output must have rank 1, not {node.output}")


CONSTANT_DIMS, CONSTANT_SHAPE = constant_input(0), constant_input(1)

OPERATORS = {
    "RESHAPE": Support(shapes.configure_copy, ANY_TYPE, checks=(arity(1, 2), same_type, same_size)),
    "SQUEEZE": Support(
        shapes.configure_copy, ANY_TYPE, checks=(arity(1), _squeezed_shape_fits), run_checks=(_same_bytes,)
    ),
    "EXPAND_DIMS": Support(
        shapes.configure_copy,
        "float32 int8 int16",
        checks=(
            arity(2),
            CONSTANT_SHAPE,
            input_rank(1, 0, 1),
            input_type(1, "int32"),
            _rank_at_most_6,
            _has_expanded_shape,
        ),
    ),
    "SHAPE": Support(shapes.configure_shape, ANY_TYPE, checks=(arity(1),), run_checks=(output_type("int32"),)),
    "BROADCAST_ARGS": Support(
        shapes.configure_broadcast_args,
        "int32 int64",
        checks=(
            arity(2),
            input_type(0, "int32 int64"),
            inputs_have_same_type,
            same_type,
            input_rank(0, 1),
            input_rank(1, 1),
            _output_has_rank_1,
        ),
    ),
    "BROADCAST_TO": Support(
        shapes.configure_broadcast_to,
        ANY_TYPE,
        checks=(arity(2), same_type, CONSTANT_SHAPE, _has_shape_of_input(1, "int32 int64"), _broadcasts),
    ),
    "FILL": Support(
        shapes.configure_fill,
        "float32 int8 int32",
        checks=(
            input_rank(1, 0),
            partial(same_type, position=1),
            CONSTANT_DIMS,
            _has_shape_of_input(0, "int8 int16 int32 int64"),
        ),
        main_input=1,
    ),
    "ZEROS_LIKE": Support(
        shapes.configure_zeros_like,
        "float32 int8 int32 int64",
        checks=(arity(1),),
        run_checks=(_rank_at_most_6,),
        asserts=(same_shape,),
        hazards=(zeros_ignore_zero_point("tflm-zeros-like", "tflm-zeros-like-ignores-zero-point"),),
    ),
}
