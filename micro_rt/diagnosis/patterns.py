"""What the wrong elements of a tensor have in common: where they lie, what they hold, and in which vectors.

Each pattern is true of all wrong elements, and is stated only if errors at random would hardly ever form it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import differing, is_above, steps_between
from micro_rt.bundles.layers import Place
from micro_rt.diagnosis.evidence import Mask, Numbers
from micro_rt.model.graph import Tensor

_BY_CHANCE = 1 / 200
_FEWEST = 4
"""Elements that must hold one value or one error."""
_MOST_LISTED = 4
_FLOAT_ROUNDING = 2.0**-17
"""Relative to the largest value, the errors that another order of a float32 sum stays below."""


class Pattern(NamedTuple):
    """What is true of the differences in one tensor, as a name and as a sentence that says where to look."""

    place: Place
    name: str
    sentence: str


class _Region(NamedTuple):
    """A part of a tensor: a name, a phrase, what such errors come from, and a mask that broadcasts to its shape.

    ``ways`` counts the regions of its kind, of which this one was chosen to fit.
    """

    name: str
    phrase: str
    suspect: str
    mask: Mask
    ways: int = 1


def patterns_in(place: Place, vectors: Numbers, actual: Array, expected: Array) -> Iterator[Pattern]:
    """The arrays have a flat row for each of ``vectors``, which may hold only the tensor's first values."""
    wrong = differing(actual, expected)
    found = list(_constant(actual, expected)) or [
        *_positions(place.tensor, wrong),
        *_values(place.tensor, actual[wrong], expected[wrong], expected),
        *_vectors(vectors, np.asarray(wrong.any(axis=1))),
    ]
    return (Pattern(place, name, sentence) for name, sentence in found)


def _constant(actual: Array, expected: Array) -> Iterator[tuple[str, str]]:
    def varies(values: Array) -> bool:
        return bool(differing(values, np.broadcast_to(values[:1], values.shape)).any())

    if actual.size >= 3 and not varies(actual.ravel()) and varies(expected.ravel()):
        yield "constant", f"It is constant: every element is {actual.flat[0]}. Look at whether anything writes it."
    elif not varies(actual) and varies(expected):
        yield "constant", f"It is constant: all {len(actual):,} inferences give the same. Look at how the input is fed."


def _positions(tensor: Tensor, wrong: Mask) -> Iterator[tuple[str, str]]:
    """For each axis the smallest region that holds all errors, and failing those, one that spans axes."""
    count, is_shown = int(wrong.sum()), (np.arange(tensor.size) < wrong.shape[1]).reshape(tensor.shape)
    ever = np.pad(wrong.any(axis=0), (0, tensor.size - wrong.shape[1])).reshape(tensor.shape)

    def share(region: _Region) -> float:
        return float((region.mask & is_shown).sum() / wrong.shape[1])

    def smallest(regions: Iterator[_Region]) -> list[_Region]:
        holding = [
            each for each in regions if not (ever & ~each.mask).any() and each.ways * share(each) ** count < _BY_CHANCE
        ]
        return sorted(holding, key=share)[:1]

    found = [region for axis in range(tensor.rank) for region in smallest(_along(ever, axis))]
    for region in found or smallest(_across(ever)):
        yield region.name, f"All {count:,} wrong elements are in {region.phrase}. Look at {region.suspect}."


