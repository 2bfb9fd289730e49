"""RESHAPE."""

from micro_kernels import shapes
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless


def configure_copy(node: Node) -> Call:
    """The output has the shape that the model declares for it, whatever operands and options say."""
    x, y = node.input(), node.output
    undefined_unless((x.type, x.size) == (y.type, y.size), f"it copies {x} into {y}")
    return node.call(shapes.copy, None, x)
