"""The loop nest of every weighted layer: over pixels, tiles of sums that stay in registers, runs of a window, words.

The lanes of a sum are vectors in the code for batches, and neighbouring output channels in serial code.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from micro_rt.jit import floats
from micro_rt.jit.instructions import dot_bytes, dot_pairs
from micro_rt.jit.lanes import Word
from micro_rt.jit.language import Pointer, Value, Variable
from micro_rt.jit.windows import Pixel, pixels

_WORDS_THAT_FIT_INT32 = 128
"""Of any int16 codes, times weights of at most 255."""


class Sums(Enum):
    """The arithmetic in which a layer sums its products."""

    FLOAT = auto()
    FUSED = auto()
    INT32 = auto()
    """The sums wrap, so their order is free."""
    BYTES = auto()
    """As INT32, four products at a time. Its codes are not centred, so each pattern of padding has its own biases."""
    INT64_BIAS = auto()
    """The products of a whole window cannot leave int32."""
    INT64 = auto()
    """The products of a run cannot leave int32."""

    @property
    def word(self) -> Word:
        """What it reads."""
        return Word.FLOAT if self in (Sums.FLOAT, Sums.FUSED) else Word.BYTES if self is Sums.BYTES else Word.PAIR

    @property
    def wraps(self) -> bool:
        return self in (Sums.INT32, Sums.BYTES)

    @property
    def bias_type(self) -> type[np.generic]:
        return np.float32 if self.word is Word.FLOAT else np.int32 if self.wraps else np.int64

    @property
    def longest_run(self) -> int:
        return _WORDS_THAT_FIT_INT32 if self is Sums.INT64 else 2**30


class Reads(Enum):
    """The channels of a pixel that an output channel reads."""

    ALL = auto()
    ITS_OWN = auto()
    ITS_GROUP = auto()


class Tile(NamedTuple):
    """Finished sums, with their biases. ``first`` counts the sums of their pixel that come before them."""

    pixel: Value
    first: Value
    totals: list[Value]


class LoopNest(NamedTuple):
    """The weights of ``panel`` sums are interleaved. A ``tile`` is 1, 2 or 4 panels, and divides their number."""

    sums: Sums
    reads: Reads
    panel: int
    tile: int

    def tiles(self, x: Pointer, weights: Pointer, sources: Callable[[Pointer, Value], list[Pointer]]) -> Iterator[Tile]:
        """``sources(window, first)`` is where each sum of a tile reads, unless they read all channels."""
        code, panels = x.code, self.tile // self.panel
        biases = code.table("biases", self.sums.bias_type).view(self.sums.bias_type, weights.lanes)
        count, filter_words = code.number("panels") >> panels.bit_length() - 1, code.number("filter_words")
        for pixel in pixels(code):
            window = x + pixel.origin
            own_biases = biases + pixel.pattern * count * self.tile if self.sums is Sums.BYTES else biases
            for number in code.loop(count):
                first = number * self.tile
                read = [window] * self.tile if self.reads is Reads.ALL else sources(window, first)
                filters = [weights + (first + i * self.panel) * filter_words for i in range(panels)]
                yield Tile(pixel.number, first, self._totals(pixel, read, filters, own_biases + first))

    def _totals(self, pixel: Pixel, sources: list[Pointer], filters: list[Pointer], biases: Pointer) -> list[Value]:
        """A scalar input, weight or bias serves every lane."""
        code, sums, panel = biases.code, self.sums, self.panel
        zero = code.constant(0, sums.word.dtype)
        partial = [Variable(biases[i].splat() if sums.wraps else zero) for i in range(self.tile)]
        wide = [Variable(biases[i].splat()) for i in range(self.tile) if sums is Sums.INT64]
        for run in pixel.runs():
            start, weight = run["word"].to(np.int64), run["weight"].to(np.int64)
            for at in [code.constant(0, np.int64, 1)] if self.reads is Reads.ITS_OWN else code.loop(run["length"]):
                rows = [each + (weight + at) * panel for each in filters]
                words = {source: (source + start)[at] for source in dict.fromkeys(sources)}
                for i, (total, source) in enumerate(zip(partial, sources, strict=True)):
                    total.value = _multiply_add(sums, words[source], rows[i // panel][i % panel], total.value)
            for total, part in zip(wide, partial, strict=False):
                total.value, part.value = total.value + part.value.to(np.int64), zero
        if sums.wraps or wide:
            return [total.value for total in wide or partial]
        return [total.value.to(sums.bias_type) + biases[i] for i, total in enumerate(partial)]


def _multiply_add(sums: Sums, x: Value, weight: Value, total: Value) -> Value:
    if sums.word is Word.FLOAT:
        return floats.multiply_add(x, weight, total, fused=sums is Sums.FUSED)
    return (dot_bytes if sums is Sums.BYTES else dot_pairs)(total, x.splat(), weight.splat())
