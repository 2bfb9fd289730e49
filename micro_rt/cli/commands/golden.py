"""``micro-rt golden``."""

from functools import partial
from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.c_export import DEFAULT_PREFIX, checked_prefix
from micro_rt.bundles.compaction import FlashBudget, fitted_vectors
from micro_rt.bundles.firmware import require_glue
from micro_rt.bundles.folder import require_writable
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.model.reader import load
from micro_rt.reports.bundles import GoldenReport
from micro_rt.runtime.api import program_for
from micro_rt.stimuli.aiming import aimed_vectors

_MOST_EFFORT = 10_000


@click.command("golden", cls=Command)
@options.model
@options.bundle_folder
@options.target()
@options.count("the fewest that catch the most faults")
@options.seed
@click.option(
    "--effort",
    type=click.FloatRange(0, _MOST_EFFORT),
    default=1,
    callback=options.not_nan,
    metavar="X",
    help="Spend X times the default work on vectors that catch faults; 0 gives seeded vectors only.",
)
@click.option("--strength", "lists_faults", is_flag=True, help="List the faults caught and missed, by layer.")
@click.option(
    "--max-flash",
    type=click.IntRange(min=1),
    metavar="BYTES",
    help="Fit the self-test, apart from the model, into so much flash: the board generates most inputs itself.",
)
@options.prefix(DEFAULT_PREFIX)
@click.option("--layers", is_flag=True, help="Add every layer's output, and C that prints a checksum per layer.")
@click.option("--glue", is_flag=True, help="Add C++ that runs the self-test on the target's runtime.")
@click.option("--unity", is_flag=True, help="Add the self-test as a test for Unity.")
@click.option("--serve", is_flag=True, help="Add a C agent that runs the vectors that `validate --board` sends.")
@input_files
@options.engine
@options.threads
def command(
    model_path: Path,
    folder: Path,
    target: str | None,
    count: int | None,
    seed: int,
    effort: float,
    lists_faults: bool,
    max_flash: int | None,
    prefix: str,
    layers: bool,
    glue: bool,
    unity: bool,
    serve: bool,
    inputs: InputFiles,
    engine: str,
    threads: int | None,
) -> GoldenReport:
    """Write golden vectors and a C self-test for the firmware."""
    checked_prefix(prefix)
    require_writable(folder)
    program = program_for(load(model_path), target)
    if glue:
        require_glue(program.target)
    given, reals = inputs.first(program, count)
    with terminal.progress("Choosing vectors", 100) as advance:
        search = partial(
            aimed_vectors, effort=effort, with_layers=layers, engine=engine, threads=threads, progress=advance
        )
        aim = partial(search, program, count, seed, given)
        if max_flash is None:
            vectors, strength = aim()
        else:
            vectors, strength = fitted_vectors(FlashBudget(program, max_flash, layers), aim, count, seed, given, effort)
    aiming = {"effort": effort, "strength": strength and strength.record()}
    draft = draft_bundle(
        program,
        vectors,
        seed,
        prefix,
        layers=layers,
        glue=glue,
        unity=unity,
        serve=serve,
        reals=reals,
        extra_entries=aiming,
    )
    files = draft.write(folder)
    return GoldenReport(program, vectors.findings, folder, vectors, draft.entries, files, strength, lists_faults)
