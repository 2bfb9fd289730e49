"""Rows of 8-bit codes whose largest softmax output lies within a few float32 steps of a rounding boundary."""

from collections.abc import Iterator

import numpy as np

from micro_kernels.arrays import Ints
from micro_kernels.fixed_point_softmax import FixedPointSoftmaxParams
from micro_kernels.float_softmax import SoftmaxParams
from micro_rt.operators.call import Call
from micro_rt.operators.softmax import softmax_stages
from micro_rt.vectors.aiming.budget import Budget
from micro_rt.vectors.stimuli import Draw

_SCREENED = 2**20
"""Codes that are drawn at a time."""
_PER_CODE = 12
_BEST = 8
_ONE = 2**40


def is_byte_softmax(call: Call) -> bool:
    if not isinstance(call.params, SoftmaxParams | FixedPointSoftmaxParams) or not (x := call.operands[0].tensor):
        return False
    return x.type in ("int8", "uint8") and x.size > 0 and x.shape[-1:] > (1,)


def rows_near_boundaries(call: Call, draw: Draw, budget: Budget) -> Iterator[Ints]:
    """Whole inputs of such rows. Random rows are screened by a table of exponentials, a hundred thousand at a time."""
    x, y = call.operands[0].tensor, call.outputs[0]
    assert x is not None
    length, lowest = x.shape[-1], int(np.iinfo(x.dtype).min)
    steps = 1 / float(y.scale or 1) if isinstance(call.params, SoftmaxParams) else 2 ** (8 * y.dtype.itemsize)
    while budget.left:
        budget.spent += _PER_CODE * _SCREENED
        # In floating point the exponentials depend on the largest code, and not only on the distance from it.
        top = lowest + 255 - int(draw.below(64))
        falling = np.arange(top, lowest - 1, -1).astype(x.dtype)
        exponentials = np.nan_to_num(softmax_stages(call, falling[None])["exponentials"][0].astype(np.float64))
        table = (np.clip(exponentials / (exponentials[0] or 1), 0, 1) * _ONE).astype(np.int64)
        felt = max(2, int(np.count_nonzero(table > _ONE >> int(3 + draw.below(16)))))
        distance_of = np.arange(256) * felt >> 8
        chosen = draw.bytes(length, max(1, _SCREENED // length)).copy()
        chosen[draw.below(length)] = 0
        largest = steps * _ONE / np.maximum(table[distance_of].take(chosen).sum(axis=0), 1)
        closeness = np.abs(largest - np.floor(largest) - 0.5) / largest
        rows = top - distance_of[chosen.T[_least(closeness, _BEST * x.size // length)]]
        yield from np.resize(rows, (_BEST, x.size))


def _least(values: Ints, count: int) -> Ints:
    """The indexes of the least distinct values, rising."""
    bound = np.partition(values, at := min(64 * count, len(values) - 1))[at]
    few = np.flatnonzero(values <= bound)
    return few[np.unique(values[few], return_index=True)[1][:count]]
