"""Helpers for data-movement operators, which copy elements without arithmetic.

Their configure functions have a keyword ``resizes``, for a runtime that computes the output's shape itself. The
layers after it see that shape, so it must be the one that the model declares. Other runtimes just fill the buffer.
"""

import math
from collections.abc import Iterable

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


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
    """The output can take a result of this shape, written in row-major order."""
    shape, y = tuple(shape), node.output
    if resizes:
        require_shape(y, shape)
    undefined_unless(y.size == math.prod(shape), f"result and output sizes differ: {list(shape)}, {y}")
