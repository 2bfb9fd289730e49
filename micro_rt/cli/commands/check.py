"""``micro-rt check``."""

from pathlib import Path

import click

from micro_rt.bundles.bundle import read_bundle
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.diagnosis.board import diagnose
from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.diagnosis.validation import replay
from micro_rt.readers.dumps import NOTATIONS
from micro_rt.reports.dump import DumpReport
from micro_rt.reports.report import Report
from micro_rt.reports.validation import ReplayReport
from micro_rt.runtime.api import program_for

_INDEX = click.IntRange(min=0)
_dump_files = options.grouped(
    "dumps",
    DumpFiles,
    click.option("--dump", "files", multiple=True, metavar="FILE...", help="A log or a memory dump; - is stdin."),
    click.option("--vector", type=_INDEX, metavar="K", help="The vector that the board ran. Default: 0."),
    click.option("--output", "outputs", type=_INDEX, multiple=True, metavar="I", help="The output that a dump shows."),
    click.option("--layer", "layers", type=_INDEX, multiple=True, metavar="N", help="The layer that a dump shows."),
    click.option("--tensor", "tensors", multiple=True, metavar="INDEX|NAME", help="The tensor that a dump shows."),
    click.option("--label", metavar="TEXT", help="Text in front of the values, where a log holds several tensors."),
    click.option("--occurrence", type=int, metavar="N", help="Which of several inferences, from 0; -1 is the last."),
    click.option("--offset", type=_INDEX, metavar="N", help="The position of the first element in a longer dump."),
    click.option("--notation", type=click.Choice(list(NOTATIONS)), help="How to read digits that have two readings."),
)


@click.command("check", cls=Command, has_page=True)
@click.argument("folder", metavar="DIR", type=options.PATH)
@_dump_files
@options.target("the bundle's")
@options.engine
@options.threads
def command(folder: Path, dumps: DumpFiles, target: str | None, engine: str, threads: int | None) -> Report:
    """Replay a bundle, or compare a board's dump with it and name the cause."""
    bundle = read_bundle(folder)
    program = program_for(bundle.model, bundle.target if target is None else target)
    if dumps.files:
        certain = [each for each in program.findings if not each.hazard.depends_on_values]
        return DumpReport(program, certain, bundle, diagnose(bundle, program, dumps, engine=engine, threads=threads))
    with terminal.progress("Replaying", len(bundle.vectors)) as advance:
        validation = replay(bundle, program, engine, threads, advance)
    return ReplayReport(program, validation.findings, validation, bundle)
