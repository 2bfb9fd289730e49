"""``micro-rt run``."""

from pathlib import Path

import click

from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.label_files import LabelFile, label_file
from micro_rt.errors import InputError
from micro_rt.model.reader import load
from micro_rt.reports.run import RunReport
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.validation import vector_count


@click.command("run", cls=Command)
@options.model
@options.target()
@input_files
@label_file
@click.option("-o", "--output", type=options.PATH, metavar="OUT.npz", help="Save the outputs as output/0, ...")
@options.engine
@options.threads
def command(
    model_path: Path,
    target: str | None,
    inputs: InputFiles,
    labels: LabelFile,
    output: Path | None,
    engine: str,
    threads: int | None,
) -> RunReport:
    """Predict what the target outputs for your inputs."""
    program = program_for(load(model_path), target)
    if output:
        from micro_rt.cli import array_files  # only now, for a quick start

        inputs.require_spared(output, model_path, *labels.paths)
        array_files.require_suffix(output, "output", len(program.model.outputs))
    program.require_runnable()
    if program.model.inputs and not inputs.arguments:
        raise InputError(f"give --input FILE for {', '.join(f'{each.name!r} {each}' for each in program.model.inputs)}")
    arrays = inputs.read(program)
    count = vector_count(arrays)
    labelled = labels.read(program.model, inputs, count)
    with terminal.progress("Predicting", count) as advance:
        result = execute(program, arrays, engine=engine, threads=threads, progress=advance)
    if output:
        array_files.save(output, "output", result.outputs)
    return RunReport(
        program, result.findings, count, result.outputs, output, labelled.score(result.outputs) if labelled else None
    )
