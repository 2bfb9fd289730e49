"""Where a tensor differs: its elements as cells, laid out by its axes and coloured by their signed steps."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_rt.bits import differing, is_above, steps_between
from micro_rt.files.text import counted
from micro_rt.reports.charts.bars import named
from micro_rt.reports.report import Figure
from micro_rt.runtime.comparison import Difference

_ROW_LENGTH = 64
"""A tensor of at most this many elements is one row per vector. A longer list is folded at a multiple of it."""
_MOST_VECTORS = 12
_MOST_PANELS = 64
_MOST_CELLS = 40_000
_LONGEST_SIDE = 256
_MOST_TOOLTIPS = 800
_MOST_LISTED = 8
_PAGE_WIDTH = 900
_LEVELS = {1: (3,), 2: (2, 4), 3: (2, 3, 4), 4: (1, 2, 3, 4)}
"""The strengths of colour to use, by how many are needed: a lone step must not be the faintest."""


@dataclass(frozen=True)
class Cell:
    """A differing element. ``shade`` is a class of the style sheet."""

    row: int
    column: int
    shade: str
    step: int
    place: str
    expected: str
    actual: str


@dataclass(frozen=True)
class Panel:
    """One grid. ``strokes`` has an SVG path through the cells of each shade. ``cells`` are those with a tooltip."""

    label: str
    differing: int
    strokes: dict[str, str]
    cells: Sequence[Cell]


@dataclass(frozen=True)
class HeatMap(Figure):
    """Panels of ``rows`` by ``columns`` cells, each ``cell_size`` pixels. ``legend`` has shades, steps and counts."""

    kind: ClassVar[str] = "heat_map"
    sides: tuple[str, str]
    rows: int
    columns: int
    cell_size: tuple[int, int]
    row_labels: dict[int, int]
    column_labels: dict[int, int]
    panels: Sequence[Panel]
    legend: Sequence[tuple[str, str, int]]
    largest: Sequence[Cell]


@dataclass(frozen=True)
class _Layout:
    """A grid of elements: ``places`` is (panels, rows, columns) of offsets into the shown vectors, or -1 to pad."""

    places: Ints
    description: str
    row_numbers: Sequence[int]


def heat_map(title: str, difference: Difference, sides: tuple[str, str]) -> HeatMap:
    """``sides`` name the expected and the actual values."""
    tensor = difference.tensor
    is_small = tensor.size <= _ROW_LENGTH and (
        len(difference.actual) > 1 or sum(extent > 1 for extent in tensor.shape) < 2
    )
    differ = differing(difference.actual, difference.expected).any(axis=1)
    vectors = np.flatnonzero(differ)[: _MOST_VECTORS if is_small else 1].tolist()
    shown = difference.vectors[: len(vectors)]
    actual, expected = difference.actual[vectors].ravel(), difference.expected[vectors].ravel()
    steps = steps_between(actual, expected)
    levels = _levels(steps) * np.where(is_above(actual, expected), 1, -1)

    def cell(place: int, row: int = 0, column: int = 0) -> Cell:
        vector, offset = divmod(place, tensor.size)
        index = [int(each) for each in np.unravel_index(offset, tensor.shape)]
        step = int(steps[place]) * (1 if levels[place] > 0 else -1)
        where = f"vector {shown[vector]}, index {index}"
        return Cell(row, column, _shade(levels[place]), step, where, str(expected[place]), str(actual[place]))

    layout = _by_vector(shown, tensor.size) if is_small else _by_axes(tensor.shape)
    steps, levels = np.append(steps, np.uint64(0)), np.append(levels, 0)
    places, block = _pooled(layout.places, steps)
    count, rows, columns = places.shape
    which = f"Vector {shown[0]}" if len(shown) == 1 else counted(len(shown), "vector")
    if len(shown) < len(difference.vectors):
        which += f"{'' if shown[1:] else ', one'} of the {len(difference.vectors):,} that differ"
    caption = f"{named(tensor)}. {which}. {layout.description}"
    if block != (1, 1):
        caption += f" A cell shows the largest step of {block[0]} by {block[1]} elements."
    size = _cell_size(count, rows, columns)
    return HeatMap(
        title,
        caption,
        sides,
        rows,
        columns,
        size,
        row_labels={row: layout.row_numbers[row * block[0]] for row in range(0, rows, _spacing(size[1], 16))},
        column_labels={
            at: at * block[1] for at in range(0, columns, _spacing(size[0], max(1, columns // 12) * size[0]))
        },
        panels=list(_panels(places, np.count_nonzero(steps[layout.places], axis=(1, 2)), steps, levels, cell)),
        legend=list(_legend(steps, levels)),
        largest=[cell(place) for place in _largest(steps, _MOST_LISTED)],
    )


def _by_vector(numbers: Sequence[int], size: int) -> _Layout:
    places = np.arange(len(numbers) * size).reshape(1, len(numbers), size)
    return _Layout(places, "A row per vector, and a column per element.", numbers)


def _by_axes(shape: tuple[int, ...]) -> _Layout:
    """An image gets a panel per channel. One with many channels or few pixels is a table of pixels by channels."""
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    size, last = math.prod(shape), shape[axes[-1]]
    if len(axes) == 1:
        width = _ROW_LENGTH * -(-math.isqrt(size) // _ROW_LENGTH)
        places = np.pad(np.arange(size), (0, -size % width), constant_values=-1).reshape(1, -1, width)
        return _Layout(places, f"Axis {axes[0]}, folded into rows of {width:,}.", range(0, size, width))
    if len(axes) > 2 and last <= _MOST_PANELS and size // last >= 16:
        places = np.arange(size).reshape(-1, shape[axes[-2]], last).transpose(2, 0, 1)
        text = f"A panel per channel (axis {axes[-1]}), with {_axes(axes[:-2])} down and axis {axes[-2]} across."
        text += " Counts of differing elements are in brackets."
        return _Layout(places, text, range(places.shape[1]))
    text = f"It has {_axes(axes[:-1])} down and axis {axes[-1]} across."
    return _Layout(np.arange(size).reshape(1, -1, last), text, range(size // last))


def _axes(axes: Sequence[int]) -> str:
    return f"axis {axes[0]}" if len(axes) == 1 else f"axes {axes[0]} to {axes[-1]}"


def _pooled(places: Ints, steps: Array) -> tuple[Ints, tuple[int, int]]:
    """Few enough cells to draw, each the place of the largest step in its block; and the size of a block."""
    count, rows, columns = places.shape
    side = min(_LONGEST_SIDE, math.isqrt(_MOST_CELLS // count))
    most_columns = min(_LONGEST_SIDE, max(side, _MOST_CELLS // (count * rows)))
    wide = -(-columns // most_columns)
    high = -(-rows // min(_LONGEST_SIDE, _MOST_CELLS // (count * -(-columns // wide))))
    padded = np.pad(places, ((0, 0), (0, -rows % high), (0, -columns % wide)), constant_values=-1)
    blocks = padded.reshape(count, -1, high, padded.shape[2] // wide, wide).swapaxes(2, 3)
    blocks = blocks.reshape(*blocks.shape[:3], high * wide)
    return np.take_along_axis(blocks, steps[blocks].argmax(axis=3, keepdims=True), 3)[..., 0], (high, wide)


def _panels(
    places: Ints, counts: Ints, steps: Array, levels: Ints, cell: Callable[[int, int, int], Cell]
) -> Iterator[Panel]:
    cells: list[list[Cell]] = [[] for _ in places]
    for position in _largest(steps[places].ravel(), _MOST_TOOLTIPS):
        panel, row, column = map(int, np.unravel_index(position, places.shape))
        cells[panel].append(cell(int(places[panel, row, column]), row, column))
    for number, panel_places in enumerate(places):
        drawn = levels[panel_places]
        shades = {"padding": panel_places < 0} | {_shade(level): drawn == level for level in np.unique(drawn) if level}
        strokes = {shade: _stroke(mask) for shade, mask in shades.items() if mask.any()}
        yield Panel(str(number) if len(places) > 1 else "", int(counts[number]), strokes, cells[number])


def _stroke(mask: Array) -> str:
    """A line along each run of marked cells."""
    edges = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False)).reshape(-1, 4).tolist()
    return "".join(f"M{start} {row}H{stop}" for row, start, _, stop in edges)


def _largest(steps: Array, most: int) -> list[int]:
    """The positions of the largest steps that are not 0; of equal ones, the first."""
    places = np.flatnonzero(steps)
    return [int(each) for each in places[np.argsort(~steps[places], kind="stable")[:most]]]


def _levels(steps: Array) -> Ints:
    """The strength of each step's colour, from 0 for none. One step, the mark of rounding, has a level of its own."""
    largest = int(steps.max())
    bits = max(1, -(-(largest.bit_length() - 1) // 3))
    bounds = [bound for bound in (1, 2, 2 << bits, 2 << 2 * bits) if bound <= largest]
    return np.array([0, *_LEVELS[len(bounds)]])[np.searchsorted(np.array(bounds, np.uint64), steps, "right")]


def _legend(steps: Array, levels: Ints) -> Iterator[tuple[str, str, int]]:
    for level in np.unique(levels[levels != 0]):
        found = steps[levels == level]
        span = "\N{EN DASH}".join(dict.fromkeys(f"{each:,}" for each in (found.min(), found.max())))
        yield _shade(level), f"{span} {'higher' if level > 0 else 'lower'}", found.size


def _shade(level: int) -> str:
    return f"{'up' if level > 0 else 'down'}{abs(level)}"


def _cell_size(panels: int, rows: int, columns: int) -> tuple[int, int]:
    """Whole pixels, so that all cells are equal. The more panels, the smaller each."""
    if panels == 1:
        width = min(48, max(3, _PAGE_WIDTH // columns))
        return width, min(width, 26, max(3, 640 // rows))
    side = _PAGE_WIDTH // min(8, max(4, math.isqrt(2 * panels))) - 12
    size = min(20, max(2, min(side // columns, 2 * side // rows, 240 // rows)))
    return size, size


def _spacing(cell_pixels: int, least_pixels: int) -> int:
    """Cells from one label to the next: a power of two."""
    return 1 << (-(-least_pixels // cell_pixels) - 1).bit_length()
