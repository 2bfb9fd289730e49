"""``micro-rt cut``."""

from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.c_export import DEFAULT_PREFIX, checked_prefix
from micro_rt.bundles.cutting import cut_out, require_separable
from micro_rt.bundles.folder import require_writable
from micro_rt.bundles.manifest import checksum
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.errors import InputError
from micro_rt.model.reader import load
from micro_rt.reports.bundles import CutReport
from micro_rt.runtime.api import program_for
from micro_rt.runtime.observation import step_at
from micro_rt.runtime.records import layer_record

DEFAULT_COUNT = 8
"""Fewer than for a whole model, because a layer's tensors are often larger than its inputs."""


@click.command("cut", cls=Command)
@options.model
@options.layer
@options.bundle_folder
@options.target()
@options.count(f"{DEFAULT_COUNT}, or all of --input if that has more")
@options.seed
@options.prefix(DEFAULT_PREFIX)
@input_files
def command(
    model_path: Path,
    layer: int | None,
    folder: Path,
    target: str | None,
    count: int | None,
    seed: int,
    prefix: str,
    inputs: InputFiles,
) -> CutReport:
    """Write one layer as a bundle of its own, with its KernelData in C."""
    checked_prefix(prefix)
    _require_room(folder, [model_path, *map(Path, inputs.arguments)])
    program = program_for(load(model_path), target)
    node = step_at(program, layer).node
    require_separable(node)
    cut = cut_out(program, node, inputs.filled_up(program, count, DEFAULT_COUNT, seed, "auto", None))
    for text in cut.notes:
        terminal.note(text)
    cut_from = {"model_sha256": checksum(program.model.source), **layer_record(node)}
    draft = draft_bundle(cut.program, cut.vectors, seed, prefix, cut_from=cut_from)
    files = draft.write(folder)
    return CutReport(cut.program, cut.vectors.findings, folder, cut.vectors, draft.entries, files, node, cut.notes)


def _require_room(folder: Path, sources: list[Path]) -> None:
    """A bundle in the folder is replaced, so the whole model and its inputs must not be files of it."""
    if old := require_writable(folder):
        owned = {(folder / name).resolve() for name in old.checksums}
        if lost := [path for path in sources if path.resolve() in owned]:
            raise InputError(f"the cut would overwrite {lost[0]}, which it is made from; choose another folder")
