"""The results of an element-wise kernel for every value that its inputs can have."""

import math

import numpy as np

from micro_kernels.operators import activations, comparisons, conversions, quantized_arithmetic, sigmoids, unary
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.lookup_tables import all_values, look_up
from micro_kernels.status import Status
from micro_rt.bits import digest
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Role
from micro_rt.targets.verdict import kernel_errors

_MOST_COMBINATIONS = 2**18

ELEMENT_WISE = frozenset({
    activations.clamp, activations.sloped_relu, activations.quantized_relu, activations.quantized_leaky_relu,
    activations.quantized_hard_swish, comparisons.compare, conversions.requantize, conversions.cast, look_up,
    quantized_arithmetic.quantized_add, quantized_arithmetic.quantized_subtract, quantized_arithmetic.shifted_add,
    quantized_arithmetic.shifted_subtract, quantized_arithmetic.quantized_squared_difference,
    quantized_arithmetic.quantized_multiply, quantized_arithmetic.quantized_divide,
    quantized_arithmetic.quantized_prelu, sigmoids.logistic, sigmoids.tanh, sigmoids.dequantized_logistic,
    unary.apply_function, unary.quantized_abs,
})  # fmt: skip
"""The kernels in which an element's result depends on neither its position nor its neighbours. All broadcast alike."""


def results_for_all_inputs(call: Call) -> bytes | None:
    """A digest of them. None if the kernel is not element-wise, if there are too many, or if one has no result."""
    tensors = [each.tensor for each in call.operands if each.tensor and each.role is Role.PER_VECTOR]
    if call.kernel not in ELEMENT_WISE or len(tensors) != len(call.operands):
        return None
    domains = [values for tensor in tensors if (values := _domain(tensor)) is not None]
    if len(domains) < len(tensors) or not 0 < math.prod(map(len, domains)) <= _MOST_COMBINATIONS:
        return None
    inputs = [grid.reshape(1, -1) for grid in np.meshgrid(*domains)]
    output = np.zeros(inputs[0].shape, call.outputs[0].dtype)
    try:
        with kernel_errors():
            return digest([output]) if call.execute(inputs, [output]) is Status.OK else None
    except MicroRtError:
        return None


def _domain(tensor: Tensor) -> Array | None:
    if tensor.dtype.kind not in "iu" or tensor.dtype.itemsize > 2:
        return None
    return all_values(tensor.dtype) if tensor.data is None else np.unique(tensor.data)
