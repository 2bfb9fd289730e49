"""The report of ``formats``."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from micro_rt.files.text import counted
from micro_rt.reports.report import Block, Heading, Note, Report, Table, TargetLine, Text
from micro_rt.runtime.records import target_record
from micro_rt.targets.recorded import Basis
from micro_rt.workbench.format_comparison import FormatReport


@dataclass(frozen=True)
class FormatsReport(Report):
    """Each layer's error when the ``tensors`` are stored in other formats."""

    basis: Basis
    tensors: str
    results: Sequence[FormatReport]
    is_seeded: bool

    def blocks(self) -> Iterator[Block]:
        vectors = counted(self.results[0].count, "vector")
        if self.is_seeded:
            yield Note("errors on seeded vectors can be far from those on real data; give some with --input")
        yield TargetLine(self.basis)
        yield Text(f"Stored: {self.tensors}. Errors are relative to the target's values, on {vectors}.")
        for result in self.results:
            sizes = f": {result.weights_bytes:,} bytes of weights become {result.stored_bytes:,}"
            yield Heading(result.format + sizes * bool(result.weights_bytes))
            rows = [
                (
                    layer.index,
                    layer.operator,
                    *("-" if share is None else f"{100 * share:.3g}%" for share in (layer.own_error, layer.error)),
                    f"{layer.largest_error:.3g}",
                    f"{layer.differing:,} of {layer.compared:,}",
                )
                for layer in result.layers
            ]
            yield Table(["layer", "operator", "own error", "error", "largest error", "values that differ"], rows)

    def record(self) -> dict[str, object]:
        return {**target_record(self.basis), "tensors": self.tensors, "formats": list(map(asdict, self.results))}
