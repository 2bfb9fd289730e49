"""``micro-rt kernel``."""

import contextlib
import sys
from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.folder import require_writable
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.model.reader import load
from micro_rt.reports.kernel import KernelComparisonReport
from micro_rt.reports.report import Text
from micro_rt.runtime.api import program_for
from micro_rt.runtime.user_kernels.c_kernel import HEADER
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.workbench.arguments import DEFAULT_COUNT
from micro_rt.workbench.generation import TYPES
from micro_rt.workbench.kernel_comparison import compare_kernel
from micro_rt.workbench.kernel_report import Counterexample


def _print_header(context: click.Context, parameter: click.Parameter, is_set: bool) -> None:
    if is_set:
        for line in HEADER.read_text(encoding="ascii").splitlines():
            terminal.draw(Text(line))
        context.exit()


@click.command("kernel", cls=Command)
@click.argument("source", metavar="FILE[:FUNCTION]")
@click.argument("operator", type=options.operator_or_layer)
@click.option("--model", "model_path", type=options.PATH, metavar="MODEL", help="Use its layers, not generated ones.")
@click.option("--type", "type_name", type=click.Choice(TYPES), help="The type of generated layers. Default: int8.")
@options.target("the model's, or else tflm")
@options.count(DEFAULT_COUNT, "Number of vectors for a model, or else of generated layers")
@options.seed
@input_files
@click.option("-o", "--output", "folder", type=options.PATH, metavar="DIR", help="Save a failing case as a bundle.")
@click.option(
    "--header", is_flag=True, is_eager=True, expose_value=False, callback=_print_header, help="Print the C interface."
)
def command(
    source: str,
    operator: str | int,
    model_path: Path | None,
    type_name: str | None,
    target: str | None,
    count: int | None,
    seed: int,
    inputs: InputFiles,
    folder: Path | None,
) -> KernelComparisonReport:
    """Compare your kernel, in Python or C, with a target's.

    OPERATOR is a name such as SOFTMAX, or the number of one of the model's layers.
    """
    if folder:
        require_writable(folder)
    if inputs.arguments and not model_path:
        raise click.UsageError("--input needs --model.", click.get_current_context())
    model = load(model_path) if model_path else None
    given = inputs.read(program_for(model, target)) if model and inputs.arguments else None
    with terminal.hazards_as_warnings(), contextlib.redirect_stdout(sys.stderr):  # the kernel may print
        result = compare_kernel(source, operator, model, given, target=target, dtype=type_name, count=count, seed=seed)
    if folder and result.counterexample:
        _save(result.counterexample, result.target, seed, folder)
    return KernelComparisonReport(result)


def _save(case: Counterexample, target: str, seed: int, folder: Path) -> None:
    program = program_for(case.model, target)
    draft_bundle(program, make_vectors(program, vector_count(case.inputs), seed, case.inputs), seed).write(folder)
    terminal.note(f"the case is now a bundle in {folder}")
