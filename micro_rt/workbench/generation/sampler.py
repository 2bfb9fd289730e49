"""The random choices that make one layer, some of which a corner case fixes."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar, cast

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_rt.model import builder
from micro_rt.model.graph import Tensor
from micro_rt.operators.fused_activation import quantized_clamp
from micro_rt.stimuli.seeded import RandomStream

Corner: TypeAlias = Mapping[str, object]
"""Fixed choices by name, such as ``{"depth": 257}``."""

FEWEST_STEPS = 16
"""Results must spread over so many codes for a small mistake to show."""

_ACTIVATIONS = ("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")
_SIZES = {2048: 1, 200: 2, 30: 4, 0: 9}
"""The bound on the free extents of a layer, by the least number that its corner fixes."""

T = TypeVar("T")


class Sampler:
    """A source of extents, scales and tensors for one layer of one type.

    The larger the numbers that the corner fixes, the smaller are the other extents, so that every layer stays cheap.
    """

    def __init__(self, type_name: str, random: RandomStream, corner: Corner) -> None:
        self.type, self.is_float, self.random, self._corner = type_name, type_name == "float32", random, corner
        extents = (math.prod(each) if isinstance(each, tuple) else each for each in corner.values())
        largest = max([0, *(each for each in extents if isinstance(each, int))])
        self.size = next(size for least, size in _SIZES.items() if largest >= least)
        self.is_large = self.size < _SIZES[0]
        self.has_plain_scales = self.fixed("plain_scales", self.chance(1 / 4))
        """Whether all scales are powers of two, under which ties are common."""

    def fixed(self, name: str, otherwise: T) -> T:
        return cast(T, self._corner.get(name, otherwise))

    def chance(self, probability: float) -> bool:
        return float(self.random.uniform()) < probability

    def integer(self, low: int, high: int) -> int:
        return low + int(self.random.below(high - low + 1))

    def choice(self, choices: Sequence[T]) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def array(self, shape: Sequence[int], low: float, high: float) -> Doubles:
        return low + (high - low) * self.random.uniform(*shape)

    def extent(self, name: str, times: int = 1) -> int:
        """A third are multiples of 4, which fast paths ask for."""
        extent = self.integer(1, self.size * times)
        return self.fixed(name, extent + -extent % 4 if self.size > 2 and self.chance(1 / 3) else extent)

    def batches(self) -> int:
        return self.fixed("batches", self.choice((1, 1, 1, 2, 3)) if self.size > 1 else 1)

    def shape(self) -> tuple[int, ...]:
        leading = tuple(self.integer(1, min(4, self.size)) for _ in range(self.integer(0, 3)))
        return self.fixed("shape", (*self.fixed("leading", leading), self.extent("length", 4)))

    def scale(self, near: float, octaves: int = 0) -> float:
        """In the octave of ``near``, or up to so many from it."""
        mantissa = 1 if self.has_plain_scales else 1 + float(self.random.uniform())
        if self.fixed("simple_ratios", False):  # Many results are then ties but for the error of the multipliers.
            mantissa = self.integer(4, 7) / 4
        return math.ldexp(mantissa, math.frexp(near)[1] - 1 + self.integer(-octaves, octaves))

    def activations(self, role: str, shape: Sequence[int], scale: float | None = None) -> Tensor:
        """By default their range ends near 6, within a few powers of two, so that an activation cuts it."""
        if self.is_float:
            return builder.tensor("float32", shape)
        codes = np.iinfo(self.type)
        places = {"lowest": codes.min, "middle": (codes.min + codes.max + 1) // 2, "highest": codes.max}
        place = self.fixed(f"{role}_zero_point", self.choice(("lowest", "middle", "any", "any")))
        zero_point = 0 if self.type == "int16" else places.get(place, self.integer(codes.min, codes.max))
        scale = scale or self.scale(8 / codes.max, 2)
        if role == self.fixed("plain_scale", ""):
            scale = math.ldexp(0.5, math.frexp(scale)[1])
        return builder.tensor(self.type, shape, scale, zero_point)

    def activation(self, y: Tensor) -> str:
        """Unless the corner asks for it, no clamp hides a layer: a large one has none, and others keep some codes."""
        activation = "NONE" if self.is_large else self.choice(_ACTIVATIONS)
        if not self.is_float and (clamp := quantized_clamp(activation, y)).high - clamp.low < FEWEST_STEPS:
            activation = "NONE"
        return self.fixed("activation", activation)
