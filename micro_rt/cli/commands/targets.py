"""``micro-rt targets``."""

import click

from micro_rt.cli import options, terminal
from micro_rt.reports.targets import TargetsReport


@click.command("targets", cls=options.Command)
@options.as_json
def command(as_json: bool) -> None:
    """List the runtimes, CPUs and options, and what is verified."""
    terminal.show(TargetsReport(), as_json)