def _along(ever: Mask, axis: int) -> Iterator[_Region]:
    """The last axis holds channels. Before it are the rows and columns of an image, or the rows of a matrix."""
    extent, from_end = ever.shape[axis], ever.ndim - axis
    word = {1: "channel", 2: "column" if ever.ndim > 3 else "row", 3: "row" if ever.ndim > 3 else "batch"}.get(from_end)
    if word in (None, "batch") or extent < 2:
        return
    hit = np.flatnonzero(ever.any(axis=tuple(each for each in range(ever.ndim) if each != axis)))
    index, is_channel = np.arange(extent).reshape(-1, *[1] * (from_end - 1)), word == "channel"
    tail, head = extent - int(hit[0]), int(hit[-1]) + 1
    leftovers = "the loop for what is left over" + ("" if is_channel else ", and at the padding")
    regions = []
    if tail <= 2 * len(hit) - 1:
        phrase = f"the last {word}" if tail == 1 else f"the last {tail} of {extent} {word}s"
        column = " (the last column)" * (is_channel and tail == 1 and ever.ndim < 4)
        row_tail = ", the tail of each row" * (word != "row")
        regions.append(_Region(f"last-{word}s", f"{phrase}{column}{row_tail}", leftovers, index >= hit[0], tail))
    if head == len(hit):
        phrase = f"the first {word}" if head == 1 else f"the first {head} of {extent} {word}s"
        suspect = "what else writes there" if is_channel else "the padding, and at what else writes there"
        regions.append(_Region(f"first-{word}s", phrase, suspect, index < head, head))
    for period in (2, 4, 8):
        rest = int(hit[0]) % period
        if len(hit) >= max(2, min(3, extent // period)) and (hit % period == rest).all():
            parity = "odd" if rest % 2 else "even"
            every = f", every {period}th from {word} {rest}" * (period > 2)
            suspect = f"a loop that takes {period} {word}s at a time" + ", and at their bias and scale" * is_channel
            regions.append(_Region(f"{parity}-{word}s", f"{parity} {word}s{every}", suspect, index % period == rest))
    if not regions and len(hit) <= min(_MOST_LISTED, extent // 2):
        phrase = f"{word}{'s' * (len(hit) > 1)} {', '.join(map(str, hit))} of {extent}"
        suspect = "the weights, bias and scale there" if is_channel else "what else writes there"
        regions.append(_Region(f"some-{word}s", phrase, suspect, np.isin(index, hit), math.comb(extent, len(hit))))
    yield from regions


def _across(ever: Mask) -> Iterator[_Region]:
    if ever.ndim >= 4:
        height, width = ever.shape[-3:-1]
        rows, columns = np.arange(height)[:, None, None], np.arange(width)[:, None]
        last = ((rows == height - 1) & (height > 1)) | ((columns == width - 1) & (width > 1))
        yield _Region("border", "the last row or the last column", "the padding at the bottom and right", last)
        for depth in (1, 2, 3, 4):
            edges = [
                (np.minimum(at, extent - 1 - at) < depth) & (extent > 1)
                for at, extent in ((rows, height), (columns, width))
            ]
            suspect = "the padding, and at the input's zero point"
            yield _Region("border", f"the border, {depth} deep", suspect, edges[0] | edges[1])
    flat: Ints = np.arange(ever.size).reshape(ever.shape)
    first, last_wrong = int(flat[ever].min()), int(flat[ever].max())
    if last_wrong - first < 2 * ever.sum() and last_wrong - first < ever.size * 3 // 4:
        suspect = "the length of a copy, and at what else writes there"
        yield _Region(
            "stretch",
            f"the stretch from {first:,} to {last_wrong:,} of {ever.size:,}",
            suspect,
            (first <= flat) & (flat <= last_wrong),
            ever.size,
        )


@np.errstate(all="ignore")
def _values(tensor: Tensor, actual: Array, expected: Array, everything: Array) -> Iterator[tuple[str, str]]:
    """``actual`` and ``expected`` are the wrong elements alone, and ``everything`` all that were predicted."""
    if len(actual) < _FEWEST or actual.dtype.kind not in "iuf":
        return
    subject, is_float = f"All {len(actual):,} wrong elements", actual.dtype.kind == "f"
    steps, above = steps_between(actual, expected), is_above(actual, expected)
    side = "high" if above.all() else "low" if not above.any() else None
    if len(np.unique(actual)) == 1 and len(np.unique(expected)) > 1:
        yield "stuck", f"{subject} are stuck at {actual[0]}{_meaning(tensor, actual[0])}."
    elif (
        side
        and (steps == steps[0]).all()
        and (0.5 ** (len(actual) - 1) < _BY_CHANCE or steps[0] > 1 or len(actual) == everything.size)
    ):
        size, suspect = (
            ("one step", "a rounding that truncates") if steps[0] == 1 else (f"{steps[0]:,} steps", "a zero point")
        )
        yield "offset", f"{subject} are {size} {side}. Look at {suspect}."
    elif is_float and np.abs(actual - expected).max() <= _FLOAT_ROUNDING * np.abs(everything).max():
        yield (
            "rounding",
            f"{subject} are off in their last bits only. Look at the order of sums, FMA and the maths library.",
        )
    elif (steps == 1).all():
        yield "rounding", f"{subject} are off by one step. Look at the rounding, and at the precision of a multiplier."
    elif not is_float and np.isin(expected, (np.iinfo(actual.dtype).min, np.iinfo(actual.dtype).max)).all():
        yield "unclamped", f"{subject} should be at a limit of {tensor.type}. Look at the clamp."
    elif side and 0.5 ** (len(actual) - 1) < _BY_CHANCE:
        yield "one-sided", f"{subject} are too {side}, by up to {np.abs(actual.astype(float) - expected).max():.4g}."


def _meaning(tensor: Tensor, value: np.generic) -> str:
    if value.dtype.kind != "f" and value in (np.iinfo(value.dtype.str).min, np.iinfo(value.dtype.str).max):
        return f", a limit of {tensor.type}. Look at the clamp, and for an overflow before it"
    if value in (0, tensor.zero_point):
        return f"{', the zero point' * bool(value)}. Look at the activation, and at whether they are written at all"
    return ". Look at the clamp, and at what else writes there"


def _vectors(vectors: Numbers, differs: Mask) -> Iterator[tuple[str, str]]:
    first, share = int(differs.argmax()), float(differs.mean())
    if share ** differs.sum() * (1 - share) ** (~differs).sum() > _BY_CHANCE and not (
        first == 1 and differs.sum() >= 6
    ):
        return
    if first and differs[first:].all() and differs.sum() > 1:
        yield (
            "from-a-vector-on",
            f"Every vector from {vectors[first]:,} on differs, and none before. Look at what a run leaves behind.",
        )
    elif len(differs) >= 8 and (differs == (vectors % 2 == vectors[first] % 2)).all():
        yield "every-other-vector", "Every other vector differs. Look at two buffers that take turns."
