"""The report of ``check --dump``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, number_text
from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.layers import Place, crc32
from micro_rt.diagnosis.board import Diagnosis, TensorCheck
from micro_rt.diagnosis.evidence import ShownValues
from micro_rt.files.text import counted, listed
from micro_rt.reports.causes import cause_blocks, cause_doubts, place_record, search_record
from micro_rt.reports.charts.bars import Bar, BarChart, LayerBars, error_bar
from micro_rt.reports.charts.heat_map import heat_map
from micro_rt.reports.charts.memory_chart import memory_chart
from micro_rt.reports.charts.saturation import saturation_chart, saturation_on
from micro_rt.reports.comparisons import MOST_MAPS
from micro_rt.reports.report import Block, Chart, Heading, ProgramReport, Table, TargetLine, Text, Verdict, spans
from micro_rt.runtime.memory import plan_memory

_ELEMENTS_SHOWN = 10
_SPANS_SHOWN = 20
_ELEMENTS_RECORDED = 1024


@dataclass(frozen=True)
class DumpReport(ProgramReport):
    """What a board has shown of a run on ``inputs``, beside the prediction. They may be those of a ``bundle``."""

    subject: ClassVar[str] = "the dump"
    inputs: Sequence[Array]
    bundle: Bundle | None
    diagnosis: Diagnosis

    def blocks(self) -> Iterator[Block]:
        diagnosis, program = self.diagnosis, self.program
        yield TargetLine(program.basis)
        yield from self._sources()
        if diagnosis.model_is_proved:
            yield Text("The model in flash has the right CRC-32.")
        if used := diagnosis.evidence.arena_used:
            yield Text(
                f"The board has used {used:,} bytes of its arena. `micro-rt inspect` tells how large it must be.",
                hang=2,
            )
        yield self._verdict()
        yield from (Text(f"{failure}.", hang=2, tone="bad") for failure in diagnosis.failures)
        if rest := diagnosis.count - len(diagnosis.checked):
            yield Text(f"Not in the dump: {rest:,} of the {diagnosis.count:,} vectors.")
        yield from (Text(f"{doubt.removesuffix('.')}.", hang=2, tone="warn") for doubt in diagnosis.doubts)
        if first := diagnosis.first_difference:
            if len(diagnosis.checked) > 1:
                yield Text(f"Vectors that differ: {listed(spans(diagnosis.differing), _SPANS_SHOWN)}.", hang=2)
                yield Text(f"The layers and elements below are those of vector {diagnosis.vector}.")
            if len(diagnosis.tensors) > 1 or not isinstance(first.shown, ShownValues):
                rows = [(at.place, at.place.tensor.index, at.place.tensor, _verdict(at)) for at in diagnosis.tensors]
                yield Chart(self._tensor_chart, Table(["", "tensor", "type", ""], rows))
            yield from self._location(first.place)
            yield from self._differing_elements()
            yield from cause_blocks(diagnosis, first, for_layers=self._advice_for_layers())
        else:
            yield Chart(self._tensor_chart)
        if (bundle := self.bundle) and self.inputs is bundle.vectors.inputs:
            yield Chart(lambda: saturation_on(program, bundle.vectors))
        else:
            yield Chart(lambda: saturation_chart(program, self.inputs, "The inputs are your own."))
        yield Chart(lambda: memory_chart(program, plan_memory(program)))

    def record(self) -> dict[str, object]:
        diagnosis, first = self.diagnosis, self.diagnosis.first_difference
        return {
            **super().record(),
            "match": self.match,
            "exact": diagnosis.is_exact,
            "causes": diagnosis.search.causes,
            "vector": diagnosis.vector,
            "checked_vectors": diagnosis.checked,
            "differing_vectors": diagnosis.differing,
            "within_steps": diagnosis.certainty.steps,
            "unchecked_elements": diagnosis.certainty.unchecked,
            "model_proved": diagnosis.model_is_proved,
            "arena_used_bytes": diagnosis.evidence.arena_used,
            "failures": diagnosis.failures,
            "tensors": [_tensor_record(each) for each in diagnosis.tensors],
            "first_layer": first and {**place_record(first.place), "located": diagnosis.is_located},
            **search_record(diagnosis.search),
            "doubts": self._doubts(),
            "bundle_target": self.bundle and self.bundle.target,
        }

    @property
    def match(self) -> bool:
        return self.diagnosis.match

    def _doubts(self) -> list[str]:
        return [*cause_doubts(self.diagnosis), *self.diagnosis.doubts]

    def _sources(self) -> Iterator[Block]:
        for each in self.diagnosis.tensors:
            if isinstance(each.shown, ShownValues):
                yield Text(f"Dump of {self._title(each.place)}: {'; '.join(each.shown.dump.notes)}", hang=2)
        if summed := {each.place for each in self.diagnosis.evidence.shown if not isinstance(each, ShownValues)}:
            yield Text(f"Dump: CRC-32 lines of {counted(len(summed), 'tensor')}")

    def _advice_for_layers(self) -> str:
        has_layers = self.bundle and "layers" in self.bundle.manifest.entries
        how = (
            "use the glue, or call golden_probe.on_tensor or golden_print_layers"
            if has_layers
            else "write a bundle with `golden --layers`"
        )
        return f"Print a checksum per layer: {how}, and check the board's log."

    def _verdict(self) -> Verdict:
        diagnosis, certainty = self.diagnosis, self.diagnosis.certainty
        count = len(diagnosis.checked)
        vectors = f"{count:,} vectors" if count > 1 else f"vector {diagnosis.vector}"
        if diagnosis.differing:
            share = f"{len(diagnosis.differing):,} of " * (count > 1)
            return Verdict.titled(
                "bad", "Mismatch", f"{self.subject} differs from the prediction for {share}{vectors}."
            )
        if diagnosis.failures:
            return Verdict.titled("bad", "Mismatch", f"the values agree for {vectors}, but the run was not sound.")
        if diagnosis.is_exact:
            return Verdict.titled("good", "Match", f"{self.subject} equals the prediction for {vectors}.")
        margin = f", to within {counted(certainty.steps, 'step')}," if certainty.steps else ""
        extent = ", as far as it goes" * bool(certainty.unchecked or diagnosis.evidence.unread)
        sentence = f"the dump is consistent{margin} with the prediction for {vectors}{extent}."
        return Verdict.titled("warn", "Consistent", sentence)

    def _title(self, place: Place) -> str:
        outputs = self.program.model.outputs
        return f"{f'output {outputs.index(place.tensor)}' if place.tensor in outputs else place}, {place.tensor}"

    def _location(self, place: Place) -> Iterator[Text]:
        if not place.operator:
            yield Text(f"The model's {place} differs already: the board did not run this vector.", hang=2)
        elif self.diagnosis.is_located:
            yield Text(f"First layer that differs: {place}. Its inputs are right, so the fault is its own.", hang=2)
        elif len(self.diagnosis.tensors) > 1 or place.tensor not in self.program.model.outputs:
            yield Text(f"First layer that differs: {place}. The fault is there, or in what it reads.", hang=2)

    def _differing_elements(self) -> Iterator[Block]:
        found = ((check, check.difference) for check in self.diagnosis.tensors if check.difference)
        for number, (check, difference) in enumerate(found):
            extent = f"{difference.elements:,} of {difference.compared:,} elements differ"
            yield Heading(f"In {self._title(check.place)}, {extent}. Largest step: {difference.largest_step:,}")
            rows = [(index, *map(number_text, pair)) for index, *pair in _elements(check, _ELEMENTS_SHOWN)]
            yield Table(["index", "predicted", self.subject.removeprefix("the ")], rows)
            if difference.elements > _ELEMENTS_SHOWN:
                yield Text(f"and {difference.elements - _ELEMENTS_SHOWN:,} more", indent=2)
            if number < MOST_MAPS:
                yield Chart(
                    partial(heat_map, f"Where {check.place} differs", difference, ("the prediction", self.subject))
                )

    def _tensor_chart(self) -> BarChart | None:
        checks, steps = self.diagnosis.tensors, self.program.steps
        if len(checks) < 2:
            return None
        first = self.diagnosis.first_difference
        columns = ["as a whole", "elements that differ"][: 1 + any(check.difference for check in checks)]
        rows = [
            LayerBars(
                steps[check.place.number].node if check.place.operator else None,
                check.place.tensor,
                [_verdict_bar(check), error_bar(check.difference, "above")][: len(columns)],
                "first" if check is first else "",
            )
            for check in checks
        ]
        caption = f"What the board has shown of vector {self.diagnosis.vector}. A checksum tells whether, not how much."
        return BarChart("Error per layer", caption, columns, rows, [1, 1])


def _verdict(check: TensorCheck) -> str:
    return "equal" if check.match else "differs, but only as its inputs do" if check.is_inherited else "DIFFERS"


def _verdict_bar(check: TensorCheck) -> Bar:
    shown = check.shown
    tooltip = (
        "; ".join(shown.dump.notes)
        if isinstance(shown, ShownValues)
        else f"the board's CRC-32 is {shown.checksums[0]:08x}"
    )
    return Bar(not check.match, "below" if check.is_inherited else "above", _verdict(check), tooltip)


def _tensor_record(check: TensorCheck) -> dict[str, object]:
    record = {**place_record(check.place), "match": check.match, "inherited": check.is_inherited}
    if not isinstance(shown := check.shown, ShownValues):
        expected = crc32(check.place.tensor, np.asarray(check.expected))
        return record | {"form": "CRC-32", "crc32": int(shown.checksums[0]), "expected_crc32": expected}
    seen, elements = shown.dump, _elements(check, _ELEMENTS_RECORDED)
    return record | {
        "form": seen.form,
        "notes": seen.notes,
        "differing_elements": check.difference.elements if check.difference else shown.width * shown.is_foreign,
        "largest_step": check.difference.largest_step if check.difference else 0,
        "elements": [dict(zip(("index", "expected", "actual"), each, strict=True)) for each in elements],
    }


def _elements(check: TensorCheck, most: int) -> Iterator[tuple[list[int], np.generic, np.generic]]:
    if check.difference:
        actual = check.difference.actual.reshape(check.expected.shape)
        for index in np.argwhere(differing(actual, check.expected))[:most].tolist():
            yield index, check.expected[*index], actual[*index]
