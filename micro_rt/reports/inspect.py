"""The report of ``inspect``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from micro_rt.bundles.firmware import registration_lines
from micro_rt.diagnosis.proof import Grouping, group_targets
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.errors import MicroRtError, StatusError, UndefinedResultError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.reports import kernel_data, proofs
from micro_rt.reports.charts.bars import Bar, BarChart, LayerBars, longest
from micro_rt.reports.charts.saturation import seeded_saturation
from micro_rt.reports.memory import memory_blocks, memory_record, memory_summary
from micro_rt.reports.report import Block, Chart, Heading, Report, TargetLine, Text, Tone, Verdict, tensor_summary
from micro_rt.runtime.batch import execute
from micro_rt.runtime.cost import cost_of
from micro_rt.runtime.hazard_messages import by_hazard
from micro_rt.runtime.memory import MemoryPlan, plan_memory
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import error_record, hazard_records, layer_record, target_record, tensor_record
from micro_rt.stimuli.seeded import Stimuli, stacked
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.targets.names import targets_around
from micro_rt.targets.verdict import Step

_MOST_LAYERS_TO_GROUP = 500
"""Grouping the other targets takes about 10 ms per layer."""
_PROBES = 16
"""The seeded vectors that show whether elements that a kernel leaves unwritten reach an output."""


@dataclass(frozen=True)
class InspectReport(Report):
    """A model as a target would load it, from the file ``path``."""

    path: Path
    program: Program
    shows_kernel_data: bool = False

    @cached_property
    def errors(self) -> list[tuple[Node | None, MicroRtError]]:
        """All that prevents a run, the decisive one first."""
        if self.program.failures:
            return [(failure.node, failure.error(self.program.target)) for failure in self.program.failures]
        try:
            self.program.require_runnable()
            if self._undefined_output:
                make_vectors(self.program, self._probe_count)
        except MicroRtError as error:
            return [(None, error)]
        return []

    @property
    def _probe_count(self) -> int:
        return _PROBES if self.program.model.inputs else 1

    @cached_property
    def _undefined_output(self) -> UndefinedResultError | None:
        """Only a run tells where unwritten elements end up. If `golden` finds other vectors, the model still runs."""
        if self.program.leaves_unwritten:
            stimuli = Stimuli(self.program.model, 0)
            try:
                execute(self.program, stacked([next(stimuli.candidates(each)) for each in range(self._probe_count)]))
            except MicroRtError as error:
                return error if isinstance(error, UndefinedResultError) else None
        return None

    @property
    def error(self) -> MicroRtError | None:
        return self.errors[0][1] if self.errors else None

    @cached_property
    def _memory(self) -> MemoryPlan:
        return plan_memory(self.program)

    @cached_property
    def _other_targets(self) -> Grouping | None:
        if len(self.program.all_steps) > _MOST_LAYERS_TO_GROUP:
            return None
        return group_targets(TargetPrograms(self.program.model), targets_around(self.program.target))

    def blocks(self) -> Iterator[Block]:
        program = self.program
        yield Text(f"Model:  {self.path} ({program.model.format}, {len(program.model.source):,} bytes)", has_path=True)
        yield TargetLine(program.basis)
        yield from self._verdict()
        yield from _hazards(program)
        yield from _registration(program)
        yield from _graph(program, self.shows_kernel_data)
        if self._other_targets:
            yield from proofs.grouping_blocks(program, self._other_targets)
        else:
            yield Heading("Other targets")
            yield Text(f"Not compared above {_MOST_LAYERS_TO_GROUP} layers. `diff` compares any two.", indent=2)
        yield from memory_blocks(program, self._memory)
        yield Chart(lambda: _work_chart(program))
        if not self.errors:
            yield Chart(lambda: seeded_saturation(program))

    def record(self) -> dict[str, object]:
        program, model = self.program, self.program.model
        return {
            **target_record(program.basis),
            "format": model.format,
            "runs": not self.errors,
            "stateful": program.keeps_state,
            "inputs": [tensor_record(tensor) for tensor in model.inputs],
            "outputs": [tensor_record(tensor) for tensor in model.outputs],
            "layers": [_layer_record(step) for step in program.all_steps],
            "operators": program.operator_names,
            "refusals": [(layer_record(node) if node else {}) | error_record(error) for node, error in self.errors],
            "hazards": hazard_records(program.findings),
            "memory": memory_record(self._memory),
            "other_targets": self._other_targets and proofs.grouping_record(self._other_targets),
            "conversion": program.target.runtime.conversion_needed(model),
        }

    def _verdict(self) -> Iterator[Block]:
        program, runs = self.program, f"{self.program.target} runs this model, with"
        yield Heading("Verdict")
        if self.errors:
            (_, decisive), *others = self.errors
            yield Verdict("bad", _outcome(decisive), str(decisive), indent=2)
            yield from (Text(str(error), indent=2, hang=2, tone="bad") for _, error in others)
        elif self._undefined_output:
            text = f"{program.target} runs this model on some inputs only. On others, {self._undefined_output}"
            yield Verdict("warn", "Runs on some inputs", text, indent=2)
        elif hazards := len(by_hazard(program.findings)):
            caveat = counted(hazards, "hazard")
            yield Verdict("warn", f"Runs, with {caveat}", f"{runs} {caveat}.", indent=2)
        else:
            yield Verdict("good", "Runs", f"{runs} no known hazard.", indent=2)
        if not self.errors:
            yield from memory_summary(self._memory)
        if program.keeps_state:
            yield Text("It keeps state from one inference to the next.", indent=2)
        if conversion := program.target.runtime.conversion_needed(program.model):
            yield Text(conversion, indent=2, tone="warn")


def _outcome(error: MicroRtError) -> str:
    if isinstance(error, StatusError):
        return "Refused"
    return "Undefined result" if isinstance(error, UndefinedResultError) else "Not modelled"


def _marks(step: Step) -> tuple[list[str], Tone | None]:
    """What singles a layer out, in the list and in the chart."""
    hazards = list(dict.fromkeys(each.hazard.id for each in step.findings))
    if step.failure:
        return [_outcome(step.failure.cause).lower(), *hazards], "bad"
    return hazards, "warn" if hazards else None


def _layer_record(step: Step) -> dict[str, object]:
    return {
        **layer_record(step.node),
        "inputs": [tensor and tensor_record(tensor) for tensor in step.node.inputs],
        "outputs": [tensor_record(tensor) for tensor in step.node.outputs],
        "kernel_data": kernel_data.as_record(step.call.params) if step.call else None,
    }


def _registration(program: Program) -> Iterator[Block]:
    yield Heading(f"Operators to register ({len(program.operator_names)})")
    yield from (Text(line, indent=2) for line in registration_lines(program) or [", ".join(program.operator_names)])


def _graph(program: Program, shows_kernel_data: bool) -> Iterator[Block]:
    for title, tensors in (("Inputs", program.model.inputs), ("Outputs", program.model.outputs)):
        yield Heading(title)
        for position, tensor in enumerate(tensors):
            yield Text(f"{position:3}  {tensor.name!r}: {tensor_summary(tensor)}", hang=5)
    for index, steps in enumerate(program.subgraphs):
        yield Heading(f"Layers of subgraph {index}" if index else "Layers")
        for step in steps:
            node, (marks, tone) = step.node, _marks(step)
            line = f"{node.operator.index:3}  {node.name}  {_types(node.inputs)} -> {_types(node.outputs)}"
            yield Text(line + "".join(f"  [{mark}]" for mark in marks), hang=9, tone=tone)
            if shows_kernel_data and step.call and step.call.params is not None:
                yield from kernel_data.as_text(step.call.params, indent=7)


def _types(tensors: Sequence[Tensor | None]) -> str:
    return " ".join("-" if tensor is None else str(tensor) for tensor in tensors) or "()"


def _hazards(program: Program) -> Iterator[Block]:
    if groups := by_hazard(program.findings):
        yield Heading("Hazards", "warn")
    for hazard, group in groups.items():
        places = ", ".join(str(finding.node) for finding in group)
        when = ", on some inputs" if hazard.depends_on_values else ""
        yield Text(f"[{hazard.id}] {places}{when}: {hazard.name}", indent=2, hang=2, tone="warn")
        details = [f"At {finding.node}, {finding.detail}." for finding in group if finding.detail]
        yield Text(" ".join([hazard.condition, *details, hazard.effect]), indent=4)
        yield Text(hazard.advice, indent=4)


def _work_chart(program: Program) -> BarChart | None:
    caption = "Work is multiply-adds per inference, or elements touched where those are more. It is not a time."
    rows = [_work_bars(step) for step in program.all_steps]
    scales = [longest(rows, 0), longest(rows, 1)]
    return BarChart("Work per layer", caption, ["work", "bytes of constants"], rows, scales) if rows else None


def _work_bars(step: Step) -> LayerBars:
    node, work = step.node, cost_of(step).operations
    constants = [tensor for tensor in dict.fromkeys(node.inputs) if tensor and tensor.is_constant]
    size = sum(tensor.nbytes for tensor in constants)
    bars = [
        Bar(work, "below", f"{work:,}", f"{work:,} multiply-adds or elements") if work else None,
        Bar(size, "quiet", f"{size:,}", ", ".join(map(str, constants))) if size else None,
    ]
    marks, tone = _marks(step)
    return LayerBars(node, node.outputs[0] if node.outputs else None, bars, " ".join(marks), tone)
