"""QUANTIZE and DEQUANTIZE with one scale, which would otherwise outlast the layers between them."""

import numpy as np

from micro_kernels.operators.conversions import QuantizationParams, RequantizeParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_rt.jit.floats import round_to_int32
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import Code
from micro_rt.jit.lowered import LoweredCall, Routine, View, per_vector, require
from micro_rt.jit.scaling import EmitClamp, EmitOutputStage, Scaling, clamp_arguments, stage_arguments
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call


def lower_quantize(params: QuantizationParams, call: Call) -> LoweredCall:
    x, y = _tensors(call, Word.FLOAT, Word.PAIR)
    arguments = {
        "words": Word.PAIR.count(y.size),
        "scale": np.array(params.scale, np.float32).reshape(1),
        "offset": _zero_point(params),
        "casts": call.cpu.to_int([-np.inf, np.inf, np.nan], np.int32),
        **clamp_arguments(Clamp.spanning(y.dtype), y),
    }
    return LoweredCall(Routine(quantize), {"x": View(x)}, arguments)


def lower_dequantize(params: QuantizationParams, call: Call) -> LoweredCall:
    x, _ = _tensors(call, Word.PAIR, Word.FLOAT)
    arguments: dict[str, int | Array] = {
        "words": Word.PAIR.count(x.size),
        "scale": np.array(params.scale, np.float32).reshape(1),
        "offset": centre(x) - _zero_point(params),
    }
    return LoweredCall(Routine(dequantize), {"x": View(x)}, arguments)


def lower_requantize(params: RequantizeParams, call: Call) -> LoweredCall:
    x, y = _tensors(call, Word.PAIR, Word.PAIR)
    require(abs(params.input_offset) <= 2**16)
    scaling, arguments = stage_arguments(params.output_stage, y)
    arguments |= {"words": Word.PAIR.count(y.size), "input_offset": centre(x) + params.input_offset}
    return LoweredCall(Routine(requantize, (scaling,)), {"x": View(x)}, arguments)


def _tensors(call: Call, source: Word, result: Word) -> tuple[Tensor, Tensor]:
    x, (y,) = per_vector(call, 0), call.outputs
    require((Word.of(x), Word.of(y)) == (source, result) and x.size == y.size)
    return x, y


def _zero_point(params: QuantizationParams) -> int:
    """Small enough for a code's distance from it to be exact in float32."""
    zero_point = int(np.asarray(params.zero_point).item())
    require(abs(zero_point) <= 2**16)
    return zero_point


def quantize(code: Code) -> None:
    """``casts`` holds what the target's CPU makes of a quotient below int32, one above it, and NaN."""
    x, y, clamp = code.buffer("x", np.float32), code.buffer("y", np.int32), EmitClamp(code)
    scale, offset = code.table("scale", np.float32)[0], code.number("offset").to(np.int32)
    below, above, unordered = (code.table("casts", np.int32)[i].splat() for i in range(3))
    for i in code.loop(code.number("words")):
        codes = []
        for quotient in (x[i * 2] / scale, x[i * 2 + 1] / scale):
            fits = abs(quotient) < 2**31
            outside = (quotient < 0).where(below, (quotient > 0).where(above, unordered))
            codes.append(fits.where(round_to_int32(fits.where(quotient, 0)), outside) + offset)
        y[i] = clamp.word(codes)


def dequantize(code: Code) -> None:
    x, y = code.buffer("x", np.int32), code.buffer("y", np.float32)
    scale, offset = code.table("scale", np.float32)[0], code.number("offset").to(np.int32)
    for i in code.loop(code.number("words")):
        for half, value in enumerate(Word.PAIR.split(x[i])):
            y[i * 2 + half] = (value + offset).to(np.float32) * scale


def requantize(code: Code, scaling: Scaling) -> None:
    x, y, output_stage = code.buffer("x", np.int32), code.buffer("y", np.int32), EmitOutputStage(code, scaling)
    offset = code.number("input_offset").to(np.int32)
    for i in code.loop(code.number("words")):
        y[i] = output_stage.word([value + offset for value in Word.PAIR.split(x[i])])
