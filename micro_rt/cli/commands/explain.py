"""``micro-rt explain``."""

import re
from pathlib import Path

import click

from micro_kernels.primitives.arrays import Array
from micro_rt.cli import describe, kernel_data, options, terminal
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.errors import InputError
from micro_rt.files.text import counted, excerpt
from micro_rt.model.reader import load
from micro_rt.operators.node import Node
from micro_rt.runtime.api import program_for
from micro_rt.runtime.observation import observe, step_at
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, layer_record, target_record, tensor_record
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.workbench.explanation import Explanation, explain, explanation_lines
from micro_rt.workbench.explanation.sheet import Index, Line, bracketed


@click.command("explain", cls=options.Command)
@options.model
@options.layer
@click.option("--index", metavar="I", help="The element: flat, or per axis as in 0,2,5,1. Default: an unclamped one.")
@options.target()
@input_files
@click.option("--vector", type=click.IntRange(min=0), default=0, metavar="K", help="Which vector, from 0. Default: 0.")
@options.seed
@click.option("--all", "everything", is_flag=True, help="Show every term, not just the first few.")
@options.as_json
def command(
    model_path: Path,
    layer: int | None,
    index: str | None,
    target: str | None,
    inputs: InputFiles,
    vector: int,
    seed: int,
    everything: bool,
    as_json: bool,
) -> None:
    """Show how one output element of one layer is computed."""
    element = None if index is None else _parse_index(index)
    program = program_for(load(model_path), target)
    node = step_at(program, layer).node
    arrays, origin = _vectors(program, inputs, vector, seed)
    seen = observe(program, node.operator.index, arrays, vector)
    sheet = explain(seen, element)
    findings = [each for each in seen.findings if each.node.operator is node.operator]
    describe.warn_of_hazards(findings, program.target)
    if as_json:
        about = {**target_record(program.target), **layer_record(node), "vector": vector}
        terminal.print_json({**about, **_record(sheet), "hazards": hazard_records(findings)})
        return
    describe.say_target(program.target)
    sequence = f", after the {counted(vector, 'vector')} before it" if vector and program.keeps_state else ""
    terminal.say(f"Vector: {vector} of {origin}{sequence}")
    _show(node, sheet, everything)


def _parse_index(text: str) -> int | Index:
    """Brackets are allowed, since that is how the other commands print an index."""
    if re.fullmatch(r"\s*[0-9]{1,18}\s*", text):
        return int(text)
    if not re.fullmatch(r"[\[(]?\s*([0-9]{1,18}(\s*,\s*[0-9]{1,18})*,?)?\s*[\])]?", text.strip()):
        raise InputError(f"--index takes a number, or one per axis as in 0,2,5,1, not {excerpt(text)}")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _vectors(program: Program, inputs: InputFiles, vector: int, seed: int) -> tuple[list[Array], str]:
    program.require_runnable()
    if inputs.arguments:
        return inputs.read(program), "your inputs"
    vectors = make_vectors(program, vector + 1, seed)
    return vectors.inputs, f"seed {seed} ({vectors.origins[vector]})"


def _show(node: Node, sheet: Explanation, everything: bool) -> None:
    terminal.heading(str(node).replace("layer", "Layer", 1))
    for kind, tensors in (("input", node.inputs), ("output", node.outputs)):
        for position, tensor in enumerate(tensors):
            if tensor is not None:
                text = f"{kind} {position} {excerpt(tensor.name)}: {describe.tensor_summary(tensor)}"
                terminal.say(text, indent=2, hang=2)
    if not sheet.lines and sheet.call.params is not None:
        terminal.heading("KernelData")
        for text in kernel_data.as_lines(kernel_data.as_record(sheet.call.params)):
            terminal.say(text, indent=2, hang=2)
    terminal.heading(f"Element {bracketed(sheet.index)} of output {sheet.position} (flat index {sheet.flat_index})")
    for text in explanation_lines(sheet, everything=everything):
        terminal.say(text, indent=2 * bool(text), hang=4)


def _record(sheet: Explanation) -> dict[str, object]:
    keys = [column.replace(" ", "_") for column in sheet.columns]
    operands = zip(sheet.call.operands, sheet.inputs, strict=True)
    return {
        "output": sheet.position,
        "index": sheet.index,
        "flat_index": sheet.flat_index,
        "value": sheet.value,
        "terms": [dict(zip(keys, term, strict=True)) for term in sheet.terms],
        "steps": [_line_record(line) for line in sheet.lines],
        "inputs": [
            {**tensor_record(operand.tensor), "values": None if sheet.lines else array.reshape(operand.tensor.shape)}
            for operand, array in operands
            if operand.tensor is not None and array is not None
        ],
        "kernel_data": kernel_data.as_record(sheet.call.params),
    }


def _line_record(line: Line) -> dict[str, object]:
    dropped = None if line.dropped is None else float(line.dropped)
    rounding = {"dropped": dropped, "tie": line.is_tie, "overflow": line.overflows}
    return {"name": line.name, "value": line.value, "how": line.how, **rounding}
