"""``micro-rt check``."""

from pathlib import Path

import click

from micro_rt.cli import describe, differences, options, terminal
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.parity.comparison import compare_outputs
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.vectors.bundle import Bundle, read_bundle
from micro_rt.vectors.records import hazard_records, target_record


@click.command("check", cls=options.Command)
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.target("the bundle's")
@options.engine
@options.threads
@options.as_json
def command(folder: Path, target: str | None, engine: str, threads: int | None, as_json: bool) -> ExitCode:
    """Verify a bundle's checksums, and replay its vectors."""
    return ExitCode.OK if _replay(read_bundle(folder), target, engine, threads, as_json) else ExitCode.MISMATCH


def _replay(bundle: Bundle, target: str | None, engine: str, threads: int | None, as_json: bool) -> bool:
    program = program_for(bundle.model, bundle.target if target is None else target)
    with terminal.progress("Replaying", len(bundle.vectors)) as advance:
        result = execute(program, bundle.vectors.inputs, engine=engine, threads=threads, progress=advance)
    describe.warn_of_hazards(result.findings, program.target)
    comparison = compare_outputs(bundle.model.outputs, result.outputs, bundle.vectors.outputs)
    if as_json:
        terminal.print_json(
            {
                **differences.comparison_record(comparison),
                "causes": [],
                **target_record(program.target),
                "bundle_target": bundle.target,
                "hazards": hazard_records(result.findings),
            }
        )
    else:
        terminal.say(f"Bundle: {bundle.manifest.folder}, written for {bundle.target}; its checksums hold")
        describe.say_target(program.target)
        differences.show_comparison(comparison, expected="the bundle", actual=program.target.name)
    return comparison.match
