"""The fixed-point SOFTMAX, on the tables of its KernelData. Values are int64, in which no step can wrap."""

from typing import Any

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LONG_SHIFT_SUM, SUM_INTEGER_BITS, FixedPointSoftmaxParams
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN, rounding_shift_right
from micro_kernels.primitives.fixed_point_math import RECIPROCAL_INTERCEPT, RECIPROCAL_SLOPE
from micro_rt.jit.language import Code, Term, Value, Variable
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.serial.jobs import Job, elements
from micro_rt.operators.call import Call

_ONE_BIT = 31 - SUM_INTEGER_BITS
"""The bit of a row's sum that is worth 1."""


def lower_softmax(call: Call) -> list[Job]:
    """Only rows whose sum is at least 1, and too small for a shift that the runtimes treat differently."""
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, FixedPointSoftmaxParams)
    require(x.type in ("int8", "uint8") and y.type in ("int8", "uint8", "int16") and x.shape == y.shape)
    values, length = params.exponential.values, x.shape[-1]
    terms = rounding_shift_right(values, SUM_INTEGER_BITS)
    require(values.shape == (256,) and values.min() >= 0 and values.max() <= INT32_MAX)
    require(terms[0] >= 1 << _ONE_BIT and length * terms.max() < LONG_SHIFT_SUM << _ONE_BIT)
    tables = {"values": values.astype(np.int64), "terms": terms.astype(np.int64)}
    arguments = {"x": x, "y": y, "rows": x.size // length, "length": length}
    return [Job(Routine(softmax, (x.dtype, y.dtype)), {**tables, **arguments})]  # type: ignore[dict-item]


def softmax(code: Code, source: np.dtype[Any], result: np.dtype[Any]) -> None:
    values, terms, length = code.table("values", np.int64), code.table("terms", np.int64), code.number("length")
    limits = np.iinfo(result)
    for row in code.loop(code.number("rows")):
        x, y = elements(code, "x", source) + row * length, elements(code, "y", result) + row * length
        maximum, total = Variable(x[0].to(np.int64)), Variable(code.constant(0, np.int64, 1))
        for i in code.loop(length):
            maximum.value = code.intrinsic("smax", maximum.value, x[i].to(np.int64))
        for i in code.loop(length):
            total.value += terms[maximum.value - x[i].to(np.int64)]
        bits_over_one = (total.value.to(np.float64).view(np.int64) >> 52) - (1023 + _ONE_BIT)
        inverse = _reciprocal((total.value << SUM_INTEGER_BITS >> bits_over_one) - 2**31)
        shift = bits_over_one + (31 - limits.bits)
        for i in code.loop(length):
            product = _high_multiply(inverse, values[maximum.value - x[i].to(np.int64)])
            steps = ((product >> (shift - 1)) + 1) >> 1
            y[i] = (steps + limits.min).clamp(limits.min, limits.max).to(result)


def _reciprocal(fraction: Value) -> Value:
    """`fixed_point_math.one_over_one_plus_x_for_x_in_0_1`."""
    half = (fraction + 2**31) >> 1
    estimate = _high_multiply(half, RECIPROCAL_SLOPE) + RECIPROCAL_INTERCEPT
    for _ in range(3):
        error = _high_multiply(half, estimate) * -1 + 2**29
        estimate += (_high_multiply(estimate, error) << 2).clamp(INT32_MIN, INT32_MAX)
    return (estimate << 1).clamp(INT32_MIN, INT32_MAX)


def _high_multiply(a: Value, b: Term) -> Value:
    """Of factors that are not both -1."""
    return (a * b + 2**30) >> 31
