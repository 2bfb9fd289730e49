"""Seeded layers of one operator, from tiny to moderate, for a kernel that has no model to be tried on yet."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TypeVar

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_rt.errors import InputError
from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.stimuli.seeded import RandomStream
from micro_rt.workbench.case import LayerCase

TYPES = ("int8", "int16", "uint8", "float32")
_ACTIVATIONS = ("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")
_LARGEST_SIZE = 10

T = TypeVar("T")


class _Sampler:
    """A source of random extents, scales and tensors for one layer, in one type and up to one ``size``."""

    def __init__(self, type_name: str, random: RandomStream, size: int) -> None:
        self.type, self.size, self._random = type_name, size, random
        self.is_float = type_name == "float32"
        self._has_plain_scales = self.chance(1 / 4)

    def chance(self, probability: float) -> bool:
        return float(self._random.uniform()) < probability

    def integer(self, low: int, high: int) -> int:
        return low + int(self._random.below(high - low + 1))

    def choice(self, choices: Sequence[T]) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def extent(self, times: int = 1) -> int:
        return self.integer(1, self.size * times)

    def shape(self) -> tuple[int, ...]:
        return (*(self.integer(1, min(4, self.size)) for _ in range(self.integer(0, 3))), self.extent(3))

    def scale(self, near: float, octaves: int = 1) -> float:
        """Some layers have only powers of two, under which ties are common."""
        mantissa = 1 if self._has_plain_scales else 1 + float(self._random.uniform())
        return math.ldexp(mantissa, math.frexp(near)[1] - 1 + self.integer(-octaves, octaves))

    def activations(self, shape: Sequence[int], near: float | None = None) -> Tensor:
        """By default their range ends near 6, within a few powers of two."""
        if self.is_float:
            return builder.tensor("float32", shape)
        codes = np.iinfo(self.type)
        scale = self.scale(6 / codes.max, 3) if near is None else self.scale(near)
        zero_point = self.choice((codes.min, (codes.min + codes.max + 1) // 2, self.integer(codes.min, codes.max)))
        return builder.tensor(self.type, shape, scale, 0 if self.type == "int16" else zero_point)

    def array(self, shape: Sequence[int], low: float, high: float) -> Doubles:
        return low + (high - low) * self._random.uniform(*shape)

    def fused(self) -> dict[str, str]:
        return {"fused_activation_function": self.choice(_ACTIVATIONS)}


def _weighted_operands(
    draw: _Sampler, x: Tensor, shape: tuple[int, ...], axis: int
) -> tuple[Tensor, Tensor | None, Tensor]:
    """Weights, a bias and an output, whose scale puts typical sums inside its range. Its shape is left open."""
    channels, has_bias = shape[axis], draw.chance(7 / 8)
    if draw.is_float:
        bias = builder.constant("float32", draw.array((channels,), -1, 1)) if has_bias else None
        return builder.constant("float32", draw.array(shape, -1, 1)), bias, draw.activations(())
    typical = draw.scale(1 / 256, 2)
    scales = np.array(
        [draw.scale(typical) for _ in range(channels if draw.type != "uint8" and draw.chance(0.5) else 1)]
    )
    codes = np.floor(draw.array(shape, -127, 128))
    if draw.type == "uint8":
        weights = builder.constant("uint8", codes + 128, scales, draw.integer(100, 156))
    else:
        weights = builder.constant("int8", codes, scales, axis=axis if scales.size > 1 else 0)
    gain = 64 * math.sqrt(weights.size / channels)
    reach = gain * np.iinfo(draw.type).max / 4
    bias_type = "int64" if draw.type == "int16" else "int32"
    bias = builder.constant(bias_type, draw.array((channels,), -reach, reach), x.scale * weights.scales)
    return weights, bias if has_bias else None, draw.activations((), float(x.scale) * typical * gain * 2)


def _fully_connected(operator: str, draw: _Sampler) -> LayerCase:
    rows, units, depth = draw.choice((1, 1, 2, 3)), draw.extent(2), draw.extent(7)
    x = draw.activations((rows, depth))
    weights, bias, y = _weighted_operands(draw, x, (units, depth), 0)
    return LayerCase(operator, (x, weights, bias), (replace(y, shape=(rows, units)),), draw.fused())


def _sliding(draw: _Sampler, channels: int) -> tuple[Tensor, tuple[int, int], dict[str, object]]:
    """An image, the size of a window, and the options that slide it."""
    x = draw.activations((draw.choice((1, 1, 1, 2)), draw.extent(), draw.extent(), channels))
    size = draw.choice(((1, 1), (3, 3), (3, 3), (2, 2), (draw.integer(1, 5), draw.integer(1, 5))))
    strides = {name: draw.choice((1, 1, 2, 2, 3)) for name in ("stride_h", "stride_w")}
    return x, size, {"padding": draw.choice(("SAME", "VALID")), **strides, **draw.fused()}


def _convolution(operator: str, draw: _Sampler) -> LayerCase:
    depth = draw.extent(2)
    x, size, options = _sliding(draw, depth)
    options |= {name: draw.choice((1, 1, 1, 2)) for name in ("dilation_h_factor", "dilation_w_factor")}
    if operator == "CONV_2D":
        shape, axis = (draw.extent(), *size, depth), 0
    else:
        shape, axis = (1, *size, depth * draw.choice((1, 1, 2, 3))), 3
    weights, bias, y = _weighted_operands(draw, x, shape, axis)
    inputs = (x, weights, bias) if bias else (x, weights)
    return LayerCase(
        operator, inputs, (replace(y, shape=(x.shape[0], 1, 1, shape[axis])),), options
    ).with_derived_shape()


def _pool(operator: str, draw: _Sampler) -> LayerCase:
    x, (height, width), options = _sliding(draw, draw.extent(2))
    return LayerCase(
        operator, (x,), (replace(x),), {**options, "filter_height": height, "filter_width": width}
    ).with_derived_shape()


def _binary(operator: str, draw: _Sampler) -> LayerCase:
    shape = draw.shape()
    shapes = [shape, tuple(draw.choice((1, extent)) for extent in shape) if draw.chance(1 / 4) else shape]
    a, b = map(draw.activations, shapes[:: draw.choice((1, -1))])
    scales = float(a.scale), float(b.scale)
    near = math.prod(scales) * (2**14 if draw.type == "int16" else 2**7) if operator == "MUL" else sum(scales)
    return LayerCase(operator, (a, b), (draw.activations(shape, near),), draw.fused(), fed=(0, 1))


def _softmax(operator: str, draw: _Sampler) -> LayerCase:
    x = draw.activations(draw.shape())
    quantization = {"int8": (2**-8, -128), "uint8": (2**-8, 0), "int16": (2**-15, 0), "float32": (None, 0)}[draw.type]
    y = builder.tensor(draw.type, x.shape, *quantization)
    return LayerCase(operator, (x,), (y,), {"beta": draw.choice((1.0, 1.0, 0.5, 1.75))})


def _reshape(operator: str, draw: _Sampler) -> LayerCase:
    x = draw.activations(draw.shape())
    shape = draw.choice(((x.size,), (1, x.size), x.shape[::-1]))
    return LayerCase(operator, (x, builder.constant("int32", shape)), (replace(x, shape=shape),), {})


def _conversion(operator: str, draw: _Sampler) -> LayerCase:
    """The type is that of the codes. Every other QUANTIZE reads codes too."""
    codes = draw.activations(draw.shape())
    floats = builder.tensor("float32", codes.shape)
    if operator == "DEQUANTIZE":
        return LayerCase(operator, (codes,), (floats,), {})
    return LayerCase(
        operator, (draw.choice((floats, draw.activations(codes.shape, float(codes.scale)))),), (codes,), {}
    )


def _rectifier(operator: str, draw: _Sampler) -> LayerCase:
    x = draw.activations(draw.shape())
    y = draw.activations(x.shape, float(x.scale)) if operator == "RELU" else replace(x)
    return LayerCase(operator, (x,), (y,), {})


def _sigmoid(operator: str, draw: _Sampler) -> LayerCase:
    x, is_tanh = draw.activations(draw.shape()), operator == "TANH"
    quantization = {
        "int8": (2**-7, 0) if is_tanh else (2**-8, -128),
        "uint8": (2**-7, 128) if is_tanh else (2**-8, 0),
        "int16": (2**-15, 0),
        "float32": (None, 0),
    }[draw.type]
    return LayerCase(operator, (x,), (builder.tensor(draw.type, x.shape, *quantization),), {})


RECIPES: dict[str, Callable[[str, _Sampler], LayerCase]] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), _convolution),
    "FULLY_CONNECTED": _fully_connected,
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _pool),
    **dict.fromkeys(("ADD", "SUB", "MUL"), _binary),
    "SOFTMAX": _softmax,
    "RESHAPE": _reshape,
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), _conversion),
    **dict.fromkeys(("RELU", "RELU6"), _rectifier),
    **dict.fromkeys(("LOGISTIC", "TANH"), _sigmoid),
}


def generate(operator: object, type_name: str, seed: int) -> Iterator[LayerCase]:
    """An endless series. The inputs that are fed have no values yet, and a target may refuse some of the layers."""
    if not isinstance(operator, str) or operator not in RECIPES:
        raise InputError(f"cases are generated for {', '.join(sorted(RECIPES))}. For {operator!r}, give a model.")
    if type_name not in TYPES:
        raise InputError(f"cases are generated in {', '.join(TYPES)}, not in {type_name!r}")
    recipe = partial(RECIPES[operator], operator)
    sizes = (min(2 + number // 4, _LARGEST_SIZE) for number in count())
    cases = (recipe(_Sampler(type_name, RandomStream(seed, f"layer/{at}"), size)) for at, size in enumerate(sizes))
    return (case for case in cases if case.outputs[0].size)
