"""``micro-rt check``."""

from pathlib import Path

import click

from micro_rt.bundles.bundle import read_bundle
from micro_rt.cli import options, page_file, terminal
from micro_rt.cli.dump_files import dump_files
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.diagnosis.board import diagnose
from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.diagnosis.replay import replay
from micro_rt.reports.dump import DumpReport
from micro_rt.reports.replay import ReplayReport
from micro_rt.reports.report import Report
from micro_rt.runtime.api import program_for


@click.command("check", cls=options.Command)
@click.argument("folder", metavar="DIR", type=options.PATH)
@dump_files
@options.target("the bundle's")
@options.engine
@options.threads
@page_file.option
@options.as_json
def command(
    folder: Path,
    dumps: DumpFiles,
    target: str | None,
    engine: str,
    threads: int | None,
    page: Path | None,
    as_json: bool,
) -> ExitCode:
    """Replay a bundle, or compare a board's dump with it and name the cause."""
    bundle = read_bundle(folder)
    program = program_for(bundle.model, bundle.target if target is None else target)
    report: Report
    if dumps.files:
        diagnosis = diagnose(bundle, program, dumps, engine=engine, threads=threads)
        report, match = DumpReport(bundle, diagnosis), diagnosis.match
    else:
        with terminal.progress("Replaying", len(bundle.vectors)) as advance:
            replayed = replay(bundle, program, engine, threads, advance)
        report, match = ReplayReport(replayed), replayed.match
    page_file.write(page, report, folder)
    terminal.show(report, as_json)
    return ExitCode.OK if match else ExitCode.MISMATCH
