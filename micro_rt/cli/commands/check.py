"""``micro-rt check``."""

from pathlib import Path

import click

from micro_rt.bundles.reals import reals_behind
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.model_files import open_model_or_bundle
from micro_rt.diagnosis.board import diagnose
from micro_rt.diagnosis.dump_files import DumpFiles
from micro_rt.diagnosis.printed_values import Selection
from micro_rt.diagnosis.validation import replay
from micro_rt.errors import InputError
from micro_rt.model.reader import load
from micro_rt.readers.dumps import NOTATIONS
from micro_rt.reports.dump import DumpReport
from micro_rt.reports.other_model import OtherModelReport
from micro_rt.reports.report import Report
from micro_rt.reports.validation import ReplayReport
from micro_rt.runtime.validation import vector_count

_INDEX = click.IntRange(min=0)
_dump_files = options.grouped(
    "dumps",
    DumpFiles,
    click.option("--dump", "files", multiple=True, metavar="FILE...", help="A log or a memory dump; - is stdin."),
    click.option("--output", "outputs", type=_INDEX, multiple=True, metavar="I", help="The output that a dump shows."),
    click.option("--layer", "layers", type=_INDEX, multiple=True, metavar="N", help="The layer that a dump shows."),
    click.option("--tensor", "tensors", multiple=True, metavar="INDEX|NAME", help="The tensor that a dump shows."),
)
_selection = options.grouped(
    "selection",
    Selection,
    click.option(
        "--vector", type=_INDEX, metavar="K", help="Check only this vector. Default: all that the dump shows."
    ),
    click.option("--label", metavar="TEXT", help="Text in front of the values, where a log holds several tensors."),
    click.option("--occurrence", type=int, metavar="N", help="Which of several inferences, from 0; -1 is the last."),
    click.option("--offset", type=_INDEX, metavar="N", help="The position of the first element in a longer dump."),
    click.option("--notation", type=click.Choice(list(NOTATIONS)), help="How to read digits that have two readings."),
    click.option("--partial", is_flag=True, help="The dump holds only the first values of a tensor."),
)


@click.command("check", cls=Command, has_page=True)
@options.model_or_bundle
@_selection
@_dump_files
@click.option(
    "--model",
    "shipped",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Fail unless the bundle belongs to this model.",
)
@input_files
@options.target(options.BUNDLE_TARGET)
@options.engine
@options.threads
def command(
    model_path: Path,
    dumps: DumpFiles,
    shipped: Path | None,
    inputs: InputFiles,
    target: str | None,
    engine: str,
    threads: int | None,
) -> Report:
    """Compare a board's log with the prediction and name the cause, or replay a bundle."""
    if not (model_path.exists() or inputs.arguments):
        raise InputError(f"{model_path} is not a bundle: it does not exist")
    program, bundle = open_model_or_bundle(model_path, target)
    if shipped and not bundle:
        raise InputError(f"--model needs a bundle to compare with, and {model_path} is not one")
    if shipped and bundle and not bundle.belongs_to(other := load(shipped)):
        return OtherModelReport(bundle, shipped, other)
    if not bundle and not (dumps.files and (inputs.arguments or not program.model.inputs)):
        raise InputError(f"{model_path} is not a bundle. To check a model, give --input FILE and --dump FILE")
    if inputs.arguments and not dumps.files:
        raise InputError("--input needs --dump FILE")
    if dumps.files or not bundle:
        program.require_runnable()
        own = None if inputs.arguments else bundle
        arrays, reals = (own.vectors.inputs, reals_behind(own, program)) if own else inputs.read_with_reals(program)
        with terminal.progress("Reading", sum(map(_size, set(dumps.files)))) as advance:
            evidence = dumps.read(program, vector_count(arrays), advance)
        with terminal.progress("Predicting", vector_count(arrays)) as advance:
            diagnosis = diagnose(
                program, arrays, evidence, bundle=own, reals=reals, engine=engine, threads=threads, progress=advance
            )
        certain = [each for each in program.findings if not each.hazard.depends_on_values]
        return DumpReport(program, certain, arrays, bundle, diagnosis)
    with terminal.progress("Replaying", len(bundle.vectors)) as advance:
        validation = replay(bundle, program, engine, threads, advance)
    return ReplayReport(program, validation.findings, validation, bundle)


def _size(name: str) -> int:
    return Path(name).stat().st_size if Path(name).is_file() else 0
