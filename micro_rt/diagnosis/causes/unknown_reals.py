"""Floats written to a quantized input whose real values are not known.

The input then holds the low bits of those floats, of which its codes say nothing. So reals that give the same codes
are tried at random. So many tries can reach any likely dump of a few values: a fit is a hint, and never proof.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.causes.buffers import holds_numbers, reinterpreted
from micro_rt.diagnosis.causes.case import Case, Guess, one_by_one
from micro_rt.diagnosis.causes.chance import CHANCE_PER_MISS
from micro_rt.diagnosis.causes.conversions import is_quantized
from micro_rt.diagnosis.runner import FEW
from micro_rt.model.graph import Tensor
from micro_rt.runtime.machine import Values
from micro_rt.stimuli.seeded import RandomStream

_MOST_TRIES = 2**17
_BUDGET = 2 * 10**9
_FIRST_ROUND, _ROUNDS = 32, 8
"""A short round, which refutes most dumps, and then the whole ones."""
_MOST_OUTPUTS = 16
"""More values than these are never hit."""
_TYPICAL = 0.05
"""At least this share of the tries must end nearer to the prediction than the dump, which else is a near miss."""
_HOPELESS = 0.02
"""The search ends if a round misses the dump in so many elements that all tries would expect fewer hits than this."""


def floats_in_the_input(case: Case) -> Iterator[Guess]:
    model, shown = case.program.model, case.values_of(case.tensors[-1])
    if case.reals or case.program.keeps_state or len(case.evidence.vectors) > FEW or len(case.tensors) > 1:
        return
    if not shown or shown.is_foreign or shown.width > _MOST_OUTPUTS or not shown.place.operator:
        return
    if not (model.inputs and all(holds_numbers(each) and is_quantized(each) for each in model.inputs)):
        return
    index, tries = shown.place.tensor.index, min(_MOST_TRIES, _BUDGET // max(1, case.program.cost.per_vector))
    count = max(1, tries // _ROUNDS)

    @cache
    def predict(vector: int) -> Values | None:
        random, row = RandomStream(0, f"reals/{vector}"), np.searchsorted(shown.vectors, vector)
        right = case.predicted[index][vector].ravel()[: shown.width].astype(np.float64)
        for size in (min(count, _FIRST_ROUND), *[count] * _ROUNDS):
            inputs = [
                _as_floats(x, codes[vector], random, size) for x, codes in zip(model.inputs, case.inputs, strict=True)
            ]
            if not (values := case.run_on(inputs, np.arange(size))):
                return None
            distances = np.abs(values[index].reshape(size, -1)[:, : shown.width] - right).sum(axis=1)
            if np.sum(distances <= np.abs(shown.dump.values[row] - right).sum()) < int(_TYPICAL * size):
                return None
            misses = shown.rows(np.full(size, row)).differing(values[index]).sum(axis=1)
            if not misses.min():
                return case.run_on(inputs, np.array([misses.argmin()]))
            if np.sum(CHANCE_PER_MISS**misses) * tries / size < _HOPELESS:
                return None
        return None

    sentence = (
        "The input is quantized, but may have been written as floats (data.f). Give those with --input to test it."
    )
    yield Guess("wrong-element-type", sentence, one_by_one(predict), is_hint=True)


def _as_floats(tensor: Tensor, codes: Array, random: RandomStream, count: int) -> Array:
    """The tensor, ``count`` times, with the first few of some reals that would have been quantized to ``codes``."""
    steps = codes.ravel()[: -(-tensor.nbytes // 4)].astype(np.float64) - tensor.zero_point
    reals = (steps + random.uniform(count, len(steps)) - 0.5) * float(tensor.scale)
    return reinterpreted(reals.astype(np.float32), tensor.dtype, tensor.size).reshape(count, *tensor.shape)
