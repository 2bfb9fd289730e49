"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: the sums of the code for batches, with an output channel per lane."""

import math
from typing import Any

import numpy as np

from micro_kernels.operators.weighted import FloatWeightedParams, Layout, WeightedParams, weighted
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.primitives.window import Window
from micro_rt.jit import floats
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import LANES, Code, Pointer, Value
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.scaling import EmitOutputStage, Scaling
from micro_rt.jit.serial.jobs import Job, elements, preset, scratch
from micro_rt.jit.serial.moves import gathered, spread
from micro_rt.jit.sums import LoopNest, Reads, Sums
from micro_rt.jit.weighted import checked_layer
from micro_rt.jit.windows import WindowTables
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.call import Call, Operand, shared

_PANEL = 2
_CHANNELS = _PANEL * LANES


def lower_weighted(call: Call) -> list[Job]:
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, WeightedParams | FloatWeightedParams)
    require(x.type in ("int8", "uint8", "int16", "float32") and len(call.operands) == 3)
    layer = checked_layer(params, call)
    sums, images, filters, window, *_ = layer
    word, channels, outputs, depth = sums.word, images[-1], len(filters), filters.shape[-1]
    reads, jobs = Reads.ALL if depth == channels else Reads.ITS_OWN, []
    if reads is Reads.ALL:
        row, tap_words = channels, word.count(channels)
        pixel_words, stride, dtype = tap_words, tap_words * word.value, filters.dtype.type
    else:  # Each input takes a whole word, and lies in the lane of its output.
        require(depth == 1)
        row, tap_words, stride, dtype = outputs, 1, round_up(outputs, _CHANNELS), word.dtype.type
        pixel_words = stride // LANES
    source = x
    if row > channels:
        chosen = np.arange(x.size).repeat(outputs // channels)
        jobs.append(gathered([x], chosen, source := scratch(x.dtype, chosen.size)))
    job, source = spread(source, dtype, row, stride, -centre(x))
    require(source.size == math.prod(images[:3]) * stride)

    is_narrow = word is Word.PAIR and y.size == outputs and np.array_equal(filters, filters.astype(np.int8))
    padded = np.ascontiguousarray(np.pad(filters, [(0, 0)] * 3 + [(0, -depth % word.value)]))
    words = padded.astype(np.int8).view(np.int16) if is_narrow else padded.view(word.dtype)
    tables = WindowTables(window, pixel_words, tap_words, reads is Reads.ALL, sums.longest_run)
    scaling, arguments = layer.arguments(words, tables, _PANEL, LANES)
    routine = Routine(convolve, (sums, reads, scaling, y.dtype, is_narrow))
    return [*jobs, job, Job(routine, {**arguments, "x": source, "y": y, "outputs": outputs})]


def lower_dense(
    within: Call, x: Tensor, offset: int, weights: Array, bias: Array | None, stage: OutputStage, y: Tensor
) -> list[Job]:
    """``y = stage((x + offset) @ weights.T + bias)``, as a part of another call."""
    params = WeightedParams(Layout.DENSE, Window((1, 1)), offset, 0, stage.multiplier.rounding.accumulator_bits, stage)
    operands = Operand(x), shared(preset(weights)), shared(None if bias is None else preset(bias))
    return lower_weighted(Call(weighted, params, operands, (y,), within.cpu))


class _NarrowWeights(Pointer):
    """Pairs of int8, widened as they are loaded. Weights that are used once wait for memory, so half the bytes pay."""

    def __getitem__(self, key: Value | int | str) -> Value:
        return super().__getitem__(key).view(np.int8).to(np.int16).view(np.int32)


def convolve(
    code: Code, sums: Sums, reads: Reads, scaling: Scaling | None, dtype: np.dtype[Any], is_narrow: bool
) -> None:
    word = sums.word.dtype
    x, y = elements(code, "x", word).view(word, 1 if reads is Reads.ALL else LANES), elements(code, "y", dtype)
    weights = code.table("weights", word).view(word, LANES)
    if is_narrow:
        weights = _NarrowWeights(code, weights.name, np.dtype(np.int16), LANES)
    nest, outputs = LoopNest(sums, reads, _PANEL, _PANEL), code.number("outputs")
    output = EmitOutputStage(code, scaling, LANES) if scaling else floats.EmitBounds(code)
    for pixel, first, totals in nest.tiles(
        x, weights, lambda window, first: [window + first + i for i in range(_PANEL)]
    ):
        results = (y + pixel * outputs).view(dtype, LANES) + first
        for i, total in enumerate(totals):
            results[i] = output(total, first + i).to(dtype)
