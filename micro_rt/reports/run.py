"""The report of ``run``."""

from collections.abc import Iterator, Sequence

from micro_kernels.primitives.arrays import Array
from micro_rt.model.graph import Tensor
from micro_rt.reports.report import Block, Heading, Report, TargetLine, Text, tensor_summary
from micro_rt.runtime.hazard_messages import hazard_messages
from micro_rt.runtime.program import Program
from micro_rt.runtime.quantization import dequantize
from micro_rt.runtime.records import hazard_records, target_record, tensor_record
from micro_rt.targets.verdict import Finding

MOST_VECTORS = 16
MOST_VALUES = 1024


class RunReport(Report):
    """A model's outputs for ``count`` vectors."""

    def __init__(self, program: Program, count: int, outputs: Sequence[Array], findings: Sequence[Finding]) -> None:
        self._target, self._count, self._findings = program.target, count, findings
        self._outputs = list(zip(program.model.outputs, outputs, strict=True))

    @property
    def is_abridged(self) -> bool:
        """Whether the text leaves values out. The JSON never does."""
        return self._count > MOST_VECTORS or any(tensor.size > MOST_VALUES for tensor, _ in self._outputs)

    def blocks(self) -> Iterator[Block]:
        yield TargetLine(self._target)
        for position, (tensor, values) in enumerate(self._outputs):
            yield Heading(f"Output {position} {tensor.name!r}: {tensor_summary(tensor)}")
            yield from _value_lines(tensor, values[:MOST_VECTORS])

    def record(self) -> dict[str, object]:
        outputs = [
            {**tensor_record(tensor), "raw": values, "dequantized": dequantize(tensor, values)}
            for tensor, values in self._outputs
        ]
        hazards = hazard_records(self._findings)
        return {**target_record(self._target), "count": self._count, "outputs": outputs, "hazards": hazards}

    def warnings(self) -> list[str]:
        return hazard_messages(self._findings, self._target)


def _value_lines(tensor: Tensor, values: Array) -> Iterator[Text]:
    """Floats have the fewest digits that still tell them from every other float."""
    reals = dequantize(tensor, values)
    for number in range(len(values)):
        rows = [(f"vector {number}", "raw", values), *([] if reals is None else [("", "real", reals)])]
        for vector, kind, array in rows:
            text = " ".join(map(str, array[number].flat[:MOST_VALUES])) + " ..." * (tensor.size > MOST_VALUES)
            yield Text(f"{vector:9}  {kind:4}  {text}", indent=2, hang=17)
