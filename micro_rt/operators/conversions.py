"""QUANTIZE, DEQUANTIZE and CAST. Unless ``per_channel`` is set, the first scale and zero point apply throughout."""

import numpy as np

from micro_kernels.operators import conversions
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import same_size_operands
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import unclamped_stage


def configure_quantize(node: Node, *, per_channel: bool = False) -> Call:
    x, y = same_size_operands(node)
    if x.type == "float32":
        return node.call(conversions.quantize, _quantization(y, per_channel), x)
    stage = unclamped_stage(node.multiplier(np.float64(x.scale) / y.scale), y)
    return node.call(conversions.requantize, conversions.RequantizeParams(-x.zero_point, stage), x)


def configure_dequantize(node: Node, *, per_channel: bool = False) -> Call:
    x, y = same_size_operands(node)
    undefined_unless(y.type == "float32", f"the output must be float32, not {y}")
    if x.type == "float16":
        return node.call(conversions.cast, None, x)
    return node.call(conversions.dequantize, _quantization(x, per_channel), x)


def configure_cast(node: Node, *, saturates: bool = False, nan_is_highest: bool = False) -> Call:
    """Without ``saturates``, the CPU decides the result for an out-of-range float. With it, NaN is 0 by default."""
    x, y = same_size_operands(node)
    if not (saturates and x.dtype.kind == "f" and y.dtype.kind in "iu"):
        return node.call(conversions.cast, None, x)
    params = conversions.SaturatingCastParams(np.iinfo(y.dtype).max if nan_is_highest else 0)
    return node.call(conversions.saturating_cast, params, x)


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
