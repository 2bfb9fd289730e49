"""LOGISTIC and TANH."""

from micro_kernels.operators import sigmoids
from micro_kernels.operators.fixed_point_softmax import input_radius
from micro_kernels.operators.sigmoids import INT8_INTEGER_BITS, Int8SigmoidParams, Int16SigmoidParams
from micro_kernels.primitives.fixed_point import INT32_MAX
from micro_kernels.primitives.requantize import split_multiplier
from micro_rt.operators.call import Call, Kernel
from micro_rt.operators.node import Node
from micro_rt.operators.operands import elementwise_input
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import power_of_two_near
from micro_rt.operators.unary import configure_function, configure_unquantized, encoding_of

_KERNELS: dict[str, Kernel] = {"LOGISTIC": sigmoids.logistic, "TANH": sigmoids.tanh}
_EXACT_MULTIPLIERS = {"LOGISTIC": {-12: 3}, "TANH": {-12: 3, -11: 6}}
"""By the power of two that the input scale is near."""


def configure_sigmoid(node: Node, *, tabulated: str | None = None, clamps_first: bool = False) -> Call:
    """In fixed point. If ``tabulated`` names a float function, 8-bit inputs use a lookup table of it instead."""
    x = elementwise_input(node)
    if x.type == "float32":
        return configure_unquantized(node)
    if x.type == "int16":
        return node.call(_KERNELS[node.name], int16_params(node), x)
    if tabulated:
        return configure_function(node, tabulated=tabulated, clamps_first=clamps_first)
    return node.call(_KERNELS[node.name], _int8_params(node), x)


def configure_dequantized_logistic(node: Node) -> Call:
    """In floating point. The output is quantized with the input's parameters."""
    x = elementwise_input(node)
    if x.type == "float32":
        return configure_unquantized(node)
    undefined_unless(
        x.scales.size and x.zero_points.size, f"the kernel reads quantization parameters, but {x} has none"
    )
    return node.call(sigmoids.dequantized_logistic, encoding_of(x), x)


def int16_params(node: Node) -> Int16SigmoidParams:
    """The multiplier is doubled until it has 15 bits, and then truncated to an integer."""
    scale, exact = node.input().scale, _EXACT_MULTIPLIERS[node.name]
    if (power := power_of_two_near(scale, node.cpu)) in exact:
        return Int16SigmoidParams(exact[power])
    real = float(scale) * 4096 * 3
    shift = next((shift for shift in range(31) if real * 2**shift > 32767 / 2), 31)
    modelled_only_if(1 <= real * 2**shift <= INT32_MAX, f"the input scale {scale!s} gives no int32 multiplier")
    return Int16SigmoidParams(int(real * 2**shift), shift)


def _int8_params(node: Node) -> Int8SigmoidParams:
    x = node.input()
    modelled_only_if(
        2.0**-28 <= x.scale < 2.0**35, f"the input scale {x.scale!s} needs a shift that C leaves undefined"
    )
    real = float(x.scale) * 2 ** (31 - INT8_INTEGER_BITS)
    radius = input_radius(INT8_INTEGER_BITS, split_multiplier(real)[1])
    # A radius of 1 or less lets nothing but zero reach the multiplier, which may then be too large to apply.
    return Int8SigmoidParams(x.zero_point, node.multiplier(real if radius > 1 else 0), radius)
