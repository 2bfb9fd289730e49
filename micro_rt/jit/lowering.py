"""Which calls can be generated. Whatever is not positively recognised is left to its NumPy kernel."""

import operator
from collections.abc import Callable
from dataclasses import fields
from enum import Enum
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from micro_kernels.operators import arithmetic, conversions, pooling, quantized_arithmetic, shapes, weighted
from micro_kernels.operators.filter_bank import SpectralSubtractionParams
from micro_kernels.operators.fixed_point_softmax import Exponential, FixedPointSoftmaxParams
from micro_kernels.operators.float_softmax import SoftmaxParams
from micro_kernels.operators.recurrent import LstmParams
from micro_kernels.operators.sigmoids import Int16SigmoidParams
from micro_kernels.operators.svdf import SvdfParams
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.requantize import Multiplier, OutputStage, Rounding
from micro_kernels.primitives.rescale import InputStage
from micro_kernels.primitives.window import Window
from micro_rt.jit.arithmetic import lower_add, lower_float, lower_multiply
from micro_rt.jit.conversions import lower_dequantize, lower_quantize, lower_requantize
from micro_rt.jit.lanes import TYPES, centre
from micro_rt.jit.lowered import Alias, LoweredCall, NotCoveredError, per_vector, require
from micro_rt.jit.pooling import Pool, lower_pool
from micro_rt.jit.weighted import lower_weighted
from micro_rt.operators.call import Call, Kernel, Role
from micro_rt.targets.hazard import Harm
from micro_rt.targets.verdict import Step


def _lower_copy(params: None, call: Call) -> Alias:
    x, (y,) = per_vector(call, 0), call.outputs
    require((x.type, x.size, centre(x)) == (y.type, y.size, centre(y)))
    return Alias(x)


_LOWERINGS: dict[Kernel, tuple[type, int, Callable[[Any, Call], LoweredCall | Alias]]] = {
    weighted.weighted: (weighted.WeightedParams, 3, lower_weighted),
    weighted.float_weighted: (weighted.FloatWeightedParams, 3, lower_weighted),
    pooling.average_pool: (pooling.PoolParams, 1, partial(lower_pool, Pool.AVERAGE)),
    pooling.max_pool: (pooling.PoolParams, 1, partial(lower_pool, Pool.MAX)),
    pooling.l2_pool: (pooling.PoolParams, 1, partial(lower_pool, Pool.L2)),
    arithmetic.add: (arithmetic.ArithmeticParams, 2, partial(lower_float, operator.add)),
    arithmetic.subtract: (arithmetic.ArithmeticParams, 2, partial(lower_float, operator.sub)),
    arithmetic.multiply: (arithmetic.ArithmeticParams, 2, partial(lower_float, operator.mul)),
    quantized_arithmetic.quantized_add: (quantized_arithmetic.AddParams, 2, partial(lower_add, operator.add)),
    quantized_arithmetic.quantized_subtract: (quantized_arithmetic.AddParams, 2, partial(lower_add, operator.sub)),
    quantized_arithmetic.quantized_multiply: (quantized_arithmetic.MulParams, 2, partial(lower_multiply, operator.mul)),
    conversions.quantize: (conversions.QuantizationParams, 1, lower_quantize),
    conversions.dequantize: (conversions.QuantizationParams, 1, lower_dequantize),
    conversions.requantize: (conversions.RequantizeParams, 1, lower_requantize),
    shapes.copy: (type(None), 1, _lower_copy),
}
"""For each kernel: the type of its KernelData, the number of its operands, and what lowers its call."""

_FIELDS_READ: dict[type, str] = {
    weighted.WeightedParams: "layout window input_offset weights_offset accumulator_bits output_stage",
    weighted.FloatWeightedParams: "layout window clamp",
    pooling.PoolParams: "window clamp",
    arithmetic.ArithmeticParams: "clamp",
    quantized_arithmetic.AddParams: "input1 input2 output_stage",
    quantized_arithmetic.MulParams: "input1_offset input2_offset output_stage",
    conversions.QuantizationParams: "scale zero_point",
    conversions.RequantizeParams: "input_offset output_stage",
    SvdfParams: "rank input_offset feature_multiplier feature_clamp memory_zero_point output_stage feature_bias",
    LstmParams: "time_major cell_gate cell_clamp cell_tanh saturates_terms input_offset input_multiplier "
    "recurrent_multiplier forget_multiplier update_multiplier output_stage cell_shift",
    Int16SigmoidParams: "input_multiplier input_right_shift",
    FixedPointSoftmaxParams: "exponential long_shift",
    SoftmaxParams: "beta num_rows row_size input_scale output_scale input_zp output_zp",
    Exponential: "input_multiplier diff_min",
    SpectralSubtractionParams: "smoothing one_minus_smoothing min_signal_remaining smoothing_bits "
    "fraction_bits clamping",
    InputStage: "offset left_shift multiplier",
    OutputStage: "multiplier offset clamp",
    Multiplier: "mantissa exponent real rounding",
    Window: "size stride dilation padding",
    Clamp: "low high",
}
"""Any other field must have its default. So a switch that a kernel gains is never ignored by the generated one."""

UNFIT = (NotCoveredError, ArithmeticError, LookupError, ValueError)
"""What a lowering raises for a call that it does not cover. If shapes do not fit each other, NumPy's kernel says so."""

_lowered_calls: WeakKeyDictionary[Call, LoweredCall | Alias | None] = WeakKeyDictionary()


def can_be_generated(step: Step) -> bool:
    """Only a NumPy kernel recognises fatal inputs. A computed operand must be the model's own tensor."""
    if step.call is None or any(finding.hazard.harm is Harm.FATAL_INPUTS for finding in step.findings):
        return False
    inputs = (each.tensor for each in step.call.operands if each.tensor and each.role is Role.PER_VECTOR)
    tensors = step.node.subgraph.tensors
    return all(each.is_constant or tensors[each.index] is each for each in (*inputs, *step.call.outputs))


def lower(call: Call) -> LoweredCall | Alias | None:
    """None if the call is not covered. The result is kept as long as the call is."""
    if call not in _lowered_calls:
        try:
            with np.errstate(all="ignore"):
                _lowered_calls[call] = _lower(call)
        except UNFIT:
            _lowered_calls[call] = None
    return _lowered_calls[call]


def _lower(call: Call) -> LoweredCall | Alias:
    require(call.kernel in _LOWERINGS)
    params_type, operands, lowering = _LOWERINGS[call.kernel]
    require(type(call) is Call and type(call.cpu) is Cpu and (len(call.operands), len(call.outputs)) == (operands, 1))
    require(type(call.params) is params_type and is_covered(call.params))
    inputs = (each.tensor for each in call.operands if each.role is Role.PER_VECTOR and each.tensor)
    require(all(tensor.type in TYPES and tensor.size for tensor in (*inputs, *call.outputs)))
    return lowering(call.params, call)


def is_covered(data: Any) -> bool:
    """Whether this is plain data. A subclass may compute anything, so it is not."""
    if (names := _FIELDS_READ.get(type(data))) is None:
        return isinstance(data, int | float | str | tuple | np.number | np.ndarray | Enum | Rounding | None)
    return all(
        is_covered(getattr(data, field.name))
        if field.name in names.split()
        else getattr(data, field.name) is field.default
        for field in fields(data)
    )
