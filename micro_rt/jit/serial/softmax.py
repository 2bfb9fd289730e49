"""The two 8-bit SOFTMAX kernels, on tables from their NumPy code."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.operators.fixed_point_softmax import (
    LONG_SHIFT_SUM,
    SUM_INTEGER_BITS,
    FixedPointSoftmaxParams,
    probabilities,
    row_factor,
)
from micro_kernels.operators.float_softmax import SoftmaxParams, dequantized_stages, describes, quantize_probabilities
from micro_kernels.primitives.arrays import Ints
from micro_kernels.primitives.lookup_tables import all_values
from micro_kernels.primitives.requantize import thresholds
from micro_rt.jit.language import Code, Pointer, Value, Variable, trace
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
    for x, y, maximum in _rows(code, source, result):
        total = Variable(code.constant(0, np.int64, 1))
        for i in code.loop(length):
            total.value += terms[maximum - x[i]]
        factor = trace(row_factor, total.value, result)
        for i in code.loop(length):
            _, codes = trace(probabilities, values[maximum - x[i]], *factor, result)
            y[i] = codes.to(result)


def lower_dequantized_softmax(call: Call) -> list[Job]:
    """An exponential depends on its code and the row's largest. An output rises with its probability, at 255 steps."""
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, SoftmaxParams)
    require(x.type == y.type == "int8" and x.size == y.size and describes(params, x.size))
    require(0 < params.input_scale < 2**64 and params.output_scale >= 2**-24)
    require(max(abs(params.input_zp), abs(params.output_zp)) <= 2**16)
    codes = all_values(x.dtype)
    pairs = np.stack(np.meshgrid(codes, codes), axis=-1)
    exponentials = dequantized_stages(params, pairs, y.dtype, call.cpu).exponentials[..., 0]
    require(np.all(exponentials < 2**64) and np.all(exponentials.diagonal() > 0))

    def output(bits: Ints) -> Ints:
        return quantize_probabilities(params, bits.astype(np.int32).view(np.float32), y.dtype, call.cpu)[1]

    above_one = np.full(256, np.float32(1).view(np.int32) + 1, np.int64)
    steps = thresholds(output, np.arange(-128, 128), above_one * 0 - 1, above_one).astype(np.int32)
    tables = {"exponentials": np.ascontiguousarray(exponentials), "steps": steps}
    sizes = {"rows": x.size // params.row_size, "length": params.row_size}
    return [Job(Routine(dequantized_softmax), {"x": x, "y": y, **tables, **sizes})]


def dequantized_softmax(code: Code) -> None:
    """``steps`` holds the bits of the least probability that gives each code, and is searched by halves."""
    steps, length = code.table("steps", np.int32), code.number("length")
    for x, y, maximum in _rows(code, np.int8, np.int8):
        exponentials = code.table("exponentials", np.float32) + (maximum & 255) * 256
        total = Variable(code.constant(0, np.float32, 1))
        for i in code.loop(length):
            total.value += exponentials[x[i].to(np.uint8)]
        for i in code.loop(length):
            bits, level = (exponentials[x[i].to(np.uint8)] / total.value).view(np.int32), code.constant(0, np.int64, 1)
            for half in (128, 64, 32, 16, 8, 4, 2, 1):
                level = (bits < steps[level + half]).where(level, level + half)
            y[i] = (level - 128).to(np.int8)


def _rows(code: Code, source: DTypeLike, result: DTypeLike) -> Iterator[tuple[Pointer, Pointer, Value]]:
    """The loop over the rows of ``x`` and ``y``, with the largest input of each."""
    length = code.number("length")
    for row in code.loop(code.number("rows")):
        x, y = elements(code, "x", source) + row * length, elements(code, "y", result) + row * length
        maximum = Variable(x[0].to(np.int64))
        for i in code.loop(length):
            maximum.value = maximum.value.maximum(x[i])
        yield x, y, maximum.value
