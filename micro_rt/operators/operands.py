"""What operators of several families take for granted of their tensors."""

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


def require_one_type(*tensors: Tensor) -> None:
    undefined_unless(len({each.type for each in tensors}) == 1, f"it takes {', '.join(map(str, tensors))} for one type")


def require_output_type(node: Node, x: Tensor) -> None:
    undefined_unless(x.type == node.output.type, f"it writes {x.type} into {node.output}")


def equally_long_operands(node: Node) -> tuple[Tensor, Tensor]:
    """The input and the output of an operator that writes one element for each that it reads."""
    x, y = node.input(), node.output
    undefined_unless(x.size == y.size, f"it writes {x} into {y}")
    return x, y


def mapped_input(node: Node) -> Tensor:
    """The input of an operator that writes one element of the same type for each that it reads."""
    x, y = node.input(), node.output
    undefined_unless((x.type, x.size) == (y.type, y.size), f"it writes the elements of {x} into {y}")
    return x


def row_size(node: Node) -> int:
    """The length of the last axis, for an operator whose output has the rows of its input. A scalar is one row."""
    x, y = node.input(), node.output
    rows = x.shape or (1,)
    undefined_unless(x.size == y.size, f"it writes the {x.size} elements of {x} into {y}")
    modelled_only_if((y.shape or (1,)) == rows, f"its output {y} has other rows than {x}")
    modelled_only_if(rows[-1], f"the rows of {x} are empty")
    return rows[-1]


def is_private(node: Node, variable: Tensor) -> bool:
    """Whether nothing but this operator sees the variable."""
    graph = node.subgraph
    return len(graph.readers[variable.index]) == 1 and variable.index not in (*graph.inputs, *graph.outputs)
