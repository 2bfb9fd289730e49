"""Where a window reads an image, as two tables. Routines only follow them, so their reach is checked here, in NumPy."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.window import Window
from micro_rt.jit.language import Code, Pointer, Value
from micro_rt.jit.lowered import require

_PIXEL = np.dtype([("origin", np.int32), ("first_run", np.int32), ("runs", np.int32), ("pattern", np.int32)])
"""An output pixel: the word at which its window starts, perhaps outside the image, and its runs, which the pixels of a
pattern share."""
_RUN = np.dtype([("word", np.int32), ("weight", np.int32), ("length", np.int32)])
"""Consecutive words under a window, from its origin, and where their weights start. Padding is in no run."""
_MOST_RUNS = 2**16


class WindowTables(NamedTuple):
    """A sliding window, as the tables that a routine follows.

    A pixel has ``pixel_words``, of which each tap reads ``tap_words``. No run is longer than ``longest_run``.
    With ``joins_taps``, neighbouring taps whose words follow each other share a run.
    """

    window: Window
    pixel_words: int
    tap_words: int = 1
    joins_taps: bool = False
    longest_run: int = 2**30

    def arguments(self, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> dict[str, int | Array]:
        """The tables for images of shape ``(count, height, width, channels)``. Pixels with equal taps share runs."""
        window, (count, height, width, _) = self.window, input_shape
        require(min(*window.size, *window.stride, *window.dilation) >= 1 and min(window.padding) >= 0)
        require(max(*window.size, *window.stride, *window.dilation, *window.padding) < 2**15)
        (tops, row_kinds, rows), (lefts, column_kinds, columns) = (
            self._along(axis, input_shape[1 + axis], output_shape[1 + axis]) for axis in (0, 1)
        )
        require(sum(map(len, rows)) * sum(map(len, columns)) <= _MOST_RUNS)
        patterns = [list(self._runs(*taps, width)) for taps in product(rows, columns)]
        runs, counts = np.array([run for each in patterns for run in each]), np.array(list(map(len, patterns)))
        firsts, kinds = counts.cumsum() - counts, row_kinds[:, None] * len(columns) + column_kinds
        origins = ((np.arange(count)[:, None, None] * height + tops[:, None]) * width + lefts) * self.pixel_words

        lowest = origins + np.minimum.reduceat(runs[:, 0], firsts)[kinds]
        highest = origins + np.maximum.reduceat(runs[:, 0] + runs[:, 2], firsts)[kinds]
        unread = self.pixel_words - self.tap_words  # A routine may read a tap's words from anywhere in the pixel.
        require(lowest.min() >= 0 and highest.max() + unread <= count * height * width * self.pixel_words)
        require((runs[:, 1] + runs[:, 2]).max() <= window.size[0] * window.size[1] * self.tap_words)
        require(max(-origins.min(), runs.max()) < 2**31)
        pixels = np.stack(np.broadcast_arrays(origins, firsts[kinds], counts[kinds], kinds), axis=-1)
        return {"pixels": pixels.astype(np.int32), "pixel_count": origins.size, "runs": runs.astype(np.int32)}

    def _along(self, axis: int, extent: int, outputs: int) -> tuple[Ints, Ints, list[range]]:
        """For each output, where its window starts and which of the distinct ranges of taps falls inside the image."""
        window, dilation = self.window, self.window.dilation[axis]
        starts = np.arange(outputs) * window.stride[axis] - window.padding[axis]
        firsts, stops = np.maximum(0, -(starts // dilation)), -((starts - extent) // dilation)
        taps = list(map(range, firsts.tolist(), np.minimum(stops, window.size[axis]).tolist()))
        require(all(taps))
        kinds = {each: kind for kind, each in enumerate(dict.fromkeys(taps))}
        return starts, np.array([kinds[each] for each in taps]), list(kinds)

    def _runs(self, rows: range, columns: range, width: int) -> Iterator[tuple[int, int, int]]:
        """In the order of the C loops."""
        window, length = self.window, self.tap_words
        if self.joins_taps and window.dilation[1] == 1:
            columns, length = columns[:1], length * len(columns)
        for row, column in product(rows, columns):
            word = (row * window.dilation[0] * width + column * window.dilation[1]) * self.pixel_words
            weight = (row * window.size[1] + column) * self.tap_words
            for start in range(0, length, self.longest_run):
                yield word + start, weight + start, min(self.longest_run, length - start)


def totals_by_pattern(arguments: Mapping[str, int | Array], by_word: Array) -> Ints:
    """For each pattern in `WindowTables.arguments`, the sum over the words of a filter that meet the image."""
    pixels, runs = (
        np.asarray(arguments[name]).view(kind).ravel() for name, kind in (("pixels", _PIXEL), ("runs", _RUN))
    )
    running = np.cumsum(np.insert(by_word, 0, 0, axis=0), axis=0, dtype=np.int64)
    by_run = running[runs["weight"] + runs["length"]] - running[runs["weight"]]
    return np.add.reduceat(by_run, np.unique(pixels["first_run"]))


class Pixel(NamedTuple):
    """An output pixel, as a routine sees it."""

    number: Value
    origin: Value
    first_run: Pointer
    run_count: Value
    pattern: Value

    def runs(self) -> Iterator[Pointer]:
        """A loop over records with the fields ``word``, ``weight`` and ``length``."""
        for i in self.number.code.loop(self.run_count):
            yield self.first_run + i


def pixels(code: Code) -> Iterator[Pixel]:
    """The loop over the output pixels of a routine that was given `WindowTables.arguments`."""
    table, runs = code.table("pixels", _PIXEL), code.table("runs", _RUN)
    for number in code.loop(code.number("pixel_count")):
        pixel = table + number
        yield Pixel(number, pixel["origin"], runs + pixel["first_run"], pixel["runs"], pixel["pattern"])
