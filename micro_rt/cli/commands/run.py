"""``micro-rt run``."""

from pathlib import Path

import click

from micro_kernels.primitives.arrays import Array
from micro_rt.cli import describe, options, terminal
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.errors import InputError
from micro_rt.model.graph import Tensor
from micro_rt.model.reader import load
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.runtime.quantization import dequantize
from micro_rt.runtime.records import hazard_records, target_record, tensor_record
from micro_rt.runtime.validation import vector_count

_MOST_VECTORS = 16
_MOST_VALUES = 1024


@click.command("run", cls=options.Command)
@options.model
@options.target()
@input_files
@click.option("-o", "--output", type=options.PATH, metavar="OUT.npz", help="Save the outputs as output/0, ...")
@options.engine
@options.threads
@options.as_json
def command(
    model_path: Path,
    target: str | None,
    inputs: InputFiles,
    output: Path | None,
    engine: str,
    threads: int | None,
    as_json: bool,
) -> None:
    """Predict what the target outputs for your inputs."""
    program = program_for(load(model_path), target)
    tensors = program.model.outputs
    if output:
        from micro_rt.cli import array_files  # only now, for a quick start

        inputs.require_spared(output, model_path)
        array_files.require_suffix(output, "output", len(tensors))
    program.require_runnable()
    if program.model.inputs and not inputs.arguments:
        raise InputError(f"give --input FILE for {', '.join(f'{each.name!r} {each}' for each in program.model.inputs)}")
    arrays = inputs.read(program)
    count = vector_count(arrays)
    with terminal.progress("Predicting", count) as advance:
        result = execute(program, arrays, engine=engine, threads=threads, progress=advance)
    describe.warn_of_hazards(result.findings, program.target)
    if output:
        array_files.save(output, "output", result.outputs)
    if as_json:
        outputs = [
            {**tensor_record(tensor), "raw": values, "dequantized": dequantize(tensor, values)}
            for tensor, values in zip(tensors, result.outputs, strict=True)
        ]
        hazards = hazard_records(result.findings)
        terminal.print_json({**target_record(program.target), "count": count, "outputs": outputs, "hazards": hazards})
        return
    describe.say_target(program.target)
    for position, (tensor, values) in enumerate(zip(tensors, result.outputs, strict=True)):
        terminal.heading(f"Output {position} {tensor.name!r}: {describe.tensor_summary(tensor)}")
        _show(tensor, values[:_MOST_VECTORS])
    if count > _MOST_VECTORS or any(tensor.size > _MOST_VALUES for tensor in tensors):
        where = f"{output} has" if output else "-o OUT.npz and --json give"
        terminal.note(f"at most {_MOST_VECTORS} vectors of {_MOST_VALUES:,} values are printed; {where} all {count:,}")


def _show(tensor: Tensor, values: Array) -> None:
    """Floats have the fewest digits that still tell them from every other float."""
    reals = dequantize(tensor, values)
    for number in range(len(values)):
        rows = [(f"vector {number}", "raw", values), *([] if reals is None else [("", "real", reals)])]
        for vector, kind, array in rows:
            text = " ".join(map(str, array[number].flat[:_MOST_VALUES])) + " ..." * (tensor.size > _MOST_VALUES)
            terminal.say(f"{vector:9}  {kind:4}  {text}", indent=2, hang=17)
