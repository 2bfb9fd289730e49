"""All that commands print. Results go to standard output, everything else to standard error.

Text from a model or a file is never markup here, and its control characters are escaped. On a terminal, lines are
wrapped to its width; in a pipe, each message and each table row stays on one line. Rich is imported only for a table
or a progress bar, because it is slow to import.
"""

import os
import shutil
import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TextIO

import click
import numpy as np

from micro_rt.errors import FileWarning, HazardWarning
from micro_rt.files.text import printable
from micro_rt.reports.report import Block, Chart, Heading, Note, Report, Table, TargetLine, Text, Tone, Verdict
from micro_rt.runtime.records import json_pieces

_COLOURS: dict[Tone | None, str] = {"good": "green", "warn": "yellow", "bad": "red"}
_PIPE_WIDTH = 10_000
_PROGRESS_DELAY = 0.5
"""Seconds of work before a progress bar appears."""


def show(report: Report, as_json: bool, more_keys: Mapping[str, object]) -> None:
    for warning in report.warnings():
        warn(warning)
    if as_json:
        print_json({**report.record(), **more_keys})
    else:
        for block in report.blocks():
            draw(block)


def draw(block: Block) -> None:
    match block:
        case Text(text, indent, hang, tone):
            _echo(click.style(_fitted(text, sys.stdout, indent, hang), fg=_COLOURS.get(tone)))
        case Note(text):
            note(text)
        case Verdict(tone, _, text, indent):
            draw(Text(text, indent, 2, tone))
        case TargetLine(basis):
            draw(Text(f"Target: {basis.target} ({basis})", hang=2))
        case Heading(text):
            _echo("\n" + click.style(_fitted(text, sys.stdout, 0, 2), bold=True))
        case Table(columns, rows, caption) | Chart(table=Table(columns, rows, caption)):
            if caption:
                draw(Text(caption))
            _draw_table(columns, rows)


def note(text: str) -> None:
    _aside("note", text, "cyan")


def warn(text: str) -> None:
    _aside("warning", text, "yellow")


def complain(text: str) -> None:
    _aside("error", text, "red")


def print_json(record: Mapping[str, object]) -> None:
    sys.stdout.writelines(json_pieces(record))
    click.echo()


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of finished vectors. Only long work on a terminal gets a bar."""
    start, done, bar = time.monotonic(), 0, None

    def advance(amount: int) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and done < total and time.monotonic() - start > _PROGRESS_DELAY and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            bar.add_task(description, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print a warning of the library as one of the command's, without Python's file and line."""
    with warnings.catch_warnings(action="always", category=FileWarning):
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


@contextmanager
def hazards_as_warnings() -> Iterator[None]:
    """For a command that calls a public function: print each warning that it issues, once."""
    with warnings.catch_warnings(record=True, action="always", category=HazardWarning) as issued:
        yield
    for message in dict.fromkeys(str(each.message) for each in issued):
        warn(message)


def _draw_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Numbers are set flush right. Cells are folded where they must be, never cut."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table as Grid
    from rich.text import Text as Cell

    grid = Grid(box=None, pad_edge=False, header_style="dim", show_header=any(columns))
    for position, column in enumerate(columns):
        is_numeric = all(isinstance(row[position], int | np.integer) or row[position] == "" for row in rows)
        grid.add_column(column, justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Cell(printable(str(cell))) for cell in row))
    console = Console(width=_width(sys.stdout), force_terminal=sys.stdout.isatty(), legacy_windows=False)
    with console.capture() as capture:
        console.print(Padding.indent(grid, 2))
    _echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _echo(text: str, *, err: bool = False) -> None:
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def _aside(kind: str, text: str, colour: str) -> None:
    first, *rest = f"{kind}: {text}".split("\n")
    lines = [_fitted(first, sys.stderr, 0, 2), *(_fitted(line, sys.stderr, 2, 0) for line in rest)]
    _echo(click.style(kind, fg=colour, bold=True) + "\n".join(lines).removeprefix(kind), err=True)


def _width(stream: TextIO) -> int:
    return max(40, shutil.get_terminal_size().columns) if stream.isatty() else _PIPE_WIDTH


def _fitted(text: str, stream: TextIO, indent: int, hang: int) -> str:
    line = " " * indent + printable(text)
    if not stream.isatty():
        return line
    margin = " " * (indent + hang)
    return textwrap.fill(line, _width(stream), subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)
