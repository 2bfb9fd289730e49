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
from micro_rt.jit.scaling import EmitOutputStage, Scaling, in_lanes, stage_arguments
from micro_rt.jit.serial.jobs import Job, elements, preset, scratch
from micro_rt.jit.serial.moves import gathered, spread
from micro_rt.jit.weighted import Reads, Sums, accumulate, checked_layer, whole_tiles
from micro_rt.jit.windows import WindowTables, pixels
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.call import Call, Operand, shared

_TILE = 2
"""The vectors of sums that are kept in registers."""
_CHANNELS = _TILE * LANES


def lower_weighted(call: Call) -> list[Job]:
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, WeightedParams | FloatWeightedParams)
    require(x.type in ("int8", "uint8", "int16", "float32") and len(call.operands) == 3)
    sums, images, filters, window, shape, bias = checked_layer(params, call)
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
    words = whole_tiles(np.pad(filters, [(0, 0)] * 3 + [(0, -depth % word.value)]), _CHANNELS)
    words = (
        words.astype(np.int8, order="C").view(np.int16) if is_narrow else np.ascontiguousarray(words).view(word.dtype)
    )
    packed = words.reshape(len(words) // _CHANNELS, _CHANNELS, -1).swapaxes(1, 2)
    require(packed.shape[1] == math.prod(window.size) * tap_words)
    tables = WindowTables(window, pixel_words, tap_words, reads is Reads.ALL, sums.longest_run)
    if isinstance(params, WeightedParams):
        scaling, stage = stage_arguments(params.output_stage, y, outputs, params.accumulator_bits)
        stage["factors"] = in_lanes(whole_tiles(np.asarray(stage["factors"]), _CHANNELS))
    else:
        scaling, stage = None, {"bounds": floats.bounds(params.clamp)}
    arguments: dict[str, int | Array | Tensor] = {
        "x": source,
        "y": y,
        "weights": np.ascontiguousarray(packed),
        "tiles": len(packed),
        "filter_words": packed.shape[1],
        "outputs": outputs,
        "biases": whole_tiles(bias, _CHANNELS),
        **tables.arguments(images, shape),
        **stage,
    }
    return [*jobs, job, Job(Routine(convolve, (sums, reads, scaling, y.dtype, is_narrow)), arguments)]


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
    biases = code.table("biases", sums.bias_type).view(sums.bias_type, LANES)
    tiles, filter_words, outputs = map(code.number, ("tiles", "filter_words", "outputs"))
    stage = EmitOutputStage(code, scaling, LANES) if scaling else code.table("bounds", np.float32)
    for pixel in pixels(code):
        window, results = x + pixel.origin, (y + pixel.number * outputs).view(dtype, LANES)
        for tile in code.loop(tiles):
            first = tile * _TILE
            sources = [window if reads is Reads.ALL else window + first + i for i in range(_TILE)]
            totals = accumulate(sums, reads, pixel, sources, weights + first * filter_words, biases + first)
            for i, total in enumerate(totals):
                if isinstance(stage, EmitOutputStage):
                    results[first + i] = stage(total, first + i).to(dtype)
                else:
                    results[first + i] = total.clamp(stage[0], stage[1])
