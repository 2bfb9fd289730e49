"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: one loop nest, which keeps a tile of output channels in registers.

Where the channels do not fill the last tile, it spills into the next pixel, which is written later, or into the slack.
"""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from micro_kernels.operators.weighted import FloatWeightedParams, WeightedParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.window import Window
from micro_rt.jit import floats
from micro_rt.jit.lanes import SLACK, Word, centre
from micro_rt.jit.language import LANES, Code, Pointer, Value, Variable
from micro_rt.jit.lowered import LoweredCall, NotCoveredError, Routine, View, per_vector, require, shared_constant
from micro_rt.jit.scaling import EmitOutputStage, Scaling, stage_arguments
from micro_rt.jit.windows import Pixel, WindowTables, pixels
from micro_rt.operators.call import Call

_TILE = 4
"""With 16 lanes its sums fill eight of AVX2's sixteen registers."""
_WORDS_THAT_FIT_INT32 = 128
"""Of any int16 codes, times weights of at most 255."""


class Sums(Enum):
    """The arithmetic in which a layer sums its products."""

    FLOAT = auto()
    FUSED = auto()
    INT32 = auto()
    """The sums wrap, so their order is free."""
    INT64_BIAS = auto()
    """The products of a whole window cannot leave int32."""
    INT64 = auto()
    """The products of a run cannot leave int32."""

    @property
    def word(self) -> Word:
        return Word.FLOAT if self in (Sums.FLOAT, Sums.FUSED) else Word.PAIR

    @property
    def bias_type(self) -> type[np.generic]:
        return np.float32 if self.word is Word.FLOAT else np.int32 if self is Sums.INT32 else np.int64

    @property
    def longest_run(self) -> int:
        return _WORDS_THAT_FIT_INT32 if self is Sums.INT64 else 2**30


class Reads(Enum):
    """The channels of a pixel that an output channel reads."""

    ALL = auto()
    ITS_OWN = auto()
    ITS_GROUP = auto()


class CheckedLayer(NamedTuple):
    """A weighted layer as a grouped convolution whose shapes fit each other. Integer filters have their offset."""

    sums: Sums
    input_shape: tuple[int, ...]
    filters: Array
    window: Window
    output_shape: tuple[int, ...]
    bias: Array


