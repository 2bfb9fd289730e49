"""onert-micro's ``pal::Softmax<T, U>``, which computes in floating point whatever the tensors' types."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles, Floats
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN, round_half_away
from micro_kernels.primitives.rows import float_row_sum, row_max
from micro_kernels.status import Status

_QUANTIZED_TYPES = {np.int8, np.uint8, np.int16}


@dataclass(frozen=True)
class SoftmaxParams:
    """onert-micro's ``SoftmaxParams``. Beta and the scales are float32; the float kernel uses no quantization."""

    beta: float
    num_rows: int
    row_size: int
    input_scale: float = 1.0
    output_scale: float = 1.0
    input_zp: int = 0
    output_zp: int = 0


class FloatStages(NamedTuple):
    """The float softmax's intermediate arrays, in order. ``maximum`` and ``total`` have one value per row."""

    maximum: Floats
    exponents: Floats
    exponentials: Floats
    total: Floats
    output: Floats


class DequantizedStages(NamedTuple):
    """The quantized softmax's intermediate arrays, in order. ``unrounded`` is in units of the output scale."""

    dequantized: Floats
    maximum: Floats
    exponents: Doubles
    exponentials: Floats
    total: Floats
    probabilities: Floats
    unrounded: Floats
    output: Array


def softmax(params: SoftmaxParams, input: Array, output: Array, cpu: Cpu = HOST) -> Status:
    """Write ``exp(beta * (x - max x)) / sum`` for each row of ``input`` to ``output``, as ``cpu`` computes it.

    The arrays' dtypes are the template's ``T`` and ``U``: both float32, or any pair of int8, uint8 and int16. Their
    shapes do not matter. Each is a buffer of ``num_rows * row_size`` elements in C order, or of several such vectors.

    Returns:
        ``OK``; or ``UNKNOWN_ERROR`` at the first float row that sums to zero, as a row of -inf does, with that row
        zeroed and the later ones untouched. Nothing is written after ``UNSUPPORTED_TYPE`` (another pair of types) or
        ``FAILED_CHECK_CONDITION`` (a size that does not fit, a field beyond its C type, a read-only output).
    """
    if not (isinstance(input, np.ndarray) and isinstance(output, np.ndarray)):
        return Status.UNSUPPORTED_TYPE
    types = {input.dtype.type, output.dtype.type}
    if not (types == {np.float32} or types <= _QUANTIZED_TYPES):
        return Status.UNSUPPORTED_TYPE
    if not (describes(params, input.size) and output.size == input.size and output.flags.writeable):
        return Status.FAILED_CHECK_CONDITION

    rows = input.reshape(-1 if params.row_size else params.num_rows, params.row_size)
    if types == {np.float32}:
        return _write_until_zero_sum(float_stages(params, rows, cpu), output)
    output[...] = dequantized_stages(params, rows, output.dtype, cpu).output.reshape(output.shape)
    return Status.OK


def unchecked_softmax(params: SoftmaxParams, x: Floats, output: Floats, *, cpu: Cpu = HOST) -> Status:
    """TensorFlow Lite's float softmax. It is the same, but divides by a sum of zero too: a row of -inf becomes NaN."""
    output[...] = float_stages(params, x, cpu).output
    return Status.OK


@np.errstate(all="ignore")
def float_stages(params: SoftmaxParams, rows: Floats, cpu: Cpu = HOST) -> FloatStages:
    """All in float32, with ``expf``. FMA does not apply."""
    maximum = row_max(rows)
    exponents = (rows - maximum) * np.float32(params.beta)
    exponentials = cpu.libm.expf(exponents)
    total = float_row_sum(exponentials)
    return FloatStages(maximum, exponents, exponentials, total, exponentials / total)


@np.errstate(all="ignore")
def dequantized_stages(params: SoftmaxParams, rows: Array, dtype: np.dtype[Any], cpu: Cpu = HOST) -> DequantizedStages:
    """Dequantize, normalize, requantize with ties away from zero. All is float32 but the exponential, a double."""
    beta, input_scale = np.float32(params.beta), np.float32(params.input_scale)
    steps = (rows - np.int32(params.input_zp)).astype(np.float32)
    dequantized = steps * input_scale
    maximum = row_max(dequantized)

    # The maximum is a rounded product. With FMA it is subtracted from the unrounded one, which does not give zero.
    exponents = cpu.multiply_add(steps, input_scale, -maximum) * np.float64(beta)
    exponentials = cpu.libm.narrowed_exp(exponents)
    total = float_row_sum(exponentials)
    probabilities = exponentials / total
    unrounded, output = quantize_probabilities(params, probabilities, dtype, cpu)
    return DequantizedStages(dequantized, maximum, exponents, exponentials, total, probabilities, unrounded, output)


@np.errstate(all="ignore")
def quantize_probabilities(
    params: SoftmaxParams, probabilities: Floats, dtype: np.dtype[Any], cpu: Cpu
) -> tuple[Floats, Array]:
    """The last two of the `DequantizedStages`."""
    unrounded = probabilities / np.float32(params.output_scale)

    # The cast comes before the clamp, so the CPU decides what becomes of NaN and of a quotient beyond int32.
    unclamped = cpu.to_int(round_half_away(unrounded) + np.float32(params.output_zp), np.int32)
    return unrounded, Clamp.spanning(dtype)(unclamped)


def _write_until_zero_sum(stages: FloatStages, output: Floats) -> Status:
    if stages.total.all():
        output[...] = stages.output.reshape(output.shape)
        return Status.OK

    failed = np.flatnonzero(stages.total == 0)[0]
    written = np.append(stages.output[:failed], stages.exponentials[failed])
    output.flat[: written.size] = written
    return Status.UNKNOWN_ERROR


def describes(params: SoftmaxParams, size: int) -> bool:
    """Whether the fields fit their C types, and ``size`` elements make whole vectors."""
    if not all(isinstance(value, Real) for value in (params.beta, params.input_scale, params.output_scale)):
        return False
    integers = (params.num_rows, params.row_size, params.input_zp, params.output_zp)
    if not all(isinstance(value, int | np.integer) and INT32_MIN <= value <= INT32_MAX for value in integers):
        return False
    vector_size = int(params.num_rows) * int(params.row_size)
    return min(params.num_rows, params.row_size) >= 0 and (size % vector_size if vector_size else size) == 0
