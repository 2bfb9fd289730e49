"""The report of ``diff``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from micro_rt.diagnosis.accuracy import Score
from micro_rt.diagnosis.divergence import Divergence
from micro_rt.diagnosis.proof import Proof
from micro_rt.files.text import counted
from micro_rt.reports import accuracy, comparisons, proofs
from micro_rt.reports.charts.saturation import saturation_chart
from micro_rt.reports.report import Block, Chart, Report, TargetLine, Text, Verdict
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.runtime.records import hazard_records, target_record


@dataclass(frozen=True)
class DiffReport(Report):
    """Where two targets differ. ``saved`` is the file with the input that shows it."""

    divergence: Divergence
    proof: Proof
    saved: Path | None
    scores: Sequence[Score] = ()
    """With labels, one for each target."""

    @property
    def match(self) -> bool:
        return self.divergence.outputs.match

    @property
    def is_proved(self) -> bool:
        """The vectors add nothing to a proof, but one that has no result, or that differs, withdraws it."""
        found = self.divergence
        return bool(self.proof) and self.match and not (found.skipped or found.first_layer)

    def blocks(self) -> Iterator[Block]:
        found = self.divergence
        sides = found.programs[0].target.name, found.programs[1].target.name
        yield from (TargetLine(program.basis) for program in found.programs)
        tried = counted(found.tried - found.skipped, "vector")
        if self.is_proved:
            yield Verdict.titled("good", "Proved the same", "the outputs are equal on every input.")
            yield from proofs.ground_blocks(self.proof)
        elif found.outputs.match:
            equal = f"the outputs are equal on {tried}."
            if found.first_layer:
                yield Verdict.titled("warn", "Only inner layers differ", equal)
            else:
                yield Verdict.titled("good", "No difference found", equal)
            yield Text("This is no proof that they always are. --count, --seed and --input try others.", hang=2)
            yield from proofs.obstacle_blocks(self.proof)
        else:
            yield Text(
                f"Tried {tried} of a budget of {found.budget:,}, in rounds. The results are those of the last round."
            )
            yield from comparisons.comparison_blocks(found.outputs, *sides)
        if first := found.first_layer:
            title = "First layer with an error of its own"
            yield from comparisons.layer_blocks(title, found.layers, first, found.outputs.count, sides)
        yield from comparisons.output_maps(found.outputs, sides)
        origin = "The inputs are from the search: seeded, unless you gave inputs."
        yield Chart(lambda: saturation_chart(found.programs[0], found.inputs, origin))
        if failing_inputs := found.failing_inputs:
            what = f"sequence of {len(failing_inputs[0]):,} vectors" if len(failing_inputs[0]) > 1 else "input"
            yield Text()
            if self.saved:
                yield Text(f"Saved the {what} that shows it to {self.saved}.", has_path=True)
            else:
                yield Text(f"-o FILE saves the {what} that shows it.")
        if self.scores:
            yield from accuracy.flip_blocks(self.scores, sides)

    def record(self) -> dict[str, object]:
        found = self.divergence
        scored = [accuracy.score_record(score) for score in self.scores] or [{}, {}]
        targets = zip(found.programs, found.findings, scored, strict=True)
        return {
            **comparisons.comparison_record(found.outputs, found.layers, found.first_layer),
            "targets": [
                {**target_record(each.basis), "hazards": hazard_records(met), **score} for each, met, score in targets
            ],
            **({"flips": accuracy.flip_records(self.scores)} if self.scores else {}),
            "proved": self.is_proved,
            "proof": proofs.proof_record(self.proof),
            "tried": found.tried,
            "budget": found.budget,
            "skipped": found.skipped,
            "input": found.failing_inputs,
            "saved": self.saved and str(self.saved),
        }

    def warnings(self) -> Iterator[str]:
        found = self.divergence
        for program, findings in zip(found.programs, found.findings, strict=True):
            yield from hazard_messages(findings, program.target)
        if found.skipped:
            yield f"{counted(found.skipped, 'vector')} gave no result: {found.first_failure}"
