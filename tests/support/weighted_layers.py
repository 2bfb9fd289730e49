"""Single int8 layers with a small multiplier, and their arithmetic written out without micro-rt."""

import math
from dataclasses import dataclass

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor


@dataclass
class Layer:
    """A convolution. With ``is_dense`` it is the FULLY_CONNECTED whose rows are the pixels of a 1x1 one."""

    is_dense: bool
    shape: tuple
    weights: np.ndarray
    bias: np.ndarray
    scales: np.ndarray
    input_zero: int
    output_zero: int
    stride: int = 1
    dilation: int = 1
    padding: str = "VALID"
    activation: str = "NONE"

    OUTPUT_SCALE = 2**-4
    """The input's is the same, so the weights' scales are the multipliers."""

    @classmethod
    def random(cls, seed, is_dense=None, depths=(1, 2, 3, 4, 8, 16, 64, 300)):
        random = np.random.default_rng(seed)

        def pick(*choices):
            return choices[random.integers(len(choices))]

        is_dense = pick(True, False) if is_dense is None else is_dense
        depth, units, largest = pick(*depths), pick(1, 1, 2, 4, 10, 32), pick(127, 127, 127, 20, 3)
        size = (1, 1) if is_dense else (pick(1, 2, 3, 3, 5), pick(1, 2, 3, 3))
        geometry = (1, 1, "VALID") if is_dense else (pick(1, 1, 2), pick(1, 1, 1, 2), pick("SAME", "VALID"))
        least = [1 + (each - 1) * geometry[1] * (geometry[2] == "VALID") for each in size]
        image = (1, pick(1, 1, 2)) if is_dense else [each + pick(0, 1, 2, 5) for each in least]
        return cls(
            is_dense,
            (1, *image, depth),
            random.integers(-largest, largest + 1, (units, *size, depth)),
            random.integers(-1, 2, units) * random.integers(0, pick(1, 1000, 30_000, 2_000_000), units),
            np.float32(random.uniform(0.7, 1.4, 1 if is_dense else pick(1, units)) / 20_000),
            *(pick(0, -128, 127, int(random.integers(-128, 128))) for _ in range(2)),
            *geometry,
            pick("NONE", "NONE", "RELU", "RELU6"),
        )

    def extents(self, axis):
        """Of the output, and of the padding before the image."""
        span, extent = 1 + (self.weights.shape[axis] - 1) * self.dilation, self.shape[axis]
        outputs = -(-(extent if self.padding == "SAME" else extent - span + 1) // self.stride)
        return outputs, max(0, (outputs - 1) * self.stride + span - extent) // 2

    @property
    def clamp(self):
        low = -128 if self.activation == "NONE" else self.output_zero
        return low, min(127, self.output_zero + 96) if self.activation == "RELU6" else 127

    @property
    def multipliers(self):
        """A mantissa and a right shift per channel."""
        parts = [math.frexp(float(scale)) for scale in np.broadcast_to(self.scales, len(self.bias))]
        return np.array([(round(fraction * 2**31), -exponent) for fraction, exponent in parts]).T

    def model(self):
        units, scale = len(self.bias), self.OUTPUT_SCALE
        options = {"fused_activation_function": self.activation}
        shapes = self.shape[2:], (units, -1), (self.shape[2], units)
        if not self.is_dense:
            shapes = self.shape, self.weights.shape, (1, self.extents(1)[0], self.extents(2)[0], units)
            options |= dict.fromkeys(("stride_h", "stride_w"), self.stride) | {"padding": self.padding}
            options |= dict.fromkeys(("dilation_h_factor", "dilation_w_factor"), self.dilation)
        operands = (
            tensor("int8", shapes[0], scale, self.input_zero),
            constant("int8", self.weights.reshape(shapes[1]), self.scales),
            constant("int32", self.bias, self.scales * scale),
        )
        y = tensor("int8", shapes[2], scale, self.output_zero)
        return build(layer("FULLY_CONNECTED" if self.is_dense else "CONV_2D", operands, y, **options))

    def sums(self, inputs, weights):
        (height, top), (width, left) = self.extents(1), self.extents(2)
        images = inputs.reshape(-1, *self.shape[1:]).astype(np.int64) - self.input_zero
        padded = np.pad(images, [(0, 0), (top, 12), (left, 12), (0, 0)])
        sums = np.zeros((len(images), height, width, len(self.bias)), np.int64) + self.bias
        for row, column in np.ndindex(weights.shape[1:3]):
            under = padded[:, row * self.dilation :: self.stride, column * self.dilation :: self.stride]
            sums += under[:, :height, :width] @ weights[:, row, column].T
        return sums

    def requantized(self, sums, fault=None):
        mantissa, shift = self.multipliers
        high, half = (sums * mantissa + 2**30) >> 31, 1 << (shift - 1)
        if fault == "single-rounding":
            scaled = (sums * mantissa + (half << 31)) >> (31 + shift)
        else:
            scaled = (high + half - (0 if fault == "ties-upward" else high < 0)) >> shift
        return np.clip(scaled + self.output_zero, *self.clamp)

    def outputs(self, inputs, fault=None):
        weights = self.weights.copy()
        weights[:, -1, -1, -1] *= fault != "last-tap-dropped"
        return self.requantized(self.sums(inputs, weights), fault).reshape(len(inputs), -1)
