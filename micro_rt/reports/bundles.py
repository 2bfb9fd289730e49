"""The reports of ``golden`` and ``cut``, which write a bundle."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from micro_rt.bundles.agent import AGENT
from micro_rt.bundles.c_export import flash_bytes
from micro_rt.bundles.firmware import GLUE, embedded_model, glue_sees_inside
from micro_rt.bundles.kernel_header import HEADER
from micro_rt.bundles.layers import LAYERS_HEADER, table_bytes, unwritten_tensors
from micro_rt.files.text import counted
from micro_rt.operators.node import Node
from micro_rt.reports.report import Block, ProgramReport, TargetLine, Text
from micro_rt.reports.strength import doubts_about, strength_blocks
from micro_rt.stimuli.strength import Strength
from micro_rt.stimuli.vector_set import VectorSet

_LARGE_BYTES = 2**16


@dataclass(frozen=True)
class _BundleReport(ProgramReport):
    """A bundle that was written. ``entries`` are its manifest's."""

    folder: Path
    vectors: VectorSet
    entries: Mapping[str, object]
    files: Collection[str]

    def record(self) -> dict[str, object]:
        return {"folder": str(self.folder), **self.entries, "files": sorted(self.files), "flash_bytes": self._flash}

    @cached_property
    def _vector_flash(self) -> int:
        model, count, made = self.program.model, len(self.vectors), len(self.vectors.recipes)
        layers = table_bytes(model, count) if LAYERS_HEADER in self.files else 0
        return layers + flash_bytes(model, count - made, made, is_compact=self.vectors.max_flash is not None)

    @cached_property
    def _model_flash(self) -> int:
        return len(embedded_model(self.program)) if GLUE in self.files else 0

    @property
    def _flash(self) -> int:
        return self._vector_flash + self._model_flash

    def _wrote(self, also: str = "") -> Text:
        vectors = counted(len(self.vectors), "vector") + " as one sequence" * self.program.keeps_state
        size = f"{self._flash:,} bytes of flash"
        if self._model_flash:
            size += f", of which the model in the glue takes {self._model_flash:,}"
        return Text(f"Wrote {also}{vectors} to {self.folder} ({size}):", hang=2, has_path=True)


@dataclass(frozen=True)
class GoldenReport(_BundleReport):
    """The bundle of a whole model, and the faults that its vectors catch."""

    strength: Strength | None
    lists_faults: bool

    def blocks(self) -> Iterator[Block]:
        prefix, origins = self.entries["prefix"], Counter(self.vectors.origins)
        macro = str(prefix).upper()
        yield TargetLine(self.program.basis)
        yield self._wrote()
        yield Text(", ".join(f"{count} {origin}" for origin, count in origins.items()), indent=2)
        yield Text(", ".join(sorted(self.files)), indent=2)
        supplied = f"{prefix}_invoke()" + f" and {prefix}_reset()" * self.program.keeps_state
        to_do = f"golden_selftest.c and {GLUE}" if GLUE in self.files else f"golden_selftest.c, supply {supplied}"
        yield Text(f"In the firmware: compile {to_do}, and call {prefix}_selftest().", hang=2)
        yield Text(f"For a log that `check` reads: define {macro}_PRINT, and supply {prefix}_print().", hang=2)
        if LAYERS_HEADER in self.files and not (GLUE in self.files and glue_sees_inside(self.program.target)):
            yield Text(f"For a checksum per layer: give each layer's output to {prefix}_probe.on_tensor.", hang=2)
        if AGENT in self.files:
            to_do = f"compile {AGENT} too, supply {prefix}_getc() and {prefix}_putc(), and call {prefix}_serve()"
            yield Text(f"For `micro-rt validate --board`: {to_do}.", hang=2)
        yield from self._flash_advice(macro)
        if left_out := unwritten_tensors(self.entries):
            listed = ", ".join(map(str, left_out))
            yield Text(f"Tensors without a checksum, as part of them is unwritten memory: {listed}.", hang=2)
        if self.strength:
            yield from strength_blocks(self.strength, in_full=self.lists_faults)

    def record(self) -> dict[str, object]:
        return {**super().record(), "doubts": self._doubts}

    def _flash_advice(self, macro: str) -> Iterator[Text]:
        limit = self.vectors.max_flash
        if limit is None and self._vector_flash > _LARGE_BYTES:
            yield Text("That is much flash. With --max-flash BYTES, the board generates most inputs itself.", hang=2)
        if self._model_flash > (limit or _LARGE_BYTES):
            macros = f"{macro}_ATTACH or " * glue_sees_inside(self.program.target) + f"{macro}_MODEL"
            rest = f"{self._vector_flash:,} bytes and the code"
            yield Text(f"With {macros}, the glue uses the firmware's own model, which leaves {rest}.", hang=2)
        if self.vectors.recipes:
            size = sum(tensor.nbytes for tensor in self.program.model.inputs)
            yield Text(f"The self-test generates its inputs in {size:,} bytes of RAM.")

    @property
    def _doubts(self) -> list[str]:
        remedy = None if LAYERS_HEADER in self.files else "add --layers to check the inner layers too"
        return list(doubts_about(self.vectors, remedy))

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        yield from self._doubts
        if conversion := self.program.target.runtime.conversion_needed(self.program.model):
            yield conversion + f" {GLUE} holds a converted copy." * (GLUE in self.files)


@dataclass(frozen=True)
class CutReport(_BundleReport):
    """The bundle of one ``layer`` of a larger model."""

    layer: Node
    notes: Collection[str]

    def blocks(self) -> Iterator[Block]:
        yield TargetLine(self.program.basis)
        yield self._wrote(f"{self.layer} and ")
        yield Text(", ".join(sorted(self.files)), indent=2)
        yield Text(f"Alone it gives the same outputs as inside the model. Its KernelData is in {HEADER}.", hang=2)

    def record(self) -> dict[str, object]:
        return {**super().record(), "notes": self.notes}
