"""The report of ``run``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from micro_kernels.primitives.arrays import Array
from micro_rt.files.pieces import pieces
from micro_rt.model.graph import Tensor
from micro_rt.reports.accuracy import score_blocks, score_record
from micro_rt.reports.report import Block, Heading, Note, ProgramReport, TargetLine, Text, tensor_summary
from micro_rt.runtime.quantization import dequantize
from micro_rt.runtime.records import tensor_record

if TYPE_CHECKING:
    from micro_rt.diagnosis.accuracy import Score

_MOST_VECTORS = 16
_MOST_VALUES = 1024


@dataclass(frozen=True)
class RunReport(ProgramReport):
    """A model's outputs for ``count`` vectors. ``saved`` is the file that holds them.

    With labels, the text has the ``score`` in place of the values.
    """

    count: int
    outputs: Sequence[Array]
    saved: Path | None
    score: "Score | None"

    def blocks(self) -> Iterator[Block]:
        tensors = self.program.model.outputs
        yield TargetLine(self.program.basis)
        if self.score:
            yield from score_blocks(self.score)
            return
        for position, (tensor, values) in enumerate(zip(tensors, self.outputs, strict=True)):
            yield Heading(f"Output {position} {tensor.name!r}: {tensor_summary(tensor)}")
            yield from _value_lines(tensor, values[:_MOST_VECTORS])
        if self.count > _MOST_VECTORS or any(tensor.size > _MOST_VALUES for tensor in tensors):
            where = f"{self.saved} has" if self.saved else "-o OUT.npz and --json give"
            yield Note(
                f"at most {_MOST_VECTORS} vectors of {_MOST_VALUES:,} values are printed; {where} all {self.count:,}"
            )

    def record(self) -> dict[str, object]:
        outputs = [
            {**tensor_record(tensor), "raw": pieces(values), "dequantized": _dequantized(tensor, values)}
            for tensor, values in zip(self.program.model.outputs, self.outputs, strict=True)
        ]
        scored = score_record(self.score) if self.score else {}
        return {**super().record(), "count": self.count, **scored, "outputs": outputs}


def _dequantized(tensor: Tensor, values: Array) -> Iterator[Array | None] | None:
    return None if dequantize(tensor, values[:0]) is None else (dequantize(tensor, each) for each in pieces(values))


def _value_lines(tensor: Tensor, values: Array) -> Iterator[Text]:
    """Floats have the fewest digits that still tell them from every other float."""
    reals = dequantize(tensor, values)
    for number in range(len(values)):
        rows = [(f"vector {number}", "raw", values), *([] if reals is None else [("", "real", reals)])]
        for vector, kind, array in rows:
            text = " ".join(map(str, array[number].flat[:_MOST_VALUES])) + " ..." * (tensor.size > _MOST_VALUES)
            yield Text(f"{vector:9}  {kind:4}  {text}", indent=2, hang=17)
