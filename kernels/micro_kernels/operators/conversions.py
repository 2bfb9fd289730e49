"""QUANTIZE, DEQUANTIZE and CAST. Input and output have the same size. FMA does not apply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import round_half_away, widen, wrap
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.status import Status


@dataclass(frozen=True, eq=False)
class QuantizationParams:
    """An affine quantization, ``real = scale * (q - zero_point)``: scalars, or arrays that broadcast to the tensor."""

    scale: ArrayLike
    zero_point: ArrayLike


@dataclass(frozen=True)
class RequantizeParams:
    input_offset: int
    output_stage: OutputStage


@dataclass(frozen=True)
class SaturatingCastParams:
    nan_result: int


@np.errstate(all="ignore")
def quantize(params: QuantizationParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """``round(x / scale) + zero_point``, divided in float32, with ties away from zero (TFLite's ``AffineQuantize``).

    The clamp to the output's type comes last. So a quotient beyond int32, or NaN, goes through the CPU's cast and may
    wrap to the far end of the range.
    """
    steps = round_half_away(x.reshape(output.shape) / np.asarray(params.scale, np.float32))
    output[...] = Clamp.spanning(output.dtype)(wrap(widen(cpu.to_int(steps, np.int32)) + widen(params.zero_point)))
    return Status.OK


def dequantize(params: QuantizationParams, x: Array, output: Array) -> Status:
    """``scale * (x - zero_point)``, exact in double precision and then rounded to float32."""
    steps = wrap(widen(x) - widen(params.zero_point))
    output[...] = (steps * np.asarray(params.scale, np.float32).astype(np.float64)).reshape(output.shape)
    return Status.OK


def requantize(params: RequantizeParams, x: Array, output: Array) -> Status:
    """``output_stage(x + input_offset)``, wrapping in 32 bits (TFLite's ``Requantize``)."""
    params.output_stage.write(wrap(widen(x) + params.input_offset), output)
    return Status.OK


def cast(x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """C's cast. Floats are truncated, integers keep their low bits, and any nonzero value is true."""
    truncates = x.dtype.kind == "f" and output.dtype.kind in "iu"
    output[...] = (cpu.to_int(x, output.dtype) if truncates else x.astype(output.dtype)).reshape(output.shape)
    return Status.OK


def saturating_cast(params: SaturatingCastParams, x: Array, output: Array) -> Status:
    """Floats are truncated, then saturated to the output's type, on every CPU."""
    limits, wide = np.iinfo(output.dtype), x.reshape(output.shape).astype(np.float64)
    output[...] = np.where((wide > limits.min) & (wide < limits.max), wide, 0)
    output[wide <= limits.min] = limits.min
    output[wide >= limits.max] = limits.max
    output[np.isnan(wide)] = params.nan_result
    return Status.OK
