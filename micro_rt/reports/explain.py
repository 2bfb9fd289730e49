"""The report of ``explain``."""

from collections.abc import Iterator
from dataclasses import dataclass

from micro_rt.files.text import counted, excerpt
from micro_rt.operators.node import Node
from micro_rt.reports import kernel_data
from micro_rt.reports.report import Block, Heading, ProgramReport, TargetLine, Text, tensor_summary
from micro_rt.runtime.records import layer_record, tensor_record
from micro_rt.workbench.explanation import Explanation, explanation_lines
from micro_rt.workbench.explanation.stages import Stage, bracketed


@dataclass(frozen=True)
class ExplainReport(ProgramReport):
    """How one element of a layer's output is computed, for the ``vector`` of the inputs that ``origin`` names."""

    node: Node
    vector: int
    origin: str
    explanation: Explanation
    all_terms: bool

    def blocks(self) -> Iterator[Block]:
        explanation, vector = self.explanation, self.vector
        yield TargetLine(self.program.basis)
        sequence = f", after the {counted(vector, 'vector')} before it" if vector and self.program.keeps_state else ""
        yield Text(f"Vector: {vector} of {self.origin}{sequence}")
        yield Heading(str(self.node).replace("layer", "Layer", 1))
        for kind, tensors in (("input", self.node.inputs), ("output", self.node.outputs)):
            for position, tensor in enumerate(tensors):
                if tensor is not None:
                    yield Text(f"{kind} {position} {excerpt(tensor.name)}: {tensor_summary(tensor)}", indent=2, hang=2)
        if not explanation.stages and explanation.call.params is not None:
            yield Heading("KernelData")
            yield from kernel_data.as_text(explanation.call.params, indent=2)
        element = f"Element {bracketed(explanation.index)} of output {explanation.position}"
        yield Heading(f"{element} (flat index {explanation.flat_index})")
        for text in explanation_lines(explanation, everything=self.all_terms):
            yield Text(text, indent=2 * bool(text), hang=4)

    def record(self) -> dict[str, object]:
        explanation = self.explanation
        keys = [column.replace(" ", "_") for column in explanation.columns]
        operands = zip(explanation.call.operands, explanation.inputs, strict=True)
        return {
            **super().record(),
            **layer_record(self.node),
            "vector": self.vector,
            "output": explanation.position,
            "index": explanation.index,
            "flat_index": explanation.flat_index,
            "value": explanation.value,
            "terms": [dict(zip(keys, term, strict=True)) for term in explanation.terms],
            "steps": [_stage_record(stage) for stage in explanation.stages],
            "inputs": [
                {
                    **tensor_record(operand.tensor),
                    "values": None if explanation.stages else array.reshape(operand.tensor.shape),
                }
                for operand, array in operands
                if operand.tensor is not None and array is not None
            ],
            "kernel_data": kernel_data.as_record(explanation.call.params),
        }


def _stage_record(stage: Stage) -> dict[str, object]:
    dropped = None if stage.dropped is None else float(stage.dropped)
    rounding = {"dropped": dropped, "tie": stage.is_tie, "overflow": stage.overflows}
    return {"name": stage.name, "value": stage.value, "how": stage.how, **rounding}
