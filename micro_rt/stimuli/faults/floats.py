"""Faults of floating point: the order of a sum, fusion, and the library."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from micro_kernels.operators import normalization, pooling, recurrent, reducers, svdf, transpose_conv
from micro_kernels.operators.batch_matmul import batch_matmul
from micro_kernels.operators.fixed_point_softmax import EXPONENT_INTEGER_BITS, FixedPointSoftmaxParams
from micro_kernels.operators.float_softmax import (
    SoftmaxParams,
    dequantized_stages,
    float_stages,
    quantize_probabilities,
)
from micro_kernels.operators.table_softmax import EXPONENT_STEP, TableSoftmaxParams
from micro_kernels.operators.weighted import FloatWeightedParams, float_weighted, write_float_sums
from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.libm import GLIBC, NEWLIB_DOUBLE_FPU, NEWLIB_SOFT_FLOAT, Libm
from micro_kernels.primitives.rows import float_row_sum
from micro_kernels.status import Status
from micro_rt.operators.call import Call
from micro_rt.operators.description import LayerDescription

_FUSING = (
    float_weighted,
    transpose_conv.float_transpose_conv,
    batch_matmul,
    pooling.l2_pool,
    normalization.l2_normalization,
    svdf.float_svdf,
    recurrent.float_lstm,
    recurrent.gru,
)
_EXPONENTIAL = (normalization.log_softmax, recurrent.float_lstm, recurrent.gru)


def pairwise(call: Call) -> Call | None:
    params, x = call.params, call.operands[0].tensor if call.operands else None
    if isinstance(params, SoftmaxParams) and params.row_size > 3:
        return replace(call, kernel=partial(_softmax, total=_pairwise_row_sum))
    if isinstance(params, FloatWeightedParams) and call.work > 3 * call.outputs[0].size:
        return replace(call, kernel=_pairwise_weighted)
    if call.kernel in (reducers.reduce_sum, reducers.mean) and x and x.type == "float32":
        kernel = partial(_pairwise_reduction, call.kernel is reducers.mean)
        return replace(call, kernel=kernel) if x.size > 3 * call.outputs[0].size > 0 else None
    return None


def other_fusion(call: Call) -> Call | None:
    is_float = bool(call.outputs) and call.outputs[0].type == "float32"
    fuses = call.kernel in _FUSING if is_float else isinstance(call.params, SoftmaxParams)
    return replace(call, cpu=replace(call.cpu, contracts=not call.cpu.contracts)) if fuses else None


def another_exp(call: Call) -> Call | None:
    """An integer softmax becomes the textbook one in float32."""
    params, other = call.params, NEWLIB_SOFT_FLOAT if call.cpu.libm in (GLIBC, NEWLIB_DOUBLE_FPU) else GLIBC
    cpu = replace(call.cpu, libm=other)
    if isinstance(params, FixedPointSoftmaxParams | TableSoftmaxParams):
        unit = EXPONENT_STEP if isinstance(params, TableSoftmaxParams) else 2.0 ** (EXPONENT_INTEGER_BITS - 31)
        beta = float(LayerDescription(call).input_multipliers[0].real) * unit
        return replace(call, kernel=partial(_textbook_softmax, beta, cpu), params=None)
    if isinstance(params, SoftmaxParams):
        return replace(call, kernel=partial(_softmax, libm=other))
    return replace(call, cpu=cpu) if call.kernel in _EXPONENTIAL else None


def reciprocal(call: Call) -> Call | None:
    return replace(call, kernel=partial(_softmax, divides=False)) if isinstance(call.params, SoftmaxParams) else None


def _tree_sum(term: Callable[[int], Floats], start: int, stop: int) -> Floats:
    """The first half plus the second, each summed in the same way. The first is the longer one."""
    if stop - start == 1:
        return term(start)
    middle = (start + stop + 1) // 2
    return _tree_sum(term, start, middle) + _tree_sum(term, middle, stop)


def _pairwise_row_sum(rows: Floats) -> Floats:
    """Neighbours are added until one is left."""
    while (length := rows.shape[-1]) > 1:
        rows = np.concatenate([rows[..., : length - 1 : 2] + rows[..., 1::2], rows[..., length // 2 * 2 :]], axis=-1)
    return rows


def _pairwise_reduction(is_mean: bool, params: reducers.ReduceParams, x: Floats, output: Floats) -> Status:
    terms = reducers.reduction_terms(x, params.axes)
    output[...] = (_pairwise_row_sum(terms) / np.float32(terms.shape[1] if is_mean else 1)).reshape(output.shape)
    return Status.OK


def _pairwise_weighted(
    params: FloatWeightedParams, x: Floats, weights: Floats, bias: Floats | None, output: Floats
) -> Status:
    convolution = params.layout.arrange(x, weights, output.shape)
    images, filters, shape = convolution
    groups, depth, taps = convolution.groups, filters.shape[-1], list(params.window.taps(images.shape, shape))

    def at_position(number: int) -> Floats:
        tap, sums = taps[number], np.zeros(shape, np.float32)
        values = tap.of_input(images)
        values = values.reshape(*values.shape[:3], groups, 1, depth)
        factors = filters[:, tap.row, tap.column].T.reshape(depth, groups, -1).copy()
        total = _tree_sum(lambda k: values[..., k] * factors[k], 0, depth)
        tap.of_output(sums)[...] = total.reshape(*values.shape[:3], -1)
        return sums

    sums = _tree_sum(at_position, 0, len(taps)) if taps else np.zeros(shape, np.float32)
    return write_float_sums(params, sums, bias, output)


def _softmax(
    params: SoftmaxParams,
    x: Array,
    output: Array,
    *,
    cpu: Cpu,
    libm: Libm | None = None,
    total: Callable[[Floats], Floats] = float_row_sum,
    divides: bool = True,
) -> Status:
    """The floating-point softmax, with parts that can be exchanged."""
    is_float, rows = x.dtype.kind == "f", x.reshape(-1, params.row_size)
    stages = float_stages(params, rows, cpu) if is_float else dequantized_stages(params, rows, output.dtype, cpu)
    exponentials = libm.expf(stages.exponents) if libm else stages.exponentials
    sums = total(exponentials)
    result = exponentials / sums if divides else exponentials * (np.float32(1) / sums)
    if not is_float:
        _, result = quantize_probabilities(params, result, output.dtype, cpu)
    output[...] = result.reshape(output.shape)
    return Status.OK


def _textbook_softmax(beta: float, cpu: Cpu, x: Array, output: Array) -> Status:
    """The codes of an int16 input give Q0.15, and the others divide [0, 1) among all of the output's codes."""
    limits = np.iinfo(output.dtype)
    lowest = 0 if x.itemsize == 2 else limits.min
    params = SoftmaxParams(beta, 1, x.shape[-1], output_scale=1 / (limits.max + 1 - lowest), output_zp=lowest)
    probabilities = float_stages(params, x.astype(np.float32), cpu).output
    _, output[...] = quantize_probabilities(params, probabilities, output.dtype, cpu)
    return Status.OK
