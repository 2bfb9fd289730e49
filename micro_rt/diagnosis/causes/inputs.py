"""Mistakes in filling an input buffer."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.causes import conversions
from micro_rt.diagnosis.causes.buffers import Change, holds_numbers, orders, reinterpreted, signs
from micro_rt.diagnosis.causes.case import Case, Guess, Prediction
from micro_rt.diagnosis.evidence import Numbers
from micro_rt.model.graph import Tensor

Filling: TypeAlias = Callable[[Numbers], Array]
"""For some vectors, the values that one input gets."""

_POINTER_BYTES = 4


def input_mistakes(case: Case) -> Iterator[Guess]:
    """Each mistake on each input alone, and on all inputs that it fits."""
    tensors = case.program.model.inputs
    together: dict[tuple[str, str, int], dict[int, Filling]] = {}
    for position, tensor in enumerate(tensors):
        for source, (array, changes) in enumerate(_changes(case, position, tensor) if holds_numbers(tensor) else ()):
            for name, sentence, apply in changes:
                filling = partial(lambda apply, array, vectors: apply(array[vectors]), apply, array)
                together.setdefault((name, sentence, source), {})[position] = filling
                yield Guess(name, f"Input {position} {sentence}.", filled_with(case, {position: filling}))
    for (name, sentence, _), fillings in together.items():
        if len(fillings) > 1:
            positions = ", ".join(map(str, fillings))
            yield Guess(name, f"Each of the inputs {positions} {sentence}.", filled_with(case, fillings))
    for first, second in combinations(range(len(tensors)), 2):
        if (tensors[first].type, tensors[first].size) == (tensors[second].type, tensors[second].size):
            fillings = {first: case.inputs[second].__getitem__, second: case.inputs[first].__getitem__}
            yield Guess("inputs-swapped", f"Inputs {first} and {second} are swapped.", filled_with(case, fillings))


def filled_with(case: Case, fillings: Mapping[int, Filling]) -> Prediction:
    """The run in which the inputs at these positions get other values, cast to their type."""

    @np.errstate(all="ignore")
    def feed(vectors: Numbers) -> list[Array]:
        return [
            np.ascontiguousarray(fillings[at](vectors), right.dtype).reshape(right.shape) if at in fillings else right
            for at, right in enumerate(case.rows(vectors))
        ]

    return partial(case.run, feed=feed)


def _changes(case: Case, position: int, tensor: Tensor) -> Iterator[tuple[Array, list[Change]]]:
    """The input's own values and the reals that they were made from, each with what can go wrong with it."""
    kinds = signs, orders, _zeros, _short_copies, conversions.of_stored_values
    yield case.inputs[position], [change for kind in kinds for change in kind(tensor)]
    if position in case.reals:
        yield case.reals[position], list(conversions.of_reals(tensor))


def _zeros(tensor: Tensor) -> Iterator[Change]:
    yield Change("zero-input", "is all zero bytes, as when it is never written", np.zeros_like)
    if tensor.zero_point and tensor.dtype.kind != "f":
        sentence = "is all real zeros: every code is the zero point"
        yield Change("zero-input", sentence, lambda values: np.full(values.shape, tensor.zero_point))


def _short_copies(tensor: Tensor) -> Iterator[Change]:
    def copy(length: int, values: Array) -> Array:
        return reinterpreted(reinterpreted(values, np.uint8, length), tensor.dtype, tensor.size)

    for length, what in ((tensor.size, "its number of elements"), (_POINTER_BYTES, "the size of a pointer")):
        if length < tensor.nbytes:
            yield Change("short-copy", f"got only {length} bytes, which is {what}", partial(copy, length))
