"""The reports of ``validate``, and of ``check`` without a dump."""

from collections.abc import Iterator
from dataclasses import dataclass

from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.firmware import glue_sees_inside
from micro_rt.diagnosis.evidence import ShownChecksums
from micro_rt.diagnosis.validation import Validation
from micro_rt.files.text import counted
from micro_rt.oracles.catalog import ORACLES
from micro_rt.reports import comparisons
from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.charts.saturation import saturation_on
from micro_rt.reports.dump import DumpReport
from micro_rt.reports.report import Block, Chart, ProgramReport, TargetLine, Text, Verdict
from micro_rt.reports.strength import doubts_about
from micro_rt.runtime.memory import plan_memory
from micro_rt.stimuli.vector_set import VectorSet


@dataclass(frozen=True)
class _ValidationReport(ProgramReport):
    """A target's values beside those from elsewhere."""

    validation: Validation

    @property
    def match(self) -> bool:
        return self.validation.outputs.match and not self.validation.first_layer

    def record(self) -> dict[str, object]:
        found = self.validation
        compared = comparisons.comparison_record(found.outputs, found.layers, found.first_layer)
        return {**compared, "match": self.match, **super().record()}

    def _comparison(self, expected: str, actual: str) -> Iterator[Block]:
        found, sides = self.validation, (expected, actual)
        if found.outputs.match and found.first_layer:
            yield Verdict.titled("bad", "Mismatch", f"{actual} gives {expected}'s outputs, but not its layers.")
        else:
            yield from comparisons.comparison_blocks(found.outputs, *sides)
        if first := found.first_layer:
            yield from comparisons.layer_blocks(
                "First layer that differs", found.layers, first, len(found.traced), sides
            )
        yield from comparisons.output_maps(found.outputs, sides)


@dataclass(frozen=True)
class ReplayReport(_ValidationReport):
    """A bundle, computed again."""

    bundle: Bundle

    def blocks(self) -> Iterator[Block]:
        bundle, program = self.bundle, self.program
        yield Text(f"Bundle: {bundle.manifest.folder}, written for {bundle.target}; its checksums hold", has_path=True)
        yield TargetLine(program.basis)
        if program.target.name != bundle.target:
            yield Text(f"The bundle's values are those of {bundle.target}.")
        yield from self._comparison("the bundle", program.target.name)
        yield Chart(lambda: saturation_on(program, bundle.vectors))
        yield Chart(lambda: memory_chart(program, plan_memory(program)))

    def record(self) -> dict[str, object]:
        return {**super().record(), "causes": [], "bundle_target": self.bundle.target}


@dataclass(frozen=True)
class OracleReport(_ValidationReport):
    """The ``vectors`` on the real runtime ``oracle``, which is installed in ``version``."""

    vectors: VectorSet
    oracle: str
    version: str

    def blocks(self) -> Iterator[Block]:
        yield TargetLine(self.program.basis)
        yield Text(f"Oracle: {self.oracle} ({ORACLES[self.oracle].distribution} {self.version})")
        yield from self._comparison(self.program.target.name, "the oracle")
        yield Chart(lambda: saturation_on(self.program, self.vectors))

    def record(self) -> dict[str, object]:
        oracle = {"oracle": self.oracle, "oracle_version": self.version}
        return {**super().record(), **oracle, "traced_vectors": self.validation.traced}

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self.version != (spec := ORACLES[self.oracle]).version:
            yield f"{spec.distribution} is {self.version} here, but micro-rt models {spec.version}"


@dataclass(frozen=True)
class BoardReport(DumpReport):
    """What a board has made of the ``vectors`` that were sent to it. ``repeats`` frames had to be sent again."""

    subject = "the board"
    vectors: VectorSet
    repeats: int

    def record(self) -> dict[str, object]:
        oracle = {"oracle": "board", "vectors": len(self.diagnosis.checked), "traced_vectors": self._traced}
        return {**super().record(), **oracle, "repeated_frames": self.repeats}

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        yield from self._weaknesses

    def _doubts(self) -> list[str]:
        return [*super()._doubts(), *self._weaknesses]

    @property
    def _weaknesses(self) -> list[str]:
        """What makes a match of the outputs alone worth little."""
        if self._traced or not self.match:
            return []
        return list(doubts_about(self.vectors, "let the board show its layers"))

    @property
    def _traced(self) -> list[int]:
        summed = (each for each in self.diagnosis.evidence.shown if isinstance(each, ShownChecksums))
        return sorted({vector for each in summed for vector in each.vectors.tolist()})

    def _sources(self) -> Iterator[Block]:
        layers = f"the layers' checksums of {len(self._traced):,}" if self._traced else "no layers"
        yield Text(f"Board: the outputs of {counted(len(self.diagnosis.checked), 'vector')}, and {layers}.", hang=2)
        if not self.diagnosis.model_is_proved:
            yield Text("Its agent was written for this model. The firmware does not show the model in flash.", hang=2)
        if self.repeats:
            yield Text(f"Requests sent again, as a frame was damaged, lost or late: {self.repeats:,}.")

    def _advice_for_layers(self) -> str:
        glue = "use the glue of `golden --glue`, or " * glue_sees_inside(self.program.target)
        return f"Let the board show its layers: {glue}call golden_probe.on_tensor."
