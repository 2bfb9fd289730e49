"""Assumptions about tensors that several operator families make."""

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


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
