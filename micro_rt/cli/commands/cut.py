"""``micro-rt cut``."""

from dataclasses import replace
from pathlib import Path

import click

from micro_rt.bundles.assembly import draft_bundle
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.c_export import DEFAULT_PREFIX, checked_prefix
from micro_rt.bundles.cutting import cut_out, require_separable
from micro_rt.bundles.folder import require_writable
from micro_rt.bundles.manifest import NAME, checksum
from micro_rt.cli import options, terminal
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.model_files import open_model_or_bundle
from micro_rt.errors import InputError
from micro_rt.reports.bundles import CutReport
from micro_rt.runtime.observation import step_at
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import layer_record
from micro_rt.stimuli.vector_set import VectorSet, make_vectors

DEFAULT_COUNT = 8
"""Fewer than for a whole model, because a layer's tensors are often larger than its inputs."""


@click.command("cut", cls=Command)
@options.model_or_bundle
@options.layer
@options.bundle_folder
@options.target(options.BUNDLE_TARGET)
@options.count(f"a bundle's own, or {DEFAULT_COUNT}, or all of --input if that has more")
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
    program, bundle = open_model_or_bundle(model_path, target)
    node = step_at(program, layer).node
    require_separable(node)
    if bundle and not inputs.arguments:
        vectors = _vectors_of(bundle, program, count or len(bundle.vectors), seed)
    else:
        vectors = inputs.filled_up(program, count, DEFAULT_COUNT, seed, "auto", None)
    cut = cut_out(program, node, vectors)
    for text in cut.notes:
        terminal.note(text)
    cut_from = {"model_sha256": checksum(program.model.source), **layer_record(node)}
    draft = draft_bundle(cut.program, cut.vectors, seed, prefix, cut_from=cut_from)
    files = draft.write(folder)
    return CutReport(cut.program, cut.vectors.findings, folder, cut.vectors, draft.entries, files, node, cut.notes)


def _vectors_of(bundle: Bundle, program: Program, count: int, seed: int) -> VectorSet:
    """The bundle's vectors under their own numbers and origins, and seeded ones if ``count`` asks for more."""
    vectors = make_vectors(program, count, seed, bundle.vectors.inputs)
    return replace(vectors, origins=bundle.vectors.origins[:count] + vectors.origins[len(bundle.vectors) :])


def _require_room(folder: Path, sources: list[Path]) -> None:
    """A bundle in the folder is replaced, so the whole model and its inputs must not be files of it."""
    if old := require_writable(folder):
        owned = {(folder / name).resolve() for name in (".", NAME, *old.checksums)}
        if lost := [path for path in sources if path.resolve() in owned]:
            raise InputError(f"the cut would overwrite {lost[0]}, which it is made from; choose another folder")
