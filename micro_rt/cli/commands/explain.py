"""``micro-rt explain``."""

import re
from pathlib import Path

import click

from micro_kernels.primitives.arrays import Array
from micro_rt.bundles.bundle import Bundle
from micro_rt.cli import options
from micro_rt.cli.command import Command
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.cli.model_files import open_model_or_bundle
from micro_rt.errors import InputError
from micro_rt.files.text import excerpt
from micro_rt.reports.explain import ExplainReport
from micro_rt.runtime.observation import observe, step_at
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.workbench.explanation import explain
from micro_rt.workbench.explanation.stages import Index


@click.command("explain", cls=Command)
@options.model_or_bundle
@options.layer
@click.option("--index", metavar="I", help="The element: flat, or per axis as in 0,2,5,1. Default: an unclamped one.")
@options.target(options.BUNDLE_TARGET)
@input_files
@click.option("--vector", type=click.IntRange(min=0), default=0, metavar="K", help="Which vector, from 0. Default: 0.")
@options.seed
@click.option("--all", "everything", is_flag=True, help="Show every term, not just the first few.")
def command(
    model_path: Path,
    layer: int | None,
    index: str | None,
    target: str | None,
    inputs: InputFiles,
    vector: int,
    seed: int,
    everything: bool,
) -> ExplainReport:
    """Show how one output element of one layer is computed."""
    element = None if index is None else _parse_index(index)
    program, bundle = open_model_or_bundle(model_path, target)
    node = step_at(program, layer).node
    arrays, origin = _vectors(program, bundle, inputs, vector, seed)
    seen = observe(program, node.operator.index, arrays, vector)
    explanation = explain(seen, element)
    findings = [each for each in seen.findings if each.node.operator is node.operator]
    return ExplainReport(program, findings, node, vector, origin, explanation, everything)


def _parse_index(text: str) -> int | Index:
    """Brackets are allowed, since that is how the other commands print an index."""
    if re.fullmatch(r"\s*[0-9]{1,18}\s*", text):
        return int(text)
    if not re.fullmatch(r"[\[(]?\s*([0-9]{1,18}(\s*,\s*[0-9]{1,18})*,?)?\s*[\])]?", text.strip()):
        raise InputError(f"--index takes a number, or one per axis as in 0,2,5,1, not {excerpt(text)}")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _vectors(
    program: Program, bundle: Bundle | None, inputs: InputFiles, vector: int, seed: int
) -> tuple[list[Array], str]:
    program.require_runnable()
    if inputs.arguments:
        return inputs.read(program), "your inputs"
    if bundle:
        return bundle.vectors.inputs, "the bundle"
    vectors = make_vectors(program, vector + 1, seed)
    return vectors.inputs, f"seed {seed} ({vectors.origins[vector]})"
