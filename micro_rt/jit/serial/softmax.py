"""The fixed-point SOFTMAX, on the tables of its KernelData."""

from typing import Any

import numpy as np

from micro_kernels.operators.fixed_point_softmax import (
    LONG_SHIFT_SUM,
    SUM_INTEGER_BITS,
    FixedPointSoftmaxParams,
    probabilities,
    row_factor,
)
from micro_rt.jit.language import Code, Variable, trace
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.serial.jobs import Job, elements
from micro_rt.operators.call import Call

_ONE = 1 << (31 - SUM_INTEGER_BITS)
"""In a row's sum."""


def lower_softmax(call: Call) -> list[Job]:
    """Only rows whose sum is at least 1, and too small for a shift that the runtimes treat differently."""
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, FixedPointSoftmaxParams)
    require(x.type in ("int8", "uint8") and y.type in ("int8", "uint8", "int16") and x.shape == y.shape)
    values, terms, length = params.exponential.values, params.exponential.terms, x.shape[-1]
    require(values.shape == (256,) and terms.min() >= 0)
    require(terms[0] >= _ONE and length * terms.max() < LONG_SHIFT_SUM * _ONE)
    routine, rows = Routine(softmax, (x.dtype, y.dtype)), x.size // length
    return [Job(routine, {"x": x, "y": y, "values": values, "terms": terms, "rows": rows, "length": length})]


def softmax(code: Code, source: np.dtype[Any], result: np.dtype[Any]) -> None:
    values, terms, length = code.table("values", np.int64), code.table("terms", np.int64), code.number("length")
    for row in code.loop(code.number("rows")):
        x, y = elements(code, "x", source) + row * length, elements(code, "y", result) + row * length
        maximum, total = Variable(x[0].to(np.int64)), Variable(code.constant(0, np.int64, 1))
        for i in code.loop(length):
            maximum.value = maximum.value.maximum(x[i])
        for i in code.loop(length):
            total.value += terms[maximum.value - x[i]]
        factor = trace(row_factor, total.value, result)
        for i in code.loop(length):
            _, codes = trace(probabilities, values[maximum.value - x[i]], *factor, result)
            y[i] = codes.to(result)