def checked_layer(params: WeightedParams | FloatWeightedParams, call: Call) -> CheckedLayer:
    x, (y,), weights, word = per_vector(call, 0), call.outputs, constant_weights(call, 1), Word.of(*call.outputs)
    require(Word.of(x) is word)
    if isinstance(params, WeightedParams):
        require(word is Word.PAIR and params.input_offset == -centre(x) and params.accumulator_bits in (32, 64))
        require(weights.dtype.name in ("int4", "int8", "uint8") and abs(params.weights_offset) < 256)
        weights = weights.astype(np.int16) + np.int16(params.weights_offset)
    else:
        require(word is Word.FLOAT and weights.dtype == np.float32)
    images, filters, shape = params.layout.arrange(np.empty((1, *x.shape), np.int8), weights, (1, *y.shape))
    require(images.ndim == filters.ndim == len(shape) == 4 and filters.shape[1:3] == params.window.size)
    if isinstance(params, WeightedParams):
        sums = Sums.INT32 if params.accumulator_bits == 32 else _wide_sums(filters)
        images, filters, window = _by_column_pairs(images, filters, params.window)
    else:
        sums, window = Sums.FUSED if call.cpu.contracts else Sums.FLOAT, params.window
    channels, outputs, depth = images.shape[-1], len(filters), filters.shape[-1]
    require(channels % depth == 0 and outputs % (channels // depth) == 0)
    require(math.prod(shape) == y.size and shape[-1] == y.shape[-1] == outputs)
    if (bias := shared_constant(call, 2)) is None:
        bias = np.zeros(outputs, sums.bias_type)
    require(bias.size == outputs and bias.dtype == sums.bias_type)
    return CheckedLayer(sums, images.shape, filters, window, shape, bias.reshape(-1))


def _wide_sums(filters: Array) -> Sums:
    magnitudes = np.abs(filters)
    require(magnitudes.max() <= 255)
    return Sums.INT64_BIAS if magnitudes.sum(axis=(1, 2, 3), dtype=np.int64).max() < 2**16 else Sums.INT64


def constant_weights(call: Call, position: int) -> Array:
    if (weights := shared_constant(call, position)) is None or not weights.size:
        raise NotCoveredError
    return weights


def lower_weighted(params: WeightedParams | FloatWeightedParams, call: Call) -> LoweredCall:
    x, (y,) = per_vector(call, 0), call.outputs
    sums, input_shape, filters, window, shape, bias = checked_layer(params, call)
    word, channels, outputs, depth = sums.word, input_shape[-1], len(filters), filters.shape[-1]
    groups = channels // depth
    if isinstance(params, WeightedParams):
        scaling, output_arguments = stage_arguments(params.output_stage, y, outputs, params.accumulator_bits)
        output_arguments["factors"] = whole_tiles(np.asarray(output_arguments["factors"]))
    else:
        scaling, output_arguments = None, {"bounds": floats.bounds(params.clamp)}

    reads = Reads.ALL if groups == 1 else Reads.ITS_OWN if depth == 1 and groups == outputs else Reads.ITS_GROUP
    first_words, halves = np.divmod(np.arange(outputs) // (outputs // groups) * depth, word.value)
    packed = _packed(filters, halves, word)
    tables = WindowTables(
        window, word.count(channels), word.count(depth + halves.max()), reads is Reads.ALL, sums.longest_run
    )
    require(packed.shape[1] == math.prod(window.size) * tables.tap_words)
    require(first_words.max() + tables.tap_words + _TILE <= tables.pixel_words + SLACK)
    arguments = {
        "weights": packed,
        "tiles": len(packed),
        "filter_words": packed.shape[1],
        "pixel_words": word.count(outputs),
        "first_words": whole_tiles(first_words),
        "biases": whole_tiles(bias),
        **tables.arguments(input_shape, shape),
        **output_arguments,
    }
    return LoweredCall(Routine(convolve, (sums, reads, scaling)), {"x": View(x, channels)}, arguments, outputs)


def _by_column_pairs(images: Array, filters: Array, window: Window) -> tuple[Array, Array, Window]:
    """The same integer convolution with two pixels as one, where that spares an odd number of channels its padding.

    It suits the first layer of most models: one or three channels under a stride of 2.
    """
    (*_, width, channels), lead = images.shape, window.padding[1] % 2
    pairs = (lead + window.size[1] + 1) // 2
    fits = channels == filters.shape[-1] and width % 2 == window.stride[1] % 2 == 0 and window.dilation[1] == 1
    if not (fits and channels % 2 and pairs * channels <= window.size[1] * Word.PAIR.count(channels)):
        return images, filters, window
    filters = np.pad(filters, [(0, 0), (0, 0), (lead, 2 * pairs - lead - window.size[1]), (0, 0)])
    window = replace(
        window,
        size=(window.size[0], pairs),
        stride=(window.stride[0], window.stride[1] // 2),
        padding=(window.padding[0], (window.padding[1] + 1) // 2),
    )
    images, filters = (each.reshape(*each.shape[:2], -1, 2 * channels) for each in (images, filters))
    return images, filters, window


def _packed(filters: Array, halves: Array, word: Word) -> Array:
    """As words ``(tile, tap and input word, channel of the tile)``.

    ``halves`` is 1 for a filter whose group starts in the middle of a word. What it does not read gets the weight 0.
    """
    depth = filters.shape[-1]
    padded = np.zeros((*filters.shape[:3], word.count(depth + halves.max()) * word.value), filters.dtype)
    for half in range(halves.max() + 1):
        padded[halves == half, ..., half : half + depth] = filters[halves == half]
    words = whole_tiles(padded).view(word.dtype)
    return np.ascontiguousarray(words.reshape(len(words) // _TILE, _TILE, -1).swapaxes(1, 2))


def whole_tiles(by_channel: Array, tile: int = _TILE) -> Array:
    return np.concatenate([by_channel, np.zeros((-len(by_channel) % tile, *by_channel.shape[1:]), by_channel.dtype)])


def convolve(code: Code, sums: Sums, reads: Reads, scaling: Scaling | None) -> None:
    word, tile_words = sums.word, _TILE // sums.word.value
    x, y = code.buffer("x", word.dtype), code.buffer("y", word.dtype)
    weights, biases = code.table("weights", word.dtype), code.table("biases", sums.bias_type)
    tiles, filter_words, pixel_words = map(code.number, ("tiles", "filter_words", "pixel_words"))
    first_words = code.table("first_words", np.int64)
    output = EmitOutputStage(code, scaling) if scaling else code.table("bounds", np.float32)
    for pixel in pixels(code):
        window, outputs = x + pixel.origin, y + pixel.number * pixel_words
        for tile in code.loop(tiles):
            channel = tile * _TILE
            if reads is Reads.ALL:
                sources = [window] * _TILE
            elif reads is Reads.ITS_OWN:
                own = [window + tile * tile_words + i for i in range(tile_words)]
                sources = [own[i // word.value] for i in range(_TILE)]
            else:
                sources = [window + first_words[channel + i] for i in range(_TILE)]
            totals = accumulate(sums, reads, pixel, sources, weights + channel * filter_words, biases + channel)
            for i in range(tile_words):
                if isinstance(output, EmitOutputStage):
                    result = output.word(totals[2 * i : 2 * i + 2], channel + 2 * i)
                else:
                    result = totals[i].clamp(output[0], output[1])
                outputs[tile * tile_words + i] = result


def accumulate(
    sums: Sums, reads: Reads, pixel: Pixel, sources: list[Pointer], weights: Pointer, biases: Pointer
) -> list[Value]:
    """The sums of one tile at one pixel, with their biases. A scalar input, weight or bias serves every lane."""
    code, tile = weights.code, len(sources)
    zero = code.constant(0, sums.word.dtype)
    partial = [Variable(biases[i].splat() if sums is Sums.INT32 else zero) for i in range(tile)]
    wide = [Variable(biases[i].splat()) for i in range(tile) if sums is Sums.INT64]
    for run in pixel.runs():
        start, filters = run["word"].to(np.int64), weights + run["weight"].to(np.int64) * tile
        for at in [code.constant(0, np.int64, 1)] if reads is Reads.ITS_OWN else code.loop(run["length"]):
            for i, (total, source) in enumerate(zip(partial, sources, strict=True)):
                total.value = _multiply_add(sums, (source + start)[at], (filters + at * tile)[i], total.value)
        for total, part in zip(wide, partial, strict=False):
            total.value, part.value = total.value + part.value.to(np.int64), zero
    if sums in (Sums.INT32, Sums.INT64):
        return [total.value for total in wide or partial]
    return [total.value.to(sums.bias_type) + biases[i] for i, total in enumerate(partial)]


def _multiply_add(sums: Sums, x: Value, weight: Value, total: Value) -> Value:
    if sums.word is Word.FLOAT:
        return floats.multiply_add(x, weight, total, fused=sums is Sums.FUSED)
    # LLVM recognises this spelling as x86's PMADDWD.
    products = x.splat().view(np.int16).to(np.int32) * weight.splat().view(np.int16).to(np.int32)
    return total + (products.shuffle(range(0, 2 * LANES, 2)) + products.shuffle(range(1, 2 * LANES, 2)))
