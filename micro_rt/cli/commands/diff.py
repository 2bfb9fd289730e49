"""``micro-rt diff``."""

from pathlib import Path

import click

from micro_rt.cli import array_files, describe, differences, options, report, terminal
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.cli.input_files import InputFiles, input_files
from micro_rt.diagnosis.divergence import Divergence, LayerDivergence, default_budget, find_divergence
from micro_rt.errors import InputError, MicroRtError
from micro_rt.files.text import counted
from micro_rt.model.reader import load
from micro_rt.runtime.api import program_for
from micro_rt.runtime.comparison import Difference
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, layer_record, target_record


@click.command("diff", cls=options.Command)
@options.model
@click.option("--target", "targets", multiple=True, metavar="TARGET", help="RUNTIME[@CPU][+OPTION...]; give two.")
@click.option(
    "--count", type=click.IntRange(min=1), metavar="N", help="The most vectors to try. Default: by the model's size."
)
@options.seed
@input_files
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Save the input found, as .npz or .npy.")
@options.engine
@options.threads
@report.option
@options.as_json
def command(
    model_path: Path,
    targets: tuple[str, ...],
    count: int | None,
    seed: int,
    inputs: InputFiles,
    output: Path | None,
    engine: str,
    threads: int | None,
    report_path: Path | None,
    as_json: bool,
) -> ExitCode:
    """Find where two targets part, and an input that shows it."""
    if len(targets) != 2:
        raise InputError("give --target twice, once for each of the two targets")
    model = load(model_path)
    programs = program_for(model, targets[0]), program_for(model, targets[1])
    if output:
        array_files.require_suffix(output, "input", len(model.inputs))
        inputs.require_spared(output, model_path)
    _require_both_run(programs)
    given = inputs.read(programs[0]) if inputs.arguments else None
    budget = (count or default_budget(programs) + (len(given[0]) if given else 0)) if model.inputs else 1
    with terminal.progress("Searching", budget) as advance:
        divergence = find_divergence(programs, budget, seed, given, engine=engine, threads=threads, progress=advance)
    for program, findings in zip(programs, divergence.findings, strict=True):
        describe.warn_of_hazards(findings, program.target)
    if divergence.skipped:
        terminal.warn(f"{counted(divergence.skipped, 'vector')} gave no result: {divergence.first_failure}")
    if output and divergence.witness:
        array_files.save(output, "input", divergence.witness)
    saved = output if divergence.witness else None
    if report_path:
        from micro_rt.reports.divergence import divergence_page

        divergence_page(model_path.name, divergence).write(report_path)
    if as_json:
        terminal.print_json(_record(divergence, saved))
    else:
        _show(divergence, saved)
    return ExitCode.OK if divergence.outputs.match else ExitCode.MISMATCH


def _require_both_run(programs: tuple[Program, Program]) -> None:
    errors, verdicts = [], []
    for program in programs:
        try:
            program.require_runnable()
        except MicroRtError as error:
            errors.append(error)
            verdicts.append(str(error))
        else:
            verdicts.append(f"{program.target} runs the model.")
    if errors:
        errors[0].args = ("\n".join(["there are no two results to compare.", *verdicts]),)
        raise errors[0]


def _record(divergence: Divergence, saved: Path | None) -> dict[str, object]:
    first = divergence.first_layer
    targets = zip(divergence.programs, divergence.findings, strict=True)
    return {
        **differences.comparison_record(divergence.outputs),
        "targets": [{**target_record(each.target), "hazards": hazard_records(findings)} for each, findings in targets],
        "tried": divergence.tried,
        "budget": divergence.budget,
        "skipped": divergence.skipped,
        "first_layer": first and _layer_record(first),
        "layers": [_layer_record(layer) for layer in divergence.layers],
        "input": divergence.witness,
        "saved": saved and str(saved),
    }


def _layer_record(layer: LayerDivergence) -> dict[str, object]:
    parts = {"own": layer.own, "inherited": layer.inherited, "total": layer.total}
    records = {name: each and differences.difference_record(each) for name, each in parts.items()}
    return {**layer_record(layer.node), "tensor": layer.tensor.index, "name": layer.tensor.name, **records}


def _show(divergence: Divergence, saved: Path | None) -> None:
    first, second = (program.target for program in divergence.programs)
    describe.say_target(first)
    describe.say_target(second)
    tried = counted(divergence.tried - divergence.skipped, "vector")
    if divergence.outputs.match:
        terminal.say(f"NO DIFFERENCE FOUND: the outputs are equal on {tried}.", colour="green")
        terminal.say("This is no proof that they always are. --count, --seed and --input try others.", hang=2)
    else:
        terminal.say(f"Tried {tried} of a budget of {divergence.budget:,}, in rounds. In the last round:")
        differences.show_comparison(divergence.outputs, expected=first.name, actual=second.name)
    if layer := divergence.first_layer:
        terminal.heading(f"First layer with an error of its own: {layer.node}")
        terminal.say(f"Elements that differ in {counted(divergence.outputs.count, 'vector')} (largest step):")
        rows = [
            (
                each.node.operator.index,
                each.node.name,
                each.tensor,
                *map(_extent, (each.own, each.inherited, each.total)),
            )
            for each in divergence.layers
        ]
        terminal.table(["layer", "operator", "output", "own", "inherited", "total"], rows)
    if witness := divergence.witness:
        what = f"sequence of {len(witness[0]):,} vectors" if len(witness[0]) > 1 else "input"
        terminal.say()
        terminal.say(
            f"Saved the {what} that shows it to {saved}." if saved else f"-o FILE saves the {what} that shows it."
        )


def _extent(difference: Difference | None) -> str:
    return f"{difference.elements:,} ({difference.largest_step:,})" if difference else "-"
