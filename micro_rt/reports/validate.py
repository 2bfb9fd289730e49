"""The report of ``validate``."""

from collections.abc import Iterator
from dataclasses import dataclass

from micro_rt.diagnosis.validation import Validation
from micro_rt.oracles import ORACLES
from micro_rt.reports import comparisons
from micro_rt.reports.charts.saturation import saturation_on
from micro_rt.reports.report import Block, Chart, Report, TargetLine, Text
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import hazard_records, target_record
from micro_rt.stimuli.vector_set import VectorSet


@dataclass(frozen=True)
class ValidateReport(Report):
    """A target's predictions beside the results of the real runtime ``oracle``, which is installed in ``version``."""

    program: Program
    vectors: VectorSet
    oracle: str
    version: str
    validation: Validation

    def blocks(self) -> Iterator[Block]:
        validation, sides = self.validation, (self.program.target.name, "the oracle")
        yield TargetLine(self.program.target)
        yield Text(f"Oracle: {self.oracle} ({ORACLES[self.oracle].distribution} {self.version})")
        yield from comparisons.comparison_blocks(validation.outputs, *sides)
        if first := validation.first_layer:
            title = "First layer that differs"
            yield from comparisons.layer_blocks(title, validation.layers, first, len(validation.traced), sides)
        yield from comparisons.output_maps(validation.outputs, sides)
        yield Chart(lambda: saturation_on(self.program, self.vectors))

    def record(self) -> dict[str, object]:
        return {
            **comparisons.comparison_record(self.validation.outputs),
            "traced_vectors": self.validation.traced,
            **comparisons.layers_record(self.validation.layers, self.validation.first_layer),
            **target_record(self.program.target),
            "oracle": self.oracle,
            "oracle_version": self.version,
            "hazards": hazard_records(self.vectors.findings),
        }

    def warnings(self) -> Iterator[str]:
        yield from hazard_messages(self.vectors.findings, self.program.target)
        if self.version != (spec := ORACLES[self.oracle]).version:
            yield f"{spec.distribution} is {self.version} here, but micro-rt models {spec.version}"
