"""Which real runtimes there are, where they come from, and which target each should equal."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class OracleSpec:
    """One real runtime. It equals ``target`` only at the pinned ``version`` of its ``distribution``."""

    name: str
    target: str | None
    distribution: str
    version: str
    extra: str | None
    """The extra of micro-rt that installs it; None if it needs NumPy 1, and so an environment of its own."""

    @property
    def requirements(self) -> tuple[str, ...]:
        """What pip must install for this runtime to work."""
        pin = f"{self.distribution}=={self.version}"
        return (pin,) if self.extra else (pin, "numpy<2")


ORACLES: Mapping[str, OracleSpec] = {
    spec.name: spec
    for spec in (
        OracleSpec("tflm", "tflm", "tflite-micro", "0.dev20261023182759", "tflm"),
        OracleSpec("litert-ref", "litert-ref", "ai-edge-litert", "2.4.1", "litert"),
        OracleSpec("litert-default", None, "ai-edge-litert", "2.4.1", "litert"),
        OracleSpec("tflite-runtime", "tflite-2.14-ref", "tflite-runtime", "2.14.0", None),
    )
}
