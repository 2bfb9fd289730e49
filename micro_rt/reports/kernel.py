"""The report of ``kernel``."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from micro_rt.reports.report import Block, Report, TargetLine, Text, Verdict
from micro_rt.runtime.records import target_record
from micro_rt.targets.names import parse_target
from micro_rt.targets.recorded import Basis
from micro_rt.workbench.kernel_report import KernelReport

_RATE = "instructions_per_multiply_add"


@dataclass(frozen=True)
class KernelComparisonReport(Report):
    """A user's kernel beside a target's, in the words with which `compare_kernel`'s result prints itself."""

    result: KernelReport

    @property
    def match(self) -> bool:
        return self.result.match

    @property
    def _basis(self) -> Basis:
        return Basis(parse_target(self.result.target), self.result.derived)

    def blocks(self) -> Iterator[Block]:
        verdict, *rest = str(self.result).splitlines()
        yield TargetLine(self._basis)
        yield Verdict("good", "Match", verdict) if self.result else Verdict("bad", "Mismatch", verdict)
        yield from (Text(line, hang=4) for line in rest)

    def record(self) -> dict[str, object]:
        result, case = self.result, self.result.counterexample
        return {
            **{key: getattr(result, key) for key in ("match", "kernel", "compared", "differing", "largest_step")},
            **{key: getattr(result, key) for key in ("instructions", _RATE, "stack_bytes")},
            **target_record(self._basis),
            "covered": {name: list(ends) for name, ends in result.covered.items()},
            "skipped": result.skipped,
            "layers": [asdict(layer) | {_RATE: layer.instructions_per_multiply_add} for layer in result.layers],
            "counterexample": case and {key: value for key, value in vars(case).items() if key != "model"},
        }
