"""The report of ``check --model`` on a bundle that was written for another model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from micro_rt.bundles.bundle import Bundle
from micro_rt.bundles.manifest import checksum
from micro_rt.model.graph import Model
from micro_rt.reports.report import Block, Report, Text, Verdict


@dataclass(frozen=True)
class OtherModelReport(Report):
    """A bundle, and the ``model`` in ``path``, to which it does not belong."""

    bundle: Bundle
    path: Path
    model: Model

    def blocks(self) -> Iterator[Block]:
        yield Verdict.titled("bad", "Mismatch", "the bundle was written for another model.")
        for where, model in ((self.bundle.manifest.folder, self.bundle.model), (self.path, self.model)):
            yield Text(
                f"{where}: {len(model.source):,} bytes, SHA-256 {checksum(model.source)[:16]}...",
                indent=2,
                has_path=True,
            )
        yield Text("Write the bundle again with `micro-rt golden`.")

    def record(self) -> dict[str, object]:
        hashes = {
            "model_sha256": checksum(self.model.source),
            "bundle_model_sha256": checksum(self.bundle.model.source),
        }
        return {"match": False, "causes": [], **hashes, "bundle_target": self.bundle.target}

    @property
    def match(self) -> bool:
        return False
