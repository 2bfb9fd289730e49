"""``micro-rt targets``."""

import click

from micro_rt.cli.command import Command
from micro_rt.reports.targets import TargetsReport


@click.command("targets", cls=Command)
def command() -> TargetsReport:
    """List the runtimes, CPUs and options, and what is verified."""
    return TargetsReport()
