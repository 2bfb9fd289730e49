"""``micro-rt formats``."""

from pathlib import Path

import click

from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.model.reader import load
from micro_rt.reports.formats import FormatsReport
from micro_rt.runtime.api import program_for
from micro_rt.workbench.arguments import DEFAULT_COUNT
from micro_rt.workbench.format_comparison import TENSORS, compare_format
from micro_rt.workbench.formats import FORMATS, format_named

_USUAL = ("float16", "bfloat16", "float8_e4m3fn-scaled", "int4")


@click.command("formats", cls=Command)
@options.model
@click.option(
    "--format",
    "names",
    multiple=True,
    default=_USUAL,
    metavar="NAME...",
    help=f"Any of {', '.join(FORMATS)}. Default: {', '.join(_USUAL)}.",
)
@click.option("--tensors", type=click.Choice(TENSORS), default="weights", help="What to store. Default: weights.")
@click.option(
    "--operator", type=options.operator_or_layer, metavar="NAME|N", help="Only this operator's layers, or layer N."
)
@options.target()
@options.count(DEFAULT_COUNT, "Number of seeded vectors, without --input")
@options.seed
@input_files
def command(
    model_path: Path,
    names: tuple[str, ...],
    tensors: str,
    operator: str | int | None,
    target: str | None,
    count: int | None,
    seed: int,
    inputs: InputFiles,
) -> FormatsReport:
    """Try other storage formats, and see each layer's error."""
    for name in names:
        format_named(name)
    program = program_for(model := load(model_path), target)
    given = inputs.read(program) if inputs.arguments else None
    with terminal.hazards_as_warnings():
        results = [
            compare_format(
                model, name, given, tensors=tensors, operator=operator, target=target, count=count, seed=seed
            )
            for name in names
        ]
    return FormatsReport(program.basis, tensors, results, is_seeded=given is None)
