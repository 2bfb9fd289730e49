"""Unary element-wise kernels: the float functions by name, and the integer ABS, NEG, SQRT and RSQRT."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from micro_kernels.operators.activations import RescaleParams
from micro_kernels.operators.sigmoids import float_logistic
from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import widen, wrap
from micro_kernels.primitives.fixed_point_math import inverse_sqrt_multiplier
from micro_kernels.primitives.lookup_tables import Encoding, TableParams, look_up, map_quantized
from micro_kernels.primitives.requantize import Multiplier
from micro_kernels.status import Status

RSQRT_FRACTION_BITS = 20


def _round_half_even(x: Floats, cpu: Cpu) -> Floats:
    """The floor, or one more. So a small negative number gives +0, where ``np.round`` gives -0."""
    floor = cpu.libm.floorf(x)
    excess = x - floor
    return np.where((excess < 0.5) | ((excess == 0.5) & (floor % 2 == 0)), floor, floor + 1)


FUNCTIONS: Mapping[str, Callable[[Floats, Cpu], Floats]] = {
    "abs": lambda x, cpu: np.abs(x),
    "ceil": lambda x, cpu: cpu.libm.ceilf(x),
    "cos": lambda x, cpu: cpu.libm.cosf(x),
    "elu": lambda x, cpu: np.where(x < 0, cpu.libm.expm1f(x), x),
    "elu_by_exp": lambda x, cpu: np.where(x < 0, cpu.libm.expf(x) - 1, x),
    "exp": lambda x, cpu: cpu.libm.expf(x),
    "floor": lambda x, cpu: cpu.libm.floorf(x),
    "hard_swish": lambda x, cpu: x * Clamp(0, 6)(x + 3) / 6,
    "log": lambda x, cpu: cpu.libm.logf(x),
    "logistic": float_logistic,
    "logistic_without_cutoffs": lambda x, cpu: 1 / (1 + cpu.libm.expf(-x)),
    "neg": lambda x, cpu: -x,
    "relu6_of_positives": lambda x, cpu: np.where(x > 0, np.minimum(x, 6), np.float32(0)),
    "round": _round_half_even,
    "rsqrt": lambda x, cpu: 1 / cpu.libm.sqrtf(x),
    "sin": lambda x, cpu: cpu.libm.sinf(x),
    "sqrt": lambda x, cpu: cpu.libm.sqrtf(x),
    "square": lambda x, cpu: x * x,
    "tanh": lambda x, cpu: cpu.libm.tanhf(x),
}
"""Each rounds to float32 after every operation. None has a product and a sum that a compiler could fuse."""


@dataclass(frozen=True)
class FunctionParams:
    function: str
    """A key of `FUNCTIONS`."""


@dataclass(frozen=True)
class SqrtParams:
    input: Encoding
    output: Encoding


def apply_function(params: FunctionParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """``abs`` and ``neg`` also take plain integers, and leave the most negative one as it is."""
    output[...] = FUNCTIONS[params.function](x, cpu).reshape(output.shape)
    return Status.OK


def quantized_abs(params: RescaleParams, x: Array, output: Array) -> Status:
    """The distance from the zero point, requantized."""
    map_quantized(lambda codes: params.output_stage(np.abs(codes - params.input_zero_point)), x, output)
    return Status.OK


def quantized_rsqrt(params: RescaleParams, x: Array, output: Array) -> Status:
    """``1 / sqrt(x - zero_point)`` is rounded to 20 fraction bits, and then requantized (``RsqrtEvalQuantized``).

    Zero gives the highest output, and a negative value fails the run.
    """
    if np.any(x < params.input_zero_point):
        return Status.FAILED_CHECK_CONDITION
    stage = params.output_stage
    stage = replace(stage, multiplier=stage.multiplier.times_power_of_two(-RSQRT_FRACTION_BITS))

    def rsqrt(codes: Ints) -> Ints:
        steps = np.maximum(codes - params.input_zero_point, 0)
        inverse = Multiplier.of(*inverse_sqrt_multiplier(steps), stage.multiplier.rounding)
        return np.where(steps, stage(inverse.times_power_of_two(RSQRT_FRACTION_BITS)(1)), stage.clamp.high)

    map_quantized(rsqrt, x, output)
    return Status.OK


def look_up_non_negative(params: TableParams, x: Array, output: Array) -> Status:
    """`look_up`, but a negative input fails the run."""
    return Status.FAILED_CHECK_CONDITION if np.any(x < 0) else look_up(params, x, output)


def quantized_sqrt(params: SqrtParams, x: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """In float32, and requantized toward zero (LiteRT's ``SqrtEvalQuantized``). FMA does not apply.

    A negative value fails the run.
    """
    real = params.input.decode(x)
    if not np.all(real >= 0):
        return Status.FAILED_CHECK_CONDITION
    steps = widen(cpu.to_int(cpu.libm.sqrtf(real) / params.output.scale, np.int32))
    output[...] = Clamp.spanning(output.dtype)(wrap(steps + params.output.zero_point)).reshape(output.shape)
    return Status.OK
