"""``--report FILE.html``."""

import tempfile
from pathlib import Path

import click

from micro_rt.cli import options
from micro_rt.errors import InputError
from micro_rt.files.atomic import replace_file
from micro_rt.reports.report import Report


def _writable(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Fail before the work, not after it. The suffix keeps a typo from overwriting a model or a log."""
    if path is None:
        return None
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is an HTML page, so its name must end in .html, which {path} does not")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


option = click.option(
    "--report",
    "page",
    type=options.PATH,
    metavar="FILE.html",
    callback=_writable,
    help="Also write the result, with charts, as one self-contained HTML page.",
)


def write(path: Path | None, report: Report, source: Path) -> None:
    """If the flag was given. ``source`` is the model's file or the bundle's folder."""
    if path:
        from micro_rt.reports.page import render_page  # Jinja2 is slow to import

        subject = source.name if source.is_file() else source.resolve().name
        replace_file(path, render_page(report, click.get_current_context().info_name or "", subject).encode("utf-8"))
