"""The import checks that many of onert-micro's operators share."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import same_shape, same_type

_QUANTIZED_TYPES = ("int8", "int16")


def siso(node: Node) -> None:
    """Single input, single output (``configure_SISO_kernel``). Bad quantization is reported before unequal shapes."""
    same_type(node)
    x, y = node.input(), node.output
    if x.type in _QUANTIZED_TYPES:
        for each in (x, y):
            refused_unless(each.quantization, f"{each} has no quantization", Status.NO_QUANTIZATION)
        refused_unless(
            y.scales.size == x.zero_points.size == 1,
            f"{x} and {y} need one scale and one zero point each",
            Status.UNSUPPORTED_QUANTIZATION_TYPE,
        )
    same_shape(node)


def tiso(node: Node) -> None:
    """Two inputs, single output (``configure_TISO_kernel``). Shapes are not checked."""
    a, b, y = node.input(0), node.input(1), node.output
    refused_unless(a.type == b.type == y.type, f"input and output types differ: {a}, {b}, {y}")
    if y.type in _QUANTIZED_TYPES:
        quantized_per_tensor(node)


def quantized_per_tensor(node: Node) -> None:
    """Every operand has exactly one scale and one zero point."""
    for each in (*node.inputs, *node.outputs):
        refused_unless(
            each is None or each.scales.size == each.zero_points.size == 1,
            f"{each} needs one scale and one zero point",
            Status.NO_QUANTIZATION,
        )
