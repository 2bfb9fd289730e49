"""The vocabulary in which the differential tests describe random models."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from hypothesis import strategies as st

from micro_rt.model.builder import constant, tensor
from micro_rt.model.graph import Model
from micro_rt.model.tensor_types import dtype_of

VECTORS = 6
QUANTIZED = ("int8", "uint8", "int16")
SPECIAL_FLOATS = (0.0, -0.0, np.inf, -np.inf, np.nan, 1e-42, 3.4e38, -3.4e38, 0.5, -0.5, 1.0, 2.5)

# Hypothesis validates each new strategy, which takes longer than a draw.
_integers = cache(st.integers)
_positions = cache(lambda count: st.sampled_from(range(count)))


@dataclass
class Case:
    """A model and its vectors. Without ``inputs`` they are drawn at random."""

    model: Model
    inputs: list | None = field(default=None)

    def __repr__(self):
        lines = []
        for graph in self.model.subgraphs:
            for operator in graph.operators:
                operands = [
                    None if index < 0 else graph.tensors[index] for index in (*operator.inputs, *operator.outputs)
                ]
                lines.append(f"{operator.name} {dict(operator.options)}: {'; '.join(map(_describe, operands))}")
        return "\n".join(lines)


def _describe(each):
    if each is None:
        return "absent"
    scales = f" scale {each.scales[:4].tolist()} zero point {each.zero_point}" if each.quantization else ""
    values = "" if each.data is None else f" = {each.data.tolist()}" if each.size <= 12 else " constant"
    return f"{each}{scales}{values}"


class Dice:
    """Hypothesis draws, and so shrinks, a model's structure. Bulk values come from a generator that it seeds."""

    def __init__(self, draw):
        self.draw = draw
        self.rng = np.random.default_rng(draw(_integers(0, 2**32 - 1)))

    def pick(self, *choices):
        return choices[self.draw(_positions(len(choices)))]

    def integer(self, low, high):
        """Both ends included."""
        return self.draw(_integers(low, high))

    def flip(self):
        return self.draw(st.booleans())

    def rarely(self):
        return self.pick(*[False] * 7, True)

    def shape(self, lowest_rank=1, highest_rank=4, largest=5):
        return tuple(self.integer(1, largest) for _ in range(self.integer(lowest_rank, highest_rank)))

    def activation(self):
        return self.pick("NONE", "NONE", "NONE", "RELU", "RELU", "RELU6", "RELU_N1_TO_1", "TANH")

    def scale(self, type_name="int8"):
        """Mostly what a converter gives; sometimes a power of two, which makes ties, and rarely an extreme."""
        exponent = self.integer(-24, 6) if self.rarely() else self.integer(-8, -2) - 8 * (type_name == "int16")
        return np.float32(2.0**exponent * self.pick(1.0, self.rng.uniform(1, 2), self.rng.uniform(1, 2)))

    def zero_point(self, type_name):
        if type_name not in ("int8", "uint8"):
            return 0
        return self.pick(0, -128, self.integer(-128, 127)) + 128 * (type_name == "uint8")

    def tensor(self, type_name, shape):
        """Quantized if the type is one of `QUANTIZED`."""
        if type_name not in QUANTIZED:
            return tensor(type_name, shape)
        return tensor(type_name, shape, self.scale(type_name), self.zero_point(type_name))

    def like(self, other, shape=None):
        """A new tensor with the type and the quantization of ``other``."""
        scale = other.scale if other.quantization else None
        return tensor(other.type, other.shape if shape is None else shape, scale, other.zero_point)

    def filled(self, blank):
        """A constant like ``blank``, with random values."""
        scales = blank.scales if blank.quantization else None
        axis = blank.quantization.axis if blank.quantization else 0
        return constant(blank.type, self.values(blank.type, blank.shape), scales, blank.zero_point, axis=axis)

    def values(self, type_name, shape):
        if type_name == "bool":
            return np.asarray(self.rng.random(shape) < 0.5)
        if type_name.startswith("float"):
            return np.asarray(self.rng.normal(0, self.rng.choice([0.3, 1, 8]), shape), type_name)
        bound = {"int4": 8, "int8": 128, "uint8": 128, "int16": 2**15}.get(type_name, 1000)
        return np.asarray(self.rng.integers(-bound, bound, shape) + 128 * (type_name == "uint8")).astype(
            dtype_of(type_name)
        )

    def vectors(self, model):
        """Random vectors. The last one holds the ends of each integer type, and special floats."""
        arrays = [self.values(each.type, (VECTORS, *each.shape)) for each in model.inputs]
        for array in arrays:
            if array.dtype.kind == "f":
                with np.errstate(over="ignore"):  # float16
                    array[-1] = self.rng.choice(SPECIAL_FLOATS, array.shape[1:])
            elif array.dtype.name in QUANTIZED:
                array[-1] = self.rng.choice([np.iinfo(array.dtype).min, np.iinfo(array.dtype).max], array.shape[1:])
        return arrays


def cases(recipe):
    """A strategy of `Case`, from a function that turns `Dice` into a model or a case."""

    @st.composite
    def strategy(draw):
        dice = Dice(draw)
        case = recipe(dice)
        case = case if isinstance(case, Case) else Case(case)
        return case if case.inputs is not None else Case(case.model, dice.vectors(case.model))

    return strategy()
