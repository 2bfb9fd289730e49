"""Which steps serial code can run. Whatever is not positively recognised is left to the other engines."""

from collections.abc import Callable, Mapping
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from micro_kernels.operators import (
    activations,
    arithmetic,
    conversions,
    filter_bank,
    fixed_point_softmax,
    float_softmax,
    gathering,
    joining,
    padding,
    pooling,
    quantized_arithmetic,
    rearranging,
    recurrent,
    resize,
    shapes,
    sigmoids,
    slicing,
    svdf,
    unary,
    weighted,
)
from micro_kernels.primitives import lookup_tables
from micro_kernels.primitives.cpu import Cpu
from micro_rt.jit.lowered import NotCoveredError, per_vector, require
from micro_rt.jit.lowering import UNFIT, can_be_generated, is_covered
from micro_rt.jit.pooling import Pool
from micro_rt.jit.serial.elementwise import lower_arithmetic, lower_pool, lower_table
from micro_rt.jit.serial.jobs import Job
from micro_rt.jit.serial.moves import copied, lower_move
from micro_rt.jit.serial.recurrent import lower_lstm, lower_svdf
from micro_rt.jit.serial.signal import lower_spectral_subtraction
from micro_rt.jit.serial.softmax import lower_dequantized_softmax, lower_softmax
from micro_rt.jit.serial.weighted import lower_weighted
from micro_rt.operators import resource_variables
from micro_rt.operators.call import Call, Kernel, Role
from micro_rt.operators.resource_variables import VarHandleParams, VariableParams
from micro_rt.targets.verdict import Step

Lowering = Callable[[Call], list[Job]]


def _reading(params_type: type, lowering: Lowering) -> Lowering:
    """For a lowering that reads the KernelData itself, and so must know all of its fields."""

    def lower_plain(call: Call) -> list[Job]:
        require(type(call.params) is params_type and is_covered(call.params))
        return lowering(call)

    return lower_plain


_MOVES_FIRST: tuple[Kernel, ...] = (
    shapes.copy, shapes.broadcast_to, joining.split, slicing.strided_slice, padding.mirror_pad, gathering.gather,
    rearranging.transpose, rearranging.space_to_batch, rearranging.batch_to_space, resize.resize_nearest_neighbor,
)  # fmt: skip
_MOVES_ALL: tuple[Kernel, ...] = (
    joining.join, padding.pad, shapes.fill, shapes.write_constant, resource_variables.var_handle,
)  # fmt: skip
_TABLES: tuple[Kernel, ...] = (
    sigmoids.logistic, sigmoids.tanh, sigmoids.dequantized_logistic, lookup_tables.look_up, activations.clamp,
    activations.quantized_relu, activations.quantized_leaky_relu, activations.quantized_hard_swish,
    unary.quantized_abs, conversions.requantize, conversions.dequantize, conversions.cast,
)  # fmt: skip
_ARITHMETIC: tuple[Kernel, ...] = (
    arithmetic.add, arithmetic.subtract, arithmetic.multiply, quantized_arithmetic.quantized_add,
    quantized_arithmetic.quantized_subtract, quantized_arithmetic.quantized_multiply,
)  # fmt: skip
_LOWERINGS: dict[Kernel, Lowering] = {
    **dict.fromkeys(_MOVES_FIRST, partial(lower_move, slice(1))),
    **dict.fromkeys(_MOVES_ALL, partial(lower_move, slice(None))),
    **dict.fromkeys(_TABLES, lower_table),
    **dict.fromkeys(_ARITHMETIC, lower_arithmetic),
    pooling.average_pool: partial(lower_pool, Pool.AVERAGE),
    pooling.max_pool: partial(lower_pool, Pool.MAX),
    pooling.l2_pool: partial(lower_pool, Pool.L2),
    weighted.weighted: _reading(weighted.WeightedParams, lower_weighted),
    weighted.float_weighted: _reading(weighted.FloatWeightedParams, lower_weighted),
    fixed_point_softmax.fixed_point_softmax: _reading(fixed_point_softmax.FixedPointSoftmaxParams, lower_softmax),
    float_softmax.softmax: _reading(float_softmax.SoftmaxParams, lower_dequantized_softmax),
    svdf.svdf: _reading(svdf.SvdfParams, lower_svdf),
    recurrent.lstm: _reading(recurrent.LstmParams, lower_lstm),
    filter_bank.spectral_subtraction: _reading(filter_bank.SpectralSubtractionParams, lower_spectral_subtraction),
}

_lowered_calls: WeakKeyDictionary[Call, list[Job] | None] = WeakKeyDictionary()


def lower(step: Step, writers: Mapping[int, Call]) -> list[Job] | None:
    """None if the step is not covered. ``writers`` has the call that writes each tensor, which tells a handle."""
    if (call := step.call) is None or not can_be_generated(step):
        return None
    if call.kernel in (resource_variables.read_variable, resource_variables.assign_variable):
        return _attempt(partial(_lower_variable_access, writers), call)
    if call not in _lowered_calls:
        _lowered_calls[call] = _attempt(_LOWERINGS[call.kernel], call) if call.kernel in _LOWERINGS else None
    return _lowered_calls[call]


def _attempt(lowering: Lowering, call: Call) -> list[Job] | None:
    inputs = (each.tensor for each in call.operands if each.role is Role.PER_VECTOR and each.tensor)
    try:
        require(type(call) is Call and type(call.cpu) is Cpu and call.period == 1 and not call.leaves_unwritten)
        for tensor in (*inputs, *call.outputs):
            require(tensor.size and tensor.dtype.kind in "iufb" and not tensor.is_variable)
        with np.errstate(all="ignore"):
            return lowering(call)
    except UNFIT:
        return None


def _lower_variable_access(writers: Mapping[int, Call], call: Call) -> list[Job]:
    handle, params = writers[per_vector(call, 0).index], call.params
    if not (isinstance(handle.params, VarHandleParams) and isinstance(params, VariableParams)):
        raise NotCoveredError
    require(handle.kernel is resource_variables.var_handle)
    variable = params.variables[handle.params.handle]
    if call.kernel is resource_variables.read_variable:
        return [copied(variable, *call.outputs)]
    return [copied(per_vector(call, 1), variable)]
