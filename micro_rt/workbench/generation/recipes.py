"""One layer of each operator, from a `Sampler`. The names that a recipe asks it for are those that corners fix."""

import math
from dataclasses import replace

import numpy as np

from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.workbench.case import LayerCase
from micro_rt.workbench.generation.sampler import Sampler
from micro_rt.workbench.generation.weights import weighted_operands


def fully_connected(operator: str, draw: Sampler) -> LayerCase:
    rows, units, depth = draw.fixed("leading", (draw.batches(),)), draw.extent("channels", 3), draw.extent("depth", 8)
    x = draw.activations("input", (*rows, depth))
    y = draw.activations("output", (*rows, units))
    activation = draw.activation(y)
    weights, bias = weighted_operands(draw, x, y, activation, depth)
    options = {"fused_activation_function": activation, "keep_num_dims": len(rows) > 1}
    return LayerCase(operator, (x, weights, bias), (y,), options)


def convolution(operator: str, draw: Sampler) -> LayerCase:
    is_depthwise = operator == "DEPTHWISE_CONV_2D"
    if is_depthwise:
        groups, depth = draw.extent("depth", 2), 1
        channels = groups * draw.fixed("multiplier", draw.choice((1, 1, 1, 1, 2, 3, 4)) if draw.size > 2 else 1)
    else:
        groups, depth = draw.fixed("groups", 1), draw.extent("depth", 2)
        channels = groups * draw.extent("channels", 1 if draw.size > 2 else 3)
    is_dilated = draw.size > 1 and draw.chance(1 / 6)
    dilation = draw.fixed("dilation", (draw.integer(1, 3), draw.integer(1, 3)) if is_dilated else (1, 1))
    x, window, options = _sliding(draw, groups * depth, dilation)
    y = draw.activations("output", (x.shape[0], 1, 1, channels))
    options["fused_activation_function"] = activation = draw.activation(y)
    options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
    weights, bias = weighted_operands(draw, x, y, activation, math.prod(window) * depth)
    filters = np.asarray(weights.data).reshape(channels, *window, depth)
    if is_depthwise:
        filters = np.ascontiguousarray(filters.swapaxes(0, 3))
        weights = replace(weights, quantization=weights.quantization and replace(weights.quantization, axis=3))
    weights = replace(weights, shape=filters.shape, data=filters)
    inputs = (x, weights, bias) if bias else (x, weights)
    return LayerCase(operator, inputs, (y,), options).with_derived_shape()


def pool(operator: str, draw: Sampler) -> LayerCase:
    x, (height, width), options = _sliding(draw, draw.extent("depth", 4), (1, 1))
    options |= {"fused_activation_function": draw.activation(x), "filter_height": height, "filter_width": width}
    return LayerCase(operator, (x,), (replace(x),), options).with_derived_shape()


