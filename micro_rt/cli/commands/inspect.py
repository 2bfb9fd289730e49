"""``micro-rt inspect``."""

from collections.abc import Sequence
from pathlib import Path

import click

from micro_rt.cli import describe, kernel_data, options, report, terminal
from micro_rt.cli.exit_codes import ExitCode, error_record, exit_code_of
from micro_rt.cli.memory import memory_record, show_memory
from micro_rt.errors import MicroRtError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.model.reader import load
from micro_rt.operators.node import Node
from micro_rt.runtime.api import program_for
from micro_rt.runtime.hazard_messages import by_hazard
from micro_rt.runtime.memory import plan_memory
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, layer_record, target_record, tensor_record
from micro_rt.targets.verdict import Step

_Obstacles = list[tuple[Node | None, MicroRtError]]


@click.command("inspect", cls=options.Command)
@options.model
@options.target()
@report.option
@options.as_json
def command(model_path: Path, target: str | None, report_path: Path | None, as_json: bool) -> ExitCode:
    """Show a model's layers and memory, and every refusal and hazard at once."""
    program = program_for(load(model_path), target)
    obstacles = _obstacles(program)
    if report_path:
        from micro_rt.reports.inspection import inspection_page

        inspection_page(model_path.name, program, [error for _, error in obstacles]).write(report_path)
    if as_json:
        terminal.print_json(_record(program, obstacles))
    else:
        terminal.say(f"Model:  {model_path} ({program.model.format}, {len(program.model.source):,} bytes)")
        describe.say_target(program.target)
        _show_graph(program)
        show_memory(plan_memory(program))
        _show_hazards(program)
        _show_verdict(program, obstacles)
    return exit_code_of(obstacles[0][1]) if obstacles else ExitCode.OK


def _obstacles(program: Program) -> _Obstacles:
    """All that stands in the way of a run, the decisive one first."""
    if program.failures:
        return [(failure.node, failure.error(program.target)) for failure in program.failures]
    try:
        program.require_runnable()
    except MicroRtError as error:
        return [(None, error)]
    return []


def _record(program: Program, obstacles: _Obstacles) -> dict[str, object]:
    model = program.model
    return {
        **target_record(program.target),
        "format": model.format,
        "runs": not obstacles,
        "stateful": program.keeps_state,
        "inputs": [tensor_record(tensor) for tensor in model.inputs],
        "outputs": [tensor_record(tensor) for tensor in model.outputs],
        "layers": [_step_record(step) for step in program.all_steps],
        "operators": program.operator_names,
        "refusals": [(layer_record(node) if node else {}) | error_record(error) for node, error in obstacles],
        "hazards": hazard_records(program.findings),
        "memory": memory_record(plan_memory(program)),
        "conversion": program.target.runtime.conversion_needed(model),
    }


def _step_record(step: Step) -> dict[str, object]:
    return {
        **layer_record(step.node),
        "inputs": [tensor and tensor_record(tensor) for tensor in step.node.inputs],
        "outputs": [tensor_record(tensor) for tensor in step.node.outputs],
        "kernel_data": kernel_data.as_record(step.call.params) if step.call else None,
    }


def _show_graph(program: Program) -> None:
    for title, tensors in (("Inputs", program.model.inputs), ("Outputs", program.model.outputs)):
        terminal.heading(title)
        for position, tensor in enumerate(tensors):
            terminal.say(f"{position:3}  {tensor.name!r}: {describe.tensor_summary(tensor)}", hang=5)
    for index, steps in enumerate(program.subgraphs):
        terminal.heading(f"Layers of subgraph {index}" if index else "Layers")
        for step in steps:
            _show_step(step)
    terminal.heading(f"Operators to register ({len(program.operator_names)})")
    terminal.say(", ".join(program.operator_names), indent=2)


def _show_step(step: Step) -> None:
    node = step.node
    marks = [*(["no result"] if step.failure else []), *dict.fromkeys(each.hazard.id for each in step.findings)]
    line = f"{node.operator.index:3}  {node.name}  {_listed(node.inputs)} -> {_listed(node.outputs)}"
    colour = "red" if step.failure else "yellow" if marks else None
    terminal.say(line + "".join(f"  [{mark}]" for mark in marks), hang=9, colour=colour)
    if step.call and step.call.params is not None:
        for text in kernel_data.as_lines(kernel_data.as_record(step.call.params)):
            terminal.say(text, indent=7, hang=2)


def _listed(tensors: Sequence[Tensor | None]) -> str:
    return " ".join("-" if tensor is None else str(tensor) for tensor in tensors) or "()"


def _show_hazards(program: Program) -> None:
    if groups := by_hazard(program.findings):
        terminal.heading("Hazards")
    for hazard, group in groups.items():
        places = ", ".join(str(finding.node) for finding in group)
        when = ", on some inputs" if hazard.depends_on_values else ""
        terminal.say(f"[{hazard.id}] {places}{when}: {hazard.name}", indent=2, hang=2, colour="yellow")
        details = [f"At {finding.node}, {finding.detail}." for finding in group if finding.detail]
        terminal.say(" ".join([hazard.condition, *details, hazard.effect]), indent=4)
        terminal.say(hazard.advice, indent=4)


def _show_verdict(program: Program, obstacles: _Obstacles) -> None:
    terminal.heading("Verdict")
    for _, error in obstacles:
        terminal.say(str(error), indent=2, hang=2, colour="red")
    if not obstacles:
        hazards = len(by_hazard(program.findings))
        caveat = counted(hazards, "hazard") if hazards else "no known hazard"
        colour = "yellow" if hazards else "green"
        terminal.say(f"{program.target} runs this model, with {caveat}.", indent=2, colour=colour)
    if program.keeps_state:
        terminal.say("It keeps state from one inference to the next.", indent=2)
    if conversion := program.target.runtime.conversion_needed(program.model):
        terminal.say(conversion, indent=2, colour="yellow")
