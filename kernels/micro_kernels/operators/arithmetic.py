"""Element-wise arithmetic on floats, and on integers without quantization. Inputs broadcast.

Each float operation rounds once, and FMA does not apply. Integers wrap in their own width.
"""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import divide_toward_zero
from micro_kernels.status import Status, UndefinedBehaviourError


@dataclass(frozen=True)
class ArithmeticParams:
    """Parameters of unquantized arithmetic. Without a ``clamp`` infinity is kept; ``refuses_zero`` checks divisors."""

    clamp: Clamp | None = None
    refuses_zero: bool = False

    def write(self, values: Array, output: Array) -> Status:
        output[...] = self.clamp(values) if self.clamp else values
        return Status.OK


@dataclass(frozen=True)
class MinMaxParams:
    """Parameters of MAXIMUM and MINIMUM: which input is returned for +0 against -0, and where one is NaN."""

    first_wins: bool


def add(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    return params.write(np.add(*aligned(output, a, b)), output)


def subtract(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    return params.write(np.subtract(*aligned(output, a, b)), output)


def multiply(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    return params.write(np.multiply(*aligned(output, a, b)), output)


def squared_difference(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    return params.write(np.square(np.subtract(*aligned(output, a, b))), output)


def divide(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    """Integers are divided toward zero."""
    if params.refuses_zero and not b.all():
        return Status.FAILED_CHECK_CONDITION
    a, b = aligned(output, a, b)
    if a.dtype.kind == "f":
        return params.write(a / b, output)
    _check_integer_division(a, b)
    return params.write(divide_toward_zero(a, b), output)


def floor_divide(params: ArithmeticParams, a: Array, b: Array, output: Array) -> Status:
    """The floor of the quotient in double precision, which is then cast to the type (TFLite's ``FloorDiv``)."""
    if params.refuses_zero and not b.all():
        return Status.FAILED_CHECK_CONDITION
    a, b = aligned(output, a, b)
    quotient = np.floor(a.astype(np.float64) / b)
    return params.write(quotient if a.dtype.kind == "f" else quotient.astype(np.int64), output)


def floor_mod(params: ArithmeticParams, a: Array, b: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """C's remainder, plus the divisor where their signs differ. A zero keeps the sign of ``a``."""
    if params.refuses_zero and not b.all():
        return Status.FAILED_CHECK_CONDITION
    a, b = aligned(output, a, b)
    if a.dtype.kind != "f":
        _check_integer_division(a, b)
    rest = cpu.libm.fmodf(a, b) if a.dtype.kind == "f" else np.fmod(a, b)
    return params.write(np.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest), output)


def maximum(params: MinMaxParams, a: Array, b: Array, output: Array) -> Status:
    """Scales and zero points are ignored."""
    default, other = aligned(output, a, b) if params.first_wins else aligned(output, b, a)
    output[...] = np.where(other > default, other, default)
    return Status.OK


def minimum(params: MinMaxParams, a: Array, b: Array, output: Array) -> Status:
    """Scales and zero points are ignored."""
    default, other = aligned(output, a, b) if params.first_wins else aligned(output, b, a)
    output[...] = np.where(other < default, other, default)
    return Status.OK


def prelu(x: Array, alpha: Array, output: Array) -> Status:
    x, alpha = aligned(output, x, alpha)
    output[...] = np.where(x >= 0, x, x * alpha)
    return Status.OK


def add_n(*arrays: Array) -> Status:
    """All arrays but the last are summed into it, left to right from +0."""
    *terms, output = arrays
    output[...] = sum(aligned(output, *terms), output.dtype.type(0))
    return Status.OK


def clamped_add_n(params: ArithmeticParams, *arrays: Array) -> Status:
    """As a chain of `add` from the first array on (TFLite's optimized ``AddN`` on one thread)."""
    first, *others, output = arrays
    output[...] = first.reshape(output.shape)
    for term in others:
        add(params, output, term, output)
    return Status.OK


def _check_integer_division(a: Array, b: Array) -> None:
    """Types narrower than ``int`` are promoted to it, so their quotients fit."""
    if not b.all():
        raise UndefinedBehaviourError("integer division by zero")
    if a.dtype.itemsize >= 4 and np.any((a == np.iinfo(a.dtype).min) & (b == -1)):
        raise UndefinedBehaviourError(f"the lowest {a.dtype} divided by -1 overflows")
