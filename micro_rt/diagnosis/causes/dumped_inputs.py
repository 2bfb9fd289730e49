"""Mistakes that are measured on an input that the board has shown. The model then runs on the board's own values."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from micro_kernels.primitives.arrays import Array, Doubles
from micro_rt.diagnosis.causes.buffers import holds_numbers
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.diagnosis.causes.conversions import is_quantized
from micro_rt.diagnosis.causes.inputs import filled_with
from micro_rt.diagnosis.evidence import Numbers, ShownValues

_MOST_VECTORS = 256
_FEWEST_POINTS = 6
"""Distinct values that a line must pass through, of which two only fix it."""
_FEWEST_TOLERANCES = 16
"""How many times its tolerance a line must rise."""
_FEWEST_TRUNCATED = 12
"""So many errors of one step all have the sign that truncation gives them once in 4,096 times."""
_FLOAT_TOLERANCE = 2.0**-18


def measured_mistakes(case: Case) -> Iterator[Guess]:
    for position, tensor in enumerate(case.program.model.inputs):
        if holds_numbers(tensor) and (shown := case.values_of(tensor)) and not shown.is_foreign:
            some = shown.rows(np.arange(min(len(shown.vectors), _MOST_VECTORS)))
            yield from _truncation(case, position, shown, some)
            yield from _gain_and_offset(case, position, shown, some)


def _truncation(case: Case, position: int, shown: ShownValues, some: ShownValues) -> Iterator[Guess]:
    """Whatever the reals were, it moves about half of the codes by one step, all toward one code or all down."""
    tensor, codes = shown.place.tensor, case.inputs[position]
    wrong = some.differing(codes[some.vectors])
    if position in case.reals or not is_quantized(tensor) or wrong.sum() < _FEWEST_TRUNCATED or wrong.all():
        return

    def halfway(goal: float, vectors: Numbers) -> Doubles:
        return np.asarray(codes[vectors] + np.sign(goal - codes[vectors].astype(np.float64)) / 2)

    for goal, where in ((0, "toward code 0"), (tensor.zero_point, "toward the zero point"), (-np.inf, "down")):
        filling = partial(_shown_if_near, shown, partial(halfway, goal), 0.5)
        sentence = f"Input {position} was quantized by truncation: each wrong code is one step {where}."
        yield Guess("input-truncated", sentence, filled_with(case, {position: filling}))


@np.errstate(all="ignore")
def _gain_and_offset(case: Case, position: int, shown: ShownValues, some: ShownValues) -> list[Guess]:
    """A straight line from the right values to the shown ones, fitted to those that no clamp has touched."""
    tensor = shown.place.tensor
    is_float = tensor.dtype.kind == "f"
    limits = np.finfo(tensor.dtype) if is_float else np.iinfo(tensor.dtype)
    scale, zero_point = (float(tensor.scale), tensor.zero_point) if is_quantized(tensor) else (1.0, 0)

    def steps(vectors: Numbers) -> Array:
        reals = case.reals.get(position)
        return (
            case.inputs[position][vectors].astype(np.float64) - zero_point if reals is None else reals[vectors] / scale
        )

    x, y = steps(some.vectors).reshape(len(some.vectors), -1)[:, : some.width], some.dump.values.astype(np.float64)
    free = (limits.min < y) & (y < limits.max) & np.isfinite(x)
    x, y = x[free].astype(np.float64), y[free] - zero_point
    if len(np.unique(x)) < _FEWEST_POINTS:
        return []
    gain = np.mean((x - x.mean()) * y) / x.var()
    offset = y.mean() - gain * x.mean()
    if is_float:
        printed = 0 if some.dump.low is None or some.dump.high is None else (some.dump.high - some.dump.low)[free].max()
        tolerance = printed + _FLOAT_TOLERANCE * max(np.abs(y).max(), np.abs(gain * x).max())
    else:
        tolerance = 1 + (0 if position in case.reals else abs(gain) * 0.6)
    if not np.ptp(y) >= _FEWEST_TOLERANCES * tolerance or np.abs(y - x).max() <= tolerance:
        return []

    def line(vectors: Numbers) -> Doubles:
        return np.asarray(np.clip(gain * steps(vectors) + offset + zero_point, limits.min, limits.max))

    shift = f" {'-' if offset < 0 else '+'} {abs(offset) * scale:.4g}" if abs(offset) > tolerance / 2 else ""
    sentence = f"Input {position} is at another scale: where x belongs, it holds about {gain:.4g} * x{shift}."
    return [
        Guess("input-scale", sentence, filled_with(case, {position: partial(_shown_if_near, shown, line, tolerance)}))
    ]


def _shown_if_near(shown: ShownValues, estimate: Callable[[Numbers], Doubles], most: float, vectors: Numbers) -> Array:
    """The board's own values where they are within ``most`` of the estimate, and elsewhere the estimate."""
    values = estimate(vectors).reshape(len(vectors), -1).astype(np.float64)
    rows = np.minimum(np.searchsorted(shown.vectors, vectors), len(shown.vectors) - 1)
    seen, first = shown.dump.values[rows], values[:, : shown.width]
    np.copyto(first, seen, where=(shown.vectors[rows] == vectors)[:, None] & (np.abs(seen - first) <= most))
    return values if seen.dtype.kind == "f" else np.rint(values)
