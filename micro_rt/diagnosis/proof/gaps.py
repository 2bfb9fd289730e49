"""The layers whose kernel can meet values for which it has no result, whether or not a hazard says so."""

import numpy as np

from micro_kernels.operators.fixed_point_softmax import SUM_INTEGER_BITS
from micro_kernels.operators.reducers import ArgParams
from micro_kernels.operators.weighted import float_weighted, weighted
from micro_rt.operators.call import Call, Role
from micro_rt.operators.node import Node

_FULL_GAIN_TABLE = 125
"""The entries that PCAN reads for a noise estimate of 32 bits."""
_OVERFLOWING_ROW = {"SOFTMAX": 2**SUM_INTEGER_BITS, "L2_NORMALIZATION": 2**15}
"""No shorter row of integers has a sum that overflows."""


def may_lack_a_value(node: Node, call: Call) -> bool:
    """Whether the kernel may raise for some inputs and not for others. In doubt, it may."""
    match node.name:
        case "DIV" | "FLOOR_DIV" | "FLOOR_MOD" if node.input().dtype.kind != "f":
            divisor = node.input(1).data
            return divisor is None or divisor.itemsize < 4 or bool(np.isin(divisor, (0, -1)).any())
        case "SOFTMAX" | "L2_NORMALIZATION" if node.input().dtype.kind != "f":
            return any(row >= _OVERFLOWING_ROW[node.name] for row in node.input().shape[-1:])
        case "GATHER" | "GATHER_ND" if not node.input(1).is_constant:
            return True
        case "EMBEDDING_LOOKUP" | "BROADCAST_ARGS" | "TFLite_Detection_PostProcess" | "TFLM_DECODE":
            return not all(tensor is None or tensor.is_constant for tensor in node.inputs)
        case "SVDF" if node.options.get("fused_activation_function") == "SIGN_BIT":
            return True
        case "SignalPCAN":
            return node.input(2).size < _FULL_GAIN_TABLE
    if isinstance(call.params, ArgParams) and call.params.compares_in_lanes:
        return node.input().dtype.kind == "f"
    return _has_computed_settings(call)


def _has_computed_settings(call: Call) -> bool:
    """An axis, or bounds, that the model computes may be invalid. Any weights are valid."""
    shared = (each.tensor for each in call.operands if each.role is Role.SHARED and each.tensor)
    return call.kernel not in (weighted, float_weighted) and not all(tensor.is_constant for tensor in shared)
