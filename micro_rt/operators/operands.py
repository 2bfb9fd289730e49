"""Assumptions about options, and tensors' types, shapes and broadcasting, that several operator families make."""

import math
from collections.abc import Iterable

import numpy as np

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless

_HIGHEST_RANK = 6


def require_custom_options(node: Node) -> None:
    undefined_unless(node.operator.custom_options, "it has no options, and the kernel reads them all the same")


def require_same_type(*tensors: Tensor) -> None:
    undefined_unless(len({each.type for each in tensors}) == 1, f"tensor types differ: {', '.join(map(str, tensors))}")


def require_output_type(node: Node, x: Tensor) -> None:
    undefined_unless(x.type == node.output.type, f"input and output types differ: {x}, {node.output}")


def same_size_operands(node: Node) -> tuple[Tensor, Tensor]:
    """The input and the output of an operator that writes one element for each that it reads."""
    x, y = node.input(), node.output
    undefined_unless(x.size == y.size, f"input and output sizes differ: {x}, {y}")
    return x, y


def elementwise_input(node: Node) -> Tensor:
    """The input of an operator that writes one element of the same type for each that it reads."""
    x, _ = same_size_operands(node)
    require_output_type(node, x)
    return x


def row_size(node: Node) -> int:
    """The length of the last axis, for an operator whose output has the rows of its input. A scalar is one row."""
    x, y = same_size_operands(node)
    rows = x.shape or (1,)
    modelled_only_if((y.shape or (1,)) == rows, f"input and output shapes differ: {x}, {y}")
    modelled_only_if(rows[-1], f"the rows of {x} are empty")
    return rows[-1]


def is_private(node: Node, variable: Tensor) -> bool:
    """Whether only this operator uses the variable."""
    graph = node.subgraph
    return len(graph.readers[variable.index]) == 1 and variable.index not in (*graph.inputs, *graph.outputs)


def padded_shape(tensor: Tensor, rank: int = _HIGHEST_RANK) -> tuple[int, ...]:
    return (1,) * (rank - tensor.rank) + tensor.shape


def broadcasts(node: Node) -> bool:
    """Whether the first two inputs differ in more than leading axes of size 1."""
    return padded_shape(node.input(0)) != padded_shape(node.input(1))


def highest_rank(node: Node) -> int:
    return max(each.rank for each in (*node.inputs, *node.outputs) if each)


def require_broadcast(node: Node, *inputs: Tensor) -> None:
    """The inputs broadcast to exactly the shape of the output, apart from leading axes of size 1."""
    modelled_only_if(highest_rank(node) <= _HIGHEST_RANK, f"rank {highest_rank(node)} is above {_HIGHEST_RANK}")
    shapes, listed = [padded_shape(each) for each in inputs], " and ".join(map(str, inputs))
    undefined_unless(all(len({*sizes} - {1}) <= 1 for sizes in zip(*shapes, strict=True)), f"{listed} do not broadcast")
    modelled_only_if(
        np.broadcast_shapes(*shapes) == padded_shape(node.output), f"{listed} do not broadcast to {node.output}"
    )


def binary_operands(node: Node) -> tuple[Tensor, Tensor, Tensor]:
    """Two inputs that broadcast to the output, and the output, all of one type."""
    a, b, y = node.input(0), node.input(1), node.output
    require_same_type(a, b, y)
    require_broadcast(node, a, b)
    return a, b, y


def integers(node: Node, position: int, count: int | None = None) -> list[int]:
    """The values of a shape operand, or the first ``count`` of them."""
    tensor = node.input(position)
    modelled_only_if(tensor.type in ("int32", "int64"), f"input {position} must be int32 or int64, not {tensor}")
    undefined_unless(tensor.size >= (count or 0), f"input {position} must hold {count} values, but is {tensor}")
    return [int(each) for each in node.constant(position).reshape(-1)[:count]]


def resolve_axis(axis: int, rank: int) -> int:
    """A negative axis counts from the end."""
    undefined_unless(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def require_shape(tensor: Tensor, shape: Iterable[int]) -> None:
    shape = tuple(shape)
    modelled_only_if(tensor.shape == shape, f"the model declares {tensor} where the shape must be {list(shape)}")


def require_output(node: Node, shape: Iterable[int], *, resizes: bool) -> None:
    """The output can take a result of this shape, written in row-major order.

    A runtime that ``resizes`` computes the output's shape itself. The layers after it see that shape, so it must be
    the one that the model declares. Other runtimes just fill the buffer.
    """
    shape, y = tuple(shape), node.output
    if resizes:
        require_shape(y, shape)
    undefined_unless(y.size == math.prod(shape), f"result and output sizes differ: {list(shape)}, {y}")
