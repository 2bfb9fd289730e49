"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: their checks and tables, and their routine for batches.

Where the channels do not fill the last panel, it spills into the next pixel, which is written later, or into the slack.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from micro_kernels.operators.weighted import FloatWeightedParams, WeightedParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.window import Window
from micro_rt.jit import compiler, floats
from micro_rt.jit.lanes import SLACK, Word, centre, zero_byte
from micro_rt.jit.language import Code, Pointer, Value
from micro_rt.jit.lowered import LoweredCall, NotCoveredError, Routine, View, per_vector, require, shared_constant
from micro_rt.jit.scaling import EmitOutputStage, Scaling, in_lanes, stage_arguments
from micro_rt.jit.sums import LoopNest, Reads, Sums
from micro_rt.jit.windows import WindowTables, totals_by_pattern
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.call import Call

_PANEL = 4
"""With 16 lanes its sums fill eight of AVX2's sixteen registers."""
_WIDEST_TILE = 16
_NARROWING_COST = 4
"""Of a word of bytes, in multiply-adds of a word."""


class CheckedLayer(NamedTuple):
    """A weighted layer as a grouped convolution whose shapes fit each other. Integer filters have their offset."""

    sums: Sums
    input_shape: tuple[int, ...]
    filters: Array
    window: Window
    output_shape: tuple[int, ...]
    bias: Array
    params: WeightedParams | FloatWeightedParams
    y: Tensor

    def arguments(
        self, words: Array, tables: WindowTables, panel: int, lanes: int = 1
    ) -> tuple[Scaling | None, dict[str, int | Array]]:
        """For a `LoopNest` and its output stage, from the filters as ``words``. A sum has ``lanes`` channels."""
        channels, outputs = panel * lanes, len(self.filters)
        words = _whole_panels(words.reshape(outputs, -1), channels)
        require(words.shape[1] == math.prod(self.window.size) * tables.tap_words)
        if isinstance(self.params, WeightedParams):
            scaling, stage = stage_arguments(self.params.output_stage, self.y, outputs, self.params.accumulator_bits)
            factors = _whole_panels(np.asarray(stage["factors"]), channels)
            stage["factors"] = factors if lanes == 1 else in_lanes(factors)
        else:
            scaling, stage = None, {"bounds": floats.bounds(self.params.clamp)}
        return scaling, {
            "weights": np.ascontiguousarray(words.reshape(-1, channels, words.shape[1]).swapaxes(1, 2)),
            "panels": len(words) // channels,
            "filter_words": words.shape[1],
            "biases": _whole_panels(self.bias, channels),
            **tables.arguments(self.input_shape, self.output_shape),
            **stage,
        }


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
    return CheckedLayer(sums, images.shape, filters, window, shape, bias.reshape(-1), params, y)


def _wide_sums(filters: Array) -> Sums:
    magnitudes = np.abs(filters)
    require(magnitudes.max() <= 255)
    return Sums.INT64_BIAS if magnitudes.sum(axis=(1, 2, 3), dtype=np.int64).max() < 2**16 else Sums.INT64


def constant_weights(call: Call, position: int) -> Array:
    if (weights := shared_constant(call, position)) is None or not weights.size:
        raise NotCoveredError
    return weights


