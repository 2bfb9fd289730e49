"""Where two sets of results differ, bit for bit. Every array has the leading axis of vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, steps_between
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.runtime.program import Program


@dataclass(frozen=True)
class Element:
    """One value that differs. ``index`` is its place in the tensor's shape, and ``offset`` that in C order."""

    vector: int
    index: tuple[int, ...]
    offset: int
    actual: np.generic
    expected: np.generic


@dataclass(frozen=True)
class Difference:
    """How one tensor differs. A step is one code of an integer type, or one unit in the last place of a float.

    ``actual`` and ``expected`` are all that was compared, a row per vector.
    """

    tensor: Tensor
    vectors: tuple[int, ...]
    elements: int
    compared: int
    largest_step: int
    first: Element
    actual: Array = field(repr=False, compare=False)
    expected: Array = field(repr=False, compare=False)


@dataclass(frozen=True)
class Comparison:
    """``count`` vectors of a model's outputs. ``differences`` has the outputs that differ, by position."""

    count: int
    differences: Mapping[int, Difference]

    @property
    def match(self) -> bool:
        return not self.differences

    @property
    def vectors(self) -> list[int]:
        """Those that differ in any output."""
        return sorted({vector for difference in self.differences.values() for vector in difference.vectors})

    @property
    def largest_step(self) -> int:
        return max((difference.largest_step for difference in self.differences.values()), default=0)

    @property
    def first_output(self) -> int | None:
        """The first output that differs in the first vector that does: where the self-test would stop."""
        return min(self.differences, key=lambda position: self.differences[position].first.vector, default=None)


@dataclass(frozen=True)
class LayerDifference:
    """One output of one layer. ``difference`` is None where it is equal."""

    node: Node
    tensor: Tensor
    difference: Difference | None


def compare_tensor(tensor: Tensor, actual: Array, expected: Array) -> Difference | None:
    actual, expected = actual.reshape(len(actual), tensor.size), expected.reshape(len(expected), tensor.size)
    differs = differing(actual, expected)
    if not differs.any():
        return None
    vector, offset = divmod(int(differs.argmax()), tensor.size)
    index = tuple(map(int, np.unravel_index(offset, tensor.shape)))
    return Difference(
        tensor=tensor,
        vectors=tuple(np.flatnonzero(differs.any(axis=1)).tolist()),
        elements=int(differs.sum()),
        compared=differs.size,
        largest_step=int(steps_between(actual[differs], expected[differs]).max()),
        first=Element(vector, index, offset, actual[vector, offset], expected[vector, offset]),
        actual=actual,
        expected=expected,
    )


def compare_outputs(tensors: Sequence[Tensor], actual: Sequence[Array], expected: Sequence[Array]) -> Comparison:
    found = (compare_tensor(*each) for each in zip(tensors, actual, expected, strict=True))
    return Comparison(len(expected[0]) if expected else 0, {at: each for at, each in enumerate(found) if each})


def compare_layers(
    program: Program, actual: Mapping[int, Array], expected: Mapping[int, Array]
) -> list[LayerDifference]:
    """Every layer's outputs that both traces hold, in the order of execution. The traces go by tensor index."""
    return [
        LayerDifference(step.node, tensor, compare_tensor(tensor, actual[tensor.index], expected[tensor.index]))
        for step in program.steps
        for tensor in step.node.outputs
        if tensor.index in actual and tensor.index in expected
    ]
