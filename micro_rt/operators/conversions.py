"""QUANTIZE, DEQUANTIZE and CAST. Unless ``per_channel`` is set, the first scale and zero point serve all elements."""

from micro_kernels import conversions
from micro_kernels.clamp import Clamp
from micro_kernels.requantize import OutputStage
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


def configure_quantize(node: Node, *, per_channel: bool = False) -> Call:
    x, y = _operands(node)
    if x.type == "float32":
        return node.call(conversions.quantize, _quantization(y, per_channel), x)
    stage = OutputStage(node.multiplier(float(x.scale) / y.scale.astype(float)), y.zero_point, Clamp.spanning(y.dtype))
    return node.call(conversions.requantize, conversions.RequantizeParams(-x.zero_point, stage), x)


def configure_dequantize(node: Node, *, per_channel: bool = False) -> Call:
    x, y = _operands(node)
    undefined_unless(y.type == "float32", f"it writes float32 into {y}")
    if x.type == "float16":
        return node.call(conversions.cast, None, x)
    return node.call(conversions.dequantize, _quantization(x, per_channel), x)


def configure_cast(node: Node) -> Call:
    x, _ = _operands(node)
    return node.call(conversions.cast, None, x)


def _operands(node: Node) -> tuple[Tensor, Tensor]:
    x, y = node.input(), node.output
    undefined_unless(x.size == y.size, f"it writes {x} into {y}")
    return x, y


def _quantization(codes: Tensor, per_channel: bool) -> conversions.QuantizationParams:
    if not (per_channel and codes.quantization and codes.scales.size > 1):
        return conversions.QuantizationParams(codes.scale, codes.zero_point)
    axis = codes.quantization.axis
    modelled_only_if(
        0 <= axis < codes.rank and codes.shape[axis] == codes.scales.size and codes.type != "int16",
        f"{codes} cannot have {codes.scales.size} scales along axis {axis}",
    )
    along_axis = (-1, *[1] * (codes.rank - 1 - axis))
    return conversions.QuantizationParams(codes.scales.reshape(along_axis), codes.zero_points.reshape(along_axis))
