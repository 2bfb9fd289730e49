"""The shapes and types that element-wise operators assume."""

import numpy as np

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_same_type
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless

_HIGHEST_RANK = 6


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
