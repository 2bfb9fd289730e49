"""Where two sets of results differ, bit for bit. Every array has the leading axis of vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, steps_between
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.runtime.machine import Values, run_layer
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Step

_CHUNK = 32
"""Vectors that go through a layer at once."""


@dataclass(frozen=True)
class Element:
    """A value that differs. ``index`` is its place in the tensor's shape, and ``offset`` that in C order."""

    vector: int
    index: tuple[int, ...]
    offset: int
    actual: np.generic
    expected: np.generic


@dataclass(frozen=True)
class Difference:
    """The difference in one tensor. A step is one code of an integer type, or one unit in the last place of a float.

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
    """A comparison of ``count`` vectors of a model's outputs. ``differences`` has those that differ, by position."""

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
class LayerError:
    """The error in one output of one layer. Each difference is None where there is none.

    ``total`` is between the two whole runs. If the layer can run alone, it ``is_split``: ``own`` is between the two
    sides' kernels on the same input, and ``inherited`` is what one kernel makes of the difference in its input.
    """

    node: Node
    tensor: Tensor
    total: Difference | None
    own: Difference | None = None
    inherited: Difference | None = None
    is_split: bool = False


def compare_tensor(tensor: Tensor, actual: Array, expected: Array, numbers: Sequence[int] = ()) -> Difference | None:
    """``numbers`` are those of the vectors, if not 0, 1, ..."""
    numbers = numbers or range(len(actual))
    actual, expected = actual.reshape(len(actual), tensor.size), expected.reshape(len(expected), tensor.size)
    differs = differing(actual, expected)
    if not differs.any():
        return None
    row, offset = divmod(int(differs.argmax()), tensor.size)
    index = tuple(map(int, np.unravel_index(offset, tensor.shape)))
    return Difference(
        tensor=tensor,
        vectors=tuple(numbers[each] for each in np.flatnonzero(differs.any(axis=1)).tolist()),
        elements=int(differs.sum()),
        compared=differs.size,
        largest_step=int(steps_between(actual[differs], expected[differs]).max()),
        first=Element(numbers[row], index, offset, actual[row, offset], expected[row, offset]),
        actual=actual,
        expected=expected,
    )


def compare_outputs(tensors: Sequence[Tensor], actual: Sequence[Array], expected: Sequence[Array]) -> Comparison:
    found = (compare_tensor(*each) for each in zip(tensors, actual, expected, strict=True))
    return Comparison(len(expected[0]) if expected else 0, {at: each for at, each in enumerate(found) if each})


def compare_layers(
    program: Program,
    actual: Values,
    expected: Values,
    *,
    computed: Literal["actual", "expected"],
    crossed: Values | None = None,
    numbers: Sequence[int] = (),
) -> list[LayerError]:
    """Every layer's outputs that both traces hold, in the order of execution. The traces hold the model's inputs too.

    ``program`` has ``computed`` one trace; the other may come from anywhere. To split an error, each layer runs again
    on the other trace's inputs. A caller that knows the other side's state too passes those results as ``crossed``.
    """
    ours, theirs = (actual, expected) if computed == "actual" else (expected, actual)
    errors = []
    for step in program.steps:
        tensors = [each for each in step.node.outputs if each.index in ours and each.index in theirs]
        rerun = rerun_layer(program, step, theirs, ours) if crossed is None and tensors else crossed or {}
        for tensor in tensors:
            got, wanted = actual[tensor.index], expected[tensor.index]
            total = compare_tensor(tensor, got, wanted, numbers)
            if (middle := rerun.get(tensor.index)) is None:
                errors.append(LayerError(step.node, tensor, total))
                continue
            parts = compare_tensor(tensor, middle, wanted, numbers), compare_tensor(tensor, got, middle, numbers)
            own, inherited = parts if computed == "actual" else parts[::-1]
            errors.append(LayerError(step.node, tensor, total, own, inherited, is_split=True))
    return errors


def rerun_layer(program: Program, step: Step, trace: Values, known: Values | None = None) -> Values:
    """A layer's outputs for the inputs in ``trace``. Empty if they depend on more than that, or are undefined.

    ``known`` is a trace by the same program, which spares the run where it has the same inputs.
    """
    read = [each for each in step.node.inputs if each and each.size and not each.is_constant]
    if not read or _may_use_state(program, step) or any(each.index not in trace for each in read):
        return {}
    inputs = {each.index: trace[each.index].reshape(-1, *each.shape) for each in read}
    if known and all(index in known and known[index].tobytes() == array.tobytes() for index, array in inputs.items()):
        return known
    try:
        chunks = [
            run_layer(program, step, {index: array[start : start + _CHUNK] for index, array in inputs.items()})
            for start in range(0, len(inputs[read[0].index]), _CHUNK)
        ]
    except MicroRtError:
        return {}
    return {index: np.concatenate([chunk[index] for chunk in chunks]) for index in chunks[0]}


def _may_use_state(program: Program, step: Step) -> bool:
    """Control flow may reach the state of any subgraph."""
    if step.call is None or step.call.keeps_state:
        return True
    reached = [step, *(each for steps in program.subgraphs[1:] for each in steps if "machine" in step.call.keywords)]
    return any(
        tensor.is_variable or tensor.type == "resource" for each in reached for tensor in each.node.inputs if tensor
    )
