"""The examples that several runtimes share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model


class Example(NamedTuple):
    """The smallest model that shows a hazard, and one vector of inputs if it takes particular ones."""

    build: Callable[[], Model]
    inputs: Sequence[ArrayLike] | None = None


def broadcast_example(name: str, types: tuple[str, str], first: Sequence[int], second: Sequence[int]) -> Model:
    """One operator on inputs of these shapes. ``types`` are those of the inputs and of the output."""
    scale = 0.5 if types[0] in ("int8", "int16") else None
    inputs = [tensor(types[0], shape, scale) for shape in (first, second)]
    output = tensor(types[1], np.broadcast_shapes(first, second), scale if types[0] == types[1] else None)
    return build(layer(name, inputs, output))


def _misread_slice_example() -> Model:
    bounds = [constant("int32", values) for values in ([1, 0], [3, 2], [1, 1])]
    x, y = tensor("float32", (3, 2)), tensor("float32", (2, 2))
    return build(layer("STRIDED_SLICE", [x, *bounds], y, new_axis_mask=1))


def _wrong_row_example() -> Model:
    return build(layer("GATHER_ND", [tensor("float32", (2, 2)), constant("int32", [[0, 2]])], tensor("float32", (1,))))


DIVISION_BY_ZERO = Example(lambda: broadcast_example("DIV", ("int32", "int32"), (1,), (1,)), ([1], [0]))
ZEROS_LIKE = Example(lambda: build(layer("ZEROS_LIKE", [tensor("int8", (1,), 1.0, 3)], tensor("int8", (1,), 1.0, 3))))
SLICE_OPTIONS = Example(_misread_slice_example)
GATHER_INDEX = Example(
    lambda: build(layer("GATHER", [tensor("float32", (2,)), tensor("int32", (1,))], tensor("float32", (1,)))),
    ([1, 2], [2]),
)
GATHER_ND_INDEX = Example(_wrong_row_example)