def lower_weighted(params: WeightedParams | FloatWeightedParams, call: Call) -> LoweredCall:
    layer, x = checked_layer(params, call), per_vector(call, 0)
    if _bytes_pay(layer, x):
        layer = layer._replace(sums=Sums.BYTES, filters=layer.filters.astype(np.int8))
    sums, channels, (outputs, *_, depth) = layer.sums, layer.input_shape[-1], layer.filters.shape
    word, groups = sums.word, channels // depth
    reads = Reads.ALL if groups == 1 else Reads.ITS_OWN if depth == 1 and groups == outputs else Reads.ITS_GROUP
    first_words, halves = np.divmod(np.arange(outputs) // (outputs // groups) * depth, word.value)
    tables = WindowTables(
        layer.window, word.count(channels), word.count(depth + halves.max()), reads is Reads.ALL, sums.longest_run
    )
    require(first_words.max() + tables.tap_words + _PANEL <= tables.pixel_words + SLACK)
    words = _as_words(layer.filters, halves, word)
    scaling, arguments = layer.arguments(words, tables, _PANEL)
    arguments |= {"pixel_words": Word.of(layer.y).count(outputs), "first_words": _whole_panels(first_words, _PANEL)}
    if sums is Sums.BYTES:
        by_word = _whole_panels(words.view(np.int8).reshape(outputs, -1, word.value).sum(axis=-1), _PANEL).T
        biases = arguments["biases"] - zero_byte(x) * totals_by_pattern(arguments, by_word)
        arguments["biases"] = biases.astype(np.int32, order="C")
    tile = _PANEL if reads is Reads.ITS_GROUP else math.gcd(round_up(outputs, _PANEL), _WIDEST_TILE)
    routine = Routine(convolve, (sums, reads, scaling, tile))
    return LoweredCall(routine, {"x": View(x, channels, as_bytes=sums is Sums.BYTES)}, arguments, outputs)


def _bytes_pay(layer: CheckedLayer, x: Tensor) -> bool:
    """Whether inputs and weights fit bytes, and the multiply-adds that this spares outweigh narrowing the input."""
    filters, (*image, channels) = layer.filters, layer.input_shape
    if not (layer.sums is Sums.INT32 and x.dtype.itemsize == 1 and filters.shape[-1] == channels):
        return False
    spared = layer.y.size * math.prod(layer.window.size) * (Word.PAIR.count(channels) - Word.BYTES.count(channels))
    pays = spared > _NARROWING_COST * math.prod(image) * Word.BYTES.count(channels)
    return pays and np.array_equal(filters, filters.astype(np.int8)) and compiler.multiplies_bytes()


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


def _as_words(filters: Array, halves: Array, word: Word) -> Array:
    """``halves`` is 1 for a filter whose group starts in the middle of a word. What it skips gets the weight 0."""
    depth = filters.shape[-1]
    padded = np.zeros((*filters.shape[:3], word.count(depth + halves.max()) * word.value), filters.dtype)
    for half in range(halves.max() + 1):
        padded[halves == half, ..., half : half + depth] = filters[halves == half]
    return padded.view(word.dtype)


def _whole_panels(by_channel: Array, size: int) -> Array:
    return np.concatenate([by_channel, np.zeros((-len(by_channel) % size, *by_channel.shape[1:]), by_channel.dtype)])


def convolve(code: Code, sums: Sums, reads: Reads, scaling: Scaling | None, tile: int) -> None:
    """Its sums take at most half of the registers, so it may split the ``tile``."""
    word = Word.PAIR if scaling else Word.FLOAT
    nest = LoopNest(sums, reads, _PANEL, min(tile, code.processor.registers // 2))
    x, y, pixel_words = code.buffer("x", word.dtype), code.buffer("y", word.dtype), code.number("pixel_words")
    first_words = code.table("first_words", np.int64)
    output = EmitOutputStage(code, scaling) if scaling else floats.EmitBounds(code)

    def word_of(channel: Value) -> Value:
        return channel >> word.value - 1

    def sources(window: Pointer, first: Value) -> list[Pointer]:
        if reads is Reads.ITS_GROUP:
            return [window + first_words[first + i] for i in range(nest.tile)]
        own = window + word_of(first)
        return [each for i in range(nest.tile // word.value) for each in [own + i] * word.value]

    for pixel, first, totals in nest.tiles(x, code.table("weights", word.dtype), sources):
        results = y + pixel * pixel_words + word_of(first)
        for i in range(0, nest.tile, word.value):
            results[i // word.value] = output.word(totals[i : i + word.value], first + i)
