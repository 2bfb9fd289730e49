"""Reductions along axes. Axes count within one vector, and the terms of a result come in memory order.

Only the rescaling in float32 has both a product and a sum of floats, so FMA applies nowhere else.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import divide_toward_zero, round_half_away, widen, wrap
from micro_kernels.primitives.floats import sequential_sum
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.status import OutsideModelError, Status

CUMSUM_FRACTION_BITS = 19


@dataclass(frozen=True)
class ReduceParams:
    """Parameters of a reduction. ``axes`` ascend. ``from_first`` starts from the first term, not the identity."""

    axes: tuple[int, ...]
    from_first: bool = False


@dataclass(frozen=True)
class QuantizedSumParams:
    axes: tuple[int, ...]
    input_offset: int
    output_stage: OutputStage


@dataclass(frozen=True)
class FloatRescaledSumParams:
    """Parameters of a quantized MEAN or SUM that is rescaled in float32. ``ratio`` is input scale / output scale."""

    axes: tuple[int, ...]
    input_offset: int
    ratio: np.float32
    output_offset: int


@dataclass(frozen=True)
class ArgParams:
    """Parameters of ARG_MAX and ARG_MIN. A NaN is chosen only as the first term, and never with ``skips_first_nan``.

    For a SIMD routine (``compares_in_lanes``), NaN is not modelled.
    """

    axis: int
    skips_first_nan: bool = False
    compares_in_lanes: bool = False


@dataclass(frozen=True)
class CumsumParams:
    axis: int
    exclusive: bool
    reverse: bool
    input_offset: int = 0
    output_stage: OutputStage | None = None


def reduction_terms(x: Array, axes: tuple[int, ...]) -> Array:
    """``x`` as ``(results, terms)``."""
    moved = np.moveaxis(x, [1 + axis for axis in axes], range(x.ndim - len(axes), x.ndim))
    return moved.reshape(-1, math.prod(x.shape[1 + axis] for axis in axes))


def reduce_sum(params: ReduceParams, x: Array, output: Array) -> Status:
    """Floats are added one by one, and integers wrap."""
    terms = reduction_terms(x, params.axes)
    is_from_zero = x.dtype.kind == "f" and not params.from_first
    return _store(sequential_sum(terms) if is_from_zero else np.add.accumulate(terms, 1, x.dtype)[:, -1], output)


def reduce_prod(params: ReduceParams, x: Array, output: Array) -> Status:
    """Floats are multiplied one by one, and integers wrap."""
    return _store(np.multiply.accumulate(reduction_terms(x, params.axes), 1, x.dtype)[:, -1], output)


def mean(params: ReduceParams, x: Array, output: Array) -> Status:
    """The sum divided by the count. Integers are summed in 64 bits and divided toward zero."""
    terms = reduction_terms(x, params.axes)
    if x.dtype.kind == "f":
        return _store(sequential_sum(terms) / np.float32(terms.shape[1]), output)
    return _store(divide_toward_zero(terms.sum(1, np.int64), terms.shape[1]), output)


def quantized_sum(params: QuantizedSumParams, x: Array, output: Array) -> Status:
    """The 32-bit sum of ``x + input_offset``, requantized (``QuantizedMeanOrSum``). See `mean_multiplier`."""
    total = x.sum(tuple(1 + axis for axis in params.axes), np.int64)
    count = math.prod(x.shape[1 + axis] for axis in params.axes)
    return _store(params.output_stage(wrap(total + count * params.input_offset)), output)


def mean_multiplier(multiplier: Multiplier, count: int) -> Multiplier:
    """``multiplier / count``. The mantissa is divided as an integer, which rounds down, and is not normalised."""
    shift = min(count.bit_length() - 1, 32, 31 + int(multiplier.exponent))
    mantissa, exponent = (multiplier.mantissa << shift) // count, multiplier.exponent - shift
    return replace(multiplier, mantissa=widen(mantissa), exponent=widen(exponent), real=multiplier.real / count)


def float_rescaled_mean(params: FloatRescaledSumParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """``round(sum / count * ratio + input_offset * ratio) + output_offset`` in float32, saturated.

    This is ``QuantizedMeanOrSum`` before March 2023. Ties go away from zero, and the first product fuses with the sum.
    """
    totals, count = _float_totals(params, x)
    real = cpu.multiply_add(totals / count, params.ratio, np.float32(params.input_offset) * params.ratio)
    limits = np.iinfo(output.dtype)
    return _store(np.clip(round_half_away(real) + np.float32(params.output_offset), limits.min, limits.max), output)


def float_rescaled_sum(params: FloatRescaledSumParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """`float_rescaled_sums`, wrapped to the output's type."""
    return _store(wrap(float_rescaled_sums(params, x, cpu), 8 * output.itemsize), output)


