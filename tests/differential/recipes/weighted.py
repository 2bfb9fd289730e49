"""Random convolutions and FULLY_CONNECTED."""

import math
from functools import partial

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.differential.recipes.pooling import extent


def weights_and_bias(dice, x, shape, axis):
    """Mostly of the types that suit ``x``."""
    channels = shape[axis]
    if x.type == "float32" and not dice.rarely():
        kind, bias_kind = "float32", "float32"
    else:
        kind = {"uint8": "uint8", "int8": dice.pick("int8", "int8", "int8", "int4")}.get(x.type, "int8")
        bias_kind = {"float32": "float32", "int16": dice.pick("int64", "int64", "int32")}.get(x.type, "int32")
    per_channel = kind != "uint8" and dice.flip()
    scales = None if kind == "float32" else dice.scale() * dice.rng.uniform(0.5, 1, channels if per_channel else 1)
    zero_point = dice.zero_point(kind) if kind == "uint8" or (not per_channel and dice.rarely()) else 0
    weights = constant(kind, dice.values(kind, shape), scales, zero_point, axis=axis)
    bias_scales = None if x.type == "float32" else x.scale * weights.scales
    return weights, None if dice.rarely() else constant(bias_kind, dice.values(bias_kind, (channels,)), bias_scales)


def output_for(dice, x, weights, shape):
    """Mostly with a scale at which the sums fill the type without saturating."""
    if x.type == "float32" or dice.rarely():
        return dice.tensor(x.type, shape)
    spread = math.sqrt(weights.size / shape[-1]) * (8 if weights.type == "int4" else 128)
    scale = x.scale * weights.scale * dice.pick(np.float32(spread), np.float32(2 ** round(math.log2(spread))))
    return tensor(x.type, shape, scale, dice.zero_point(x.type))


def convolution_layer(name, dice, x):
    batch, height, width, depth = x.shape
    padding, strides = dice.pick("SAME", "VALID"), (dice.integer(1, 3), dice.integer(1, 3))
    dilations = [dice.pick(1, 1, 1, 2, 3) for _ in range(2)]
    window = [
        dice.integer(1, min(5, (size - 1) // dilation + 1 + 2 * (padding == "SAME")))
        for size, dilation in zip((height, width), dilations, strict=True)
    ]
    rows, columns = (
        extent(size, (taps - 1) * dilation + 1, stride, padding)
        for size, taps, dilation, stride in zip((height, width), window, dilations, strides, strict=True)
    )
    options = {}
    if name == "DEPTHWISE_CONV_2D":
        options["depth_multiplier"] = dice.pick(1, 1, 2, 3)
        channels = depth * options["depth_multiplier"]
        weights, bias = weights_and_bias(dice, x, (1, *window, channels), axis=3)
    else:
        groups = dice.pick(*(each for each in (1, 1, 1, 2, 3, depth) if depth % each == 0))
        channels = groups * dice.integer(1, 6)
        weights, bias = weights_and_bias(dice, x, (channels, *window, depth // groups), axis=0)
    return layer(
        name,
        [x, weights] if bias is None and dice.flip() else [x, weights, bias],
        output_for(dice, x, weights, (batch, rows, columns, channels)),
        padding=padding,
        stride_h=strides[0],
        stride_w=strides[1],
        dilation_h_factor=dilations[0],
        dilation_w_factor=dilations[1],
        fused_activation_function=dice.activation(),
        **options,
    )


def dense_layer(dice, x):
    keep_rank, channels = dice.flip(), dice.integer(1, 9)
    depth = x.shape[-1] if keep_rank or dice.flip() else x.size
    weights, bias = weights_and_bias(dice, x, (channels, depth), axis=0)
    y = output_for(dice, x, weights, (*x.shape[:-1], channels) if keep_rank else (x.size // depth, channels))
    return layer(
        "FULLY_CONNECTED", [x, weights, bias], y, keep_num_dims=keep_rank, fused_activation_function=dice.activation()
    )


def _input(dice, shape):
    return dice.tensor(dice.pick("int8", "int8", "int8", "float32", "float32", "int16", "int16", "uint8"), shape)


def convolution(name, dice):
    shape = (dice.pick(1, 1, 2), dice.pick(1, dice.integer(1, 8)), dice.integer(1, 14), dice.integer(1, 9))
    return build(convolution_layer(name, dice, _input(dice, shape)))


def dense(dice):
    return build(dense_layer(dice, _input(dice, dice.shape(1, 4, largest=8))))


RECIPES = {"FULLY_CONNECTED": dense} | {name: partial(convolution, name) for name in ("CONV_2D", "DEPTHWISE_CONV_2D")}
