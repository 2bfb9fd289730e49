"""``micro-rt golden``."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.c_export import DEFAULT_PREFIX, checked_prefix, flash_bytes
from micro_rt.bundles.firmware import GLUE, require_glue
from micro_rt.bundles.folder import require_writable
from micro_rt.bundles.layers import LAYERS_HEADER
from micro_rt.cli import describe, options, terminal
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.strength import effort, show_strength
from micro_rt.files.text import counted
from micro_rt.model.reader import load
from micro_rt.runtime.api import program_for
from micro_rt.runtime.program import Program
from micro_rt.stimuli.aiming import aimed_vectors
from micro_rt.stimuli.vector_set import VectorSet


@click.command("golden", cls=options.Command)
@options.model
@options.bundle_folder
@options.target()
@options.count("the fewest that catch the most faults")
@options.seed
@effort
@options.prefix(DEFAULT_PREFIX)
@click.option("--layers", is_flag=True, help="Add every layer's output, and C that prints a checksum per layer.")
@click.option("--glue", is_flag=True, help="Add C++ that runs the self-test on the target's runtime.")
@click.option("--unity", is_flag=True, help="Add the self-test as a test for Unity.")
@input_files
@options.engine
@options.threads
@options.as_json
def command(
    model_path: Path,
    folder: Path,
    target: str | None,
    count: int | None,
    seed: int,
    effort: float,
    prefix: str,
    layers: bool,
    glue: bool,
    unity: bool,
    inputs: InputFiles,
    engine: str,
    threads: int | None,
    as_json: bool,
) -> None:
    """Write golden vectors and a C self-test for the firmware."""
    checked_prefix(prefix)
    require_writable(folder)
    program = program_for(load(model_path), target)
    if glue:
        require_glue(program.target)
    given = inputs.first(program, count)
    with terminal.progress("Aiming", 100) as advance:
        vectors, strength = aimed_vectors(
            program, count, seed, given, effort=effort, engine=engine, threads=threads, progress=advance
        )
    describe.warn_of_hazards(vectors.findings, program.target)
    if conversion := program.target.runtime.conversion_needed(program.model):
        terminal.warn(conversion + f" {GLUE} holds a converted copy." * glue)
    aiming = {"effort": effort, "strength": strength and strength.record()}
    draft = draft_bundle(program, vectors, seed, prefix, layers=layers, glue=glue, unity=unity, extra_entries=aiming)
    files = draft.write(folder)
    if as_json:
        size = flash_bytes(program.model, len(vectors))
        terminal.print_json({"folder": str(folder), **draft.entries, "files": sorted(files), "flash_bytes": size})
    else:
        _show(program, vectors, folder, files, prefix)
        if strength:
            show_strength(strength)


def _show(program: Program, vectors: VectorSet, folder: Path, files: Mapping[str, bytes], prefix: str) -> None:
    describe.say_target(program.target)
    size = flash_bytes(program.model, len(vectors))
    sequence = " as one sequence" if program.keeps_state else ""
    terminal.say(f"Wrote {counted(len(vectors), 'vector')}{sequence} to {folder} ({size:,} bytes of flash):")
    terminal.say(", ".join(f"{count} {origin}" for origin, count in Counter(vectors.origins).items()), indent=2)
    terminal.say(", ".join(sorted(files)), indent=2)
    supplied = f"{prefix}_invoke()" + (f" and {prefix}_reset()" if program.keeps_state else "")
    steps = f"golden_selftest.c and {GLUE}" if GLUE in files else f"golden_selftest.c, supply {supplied}"
    terminal.say(f"In the firmware: compile {steps}, and call {prefix}_selftest().", hang=2)
    if LAYERS_HEADER in files and GLUE not in files:
        steps = f"include {LAYERS_HEADER}, supply {prefix}_print(), and call {prefix}_print_layers()"
        terminal.say(f"For a checksum per layer: {steps}.", hang=2)