def _sliding(
    draw: Sampler, channels: int, dilation: tuple[int, int]
) -> tuple[Tensor, tuple[int, int], dict[str, object]]:
    """An image, the size of a window, and the options that slide it. A padded image may be smaller than the window."""
    any_window = draw.integer(1, 5), draw.integer(1, 5)
    windows = ((1, 1), (3, 3), (3, 3), (2, 2), any_window, any_window) if draw.size > 1 else ((1, 1), (1, 2), (2, 1))
    window = draw.fixed("window", draw.choice(windows))
    any_stride = draw.integer(1, 3), draw.integer(1, 3)
    stride = draw.fixed("stride", draw.choice(((1, 1), (1, 1), (2, 2), any_stride)) if draw.size > 2 else (1, 1))
    padding, image = draw.fixed("padding", draw.choice(("SAME", "VALID"))), []
    for axis, name in enumerate(("height", "width")):
        covered = (window[axis] - 1) * dilation[axis] + 1
        least = covered if padding == "VALID" or draw.is_large or draw.chance(1 / 2) else 1
        beyond = draw.integer(0, draw.size * max(1, stride[axis] // 2)) if draw.size > 1 else 0
        image.append(draw.fixed(name, least + beyond))
        padding = padding if image[-1] >= covered else "SAME"
    x = draw.activations("input", (draw.batches(), *image, channels))
    return x, window, {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}


def binary(operator: str, draw: Sampler) -> LayerCase:
    """``broadcast`` has a mark per axis of each input: 1 keeps the output's extent, and 0 makes it 1."""
    shape = draw.shape()
    shapes = [shape, shape]
    if marks := draw.fixed("broadcast", "").split():
        shape = (*(draw.integer(2, 5) for _ in max(marks, key=len)[1:]), draw.integer(2, 19))
        aligned = (zip(shape[::-1], each[::-1].strip("."), strict=False) for each in marks)
        shapes = [tuple(extent if mark == "1" else 1 for extent, mark in pairs)[::-1] for pairs in aligned]
    a = draw.activations("input", shapes[0])
    near = draw.scale(draw.fixed("ratio", 2.0 ** draw.integer(-2, 2)) * float(a.scale))
    b = draw.activations("other", shapes[1], draw.fixed("exact_ratio", 0.0) * float(a.scale) or near)
    is_wide = draw.type == "int16"
    if operator == "MUL":
        unit, fitting, largest_shift = float(a.scale) * float(b.scale), -14 if is_wide else -7, 0 if is_wide else 14
    else:  # The runtime first shifts both inputs left, and brings them to twice the larger scale.
        left_shift = 15 if is_wide else 20
        unit, fitting, largest_shift = 2 * float(max(a.scale, b.scale)) / 2**left_shift, 1 - left_shift, 0
    y = _rescaled(draw, shape, unit, fitting, largest_shift)
    return LayerCase(operator, (a, b), (y,), {"fused_activation_function": draw.activation(y)}, fed=(0, 1))


def _rescaled(draw: Sampler, shape: tuple[int, ...], unit: float, fitting: int, largest_shift: int) -> Tensor:
    """An output into which sums of the scale ``unit`` go with the corner's shift, or else with about a fitting one."""
    shift = min(draw.choice(draw.fixed("shifts", range(fitting - 1, fitting + 2))), largest_shift)
    scale = unit / draw.scale(2.0 ** (shift - 1))
    return draw.activations("output", shape, draw.scale(scale) if draw.fixed("simple_ratios", False) else scale)


def _requantized(draw: Sampler, x: Tensor) -> Tensor:
    return _rescaled(draw, x.shape, float(x.scale), 1, 14 if draw.type == "int16" else 22)


def _swept_input(draw: Sampler) -> Tensor:
    """The corner's ``scale`` is that of 8-bit codes."""
    scale = draw.fixed("scale", 0.0) / (256 if draw.type == "int16" else 1)
    return draw.activations("input", draw.shape(), scale and draw.scale(scale))


def softmax(operator: str, draw: Sampler) -> LayerCase:
    x = _swept_input(draw)
    quantization = {"int8": (2**-8, -128), "uint8": (2**-8, 0), "int16": (2**-15, 0), "float32": (None, 0)}[draw.type]
    y = builder.tensor(draw.type, x.shape, *quantization)
    return LayerCase(operator, (x,), (y,), {"beta": draw.fixed("beta", draw.choice((1.0, 1.0, 0.5, 1.75)))})


def reshape(operator: str, draw: Sampler) -> LayerCase:
    x = draw.activations("input", draw.shape())
    shape = draw.choice(((x.size,), (1, x.size), x.shape[::-1]))
    return LayerCase(operator, (x, builder.constant("int32", shape)), (replace(x, shape=shape),), {})


def quantize(operator: str, draw: Sampler) -> LayerCase:
    """The type is that of the output. The input is float, or has codes of the same type."""
    codes = _swept_input(draw)
    if draw.fixed("from_codes", draw.chance(1 / 2)):
        return LayerCase(operator, (codes,), (_requantized(draw, codes),), {})
    return LayerCase(operator, (builder.tensor("float32", codes.shape),), (codes,), {})


def dequantize(operator: str, draw: Sampler) -> LayerCase:
    codes = _swept_input(draw)
    return LayerCase(operator, (codes,), (builder.tensor("float32", codes.shape),), {})


def rectifier(operator: str, draw: Sampler) -> LayerCase:
    x = _swept_input(draw)
    return LayerCase(operator, (x,), (_requantized(draw, x) if operator == "RELU" else replace(x),), {})


def sigmoid(operator: str, draw: Sampler) -> LayerCase:
    x, is_tanh = _swept_input(draw), operator == "TANH"
    quantization = {
        "int8": (2**-7, 0) if is_tanh else (2**-8, -128),
        "uint8": (2**-7, 128) if is_tanh else (2**-8, 0),
        "int16": (2**-15, 0),
        "float32": (None, 0),
    }[draw.type]
    return LayerCase(operator, (x,), (builder.tensor(draw.type, x.shape, *quantization),), {})
