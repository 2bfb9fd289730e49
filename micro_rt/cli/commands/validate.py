"""``micro-rt validate``."""

from pathlib import Path

import click

from micro_rt.cli import describe, differences, options, report, terminal
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.diagnosis.validation import Validation, validate
from micro_rt.files.text import counted
from micro_rt.model.reader import load
from micro_rt.oracles import ORACLES, Oracle
from micro_rt.runtime.api import program_for
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record

DEFAULT_COUNT = 100


@click.command("validate", cls=options.Command)
@options.model
@click.option("--oracle", "name", type=click.Choice(list(ORACLES)), required=True, help="The real runtime.")
@click.option("--oracle-python", type=options.PATH, metavar="PYTHON", help="An interpreter that has it installed.")
@options.target("the one that the oracle stands for, or else the model's")
@options.count(DEFAULT_COUNT)
@options.seed
@input_files
@options.engine
@options.threads
@report.option
@options.as_json
def command(
    model_path: Path,
    name: str,
    oracle_python: Path | None,
    target: str | None,
    count: int | None,
    seed: int,
    inputs: InputFiles,
    engine: str,
    threads: int | None,
    report_path: Path | None,
    as_json: bool,
) -> ExitCode:
    """Compare a target's predictions with a real runtime."""
    spec = ORACLES[name]
    program = program_for(load(model_path), spec.target if target is None else target)
    vectors = inputs.filled_up(program, count, DEFAULT_COUNT, seed, engine, threads)
    describe.warn_of_hazards(vectors.findings, program.target)
    with Oracle(name, oracle_python) as oracle:
        version = oracle.version
        if version != spec.version:
            terminal.warn(f"{spec.distribution} is {version} here, but micro-rt models {spec.version}")
        with terminal.progress(f"Running {name}", len(vectors)) as advance:
            validation = validate(program, vectors, oracle, advance)
    if report_path:
        from micro_rt.reports.comparisons import validation_page

        runtime = f"{name} ({spec.distribution} {version})"
        validation_page(model_path.name, program, vectors, runtime, validation).write(report_path)
    if as_json:
        context = {"oracle": name, "oracle_version": version, "hazards": hazard_records(vectors.findings)}
        terminal.print_json({**_record(validation), **target_record(program.target), **context})
    else:
        describe.say_target(program.target)
        terminal.say(f"Oracle: {name} ({spec.distribution} {version})")
        differences.show_comparison(validation.outputs, expected=program.target.name, actual="the oracle")
        _show_layers(program, validation)
    return ExitCode.OK if validation.outputs.match else ExitCode.MISMATCH


def _record(validation: Validation) -> dict[str, object]:
    first = validation.first_layer
    return {
        **differences.comparison_record(validation.outputs),
        "traced_vectors": validation.traced,
        "first_layer": first and differences.layer_difference_record(first),
        "layers": [differences.layer_difference_record(layer) for layer in validation.layers],
    }


def _show_layers(program: Program, validation: Validation) -> None:
    if (first := validation.first_layer) is None:
        return
    shown = {layer.node for layer in validation.layers}
    hidden = [step.node for step in program.steps[: first.node.operator.index] if step.node not in shown]
    terminal.say(f"First layer that differs: {first.node}")
    if hidden:
        terminal.say(f"The oracle does not show {counted(len(hidden), 'layer')} before it.", indent=2)
    terminal.heading(f"Layers, on {counted(len(validation.traced), 'vector')}")
    differences.show_layers(validation.layers)
