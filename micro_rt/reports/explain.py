"""The report of ``explain``."""

from collections.abc import Iterator
from dataclasses import dataclass

from micro_rt.files.text import counted, excerpt
from micro_rt.operators.node import Node
from micro_rt.reports import kernel_data
from micro_rt.reports.report import Block, Heading, ProgramReport, TargetLine, Text, tensor_summary
from micro_rt.runtime.records import layer_record, tensor_record
from micro_rt.workbench.explanation import Explanation, explanation_lines
from micro_rt.workbench.explanation.sheet import Line, bracketed


@dataclass(frozen=True)
class ExplainReport(ProgramReport):
    """How one element of a layer's output is computed, for the ``vector`` of the inputs that ``origin`` names."""

    node: Node
    vector: int
    origin: str
    sheet: Explanation
    all_terms: bool

    def blocks(self) -> Iterator[Block]:
        sheet, vector = self.sheet, self.vector
        yield TargetLine(self.program.target)
        sequence = f", after the {counted(vector, 'vector')} before it" if vector and self.program.keeps_state else ""
        yield Text(f"Vector: {vector} of {self.origin}{sequence}")
        yield Heading(str(self.node).replace("layer", "Layer", 1))
        for kind, tensors in (("input", self.node.inputs), ("output", self.node.outputs)):
            for position, tensor in enumerate(tensors):
                if tensor is not None:
                    yield Text(f"{kind} {position} {excerpt(tensor.name)}: {tensor_summary(tensor)}", indent=2, hang=2)
        if not sheet.lines and sheet.call.params is not None:
            yield Heading("KernelData")
            yield from kernel_data.as_text(sheet.call.params, indent=2)
        yield Heading(f"Element {bracketed(sheet.index)} of output {sheet.position} (flat index {sheet.flat_index})")
        for text in explanation_lines(sheet, everything=self.all_terms):
            yield Text(text, indent=2 * bool(text), hang=4)

    def record(self) -> dict[str, object]:
        sheet = self.sheet
        keys = [column.replace(" ", "_") for column in sheet.columns]
        operands = zip(sheet.call.operands, sheet.inputs, strict=True)
        return {
            **super().record(),
            **layer_record(self.node),
            "vector": self.vector,
            "output": sheet.position,
            "index": sheet.index,
            "flat_index": sheet.flat_index,
            "value": sheet.value,
            "terms": [dict(zip(keys, term, strict=True)) for term in sheet.terms],
            "steps": [_line_record(line) for line in sheet.lines],
            "inputs": [
                {
                    **tensor_record(operand.tensor),
                    "values": None if sheet.lines else array.reshape(operand.tensor.shape),
                }
                for operand, array in operands
                if operand.tensor is not None and array is not None
            ],
            "kernel_data": kernel_data.as_record(sheet.call.params),
        }


def _line_record(line: Line) -> dict[str, object]:
    dropped = None if line.dropped is None else float(line.dropped)
    rounding = {"dropped": dropped, "tie": line.is_tie, "overflow": line.overflows}
    return {"name": line.name, "value": line.value, "how": line.how, **rounding}
