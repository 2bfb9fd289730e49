"""A report as data, and as one self-contained file."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Literal, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined

from micro_rt.files.atomic import replace_file
from micro_rt.files.text import printable
from micro_rt.runtime.hazard_messages import by_hazard, places_named
from micro_rt.targets.names import Target
from micro_rt.targets.verdict import Finding
from micro_rt.version import VERSION

Tone: TypeAlias = Literal["good", "warn", "bad", "cause", "plain"]

_LONGEST_TEXT = 1000
_PLACES_NAMED = 6


@dataclass(frozen=True)
class Figure:
    """A section of a page. ``kind`` names the template that draws it."""

    kind: ClassVar[str]
    title: str
    caption: str


@dataclass(frozen=True)
class Notice:
    """A cause, a refusal or a hazard, in a box under the verdict."""

    tone: Tone
    title: str
    paragraphs: Sequence[str]


@dataclass(frozen=True)
class Page:
    """``facts`` are the few numbers under the verdict, by their labels. A figure that is None is left out."""

    command: str
    subject: str
    tone: Tone
    verdict: str
    summary: str
    targets: Sequence[Target]
    facts: Mapping[str, str]
    notices: Sequence[Notice]
    figures: Sequence[Figure | None]
    remark: str = ""

    def html(self) -> str:
        environment = _templates()
        style = environment.get_template("style.css").render()
        digest = base64.b64encode(hashlib.sha256(style.encode("utf-8")).digest()).decode("ascii")
        return environment.get_template("page.html.j2").render(page=self, style_digest=digest, version=VERSION)

    def write(self, path: Path) -> None:
        replace_file(path, self.html().encode("utf-8"))


def hazard_notices(findings: Iterable[Finding], target: Target, *, met: bool = True) -> list[Notice]:
    """``met`` says that the findings come from a run, and not from the model alone."""
    notices = []
    for hazard, group in by_hazard(findings).items():
        places = places_named(group, _PLACES_NAMED)
        when = ", on some inputs" if hazard.depends_on_values and not met else ""
        detail = f" At {group[0].node}, {group[0].detail}." if group[0].detail else ""
        title = f"Hazard {hazard.id} of {target}: {places}{when}"
        advice = f"{hazard.advice} ({hazard.name})"
        notices.append(Notice("warn", title, [f"{hazard.condition}{detail} {hazard.effect}", advice]))
    return notices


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
    """Text of bounded length, with escapes for what has no glyph or would turn the line around."""
    if type(value) is not str:
        return value
    return printable(value[:_LONGEST_TEXT]) + ("…" if len(value) > _LONGEST_TEXT else "")
