"""``micro-rt inspect``."""

from pathlib import Path

import click

from micro_rt.cli import options, page_file, terminal
from micro_rt.cli.exit_codes import ExitCode, exit_code_of
from micro_rt.model.reader import load
from micro_rt.reports.inspect import InspectReport
from micro_rt.runtime.api import program_for


@click.command("inspect", cls=options.Command)
@options.model
@options.target()
@page_file.option
@options.as_json
def command(model_path: Path, target: str | None, page: Path | None, as_json: bool) -> ExitCode:
    """Show a model's layers and memory, and every refusal and hazard at once."""
    report = InspectReport(model_path, program_for(load(model_path), target))
    page_file.write(page, report, model_path)
    terminal.show(report, as_json)
    return exit_code_of(report.errors[0][1]) if report.errors else ExitCode.OK