def float_rescaled_sums(params: FloatRescaledSumParams, x: Array, cpu: Cpu) -> Ints:
    """``round(sum * ratio + input_offset * ratio * count) + output_offset``, as in `float_rescaled_mean`."""
    totals, count = _float_totals(params, x)
    real = cpu.multiply_add(totals, params.ratio, np.float32(params.input_offset) * params.ratio * count)
    return widen(cpu.to_int(round_half_away(real), np.int32)) + params.output_offset


def _float_totals(params: FloatRescaledSumParams, x: Array) -> tuple[Array, np.float32]:
    terms = reduction_terms(x, params.axes)
    return wrap(terms.sum(1, np.int64)).astype(np.float32), np.float32(terms.shape[1])


def reduce_all(params: ReduceParams, x: Array, output: Array) -> Status:
    return _store(np.asarray(reduction_terms(x, params.axes).all(1)), output)


def reduce_max(params: ReduceParams, x: Array, output: Array) -> Status:
    """From the lowest finite value, which therefore replaces -inf. NaN is skipped; of equal zeros the first stays."""
    return _store(_extreme(params, x, largest=True), output)


def reduce_min(params: ReduceParams, x: Array, output: Array) -> Status:
    """The mirror image of `reduce_max`."""
    return _store(_extreme(params, x, largest=False), output)


def arg_max(params: ArgParams, x: Array, output: Array) -> Status:
    """The index of the first of the largest values."""
    return _store(_index(params, x, largest=True), output)


def arg_min(params: ArgParams, x: Array, output: Array) -> Status:
    """The index of the first of the smallest values."""
    return _store(_index(params, x, largest=False), output)


def cumsum(params: CumsumParams, x: Array, output: Array) -> Status:
    """Running sums from +0. Integers wrap.

    Quantized sums have `CUMSUM_FRACTION_BITS` in 32 bits, and start from ``input_offset`` instead of 0.
    """
    step = -1 if params.reverse else 1
    terms, results = (np.moveaxis(each, 1 + params.axis, 0)[::step] for each in (x, output))
    terms = np.concatenate([np.zeros_like(terms[:1]), terms])
    if params.output_stage is None:
        sums = np.add.accumulate(terms, dtype=x.dtype)
    else:
        sums = params.output_stage(wrap(np.add.accumulate(widen(terms) + params.input_offset) << CUMSUM_FRACTION_BITS))
    results[...] = sums[:-1] if params.exclusive else sums[1:]
    return Status.OK


def _extreme(params: ReduceParams, x: Array, *, largest: bool) -> Array:
    terms = reduction_terms(x, params.axes)
    if x.dtype.kind == "f" and not params.from_first:
        finite = Clamp.spanning(x.dtype)
        terms = np.insert(terms, 0, finite.low if largest else finite.high, axis=1)
    return np.take_along_axis(terms, _best_index(terms, largest=largest)[:, None], 1)


def _index(params: ArgParams, x: Array, *, largest: bool) -> Array:
    if params.compares_in_lanes and np.isnan(x).any():
        raise OutsideModelError("the input holds NaN, for which the SIMD routine's result depends on the processor")
    return _best_index(reduction_terms(x, (params.axis,)), largest=largest, skips_first_nan=params.skips_first_nan)


def _best_index(terms: Array, *, largest: bool, skips_first_nan: bool = False) -> Array:
    """The index that a C loop finds when it replaces its best term only with a strictly better one."""
    best = (np.fmax if largest else np.fmin).reduce(terms, 1, keepdims=True)
    wins = terms == best
    if not skips_first_nan:
        wins[:, 0] |= np.isnan(terms[:, 0])
    return np.asarray(wins.argmax(1))


def _store(results: Array, output: Array) -> Status:
    output[...] = results.reshape(output.shape)
    return Status.OK
