"""The kernels in which an optimised Cortex-M build miscounts the elements of a scalar.

``flatSize`` reads ``int32_t`` through an ``int`` pointer. With newlib those are two types, so where GCC 12.2 inlines it
next to the shape's constructor, it misses the 1 that stands for a scalar's shape.
"""

from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets.onert_micro.in_place import runs_in_place

_COPIES = ("RESHAPE", "EXPAND_DIMS")
_TYPES_WITH_KERNEL = {
    **dict.fromkeys(("LEAKY_RELU", "LOGISTIC", "RELU", "RELU6"), ("float32", "int8")),
    "QUANTIZE": ("float32",),
    "DEQUANTIZE": ("int8",),
}


def no_miscounted_scalars(node: Node) -> None:
    if not node.cpu.int32_is_long:
        return
    for tensor in _sized_by_flat_size(node):
        undefined_unless(
            tensor.rank,
            f"an optimised Cortex-M build miscounts the elements of the scalar {tensor.name!r}. "
            "Give it the shape [1], or compile with -fno-strict-aliasing",
        )


def has_one_element(node: Node, position: int, types: str) -> None:
    """An operator whose type has no kernel is refused either way, and keeps the status that says so."""
    operand = node.input(position)
    refused_unless(operand.size == 1, f"input {position} must hold one element, not {operand}")
    refused_unless(
        operand.rank or not node.cpu.int32_is_long or node.output.type not in types.split(),
        f"an optimised Cortex-M build counts 0 elements in the scalar input {position}. "
        "Give it the shape [1], or compile with -fno-strict-aliasing",
    )


def _sized_by_flat_size(node: Node) -> list[Tensor]:
    """The tensors whose size the kernel gets from ``flatSize``. Other kernels and the allocator count correctly."""
    if node.name == "WHILE":
        return [each for each in (*node.inputs, *node.outputs) if each]
    x = node.optional(0)
    if x is None:
        return []
    copies = node.name in _COPIES and not runs_in_place(node.subgraph, node.operator)
    return [x] if copies or x.type in _TYPES_WITH_KERNEL.get(node.name, ()) else []
