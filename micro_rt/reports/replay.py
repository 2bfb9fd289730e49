"""The report of ``check`` without a dump."""

from collections.abc import Iterator
from dataclasses import dataclass

from micro_rt.diagnosis.replay import Replay
from micro_rt.reports import comparisons
from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.charts.saturation import saturation_on
from micro_rt.reports.report import Block, Chart, Report, TargetLine, Text, Verdict
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.runtime.memory import plan_memory
from micro_rt.runtime.records import hazard_records, target_record


@dataclass(frozen=True)
class ReplayReport(Report):
    """A bundle, computed again."""

    replay: Replay

    def blocks(self) -> Iterator[Block]:
        replay, bundle, program = self.replay, self.replay.bundle, self.replay.program
        sides = ("the bundle", program.target.name)
        yield Text(f"Bundle: {bundle.manifest.folder}, written for {bundle.target}; its checksums hold", has_path=True)
        yield TargetLine(program.target)
        if replay.outputs.match and not replay.match:
            yield Verdict.titled("bad", "Mismatch", f"{program.target} gives the bundle's outputs, but not its layers.")
        else:
            yield from comparisons.comparison_blocks(replay.outputs, *sides)
        if program.target.name != bundle.target:
            yield Text(f"The bundle's values are those of {bundle.target}.")
        if first := replay.first_layer:
            title = "First layer that differs"
            yield from comparisons.layer_blocks(title, replay.layers, first, replay.outputs.count, sides)
        yield from comparisons.output_maps(replay.outputs, sides)
        yield Chart(lambda: saturation_on(program, bundle.vectors))
        yield Chart(lambda: memory_chart(program, plan_memory(program)))

    def record(self) -> dict[str, object]:
        replay = self.replay
        return {
            **comparisons.comparison_record(replay.outputs),
            "match": replay.match,
            "causes": [],
            **comparisons.layers_record(replay.layers, replay.first_layer),
            **target_record(replay.program.target),
            "bundle_target": replay.bundle.target,
            "hazards": hazard_records(replay.findings),
        }

    def warnings(self) -> list[str]:
        return hazard_messages(self.replay.findings, self.replay.program.target)
