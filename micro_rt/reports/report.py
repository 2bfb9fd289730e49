"""What a report is made of. The terminal and the HTML page draw the same blocks, so they cannot disagree."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Tensor
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record
from micro_rt.targets.recorded import Basis
from micro_rt.targets.verdict import Finding

Tone: TypeAlias = Literal["good", "warn", "bad", "cause", "plain"]


class Text(NamedTuple):
    """A line. If it wraps, the rest is indented by ``hang`` more. One that ``has_path`` is left off the page."""

    text: str = ""
    indent: int = 0
    hang: int = 0
    tone: Tone | None = None
    has_path: bool = False


class Note(NamedTuple):
    """A remark on the text, which the terminal prints to standard error."""

    text: str


class Verdict(NamedTuple):
    """The line that states the result. A page begins with ``title`` and with the section that holds this line."""

    tone: Tone
    title: str
    text: str
    indent: int = 0

    @classmethod
    def titled(cls, tone: Tone, title: str, sentence: str) -> "Verdict":
        """As in ``MATCH: sentence``."""
        return cls(tone, title, f"{title.upper()}: {sentence}")

    @property
    def sentence(self) -> str:
        """The text without the title. It may begin with a name, which keeps its case."""
        return re.sub("^the ", "The ", self.text.removeprefix(f"{self.title.upper()}: "))


class TargetLine(NamedTuple):
    """The line that names a target, and says what its predictions rest on."""

    basis: Basis


class Heading(NamedTuple):
    """The start of a section. A page puts the sections that have a ``tone`` above its charts."""

    text: str
    tone: Tone | None = None


class Table(NamedTuple):
    """Rows of cells, under the names of the columns unless all are empty."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    """A chart, ready to be drawn. ``kind`` names its template."""

    kind: ClassVar[str]
    title: str
    caption: str


class Chart(NamedTuple):
    """A figure that is built only for a page. The terminal prints the ``table`` of the same values, if there is one."""

    build: Callable[[], Figure | None]
    table: Table | None = None


Block: TypeAlias = Text | Note | Verdict | TargetLine | Heading | Table | Chart


class Report(ABC):
    """The result of one command. A further section is a few more ``yield`` statements in `blocks`."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """What people read, from top to bottom."""

    @abstractmethod
    def record(self) -> dict[str, object]:
        """What ``--json`` prints."""

    def warnings(self) -> Iterable[str]:
        """For standard error, with ``--json`` too, and for the page."""
        return ()

    @property
    def match(self) -> bool:
        """False only for a comparison that has found a mismatch."""
        return True

    @property
    def error(self) -> MicroRtError | None:
        """What prevents a run, where that is the result."""
        return None


@dataclass(frozen=True)
class ProgramReport(Report):
    """A report on a model under one target, with the hazards that it has met."""

    program: Program
    findings: Sequence[Finding]

    def record(self) -> dict[str, object]:
        return {**target_record(self.program.basis), "hazards": hazard_records(self.findings)}

    def warnings(self) -> Iterable[str]:
        return hazard_messages(self.findings, self.program.target)


def tensor_summary(tensor: Tensor) -> str:
    if tensor.scales.size > 1:
        return f"{tensor}, {tensor.scales.size} scales"
    return f"{tensor}, scale {tensor.scale!s}, zero point {tensor.zero_point}" if tensor.scales.size else str(tensor)


def spans(numbers: Iterable[int]) -> list[str]:
    """Sorted numbers in runs, as in ``0-3`` and ``7``."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
