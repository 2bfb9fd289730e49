"""``micro-rt check``."""

from pathlib import Path

import click

from micro_rt.bundles.bundle import Bundle, read_bundle
from micro_rt.bundles.layers import stored_layers
from micro_rt.cli import describe, diagnoses, differences, options, report, terminal
from micro_rt.cli.dump_files import DumpFiles, dump_files
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.diagnosis.board import diagnose
from micro_rt.diagnosis.evidence import require_outputs
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.comparison import compare_layers, compare_outputs
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record


@click.command("check", cls=options.Command)
@click.argument("folder", metavar="DIR", type=options.PATH)
@dump_files
@options.target("the bundle's")
@options.engine
@options.threads
@report.option
@options.as_json
def command(
    folder: Path,
    dumps: DumpFiles,
    target: str | None,
    engine: str,
    threads: int | None,
    report_path: Path | None,
    as_json: bool,
) -> ExitCode:
    """Replay a bundle, or compare a board's dump with it and name the cause."""
    bundle = read_bundle(folder)
    program = program_for(bundle.model, bundle.target if target is None else target)
    if dumps.files:
        match = _diagnose(bundle, program, dumps, engine, threads, report_path, as_json)
    else:
        match = _replay(bundle, program, engine, threads, report_path, as_json)
    return ExitCode.OK if match else ExitCode.MISMATCH


def _diagnose(
    bundle: Bundle,
    program: Program,
    dumps: DumpFiles,
    engine: str,
    threads: int | None,
    report_path: Path | None,
    as_json: bool,
) -> bool:
    observed = dumps.read(bundle.model)
    diagnosis = diagnose(bundle, program, observed, engine=engine, threads=threads)
    if diagnosis.match and not dumps.names_tensors:
        require_outputs(bundle.model, observed)
    findings = [each for each in program.findings if not each.hazard.depends_on_values]
    describe.warn_of_hazards(findings, program.target)
    if report_path:
        diagnoses.write_report(report_path, bundle, diagnosis)
    if as_json:
        record = diagnoses.diagnosis_record(diagnosis) | target_record(program.target)
        terminal.print_json({**record, "bundle_target": bundle.target, "hazards": hazard_records(findings)})
    else:
        describe.say_target(program.target)
        diagnoses.show_diagnosis(diagnosis)
    return diagnosis.match


def _replay(
    bundle: Bundle, program: Program, engine: str, threads: int | None, report_path: Path | None, as_json: bool
) -> bool:
    stored = stored_layers(bundle)
    with terminal.progress("Replaying", len(bundle.vectors)) as advance:
        result = execute(program, bundle.vectors.inputs, keep=stored, engine=engine, threads=threads, progress=advance)
    describe.warn_of_hazards(result.findings, program.target)
    comparison = compare_outputs(bundle.model.outputs, result.outputs, bundle.vectors.outputs)
    layers = compare_layers(program, result.tensors, stored)
    first = next((layer for layer in layers if layer.difference), None)
    match = comparison.match and first is None
    if report_path:
        from micro_rt.reports.comparisons import replay_page

        replay_page(bundle, program, comparison, layers, result.findings).write(report_path)
    if as_json:
        terminal.print_json(
            {
                **differences.comparison_record(comparison),
                "match": match,
                "causes": [],
                "first_layer": first and differences.layer_difference_record(first),
                "layers": [differences.layer_difference_record(layer) for layer in layers],
                **target_record(program.target),
                "bundle_target": bundle.target,
                "hazards": hazard_records(result.findings),
            }
        )
    else:
        terminal.say(f"Bundle: {bundle.manifest.folder}, written for {bundle.target}; its checksums hold")
        describe.say_target(program.target)
        if comparison.match and first:
            terminal.say(f"MISMATCH: {program.target} gives the bundle's outputs, but not its layers.", colour="red")
        else:
            differences.show_comparison(comparison, expected="the bundle", actual=program.target.name)
        if first:
            terminal.heading(f"First layer that differs: {first.node}")
            differences.show_layers(layers)
    return match
