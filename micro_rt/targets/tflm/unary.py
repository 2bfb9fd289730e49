"""TFLM's unary maths."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.unary import configure_abs, configure_rsqrt, configure_unquantized
from micro_rt.targets.checks import arity, input_type, same_rank, same_shape, same_type
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16


def affine_if_quantized(node: Node) -> None:
    """An int16 input without a scale is a plain integer."""
    x = node.input()
    if x.type == "int8" or (x.type == "int16" and x.scales.size):
        for each in (x, node.output):
            refused_unless(each.scales.size, f"{each} has no quantization", Status.NO_QUANTIZATION)
        symmetric_int16(node)


_PLAIN = Support(configure_unquantized, "float32", checks=(arity(1), same_type))
_STRICT = Support(
    configure_unquantized,
    "float32",
    checks=(arity(1), input_type(0, "float32", Status.UNSUPPORTED_TYPE), same_type, same_rank, same_shape),
)
_UNCHECKED = Support(configure_unquantized, "float32", asserts=(same_rank, same_shape))
_QUANTIZED_CHECKS = (arity(1), same_type, affine_if_quantized)

OPERATORS = {
    **dict.fromkeys(("COS", "LOG", "SIN", "SQRT", "SQUARE"), _PLAIN),
    **dict.fromkeys(("CEIL", "EXP", "ROUND"), _STRICT),
    **dict.fromkeys(("FLOOR", "NEG"), _UNCHECKED),
    "ABS": Support(configure_abs, "float32 int8 int16", checks=_QUANTIZED_CHECKS),
    "RSQRT": Support(configure_rsqrt, "float32 int8 int16", checks=_QUANTIZED_CHECKS),
}
