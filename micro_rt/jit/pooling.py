"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D."""

from collections.abc import Iterator
from enum import Enum, auto

import numpy as np

from micro_kernels.operators.pooling import PoolParams
from micro_kernels.primitives.clamp import Clamp
from micro_rt.jit import floats
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import Code, Value, Variable
from micro_rt.jit.lowered import LoweredCall, Routine, View, per_vector, require
from micro_rt.jit.scaling import EmitClamp, clamp_arguments
from micro_rt.jit.windows import WindowTables, pixels
from micro_rt.operators.call import Call


class Pool(Enum):
    AVERAGE = auto()
    MAX = auto()
    L2 = auto()
    FUSED_L2 = auto()


def lower_pool(kind: Pool, params: PoolParams, call: Call, lanes: int = 1) -> LoweredCall:
    """``lanes`` counts the words of a pixel that lie side by side in one of the routine's."""
    x, (y,) = per_vector(call, 0), call.outputs
    require(x.rank == y.rank == 4 and x.shape[::3] == y.shape[::3] and x.type == y.type)
    word, channels = Word.of(x), x.shape[3]
    if kind is Pool.L2:
        require(word is Word.FLOAT and call.cpu.libm.routines.sqrtf is np.sqrt)
        kind = Pool.FUSED_L2 if call.cpu.contracts else Pool.L2
    words = -(-word.count(channels) // lanes)
    arguments = {
        "words": words,
        "input_centre": centre(x),
        **WindowTables(params.window, words).arguments(x.shape, y.shape),
        **({"bounds": floats.bounds(params.clamp)} if word is Word.FLOAT else clamp_arguments(params.clamp, y)),
    }
    return LoweredCall(Routine(pool, (kind, word)), {"x": View(x, channels)}, arguments, channels)


def pool(code: Code, kind: Pool, word: Word) -> None:
    x, y, words = code.buffer("x", word.dtype), code.buffer("y", word.dtype), code.number("words")
    start = code.constant(Clamp.spanning(word.dtype).low if kind is Pool.MAX else 0, word.dtype)
    for pixel in pixels(code):
        for i in code.loop(words):
            totals, window = [Variable(start) for _ in range(word.value)], x + pixel.origin + i
            for run in pixel.runs():
                for total, value in zip(totals, word.split(window[run["word"]]), strict=True):
                    total.value = _pooled(kind, total.value, value)
            values = [total.value for total in totals]
            if word is Word.FLOAT:
                result = _float_result(kind, values[0], pixel.run_count)
            else:
                result = EmitClamp(code).word(list(_codes(kind, values, pixel.run_count)))
            y[pixel.number * words + i] = result


def _pooled(kind: Pool, total: Value, value: Value) -> Value:
    if kind is Pool.MAX:
        return (value > total).where(value, total)
    return total + value if kind is Pool.AVERAGE else floats.multiply_add(value, value, total, kind is Pool.FUSED_L2)


def _float_result(kind: Pool, total: Value, taps: Value) -> Value:
    result = total if kind is Pool.MAX else total / taps.to(np.float32)
    if kind in (Pool.L2, Pool.FUSED_L2):
        result = total.code.intrinsic("sqrt", result)
    return floats.EmitBounds(total.code)(result)


def _codes(kind: Pool, totals: list[Value], taps: Value) -> Iterator[Value]:
    """A quotient of two int32 values is a tie in doubles only if it is one exactly, so doubles round it correctly."""
    input_centre = taps.code.number("input_centre").to(np.int32)
    for total in totals:
        if kind is Pool.MAX:
            yield total + input_centre
        else:
            yield floats.round_to_int32((total + input_centre * taps).to(np.float64) / taps.to(np.float64))
