"""``--report``. A command imports its page only when the flag is given."""

import tempfile
from pathlib import Path

import click

from micro_rt.cli import options
from micro_rt.errors import InputError


def _writable(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Fail before the work, not after it. The suffix keeps a slip from overwriting a model or a log."""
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
    "report_path",
    type=options.PATH,
    metavar="FILE.html",
    callback=_writable,
    help="Also draw the result, as one self-contained page.",
)
