"""The frame around every command: finding it, and turning whatever stops it into a message and an exit code."""

import contextlib
import errno
import importlib
import io
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from typing import TextIO

import click

from micro_rt.cli import terminal
from micro_rt.cli.exit_codes import ExitCode, exit_code_of
from micro_rt.errors import InputError, MicroRtError
from micro_rt.runtime.records import error_record
from micro_rt.version import VERSION

COMMANDS = ("targets", "inspect", "run", "golden", "check", "diff", "validate", "explain", "cut", "kernel", "formats")
"""The modules of `micro_rt.cli.commands`, in the order of the help. Only the one that is used is imported."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"unknown command {cmd_name!r}. Choose from: {', '.join(COMMANDS)}.")
        command: click.Command = importlib.import_module(f"micro_rt.cli.commands.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="micro-rt %(version)s")
def _app() -> None:
    """Predicts, bit for bit, what a model outputs on a micro-controller.

    \b
    Exit codes:
      0  success or match
      1  mismatch
      2  unusable input or usage
      3  the target refuses the model, or its result is undefined
      4  not modelled
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _invoke(arguments)
    except BrokenPipeError:
        _discard(sys.stdout, sys.stderr)
        return ExitCode.BROKEN_PIPE
    except KeyboardInterrupt:
        error: Exception = InterruptedError("interrupted")
        code = ExitCode.INTERRUPTED
    except (MicroRtError, OSError, MemoryError, click.UsageError) as fault:
        error = _explained(fault)
        code = exit_code_of(error)
    except Exception as fault:
        with _or_discarded(sys.stderr):
            traceback.print_exc()
        error, code = RuntimeError(f"this is a bug in micro-rt {VERSION}: {fault!r}"), ExitCode.INTERNAL_ERROR
    with _or_discarded(sys.stderr):
        terminal.complain(str(error))
    with _or_discarded(sys.stdout):
        if "--json" in arguments:
            terminal.print_json({"error": error_record(error)})
    return code


def _invoke(arguments: list[str]) -> int:
    try:
        with terminal.plain_warnings(), _app.make_context("micro-rt", list(arguments) or ["--help"]) as context:
            code = _app.invoke(context)
    except click.exceptions.Exit as stop:
        code = stop.exit_code if arguments else ExitCode.UNUSABLE
    sys.stdout.flush()
    return int(code or ExitCode.OK)


def _explained(error: Exception) -> Exception:
    if isinstance(error, click.UsageError):
        message = error.format_message().replace("\n\t", " ").replace("integer range", "integer")
        return InputError(f"{message}\nSee '{error.ctx.command_path if error.ctx else 'micro-rt'} -h'.")
    if isinstance(error, OSError) and error.errno == errno.EBADF:
        return InputError("standard output is closed, or not open for writing")
    if isinstance(error, OSError):
        return InputError(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    if isinstance(error, MemoryError):
        return InputError("out of memory; try fewer vectors")
    return error


@contextlib.contextmanager
def _or_discarded(stream: TextIO) -> Iterator[None]:
    """A message about an error may fail too, which must not change the exit code."""
    try:
        yield
        stream.flush()
    except OSError:
        _discard(stream)


def _discard(*streams: TextIO) -> None:
    """Keep Python from failing again, noisily, when it flushes the streams at exit."""
    for stream in streams:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
