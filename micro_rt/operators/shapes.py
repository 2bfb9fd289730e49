"""RESHAPE, SQUEEZE, EXPAND_DIMS, SHAPE, BROADCAST_ARGS, BROADCAST_TO, FILL and ZEROS_LIKE.

The output has the shape that the model declares for it, whatever operands and options say.
"""

from micro_kernels.operators import shapes
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input, require_output, require_same_type, require_shape
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless


def squeezed_shape(node: Node) -> tuple[int, ...]:
    """If no axes are listed, all axes of size 1 are removed."""
    x = node.input()
    axes = node.options["squeeze_dims"] or [axis for axis, extent in enumerate(x.shape) if extent == 1]
    for axis in axes:
        refused_unless(-x.rank <= axis < x.rank and x.shape[axis] == 1, f"{x} has no axis {axis} of size 1")
    return tuple(extent for axis, extent in enumerate(x.shape) if axis not in axes and axis - x.rank not in axes)


def expanded_shape(node: Node) -> tuple[int, ...]:
    x, axis = node.input(), int(node.constant(1).flat[0])
    refused_unless(-x.rank - 1 <= axis <= x.rank, f"new axis {axis} is out of range for {x}")
    axis %= x.rank + 1
    return (*x.shape[:axis], 1, *x.shape[axis:])


def is_broadcastable(node: Node) -> bool:
    x, y = node.input(), node.output
    return x.rank <= y.rank and all(a in (1, b) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False))


def configure_copy(node: Node) -> Call:
    return node.call(shapes.copy, None, elementwise_input(node))


def configure_shape(node: Node, *, resizes: bool = False) -> Call:
    x, y = node.input(), node.output
    undefined_unless(y.type == "int32" or (resizes and y.type == "int64"), f"the output must be int32, not {y}")
    require_output(node, [x.rank], resizes=resizes)
    return node.call(shapes.write_constant, shapes.ConstantParams(x.shape))


def configure_zeros_like(node: Node, *, resizes: bool = False) -> Call:
    """Writes the raw value 0, whatever the zero point."""
    require_same_type(node.input(), node.output)
    require_output(node, node.input().shape, resizes=resizes)
    return node.call(shapes.write_constant, shapes.ConstantParams((0,)))


def configure_fill(node: Node) -> Call:
    value = node.input(1)
    require_same_type(value, node.output)
    undefined_unless(value.size, "the fill value is an empty tensor")
    return node.call(shapes.fill, None, value)


def configure_broadcast_to(node: Node) -> Call:
    x, y = node.input(), node.output
    require_same_type(x, y)
    undefined_unless(is_broadcastable(node), f"{x} cannot be broadcast to {y}")
    return node.call(shapes.broadcast_to, None, x)


def configure_broadcast_args(node: Node) -> Call:
    a, b, y = node.input(0), node.input(1), node.output
    require_same_type(a, b, y)
    modelled_only_if(a.rank == b.rank == 1, f"both inputs must have rank 1, not {a} and {b}")
    require_shape(y, [max(a.size, b.size)])
    return node.call(shapes.broadcast_args, None, a, b)
