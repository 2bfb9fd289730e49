"""A report as one self-contained HTML page."""

import base64
import hashlib
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from micro_rt.errors import InputError, MicroRtError
from micro_rt.files.atomic import replace_file
from micro_rt.files.text import printable
from micro_rt.reports.report import Chart, Figure, Heading, Note, Report, Table, TargetLine, Text, Verdict
from micro_rt.version import VERSION

_LONGEST_TEXT = 1000
_MOST_LINES = 150
"""Of one section or table. The page says how many more the command prints."""


@dataclass
class _Section:
    """A heading, and what stands under it."""

    heading: Heading
    lines: list[Text | Table] = field(default_factory=list)


@dataclass
class _Page:
    """A report's blocks, sorted by where they stand on the page."""

    verdict: Verdict | None = None
    targets: list[TargetLine] = field(default_factory=list)
    header: _Section = field(default_factory=lambda: _Section(Heading("")))
    sections: list[_Section] = field(default_factory=list)
    charts: list[tuple[Figure, Table | None]] = field(default_factory=list)

    def add_warning(self, title: str, text: str) -> None:
        self.sections.append(_Section(Heading(title, "warn"), [Text(text)]))


def require_writable(path: Path) -> None:
    """Fail before the work, not after it. The suffix keeps a typo from overwriting a model or a log."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is an HTML page, so its name must end in .html, which {path} does not")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_page(path: Path, report: Report, command: str, subject: str) -> None:
    replace_file(path, render_page(report, command, subject).encode("utf-8"))


def render_page(report: Report, command: str, subject: str) -> str:
    """``subject`` names the model or the bundle, without the folders that a page should not give away."""
    environment = _templates()
    style = environment.get_template("style.css").render()
    digest = base64.b64encode(hashlib.sha256(style.encode("utf-8")).digest()).decode("ascii")
    return environment.get_template("page.html.j2").render(
        page=_laid_out(report), command=command, subject=subject, most=_MOST_LINES, style_digest=digest, version=VERSION
    )


def _laid_out(report: Report) -> _Page:
    page = _Page()
    section = page.header
    for block in report.blocks():
        match block:
            case Verdict():
                page.sections = [each for each in page.sections if each is not section]
                page.verdict, section = block, page.header
            case TargetLine():
                page.targets.append(block)
            case Heading():
                page.sections.append(section := _Section(block))
            case Chart(build, table):
                figure = None
                try:
                    figure = build()
                except MicroRtError as error:  # it may need a run that the verdict did not
                    page.add_warning("A chart is left out", str(error))
                if figure:
                    page.charts.append((figure, table))
                elif table:
                    section.lines.append(table)
            case Note() | Text(has_path=True) | Text(text=""):
                pass
            case _:
                section.lines.append(block)
    for warning in report.warnings():
        page.add_warning("Warning", warning)
    return page


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("micro_rt.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["percent"] = lambda share: f"{round(100 * share, 3):g}%"
    return environment


def _shown(value: object) -> object:
    """Text of bounded length, with escapes for unprintable and bidirectional control characters."""
    if type(value) is not str:
        return value
    return printable(value[:_LONGEST_TEXT]) + ("…" if len(value) > _LONGEST_TEXT else "")
