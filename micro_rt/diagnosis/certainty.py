"""How much of a board's values its evidence leaves open: digits that were not printed, and elements that were not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, steps_between
from micro_rt.diagnosis.evidence import Evidence, Numbers, ShownValues
from micro_rt.files.text import counted

_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Certainty:
    """What is left open: a value that agrees may be ``steps`` off, and ``unchecked`` of the ``elements`` anything."""

    elements: int
    unchecked: int
    steps: int
    fits_zeros: bool

    @property
    def is_exact(self) -> bool:
        return not (self.steps or self.unchecked)

    @property
    def doubts(self) -> Iterator[str]:
        if self.steps:
            yield (
                f"The printed digits leave values open by up to {counted(self.steps, 'step')}."
                " Print the integer codes, or floats with %.9g."
            )
        if self.fits_zeros:
            yield "A board that computes nothing but zeros would print the same."
        if self.unchecked:
            yield f"{self.unchecked:,} of {self.elements:,} values are unchecked."


def certainty_of(evidence: Evidence, predicted: Mapping[int, Array]) -> Certainty:
    """Of several records of a tensor and vector, the best counts. An input counts only if nothing else was shown."""
    places = [place for place in evidence.places if place.operator] or evidence.places
    elements = unchecked = steps = 0
    for place in places:
        vectors, expected = evidence.vectors_of(place), predicted[place.tensor.index]
        widths, margins = np.zeros(len(vectors), np.int64), np.full(len(vectors), 2**64 - 1, np.uint64)
        for shown in (each for each in evidence.shown if each.place == place):
            rows = np.searchsorted(vectors, shown.vectors)
            width = shown.width if isinstance(shown, ShownValues) else place.tensor.size
            margin = _open_steps(shown, expected) if isinstance(shown, ShownValues) else np.zeros(len(rows), np.uint64)
            np.maximum.at(widths, rows, width)
            is_widest = widths[rows] == width
            np.minimum.at(margins, rows[is_widest], margin[is_widest])
        elements += len(vectors) * place.tensor.size
        unchecked += int((place.tensor.size - widths).sum())
        steps = max(steps, int(margins.max()))
    printed = [each for each in evidence.shown if each.place in places]
    fits_zeros = bool(steps) and all(isinstance(each, ShownValues) and _fits_zeros(each) for each in printed)
    return Certainty(elements, unchecked, steps, fits_zeros)


def _open_steps(shown: ShownValues, predicted: Array) -> Array:
    """For each row, the greatest distance from the prediction to a value that would have been printed the same."""
    steps = np.zeros(len(shown.vectors), np.uint64)
    if shown.dump.low is None or shown.is_foreign:
        return steps
    for start in range(0, len(steps), _ROWS_AT_ONCE):
        rows: Numbers = np.arange(start, min(start + _ROWS_AT_ONCE, len(steps)))
        dump = shown.dump.at(rows)
        assert dump.low is not None
        assert dump.high is not None
        expected = np.asarray(predicted[shown.vectors[rows]]).reshape(len(rows), -1)[:, : shown.width]
        ends = (np.where(dump.low == dump.high, dump.values, end) for end in _ends(dump.low, dump.high, expected.dtype))
        distance = np.maximum(*(steps_between(end, expected) for end in ends))
        is_open = (dump.low < dump.high) | differing(dump.values, expected)
        steps[rows] = np.where(is_open & ~dump.differs_from(expected).reshape(expected.shape), distance, 0).max(axis=1)
    return steps


@np.errstate(all="ignore")
def _ends(low: Array, high: Array, dtype: np.dtype[np.generic]) -> tuple[Array, Array]:
    """The least and the greatest value of the type between two bounds."""
    least, greatest = low.astype(dtype), high.astype(dtype)
    if dtype.kind != "f":
        return least, greatest
    up, down = dtype.type(np.inf), dtype.type(-np.inf)
    return np.where(least < low, np.nextafter(least, up), least), np.where(
        greatest > high, np.nextafter(greatest, down), greatest
    )


def _fits_zeros(shown: ShownValues) -> bool:
    zero, dump = shown.place.tensor.zero_point, shown.dump
    return dump.low is not None and dump.high is not None and bool(((dump.low <= zero) & (zero <= dump.high)).all())
