"""``micro-rt diff``."""

from pathlib import Path

import click

from micro_rt.cli import array_files, options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.label_files import LabelFile, label_file
from micro_rt.diagnosis.divergence import default_budget, find_divergence, require_both_run
from micro_rt.diagnosis.proof import prove
from micro_rt.errors import InputError
from micro_rt.model.reader import load
from micro_rt.reports.diff import DiffReport
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute


@click.command("diff", cls=Command, has_page=True)
@options.model
@click.option(
    "--target", "targets", type=options.TARGET, multiple=True, metavar="TARGET", help="A name or an ELF file; give two."
)
@options.count("by the model's size", "Maximum number of vectors")
@options.seed
@input_files
@label_file
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Save the input found, as .npz or .npy.")
@options.engine
@options.threads
def command(
    model_path: Path,
    targets: tuple[str, ...],
    count: int | None,
    seed: int,
    inputs: InputFiles,
    labels: LabelFile,
    output: Path | None,
    engine: str,
    threads: int | None,
) -> DiffReport:
    """Find an input on which two targets differ, or prove that there is none."""
    if len(targets) != 2:
        raise InputError("give --target twice, once for each of the two targets")
    model = load(model_path)
    programs = program_for(model, targets[0]), program_for(model, targets[1])
    if output:
        array_files.require_suffix(output, "input", len(model.inputs))
        inputs.require_spared(output, model_path, *labels.paths)
    require_both_run(programs)
    given = inputs.read(programs[0]) if inputs.arguments else None
    if labels.argument and not given:
        raise InputError("--labels needs the vectors that they belong to; give --input")
    scores = []
    if given and (labelled := labels.read(model, inputs, own := len(given[0]))):
        if count and count < own:
            raise InputError(f"--count {count} would leave out some of the {own:,} labelled vectors")
        with terminal.progress("Predicting", 2 * own) as advance:
            runs = (execute(each, given, engine=engine, threads=threads, progress=advance) for each in programs)
            scores = [labelled.score(run.outputs) for run in runs]
    proof = prove(*programs)
    searched = default_budget(programs, is_proved=bool(proof))
    budget = (count or searched + (len(given[0]) if given else 0)) if model.inputs else 1
    with terminal.progress("Searching", budget) as advance:
        divergence = find_divergence(programs, budget, seed, given, engine=engine, threads=threads, progress=advance)
    if output and divergence.failing_inputs:
        array_files.save(output, "input", divergence.failing_inputs)
    return DiffReport(divergence, proof, output if divergence.failing_inputs else None, scores)
