"""``micro-rt kernel``."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.folder import require_writable
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.errors import InputError
from micro_rt.model.reader import load
from micro_rt.reports.kernel import KernelComparisonReport
from micro_rt.reports.report import Text
from micro_rt.runtime.api import program_for
from micro_rt.runtime.user_kernels.c_kernel import HEADER, CKernel
from micro_rt.runtime.user_kernels.replacement import KernelSource, file_and_function
from micro_rt.runtime.validation import vector_count
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.targets.names import Target, parse_target, target_for
from micro_rt.toolchains.boards import has_board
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
@click.argument("sources", metavar="FILE[:FUNCTION] [FILE...]", nargs=-1, required=True)
@click.argument("operator", type=options.operator_or_layer)
@click.option("--model", "model_path", type=options.PATH, metavar="MODEL", help="Use its layers, not generated ones.")
@click.option("--type", "type_name", type=click.Choice(TYPES), help="The type of generated layers. Default: int8.")
@options.target("the model's, or else tflm")
@options.count(f"{DEFAULT_COUNT} vectors, or all corner cases", "Vectors for a model, or else generated layers")
@options.seed
@click.option("--emulate", is_flag=True, help="Build C for the target's CPU, run it under QEMU and count instructions.")
@click.option("-I", "includes", multiple=True, type=options.PATH, metavar="DIR", help="Look for C headers here too.")
@click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a C macro.")
@input_files
@click.option("-o", "--output", "folder", type=options.PATH, metavar="DIR", help="Save a failing case as a bundle.")
@click.option(
    "--header", is_flag=True, is_eager=True, expose_value=False, callback=_print_header, help="Print the C interface."
)
def command(
    sources: Sequence[str],
    operator: str | int,
    model_path: Path | None,
    type_name: str | None,
    target: str | None,
    count: int | None,
    seed: int,
    emulate: bool,
    includes: Sequence[Path],
    macros: Sequence[str],
    inputs: InputFiles,
    folder: Path | None,
) -> KernelComparisonReport:
    """Compare your kernel, in Python or C, with a target's.

    OPERATOR is a name such as SOFTMAX, or the number of one of the model's layers. Further files are built with
    a C kernel.
    """
    if folder:
        require_writable(folder)
    if inputs.arguments and not model_path:
        raise click.UsageError("--input needs --model.", click.get_current_context())
    model = load(model_path) if model_path else None
    given = inputs.read(program_for(model, target)) if model and inputs.arguments else None
    if emulate:
        _require_board(target_for(model, target) if model else parse_target(target or "tflm"))
    kernel = _kernel(sources, [*(f"-I{each}" for each in includes), *(f"-D{each}" for each in macros)], emulate)
    with terminal.hazards_as_warnings(), contextlib.redirect_stdout(sys.stderr):  # the kernel may print
        result = compare_kernel(kernel, operator, model, given, target=target, dtype=type_name, count=count, seed=seed)
    if folder and result.counterexample:
        _save(result.counterexample, result.target, seed, folder)
    return KernelComparisonReport(result)


def _require_board(target: Target) -> None:
    if not has_board(target.cpu):
        choices = ", ".join(name for name, cpu in target.runtime.cpus.items() if has_board(cpu))
        advice = f" Use --target {target.runtime.name}@CPU with one of: {choices}." if choices else ""
        raise InputError(f"--emulate has no board for the CPU of {target}, which is {target.cpu.name}.{advice}")


def _kernel(sources: Sequence[str], flags: Sequence[str], emulate: bool) -> KernelSource:
    file, function = file_and_function(sources[0])
    if not file.endswith(".py"):
        return CKernel(file, *sources[1:], function=function, flags=flags, emulate=emulate)
    if sources[1:] or flags or emulate:
        raise click.UsageError("Further files, -I, -D and --emulate need a kernel in C.", click.get_current_context())
    return sources[0]


def _save(case: Counterexample, target: str, seed: int, folder: Path) -> None:
    program = program_for(case.model, target)
    draft_bundle(program, make_vectors(program, vector_count(case.inputs), seed, case.inputs), seed).write(folder)
    terminal.note(f"the case is now a bundle in {folder}")
