"""Charts with a row of bars per layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from micro_rt.files.text import excerpt
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.reports.report import Figure, Tone
from micro_rt.runtime.comparison import Difference

_MOST_ROWS = 150


@dataclass(frozen=True)
class Bar:
    """One bar. ``colour`` is a class of the style sheet, and ``cell`` stands for the bar in a table."""

    value: float
    colour: str
    text: str
    tooltip: str
    aside: str = ""
    cell: str = ""


@dataclass(frozen=True)
class LayerBars:
    """One layer's row, where None is no bar. ``tag`` singles the layer out. A model's input has no ``node``."""

    node: Node | None
    tensor: Tensor | None
    bars: Sequence[Bar | None]
    tag: str = ""
    tone: Tone | None = "bad"

    @property
    def tooltip(self) -> str:
        return f"{self.node or 'the caller'} writes {named(self.tensor)}" if self.tensor else str(self.node)


@dataclass(frozen=True)
class BarChart(Figure):
    """A chart with a row per layer. ``scales`` has, for each column, the value of a bar that fills it."""

    kind: ClassVar[str] = "bars"
    columns: Sequence[str]
    rows: Sequence[LayerBars]
    scales: Sequence[float]

    @property
    def stride(self) -> int:
        """How many rows one drawn row stands for."""
        return max(1, -(-len(self.rows) // _MOST_ROWS))

    @property
    def drawn(self) -> list[LayerBars]:
        groups = (self.rows[start : start + self.stride] for start in range(0, len(self.rows), self.stride))
        return [max(group, key=_prominence) for group in groups]


def longest(rows: Sequence[LayerBars], column: int | None = None) -> float:
    """The largest value in one column, or in all."""
    bars = (bar for row in rows for at, bar in enumerate(row.bars) if bar and column in (None, at))
    return max((bar.value for bar in bars), default=0)


def error_chart(caption: str, columns: Sequence[str], rows: Sequence[LayerBars]) -> BarChart:
    """Shares on one round scale, which the caption states: rounding errors would vanish on that of 100%."""
    scale = next(percent for percent in (1, 2, 5, 10, 20, 50, 100) if percent / 100 >= longest(rows))
    return BarChart(
        "Error per layer", f"{caption} A full bar is {scale}%.", columns, rows, [scale / 100] * len(columns)
    )


def error_bar(difference: Difference | None, colour: str) -> Bar | None:
    if difference is None:
        return None
    part, whole, step = difference.elements, difference.compared, difference.largest_step
    tooltip = f"{part:,} of {whole:,} elements differ; the largest step is {step:,}"
    return Bar(part / whole, colour, percentage(part, whole), tooltip, f"±{_abridged(step)}", f"{part:,} ({step:,})")


def named(tensor: Tensor) -> str:
    return f"{excerpt(tensor.name, 80)}, {tensor}"


def percentage(part: int, whole: int) -> str:
    """It reads 0% only for none, and 100% only for all."""
    if part in (0, whole):
        return "100%" if part else "0%"
    share = 100 * part / whole
    return "<0.01%" if share < 0.01 else ">99.9%" if share > 99.9 else f"{share:.{2 if share < 1 else 1}f}%"


def _abridged(number: int) -> str:
    return f"{number:,}" if number < 10**4 else f"{number:.1e}".replace("e+0", "e").replace("e+", "e")


def _prominence(row: LayerBars) -> tuple[bool, bool, float]:
    return bool(row.tag) and row.tone == "bad", bool(row.tag), longest([row])
