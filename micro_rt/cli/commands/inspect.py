"""``micro-rt inspect``."""

from pathlib import Path

import click

from micro_rt.cli import options
from micro_rt.cli.command import Command
from micro_rt.model.reader import load
from micro_rt.reports.inspect import InspectReport
from micro_rt.runtime.api import program_for


@click.command("inspect", cls=Command, has_page=True)
@options.model
@options.target()
@click.option("--kernel-data", is_flag=True, help="Print the constants that each layer's kernel is given.")
def command(model_path: Path, target: str | None, kernel_data: bool) -> InspectReport:
    """Show whether a model runs and in what arena, with every refusal and hazard at once."""
    return InspectReport(model_path, program_for(load(model_path), target), kernel_data)
