"""The kernels in which an optimised Cortex-M build loses a scalar.

``flatSize`` reads ``int32_t`` through an ``int`` pointer. With newlib those are two types, so where GCC 12.2 inlines it
next to the shape's constructor, it misses the 1 that stands for a scalar's shape.
"""

from micro_kernels.cpu import HOST
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless

_COPIES = ("RESHAPE", "EXPAND_DIMS")
_TYPES_WITH_KERNEL = {"QUANTIZE": ("float32",), "DEQUANTIZE": ("int8",), "LOGISTIC": ("float32", "int8")}


def scalar_input_is_counted(node: Node) -> None:
    x = node.optional(0)
    if x is None or x.rank or node.cpu.name == HOST.name:
        return
    undefined_unless(
        node.name not in _COPIES and x.type not in _TYPES_WITH_KERNEL.get(node.name, ()),
        "an optimised Cortex-M build counts 0 elements in its scalar input, and writes nothing. "
        "Give it the shape [1], or compile with -fno-strict-aliasing",
    )
