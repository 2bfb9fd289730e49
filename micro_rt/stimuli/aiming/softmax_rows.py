"""Rows of 8-bit codes of which one softmax output lies within a few float32 ulps of a rounding boundary."""

from collections.abc import Iterator

import numpy as np

from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams
from micro_kernels.operators.float_softmax import SoftmaxParams
from micro_kernels.primitives.arrays import Doubles, Ints
from micro_rt.operators.call import Call
from micro_rt.operators.softmax import softmax_stages
from micro_rt.stimuli.aiming.budget import Budget
from micro_rt.stimuli.seeded import RandomStream

_DRAWN_CODES = 2**19
"""Codes that are drawn at a time."""
_COST_PER_CODE = 24
_BEST = 128
_MOST_FREE = 24
"""The rest of a longer row holds the lowest code, so that its outputs do not all round to 0."""
_ONE = 2**40


def is_byte_softmax(call: Call) -> bool:
    if not isinstance(call.params, SoftmaxParams | FixedPointSoftmaxParams) or not (x := call.operands[0].tensor):
        return False
    return x.type in ("int8", "uint8") and x.size > 0 and x.shape[-1:] > (1,)


def rows_near_boundaries(call: Call, random: RandomStream, budget: Budget) -> Iterator[Ints]:
    """Whole inputs of such rows, picked from random ones by a table of exponentials."""
    x, y = call.operands[0].tensor, call.outputs[0]
    assert x is not None
    length, lowest = x.shape[-1], int(np.iinfo(x.dtype).min)
    codes_per_unit = 1 / float(y.scale or 1) if isinstance(call.params, SoftmaxParams) else 2 ** (8 * y.dtype.itemsize)
    while budget.left:
        budget.spent += _COST_PER_CODE * _DRAWN_CODES
        # In floating point the exponentials depend on the largest code, and not only on the distance from it.
        top = lowest + 255 - int(random.below(64))
        falling = np.arange(top, lowest - 1, -1).astype(x.dtype)
        exponentials = np.nan_to_num(softmax_stages(call, falling[None])["exponentials"][0].astype(np.float64))
        table = (np.clip(exponentials / (exponentials[0] or 1), 0, 1) * _ONE).astype(np.int64)
        significant = max(2, int(np.count_nonzero(table > _ONE >> int(3 + random.below(16)))))
        free = min(length, _MOST_FREE)
        distances = random.bytes(free, _DRAWN_CODES // max(free, _MOST_FREE // 2)).astype(np.int64) * significant >> 8
        distances[0] >>= 2
        distances[random.below(free)] = 0
        best = _matched(distances, table, int(table[-1]) * (length - free), codes_per_unit, _BEST * x.size // length)
        rows = np.pad(top - best, [(0, 0), (0, length - free)], constant_values=lowest)[:, random.order(length)]
        yield from np.resize(rows, (max(1, rows.size // x.size), x.size))


def _matched(columns: Ints, table: Ints, rest: int, codes_per_unit: float, count: int) -> Ints:
    """Gives each row's first half the second half, of any row, that brings its first output closest to a boundary."""
    front, back = np.split(columns, [len(columns) // 2])
    front_sums, back_sums = table.take(front).sum(axis=0) + rest, table.take(back).sum(axis=0)
    distinct, firsts = np.unique(back_sums, return_index=True)
    numerators = codes_per_unit * np.maximum(table.take(front[0]), 1)
    wanted = numerators / (np.floor(numerators / np.maximum(front_sums + back_sums, 1)) + 0.5)
    partners = firsts.take(np.searchsorted(distinct, wanted - front_sums), mode="clip")
    best = _least(np.abs((front_sums + back_sums[partners]) / wanted - 1), count)
    return np.concatenate([front[:, best], back[:, partners[best]]]).T


def _least(values: Doubles, count: int) -> Ints:
    """The indexes of the least distinct values, rising."""
    bound = np.partition(values, at := min(64 * count, len(values) - 1))[at]
    few = np.flatnonzero(values <= bound)
    return few[np.unique(values[few], return_index=True)[1][:count]]
